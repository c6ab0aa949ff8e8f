\name{undilute-options}
\alias{undilute-options}
\title{The Options of a Fit}
\description{
The options of \code{\link{undilute}} are those of the \command{undilute} command, with \code{_} for
\code{-}. \code{NULL} leaves an option at its default.

An option marked \emph{by row} takes a column's name, with or without quotes, an expression in the
columns, or a vector with a value for each row.
}
\section{The model}{\describe{
\item{\code{family}}{\code{"gaussian"}, \code{"binomial"}, \code{"poisson"} or \code{"gamma"}, or R's
  family with the same link, such as \code{Gamma("log")}. By default binomial for a response with two
  values, Cox for a \code{Surv} response, and else Gaussian.}
\item{\code{event}}{the label or value that is the event.}
\item{\code{loss}}{\code{"likelihood"} or \code{"weighted-score"}, for a binomial response.}
\item{\code{intercept}}{\code{FALSE} for none.}
\item{\code{offset}, \code{trials}}{by row: an offset, and the trials of a binomial response.}
\item{\code{time}, \code{entry}, \code{strata}}{by row, for Cox regression without \code{Surv}.}
\item{\code{ties}}{\code{"efron"} or \code{"breslow"}.}
\item{\code{group}}{by row: the subjects of a mixed model.}
\item{\code{random_slope}, \code{reml}}{the columns with a random slope; \code{TRUE} for REML.}
\item{\code{reference}}{reference levels, as in \code{c(sex = "male")}.}
\item{\code{per}}{the steps that ratios are for: \code{"sd"}, \code{c(age = 10)}, or a list of both.}
}}
\section{Rows and columns}{\describe{
\item{\code{subset}}{the rows to fit, as in \code{\link{lm}}. Only with a formula.}
\item{\code{weights}}{by row: sampling weights. Estimates are those of \code{lm} and \code{glm}, but
  standard errors are sandwich estimates.}
\item{\code{frequency}}{by row: how many observations it stands for.}
\item{\code{cluster}, \code{design_strata}}{by row: a survey's sampling units and strata.}
\item{\code{missing}}{\code{"auto"} models blank predictors unless the method cannot, and then drops their
  rows; \code{"model"} refuses instead; \code{"drop"} always drops them.}
\item{\code{auxiliary}}{columns that inform on blank or noisy predictors, and have no effect of their own.}
\item{\code{na}, \code{not_na}}{codes that mean missing, and real values that look like such codes, as in
  \code{c(age = -9999)} or \code{list(age = c(-8, -9))}. A value without a name is for every column.}
\item{\code{text}}{columns to read as exact labels, even if they hold numbers.}
\item{\code{predictors}, \code{exclude}}{columns to use and to leave out, where there is no formula to say so.}
\item{\code{log}, \code{log1p}}{predictors to transform first, so that any error is on that scale. A formula
  names them as they are.}
\item{\code{screen}}{how many predictors to keep by \link[=screen_predictors]{screening} first.}
}}
\section{Measurement error}{\describe{
\item{\code{reliability}, \code{error_variance}}{one number for every numeric predictor with more than two
  values; numbers by name, as in \code{c(bmi = 0.8)}; both; or one for each column of a matrix.}
\item{\code{error_free}}{predictors to which the general number does not apply.}
\item{\code{error_covariance}}{a square matrix, with the predictors' names on its columns.}
\item{\code{replicates}}{repeated readings, as in \code{list(pressure = c("first", "second"))}.}
\item{\code{replicate_suffixes}}{the ends of their names, as in \code{c("_1", "_2")}, or a list of such
  sets. A formula calls the readings by the name that they share.}
\item{\code{replicates_by}}{by row: subjects whose rows are repeated readings.}
\item{\code{error_sd}}{the columns of standard errors, as in \code{c(dose = "dose_se")}.}
\item{\code{misclassified}}{sensitivities and specificities, as in \code{list(smoker = c(0.9, 0.95))}.}
}}
\section{The penalty}{\describe{
\item{\code{penalty}}{\code{"lasso"}, \code{"elastic-net"}, \code{"adaptive"}, \code{"scad"}, \code{"mcp"}
  or \code{"none"}.}
\item{\code{alpha}, \code{concavity}}{the elastic net's share of lasso; the concavity of SCAD or MCP.}
\item{\code{gamma}, \code{initial}}{the adaptive lasso's exponents, and its initial fits among
  \code{"ols"}, \code{"ridge"} and \code{"lasso"}.}
\item{\code{unpenalized}}{predictors that are always in the model.}
\item{\code{penalty_factor}}{relative penalties, by name or for each column of a matrix.}
\item{\code{column_groups}}{a named list of sets of predictors that enter or leave together.}
\item{\code{standardize}}{\code{FALSE} penalises coefficients in the data's units.}
\item{\code{solver}, \code{tolerance}}{\code{"descent"} or \code{"lars"}; the largest violation of the
  optimality conditions, relative to \eqn{\lambda}.}
}}
\section{Tuning}{\describe{
\item{\code{tune}}{\code{"posterior"}, \code{"cv-min"}, \code{"cv-1se"}, \code{"bic"}, \code{"ebic"},
  \code{"elbow"}, \code{"pivot"} or \code{"none"}.}
\item{\code{lambda}, \code{radius}}{the grid. Without \code{tune}, its last point is the model.}
\item{\code{refit}}{whether to refit the chosen set without the penalty.}
\item{\code{folds}, \code{fold_column}}{the number of folds, or the fold by row.}
\item{\code{start}}{\code{"zero"} or \code{"lasso"}, for a corrected path.}
\item{\code{pivot_c}, \code{pivot_alpha}}{the pivot's safety factor and significance level.}
\item{\code{validate}}{\code{TRUE}, or a number of folds, repeats the whole fit without each fold and scores it
  there. \code{summary} and \code{glance} then give the AUC, \eqn{R^2} or concordance, and the calibration.}
\item{\code{seed}}{of the folds and the posterior's draws. \code{\link{set.seed}} has no effect on them.}
}}
\examples{
undilute(mpg ~ ., mtcars, subset = cyl > 4, penalty = "mcp", tune = "bic", unpenalized = "wt")

# How much does the answer depend on a guess at the reliability?
under <- function(guess) undilute(mpg ~ wt + qsec, mtcars, reliability = c(wt = guess), penalty = "none")
sapply(lapply(c(low = 0.8, high = 0.95), under), coef)
}

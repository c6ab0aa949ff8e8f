\name{undilute}
\alias{undilute}
\alias{undilute.formula}
\alias{undilute.default}
\alias{undilute-package}
\title{Select and Fit a Model}
\description{
Selects and fits a linear, generalised linear, Cox or mixed model. Blanks among the predictors are
modelled, and measurement error is corrected if you state it. By default it is the cross-validated
lasso, or under measurement error a selection by posterior probability. \code{penalty = "none"} fits
every predictor, with standard errors.
}
\usage{
undilute(x, ...)

\method{undilute}{formula}(formula, data = NULL, ..., threads = NULL)

\method{undilute}{default}(x, y, ..., threads = NULL)
}
\arguments{
\item{formula}{a model, as for \code{\link{glm}}, \code{survival::coxph} or \code{lme4::lmer}.}
\item{data}{a data frame. A variable that it lacks is taken from the formula's environment.}
\item{x}{the predictors, as a numeric matrix, a \code{dgCMatrix} or a data frame. A matrix of doubles
  is not copied. Columns without names are called \code{V1}, \code{V2}, \dots}
\item{y}{the response: a vector, a factor, a \code{Surv} object, or a matrix of successes and failures.}
\item{...}{the \link[=undilute-options]{options}, by name.}
\item{threads}{the number of threads, which does not change the result. By default it is the
  environment variable \env{RAYON_NUM_THREADS}, or else one for each core.}
}
\section{Formulas}{
A formula may hold \code{Surv()}, \code{cbind()}, \code{offset()}, \code{strata()}, \code{cluster()},
\code{ns()}, and one term such as \code{(1 + time | id)}. A factor, spline or polynomial enters or leaves
as a whole.

R computes any function that the \command{undilute} command lacks, such as \code{poly(x, 2)},
\code{scale(x)} or \code{I(a / b)}. Such a term cannot be made from a noisy predictor, or go into a
\link[=write_model]{model file}. If a row's value depends on the other rows, as in
\code{I(x - mean(x))}, the fit cannot predict new data. In an interaction its columns are chosen one by one.
}
\section{Columns}{
Factors keep their order, and text is sorted as \code{\link{factor}} sorts it. Contrasts are always with
the first level, for an ordered factor too. The event of a factor response is its second level, as in
\code{glm}; that of text is the label that its words suggest, such as \code{case}.

A labelled column from \pkg{haven} is a factor if every value in it has a label, and else holds numbers.
Values that SPSS declares missing are blank.
}
\section{Conditions}{
Bad input is an error of class \code{undilute_error}, and each note on a result is a warning of class
\code{undilute_note}. Messages may name the command's options: read \samp{--na 'age=-9999'} as
\code{na = c(age = -9999)}. They count rows within any \code{subset}.
}
\value{
An object of class \code{undilute}, with \link[=summary.undilute]{the usual methods}. Its parts include:
\item{summary}{the keys of the command's JSON, such as \code{lambda}, \code{inclusion},
  \code{credible_sets} and \code{joint_tests}.}
\item{path}{for each point, \code{lambda}, \code{radius}, \code{intercept}, \code{kkt}, \code{cv_mean},
  \code{cv_se} and \code{criterion}; the \code{chosen} point; and the non-zero coefficients as triples of
  \code{point}, \code{column} and \code{value}. Columns follow \code{coef}, without the intercept.}
\item{random}{for a mixed model, the \code{covariance} of the random effects, the \code{residual}
  variance, and each group's \code{effects}.}
}
\seealso{\code{\link{predict.undilute_model}}, \code{vignette("undilute")}}
\examples{
# The cross-validated lasso.
undilute(mpg ~ ., mtcars)

# A predictor that was read twice, with error.
set.seed(1)
truth <- rnorm(500)
study <- data.frame(salt_1 = truth + rnorm(500), salt_2 = truth + rnorm(500), age = rnorm(500, 50, 10))
study$pressure <- 120 + 4 * truth + rnorm(500, sd = 5)
summary(undilute(pressure ~ salt + age, study, replicate_suffixes = c("_1", "_2")))

# A mixed model.
summary(undilute(weight ~ Time * Diet + (1 + Time | Chick), ChickWeight, penalty = "none"))

# More columns than rows.
x <- matrix(rnorm(100 * 1000), 100)
tidy(undilute(x, 2 * x[, 1] - 2 * x[, 2] + rnorm(100), penalty = "mcp", tune = "ebic"))
}

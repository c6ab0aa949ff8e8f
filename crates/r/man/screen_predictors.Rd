\name{screen_predictors}
\alias{screen_predictors}
\alias{screen_predictors.formula}
\alias{screen_predictors.default}
\alias{print.undilute_screening}
\alias{tidy.undilute_screening}
\title{Screen Very Many Predictors}
\description{
Ranks columns one at a time by their dependence on a response, which may be missing, even not at random.
}
\usage{
screen_predictors(x, ...)

\method{screen_predictors}{formula}(formula, data = NULL, ..., threads = NULL)

\method{screen_predictors}{default}(x, y, ..., threads = NULL)
}
\arguments{
\item{formula}{a response and columns, joined by \code{+} and \code{-}. \code{.} is all the others.
  The response may be a \code{Surv}.}
\item{data}{a data frame.}
\item{x, y}{a numeric matrix or a data frame, and the response.}
\item{...}{options, by name. \code{subset}, \code{predictors}, \code{exclude}, \code{log}, \code{log1p},
  \code{event}, \code{strata}, \code{na}, \code{not_na} and \code{text} are as \link[=undilute-options]{for a fit}.
  \describe{
  \item{\code{keep}}{how many columns to keep: by default \eqn{n / \ln n}{n / log(n)}.}
  \item{\code{statistic}}{\code{"dcor"}, \code{"dcor-corrected"}, \code{"pearson"} or \code{"spearman"}.}
  \item{\code{impute}}{what stands in for a missing response: \code{"combined"}, \code{"mean"},
    \code{"zero"} or \code{"drop"}.}
  \item{\code{explain}}{whether to rank for the missingness, and on the complete rows, too.}
  }}
\item{threads}{the number of threads.}
}
\value{
A list with every column's squared statistic in \code{scores}, and the names of the best in \code{kept}.
With \code{explain} it has \code{kept_for_missingness} and \code{kept_on_complete_rows} too. It has methods
for \code{print} and \code{tidy}.
}
\examples{
set.seed(1)
x <- matrix(rnorm(200 * 2000), 200)
screen_predictors(x, x[, 7]^2 + x[, 12] + rnorm(200), keep = 5)
}

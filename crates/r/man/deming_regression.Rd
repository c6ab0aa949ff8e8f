\name{deming_regression}
\alias{deming_regression}
\alias{print.undilute_deming}
\alias{plot.undilute_deming}
\alias{confint.undilute_deming}
\alias{nobs.undilute_deming}
\alias{tidy.undilute_deming}
\title{Deming Regression}
\description{
Fits a straight line when both axes have error, with jackknife standard errors.
}
\usage{
deming_regression(formula, data = NULL, ..., threads = NULL)
}
\arguments{
\item{formula}{\code{y ~ x}.}
\item{data}{a data frame.}
\item{...}{options, by name. \code{subset}, \code{na} and \code{not_na} are as
  \link[=undilute-options]{for a fit}.
  \describe{
  \item{\code{ratio}}{the variance of y's error over that of x's: by default 1.}
  \item{\code{x_sd}, \code{y_sd}}{instead, each point's standard deviations, as columns or vectors.}
  \item{\code{scatter}}{with those, \code{FALSE} assumes that the true points lie on the line.}
  }}
\item{threads}{the number of threads.}
}
\value{
A list with the \code{coefficients}, their \code{standard_errors}, and any \code{scatter}, the standard
deviation of the true y about the line. It has methods for \code{print}, \code{plot}, \code{coef},
\code{confint}, \code{nobs} and \code{tidy}.
}
\examples{
set.seed(1)
truth <- runif(60, 2, 10)
assays <- data.frame(old = truth + rnorm(60), new = 1.1 * truth + rnorm(60, sd = 0.5))
line <- deming_regression(new ~ old, assays, ratio = 0.25)
line
plot(line)
}

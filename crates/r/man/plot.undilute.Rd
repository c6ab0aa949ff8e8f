\name{plot.undilute}
\alias{plot.undilute}
\title{Plots of a Fit}
\description{
Draws the estimates, the path, the tuning curve or the probabilities. Effects are for one standard
deviation of each predictor, so that they can be compared.
}
\usage{
\method{plot}{undilute}(x, which = c("estimates", "path", "tuning", "probabilities"), ...)
}
\arguments{
\item{x}{a result of \code{\link{undilute}}.}
\item{which}{what to draw: by default the path if there is one, and else the estimates. The path's legend
  names the first seven chosen predictors to enter. The probabilities are the 30 highest.}
\item{...}{arguments to \code{\link{plot.default}} for the axes, such as \code{main} and \code{xlim}.}
}
\value{\code{x}, invisibly.}
\examples{
lasso <- undilute(mpg ~ ., mtcars)
plot(lasso)
plot(lasso, "tuning")

noisy <- undilute(Fertility ~ ., swiss, reliability = 0.9)
plot(noisy)
plot(noisy, "probabilities")
}

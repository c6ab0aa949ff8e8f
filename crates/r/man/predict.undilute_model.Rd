\name{predict.undilute_model}
\alias{predict.undilute_model}
\alias{fitted.undilute}
\title{Predictions}
\description{
Predicts from a fit, or from a model that was read from a file.
}
\usage{
\method{predict}{undilute_model}(object, newdata = NULL, type = c("link", "response"),
        at = NULL, exact = FALSE, ..., threads = NULL)
\method{fitted}{undilute}(object, ...)
}
\arguments{
\item{object}{a result of \code{\link{undilute}} or \code{\link{read_model}}.}
\item{newdata}{a data frame or a matrix, whose columns are matched by name if they and the fit's have names.
  By default it is the data frame that was fitted, with any rows that the fit left out. A fit does not keep a matrix.}
\item{type}{the linear predictor, or the mean response. For a Cox model that is the hazard relative to a
  row with the mean of every predictor.}
\item{at}{for a Cox model, the time by which to give the risk of the event instead.}
\item{exact}{whether the new covariates are free of error. By default they are as noisy as those that were
  fitted, so the corrected coefficients, which would be overconfident, are not the ones used.}
\item{...}{\code{offset}, \code{group} or \code{strata} for the new rows, if the fit was given them as
  vectors. \code{fitted} passes its arguments to \code{predict}.}
\item{threads}{the number of threads.}
}
\value{
A number for each row. A model that was fitted with blanks averages over those of a new row, and any
other gives \code{NA}. A mixed model adds the random effects of the groups that it knows.
}
\examples{
fit <- undilute(Ozone ~ Solar.R + Wind + Temp, airquality[!is.na(airquality$Ozone), ], family = "gamma",
                penalty = "none")
predict(fit, data.frame(Solar.R = c(200, NA), Wind = 10, Temp = 80), type = "response")
}

\name{summary.undilute}
\alias{summary.undilute}
\alias{print.undilute}
\alias{print.summary.undilute}
\alias{coef.undilute}
\alias{confint.undilute}
\alias{vcov.undilute}
\alias{logLik.undilute}
\alias{nobs.undilute}
\alias{formula.undilute}
\alias{as.data.frame.undilute}
\alias{tidy.undilute}
\alias{glance.undilute}
\alias{tidy}
\alias{glance}
\title{The Results of a Fit}
\description{
Reports, coefficients, intervals and tables. \code{tidy} and \code{glance} are the generics that
\pkg{broom} uses.
}
\usage{
\method{print}{undilute}(x, digits = 4, ...)
\method{summary}{undilute}(object, ...)
\method{coef}{undilute}(object, ...)
\method{confint}{undilute}(object, parm, level = 0.95, ...)
\method{vcov}{undilute}(object, ...)
\method{logLik}{undilute}(object, ...)
\method{nobs}{undilute}(object, ...)
\method{as.data.frame}{undilute}(x, ...)
\method{tidy}{undilute}(x, conf.int = TRUE, conf.level = 0.95, exponentiate = FALSE, ...)
\method{glance}{undilute}(x, ...)
}
\arguments{
\item{x, object}{a result of \code{\link{undilute}}.}
\item{digits}{the number of significant digits.}
\item{parm}{coefficients, by name or position.}
\item{level, conf.level}{the intervals' level. The posterior has only 0.95.}
\item{conf.int}{whether to give intervals, where there are any.}
\item{exponentiate}{whether to give odds, rate or hazard ratios.}
\item{...}{unused.}
}
\value{
\code{coef} gives every coefficient, with zero for a predictor that was not chosen. The other methods
cover only those in the model.

\code{confint} gives Wald intervals for a fit without a penalty, and credible intervals for the
posterior. A penalised fit has none, because its predictors were chosen on the same rows. \code{vcov}
needs a fit without a penalty. \code{nobs} counts the rows, or for a Cox model the events.

\code{tidy} gives a data frame with \pkg{broom}'s columns, and where they apply the \code{probability} of
an effect, the \code{naive} estimate and the \code{reliability}. \code{glance} gives one row for the fit.
\code{as.data.frame} gives the command's table for a paper, which adds reference levels, counts of rows and
events, joint tests, and ratios for the steps in \code{per}.
}
\examples{
fit <- undilute(case ~ spontaneous + induced + education, infert, penalty = "none")
summary(fit)
confint(fit, "spontaneous", level = 0.9)
tidy(fit, exponentiate = TRUE)
glance(fit)
}

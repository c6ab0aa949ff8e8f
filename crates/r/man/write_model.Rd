\name{write_model}
\alias{write_model}
\alias{read_model}
\alias{coef.undilute_model}
\alias{print.undilute_model}
\title{The Command's Model File}
\description{
Writes and reads the JSON file that \samp{undilute fit --save} writes and \samp{undilute predict} reads.
It holds only what predicts, and every later release will open it. \code{\link{saveRDS}} keeps a whole fit,
with its data frame.
}
\usage{
write_model(object, file)
read_model(file)
}
\arguments{
\item{object}{a result of \code{\link{undilute}} or \code{read_model}. It cannot have a term that only R
  computes, such as \code{poly(x, 2)}.}
\item{file}{a path. The file is written whole or not at all.}
}
\value{
\code{read_model} gives an object of class \code{undilute_model}, with methods for
\code{\link[=predict.undilute_model]{predict}}, \code{print} and \code{coef}. Its coefficients have the
command's names, such as \code{sex=male}. \code{write_model} gives \code{object}, invisibly.
}
\examples{
file <- tempfile(fileext = ".json")
write_model(undilute(mpg ~ ., mtcars), file)
predict(read_model(file), mtcars[1:3, ])
}

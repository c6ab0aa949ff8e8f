# Deming regression.

deming_regression <- function(formula, data = NULL, ..., threads = NULL) {
  input <- formula_input(formula, data, given_options(names(data), ...), parent.frame())
  y <- plain_column(input, formula[[2]])
  x <- plain_column(input, formula[[3]])
  input$numeric <- c(input$numeric, x, y)
  options <- translate_options(input$given, deming_options)
  table <- native_table(input_columns(input, c(x, y)), options$coding)
  line <- run(threads, function(control) .Call(wrap__fit_line, table, x, y, options, control))
  warn(line$notes)
  names(line$coefficients) <- names(line$standard_errors) <- c("(Intercept)", x)
  line$response <- y
  structure(line, class = "undilute_deming")
}

nobs.undilute_deming <- function(object, ...) length(object$x)

confint.undilute_deming <- function(object, parm, level = 0.95, ...) {
  if (!identical(level, 0.95)) fail("Deming regression has only 95% intervals")
  margins <- object$interval_multiplier * object$standard_errors
  interval_matrix(object$coefficients - margins, object$coefficients + margins, parm, level)
}

tidy.undilute_deming <- function(x, ...) {
  ends <- confint(x)
  data.frame(
    term = names(x$coefficients), estimate = x$coefficients, std.error = x$standard_errors,
    conf.low = ends[, 1], conf.high = ends[, 2], row.names = NULL
  )
}

print.undilute_deming <- function(x, digits = 4, ...) {
  say("Deming regression of ", x$response, " on ", names(x$coefficients)[2], ", on ", nobs(x), " rows")
  if (!is.na(x$scatter)) say("The standard deviation of the scatter about the line is ", signif(x$scatter, digits), ".")
  cat("\n")
  print(cbind(estimate = x$coefficients, "jackknife SE" = x$standard_errors, confint(x)), digits = digits)
  invisible(x)
}

plot.undilute_deming <- function(x, xlab = names(x$coefficients)[2], ylab = x$response, ...) {
  plot(x$x, x$y, xlab = xlab, ylab = ylab, ...)
  graphics::abline(coef = x$coefficients)
  invisible(x)
}

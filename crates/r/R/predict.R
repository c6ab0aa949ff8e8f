# Predictions, and the command's model file.

predict.undilute_model <- function(object, newdata = NULL, type = c("link", "response"), at = NULL,
                                   exact = FALSE, ..., threads = NULL) {
  if (!is.null(at) && identical(type, "link")) fail('`at` gives a risk, so it cannot be combined with type = "link"')
  if (is.na(pmatch(type[1], c("link", "response")))) fail('`type` must be "link" or "response"')
  request <- list(
    linear = match.arg(type) == "link",
    at = if (!is.null(at)) as_number(at, "at"),
    exact = as_flag(exact, "exact")
  )
  if (is.null(newdata) && ...length() > 0) fail("new rows go in `newdata`, so `", ...names()[1], "` has no use")
  table <- if (is.null(newdata)) fitted_table(object) else new_table(object, newdata, ...)
  result <- run(threads, function(control) .Call(wrap__predict_rows, object$model, table, request, control))
  warn(result$notes)
  stats::setNames(result$values, rownames(newdata))
}

fitted.undilute <- function(object, ...) {
  predict(object, type = "response", ...)
}

fitted_table <- function(object) {
  if (is.null(object[["data"]])) fail("this model does not keep its data; give `newdata`")
  native_table(object[["data"]], object$coding)
}

# The columns of `newdata` that the model reads, coded as they were for the fit.
new_table <- function(object, newdata, ...) {
  model <- describe_model(object$model)
  x <- if (!is.data.frame(newdata)) as_native_matrix(newdata, "newdata")
  columns <- if (is.null(x)) with_computed(newdata, object$recipes, c(model$numbers, model$labels)) else list()
  given <- given_options(NULL, ...)
  for (role in names(given)) {
    if (!role %in% names(model$roles)) refuse_option(role, c("newdata", "type", "exact", names(model$roles)))
    if (length(model$roles[[role]]) != 1) fail("the model has no `", role, "` to give")
    if (NROW(given[[role]]) != nrow(newdata)) fail("`", role, "` must have a value for each row of `newdata`")
    columns[[model$roles[[role]]]] <- given[[role]]
  }
  was_numeric <- as.character(names(Filter(is.double, object[["data"]])))
  wanted <- is_among(names(columns), c(model$numbers, model$labels))
  columns <- convert_columns(columns, wanted, union(setdiff(model$numbers, model$labels), was_numeric))
  table <- native_table(columns, coding_within(object$coding, c(names(columns), colnames(x))), x)
  if (!is.null(x) && !is.null(object$matrix) && (is.null(colnames(x)) || is.null(object$matrix$names))) {
    if (ncol(x) != object$matrix$width) {
      fail("`newdata` has ", ncol(x), " columns, but `x` had ", object$matrix$width)
    }
    table["matrix_names"] <- list(if (!is.null(object$matrix$names)) enc2utf8(object$matrix$names))
    table$coding <- coding_within(object$coding, predictor_names(object["matrix"]))
  }
  table
}

# The coding of those columns that are `present`.
coding_within <- function(coding, present) {
  applies <- function(code) is.null(code$column) || is_among(code$column, present)
  list(
    na = as.list(Filter(applies, coding$na)),
    not_na = as.list(Filter(applies, coding$not_na)),
    text = as.list(Filter(function(column) is_among(column, present), coding$text))
  )
}

describe_model <- function(text) {
  unwrap(.Call(wrap__describe_model, text))
}

write_model <- function(object, file) {
  if (!inherits(object, "undilute_model")) fail("`object` must be a fit or a model, not ", describe(object))
  model <- describe_model(object$model)
  for (recipe in object$recipes) {
    if (any(recipe$columns %in% c(model$numbers, model$labels))) {
      fail("only R can compute `", recipe$label, "`; make it a column of the data, or use saveRDS()")
    }
  }
  unwrap(.Call(wrap__save_model, object$model, path.expand(as_word(file, "file"))))
  invisible(object)
}

read_model <- function(file) {
  text <- unwrap(.Call(wrap__open_model, path.expand(as_word(file, "file"))))
  structure(list(model = text), class = "undilute_model")
}

coef.undilute_model <- function(object, ...) {
  model <- describe_model(object$model)
  intercept <- if (model$family != "cox") stats::setNames(model$intercept, intercept_name)
  c(intercept, stats::setNames(model$coefficients, model$names))
}

print.undilute_model <- function(x, ...) {
  model <- describe_model(x$model)
  say("A ", model$family, " model of ", model$response, if (!is.null(model$event)) c(" = ", model$event))
  cat("\n")
  print(coef(x), ...)
  invisible(x)
}

# Fitting.

undilute <- function(x, ...) {
  UseMethod("undilute", if (missing(x)) ~. else x)
}

undilute.formula <- function(formula, data = NULL, ..., threads = NULL) {
  input <- formula_input(formula, data, given_options(names(data), ...), parent.frame())
  text <- utf8(translate_formula(input, formula), "the formula")
  named <- c(all.vars(formula), unlist(lapply(input$recipes, `[[`, "columns")), input$outcomes)
  fit <- fit_input(input, input_columns(input, named), list(formula = text), threads)
  fit$names <- quoted_as_lm(fit$names, names(data), input$recipes)
  fit$call <- generic_call(match.call())
  fit$formula <- formula
  fit
}

undilute.default <- function(x, y, ..., threads = NULL) {
  if (missing(y)) fail("give a formula and `data`, or `x` and `y`")
  input <- matrix_input(x, y, given_options(NULL, ...), parent.frame())
  fit <- fit_input(input, input_columns(input), list(), threads)
  if (!is.null(input$x)) {
    # A matrix may be large, so a saved fit does not carry it.
    fit$data <- NULL
    fit$matrix <- list(width = ncol(x), names = colnames(x))
  }
  fit$call <- generic_call(match.call())
  fit
}

fit_input <- function(input, columns, fixed, threads) {
  options <- translate_options(input$given, fit_options, matrix_names(input$x))
  coding <- options$coding
  validation <- options$validate
  options[c("coding", "validate")] <- NULL
  # Like the command, and like `lm`, it leaves out the rows that it cannot use.
  options <- c(options, fixed, list(drop_incomplete = TRUE), if (is.null(options[["missing"]])) list(missing = "auto"))
  table <- native_table(columns, coding, input$x)
  fit <- run(threads, function(control) .Call(wrap__fit_model, table, input$response, options, validation, control))
  warn(fit$summary$notes)
  if (getOption("contrasts")[[1]] != "contr.treatment" && any(vapply(columns, is.factor, NA))) {
    warn("each level of a factor is compared with its reference, whatever options(contrasts) says")
  }
  fit[c("data", "coding", "recipes")] <- list(columns, coding, input$recipes)
  structure(fit, class = c("undilute", "undilute_model"))
}

# What the library calls the columns of a matrix.
matrix_names <- function(x, names = colnames(x), width = ncol(x)) {
  if (is.null(names) && !is.null(width)) paste0("V", seq_len(width)) else names
}

# The call as the user wrote it, for `update`.
generic_call <- function(call) {
  call[[1]] <- quote(undilute)
  call
}

# `lm` puts back quotes around a column called `waist size`, but not around poly(x, 2)1, which the library
# takes for a column too.
quoted_as_lm <- function(names, columns, recipes) {
  quoted <- function(name) deparse1(as.name(name), backtick = TRUE)
  odd <- columns[columns != make.names(columns)]
  if (length(odd) > 0) {
    parts <- ifelse(names %in% odd, as.list(names), strsplit(names, ":", fixed = TRUE))
    quote_odd <- function(own) paste(ifelse(own %in% odd, vapply(own, quoted, ""), own), collapse = ":")
    names <- vapply(parts, quote_odd, "")
  }
  for (column in unlist(lapply(recipes, `[[`, "columns"))) {
    names <- gsub(quoted(column), column, names, fixed = TRUE)
  }
  names
}

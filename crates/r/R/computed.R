# Terms that R computes, because the library's formulas do not know them: poly(x, 2), I(a / b), scale(x).
#
# Each becomes one or more columns, named as `lm` would name its coefficients. Its recipe makes the
# same columns for new rows.

# The recipe and the columns of `expression`. `split` names and converts the columns of its value.
compute_term <- function(expression, data, rows, env, split = split_predictor) {
  label <- deparse1(expression)
  variables <- free_variables(expression)
  # Constants are copied, so that a saved fit predicts the same in another session.
  constants <- mget(setdiff(variables, names(data)), env, inherits = TRUE, ifnotfound = list(NULL))
  recipe <- list(
    label = label,
    call = expression,
    variables = intersect(variables, names(data)),
    env = list2env(Filter(Negate(is.null), constants), parent = env)
  )
  value <- evaluate_recipe(recipe, data, rows)
  if (inherits(value, "coxph.penalty")) fail("`", label, "` is one of coxph's penalised terms, which are not offered")
  # This writes a fitted centre, scale or knots into the call.
  recipe$call <- stats::makepredictcall(value, expression)
  columns <- split(value, label)
  recipe$columns <- names(columns)
  list(recipe = recipe, columns = columns)
}

evaluate_recipe <- function(recipe, data, rows) {
  value <- tryCatch(
    eval(recipe$call, lapply(data[recipe$variables], without_declared_missing), recipe$env),
    error = function(error) fail("cannot compute `", recipe$label, "`: ", conditionMessage(error))
  )
  if (NROW(value) != rows) fail("`", recipe$label, "` has ", NROW(value), " rows, but the data have ", rows)
  value
}

split_predictor <- function(value, label) {
  if (!is.matrix(value) || ncol(value) == 1) {
    return(stats::setNames(list(value), label))
  }
  suffixes <- if (is.null(colnames(value))) seq_len(ncol(value)) else colnames(value)
  stats::setNames(lapply(seq_len(ncol(value)), function(j) unclass(value)[, j]), paste0(label, suffixes))
}

take_rows <- function(values, rows) {
  if (length(dim(values)) == 2) values[rows, , drop = FALSE] else values[rows]
}

# Whether a row's value is the same in either half of the data as in the whole. That of x - mean(x) or
# cut(x, 3) is not, so new rows would be coded unlike those that were fitted.
is_row_by_row <- function(recipe, data, rows) {
  if (length(recipe$variables) == 0) {
    return(FALSE)
  }
  plain <- function(value) as.vector(if (is.factor(value)) value else unclass(value))
  whole <- evaluate_recipe(recipe, data, rows)
  agrees <- function(half) {
    part <- tryCatch(
      suppressWarnings(evaluate_recipe(recipe, lapply(data[recipe$variables], take_rows, half), length(half))),
      # As when `relevel` finds no row of its label. New rows would get the error too, and not a wrong value.
      error = function(error) NULL
    )
    is.null(part) || isTRUE(all.equal(plain(part), plain(take_rows(whole, half))))
  }
  all(vapply(split(seq_len(rows), seq_len(rows) > rows / 2), agrees, NA))
}

# `data` as a list, with the computed columns that are `needed`.
with_computed <- function(data, recipes, needed) {
  columns <- as.list(data)
  for (recipe in recipes) {
    if (!any(recipe$columns %in% needed)) next
    if (!recipe$row_by_row) {
      fail("`", recipe$label, "` cannot be computed for new rows as it was for the fit; make it a column of the data")
    }
    absent <- setdiff(recipe$variables, names(data))
    if (length(absent) > 0) fail("`newdata` has no column named '", absent[1], "'")
    columns[recipe$columns] <- split_predictor(evaluate_recipe(recipe, data, nrow(data)), recipe$label)
  }
  columns
}

# The library would take a computed column for exact, or its error for independent of its source's.
check_exact <- function(recipe, given) {
  named <- words_of(given[setdiff(names(error_options), "error_free")])
  suffixes <- as.character(unlist(given[["replicate_suffixes"]]))
  for (variable in recipe$variables) {
    if (is_among(variable, named) || any(endsWith(variable, suffixes))) refuse_noisy_term(recipe$label, variable)
    if (has_general_error(given) && !is_among(variable, given[["error_free"]])) {
      refuse_noisy_term(recipe$label, variable, "; if that column is exact, name it in `error_free`")
    }
  }
}

refuse_noisy_term <- function(label, variable, ...) {
  fail("`", label, "` cannot be corrected for the measurement error in '", variable, "'", ...)
}

# Whether error is stated for predictors in general, and not only for named ones.
has_general_error <- function(given) {
  is_general <- function(size) !is.null(size) && (is.null(names(size)) || !all(nzchar(names(size))))
  is_general(given[["reliability"]]) || is_general(given[["error_variance"]]) || !is.null(given[["replicates_by"]])
}

# Screening.

screen_predictors <- function(x, ...) {
  UseMethod("screen_predictors", if (missing(x)) ~. else x)
}

screen_predictors.formula <- function(formula, data = NULL, ..., threads = NULL) {
  input <- formula_input(formula, data, given_options(names(data), ...), parent.frame())
  parts <- summands(formula[[3]])
  is_dot <- vapply(parts$terms, identical, NA, quote(.))
  if (is_call_to(without_package(formula[[2]]), "Surv")) {
    add_response(input, compute_term(formula[[2]], input$data, input$rows, input$env, split_response)$columns)
  } else {
    input$response <- plain_column(input, formula[[2]])
    input$numeric <- c(input$numeric, input$response)
  }
  columns <- vapply(parts$terms[!is_dot], plain_column, "", input = input)
  is_added <- parts$signs[!is_dot] == "+"
  if (!any(is_dot)) input$given$predictors <- columns[is_added]
  sources <- setdiff(intersect(all.vars(formula[[2]]), names(input$data)), input$response)
  input$given$exclude <- c(input$given[["exclude"]], columns[!is_added], sources)
  screen_input(input, threads)
}

screen_predictors.default <- function(x, y, ..., threads = NULL) {
  if (NCOL(y) != 1 && !inherits(y, "Surv")) fail("`y` must be one column")
  input <- matrix_input(x, y, given_options(NULL, ...), parent.frame())
  screen_input(input, threads)
}

screen_input <- function(input, threads) {
  options <- translate_options(input$given, screen_options)
  table <- native_table(input_columns(input), options$coding, input$x)
  options$coding <- NULL
  result <- run(threads, function(control) .Call(wrap__rank_columns, table, input$response, options, control))
  warn(result$notes)
  names(result$scores) <- result$names
  rankings <- c("kept", "kept_for_missingness", "kept_on_complete_rows")
  result[rankings] <- lapply(result[rankings], function(kept) if (!is.null(kept)) result$names[kept])
  result$names <- NULL
  structure(result, class = "undilute_screening")
}

tidy.undilute_screening <- function(x, ...) {
  table <- data.frame(term = x$kept, rank = seq_along(x$kept), score = unname(x$scores[x$kept]))
  for (ranking in c("kept_for_missingness", "kept_on_complete_rows")) {
    if (!is.null(x[[ranking]])) table[[ranking]] <- x$kept %in% x[[ranking]]
  }
  table
}

print.undilute_screening <- function(x, digits = 4, ...) {
  say("Screening of ", length(x$scores), " columns, on ", x$rows_used, " rows")
  say("Kept the top ", length(x$kept), " by squared ", x$statistic, ".")
  if (x$missing > 0) say("The response is missing in ", x$missing, " rows.")
  cat("\n")
  print(tidy(x), digits = digits, row.names = FALSE)
  invisible(x)
}

# The data and the options of one call, gathered for the library.
#
# An input is an environment with
# - `data`, a list of columns with `rows` rows, and `x`, any matrix that precedes them;
# - `given`, the options, and `env`, where names that are not columns are looked up;
# - `recipes` for the columns that R computed, and `hidden`, the added columns that `.` does not stand for;
# - `numeric`, the columns that are read as numbers even if they are logical or labelled.

new_input <- function(data, rows, given, env, x = NULL) {
  list2env(parent = emptyenv(), list(
    data = data, rows = rows, x = x, given = given, env = env,
    recipes = list(), hidden = character(), numeric = character()
  ))
}

formula_input <- function(formula, data, given, caller) {
  check_formula(formula)
  env <- environment(formula)
  if (!is.null(data)) check_frame(data, "data")
  rows <- if (is.null(data)) NROW(get0(all.vars(formula)[1], env)) else nrow(data)
  input <- new_input(as.list(data), rows, given, env)
  add_roles(input, caller)
  input
}

# The input of a matrix or data frame `x`, with the name of its response in `response`.
matrix_input <- function(x, y, given, caller) {
  input <- if (is.data.frame(x)) {
    new_input(as.list(x), nrow(x), given, caller)
  } else {
    new_input(list(), NROW(x), given, caller, as_native_matrix(x))
  }
  if (NROW(y) != input$rows) fail("`y` has ", NROW(y), " rows, but `x` has ", input$rows)
  if (!is.null(given[["subset"]])) fail("`subset` goes with a formula; take the rows of `x` and `y` instead")
  add_response(input, split_response(y, if ("y" %in% colnames(x)) "(y)" else "y"))
  add_roles(input, caller)
  input
}

# Adds the columns that `split_response` made, with the options that name their roles.
add_response <- function(input, columns) {
  if (length(columns) > 1 && attr(columns, "maker") == "Surv") {
    input$given[c("time", "entry")[seq_len(length(columns) - 1)]] <- as.list(rev(names(columns))[-1])
    columns <- rev(columns)
  } else if (length(columns) > 1) {
    columns <- list(columns[[1]], "(trials)" = columns[[1]] + columns[[2]])
    names(columns)[1] <- "y successes"
    input$given$trials <- "(trials)"
  }
  input$data[names(columns)] <- columns
  input$response <- note_response(input, names(columns)[1])
}

# Replaces each option that gives a value for every row by the name of a column.
add_roles <- function(input, caller) {
  for (role in intersect(names(input$given), c(numeric_roles, label_roles))) {
    value <- input$given[[role]]
    if (is.language(value)) {
      name <- add_column(input, value, caller)
    } else if (is.character(value) && (length(value) == 1 || role == "strata" && all(value %in% names(input$data)))) {
      name <- value
    } else {
      if (NROW(value) != input$rows) fail("`", role, "` has ", NROW(value), " rows, but the data have ", input$rows)
      name <- paste0("(", role, ")")
      input$data[[name]] <- value
    }
    input$given[[role]] <- name
    if (role %in% numeric_roles) input$numeric <- c(input$numeric, name)
  }
  if (!is.null(input$given[["subset"]])) {
    input$subset <- subset_rows(eval(input$given[["subset"]], input$data, caller), input$rows)
    input$given$subset <- NULL
  }
}

subset_rows <- function(subset, rows) {
  if (is.logical(subset) && length(subset) == rows) {
    return(which(subset))
  }
  if (!is.numeric(subset) || anyNA(subset) || any(abs(subset) > rows)) {
    fail("`subset` must be a logical value for each of the ", rows, " rows, or the numbers of some")
  }
  seq_len(rows)[subset]
}

# Takes into the data each variable of `expression` that the formula's environment has for every row.
# Returns whether all its variables are then plain columns.
find_columns <- function(input, expression) {
  find <- function(name) {
    if (is.null(input$data[[name]]) && !is_replicated(input, name)) {
      value <- get0(name, input$env)
      if (is.null(value) || !is.atomic(value) || NROW(value) != input$rows) {
        return(FALSE)
      }
      input$data[[name]] <- value
      input$hidden <- c(input$hidden, name[!is.matrix(value)])
    }
    !is.matrix(input$data[[name]])
  }
  all(vapply(free_variables(expression), find, NA))
}

# Whether a name stands for repeated readings.
is_replicated <- function(input, name) {
  readings <- paste0(name, unlist(input$given[["replicate_suffixes"]]))
  name %in% names(input$given[["replicates"]]) || any(readings %in% names(input$data))
}

# Adds the columns of a computed term, and returns its recipe.
add_computed <- function(input, expression, env) {
  term <- compute_term(expression, input$data, input$rows, env)
  term$recipe$row_by_row <- is_row_by_row(term$recipe, input$data, input$rows)
  input$data[names(term$columns)] <- term$columns
  input$recipes[[term$recipe$label]] <- term$recipe
  term$recipe
}

# The name of one column that holds `expression`.
add_column <- function(input, expression, env = input$env) {
  if (is.name(expression)) {
    return(as.character(expression))
  }
  columns <- add_computed(input, expression, env)$columns
  if (length(columns) != 1) fail("`", deparse1(expression), "` must be one column")
  columns
}

# The names of the columns of a computed predictor.
add_predictor <- function(input, expression) {
  replicated <- Filter(function(name) is.null(input$data[[name]]) && is_replicated(input, name), all.vars(expression))
  if (length(replicated) > 0) refuse_noisy_term(deparse1(expression), replicated[1])
  recipe <- add_computed(input, expression, input$env)
  input$hidden <- c(input$hidden, recipe$columns)
  # A matrix among the data is predictors like any other.
  if (is.call(expression)) {
    check_exact(recipe, input$given)
    if (length(recipe$columns) > 1) {
      input$given$column_groups <- as.list(input$given[["column_groups"]])
      input$given$column_groups[[recipe$label]] <- recipe$columns
      forced <- input$given[["unpenalized"]]
      if (recipe$label %in% forced) input$given$unpenalized <- c(setdiff(forced, recipe$label), recipe$columns)
    }
    if (has_general_error(input$given)) input$given$error_free <- union(input$given$error_free, recipe$columns)
  }
  recipe$columns
}

# Settles how the response is read. As in `glm`, the event of a factor is its second level.
note_response <- function(input, name) {
  values <- input$data[[name]]
  if (is.factor(values) || inherits(values, "haven_labelled")) {
    values <- convert_column(values, name)
    labels <- levels(values)[tabulate(values, nlevels(values)) > 0]
    if (length(labels) == 2 && is.null(input$given[["event"]])) input$given$event <- labels[2]
    if (any(labels %in% input$given[["event"]])) {
      return(name)
    }
  }
  input$numeric <- c(input$numeric, name)
  name
}

# The converted columns. `named` are those that the call names, with "." for all the others.
input_columns <- function(input, named = ".") {
  keys <- as.character(names(input$data))
  given <- input$given
  wanted <- if ("." %in% named) {
    is_listed <- is.null(given[["predictors"]]) | is_among(keys, c(input$response, words_of(given)))
    is_listed & !is_among(keys, given[["exclude"]])
  } else {
    named <- c(named, words_of(given))
    is_among(keys, c(named, outer(named, as.character(unlist(given[["replicate_suffixes"]])), paste0)))
  }
  # A column that R has computed others from may be of any type.
  is_source <- keys %in% c(unlist(lapply(input$recipes, `[[`, "variables")), input$sources)
  wanted[is_source] <- wanted[is_source] & vapply(input$data[is_source], is_column, NA)
  columns <- convert_columns(input$data, wanted, input$numeric)
  if (is.null(input$subset)) columns else lapply(columns, `[`, input$subset)
}

# Every word in the options that could be a column's name.
words_of <- function(options) {
  words <- function(value) {
    c(names(value), colnames(value), if (is.list(value)) unlist(lapply(value, words)), if (is.character(value)) value)
  }
  as.character(unlist(lapply(options, words)))
}

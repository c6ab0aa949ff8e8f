# The command's options as R's arguments. Each has a place among the library's options, and a function
# that checks its shape. The library holds every default, and judges every value.

as_flag <- function(value, name, ...) {
  if (!isTRUE(value) && !isFALSE(value)) fail("`", name, "` must be TRUE or FALSE")
  value
}

as_numbers <- function(value, name, ...) {
  if (!is.numeric(value) || anyNA(value)) fail("`", name, "` must be numeric, without NA")
  as.double(value)
}

as_number <- function(value, name, ...) {
  if (length(value) != 1) fail("`", name, "` must be one number")
  as_numbers(value, name)
}

as_count <- function(value, name, ..., from = 0, to = 2^53) {
  value <- as_number(value, name)
  if (value < from || value > to || value != round(value)) {
    fail("`", name, "` must be a whole number from ", from, " to ", format(to), ", not ", value)
  }
  value
}

as_words <- function(value, name, ...) {
  if (!is.character(value)) fail("`", name, "` must be text, not ", describe(value))
  as.list(utf8(unname(value), paste0("`", name, "`")))
}

as_word <- function(value, name, ...) {
  if (length(value) != 1) fail("`", name, "` must be one string")
  as_words(value, name)[[1]]
}

as_label <- function(value, name, ...) {
  as_word(as.character(value), name)
}

# A logical response is read as 0 and 1.
as_event <- function(value, name, ...) {
  as_label(if (is.logical(value)) as.integer(value) else value, name)
}

# Pairs of a name and what `each` makes of its value.
by_name <- function(each) {
  function(value, name, ...) {
    if (length(value) > 0 && (is.null(names(value)) || !all(nzchar(names(value))))) {
      fail("each element of `", name, "` must have a name")
    }
    keys <- as_words(as.character(names(value)), name)
    Map(function(key, own) list(key, each(own, name)), keys, as.list(value))
  }
}

# Numbers by column, from names, or from a vector as wide as the matrix. Those equal to `usual` are left out.
as_by_column <- function(value, name, columns, usual = NULL) {
  if (is.null(names(value)) && length(value) > 1 && length(value) == length(columns)) {
    value <- stats::setNames(value, columns)[!value %in% usual]
  }
  by_name(as_number)(value, name)
}

as_penalty_factors <- function(value, name, columns) {
  as_by_column(value, name, columns, usual = 1)
}

# As `as_by_column`, but one number without a name stands for all the other predictors.
as_error_size <- function(value, name, columns) {
  general <- if (is.null(names(value))) rep(TRUE, length(value)) else !nzchar(names(value))
  if (sum(general) == 1) {
    return(list(all = as_number(value[[which(general)]], name), named = as_by_column(value[!general], name, NULL)))
  }
  if (any(general) && length(value) != length(columns)) {
    fail("`", name, "` takes one number for all, or numbers named by column; to compare guesses, fit once for each")
  }
  list(named = as_by_column(value, name, columns))
}

as_covariance <- function(value, name, columns) {
  if (is.data.frame(value)) value <- as.matrix(value)
  if (!is.matrix(value)) value <- rbind(value)
  if (!is.null(colnames(value))) columns <- colnames(value)
  if (length(columns) != ncol(value)) fail("`", name, "` must have the predictors' names on its columns")
  rows <- lapply(seq_len(nrow(value)), function(row) as_numbers(value[row, ], name))
  list(names = as_words(columns, name), rows = rows)
}

as_suffixes <- function(value, name, ...) {
  lapply(if (is.list(value)) unname(value) else list(value), as_words, name)
}

as_rates <- function(value, name) {
  if (length(value) != 2) fail("`", name, "` must be a list with a sensitivity and a specificity for each column")
  as_numbers(value, name)
}

# Values for the column that names them, or without a name for every column.
as_codes <- function(value, name, ...) {
  columns <- if (is.null(names(value))) character(length(value)) else names(value)
  codes <- function(column, values) {
    lapply(values, function(own) list(column = if (nzchar(column)) as_word(column, name), value = as_label(own, name)))
  }
  as.list(unlist(Map(codes, columns, lapply(value, unname), USE.NAMES = FALSE), recursive = FALSE))
}

# "sd", steps by column, or a list of both.
as_steps <- function(value, name, ...) {
  is_sd <- vapply(value, identical, NA, "sd")
  list(sd = any(is_sd), named = by_name(as_number)(value[!is_sd], name))
}

# TRUE, or a number of folds.
as_validation <- function(value, name, ...) {
  if (!is.logical(value)) list(folds = as_count(value, name)) else if (as_flag(value, name)) list(folds = NULL)
}

# A name, or one of R's family objects if it has the library's link.
as_family <- function(value, name, ...) {
  if (is.function(value)) value <- value()
  if (!inherits(value, "family")) {
    return(as_word(value, name))
  }
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log", Gamma = "log")
  if (!identical(value$link, unname(links[value$family]))) {
    fail(
      "there is no ", value$family, " family with the ", value$link, " link; the families are ",
      toString(paste0(names(links), '("', links, '")'))
    )
  }
  tolower(value$family)
}

# Options of one shape, whose place is under their own name, within `parent`.
alike <- function(check, names, parent = NULL) {
  sapply(names, function(name) list(check = check, place = c(parent, name)), simplify = FALSE)
}

option <- function(check, ...) list(check = check, place = c(...))

# The options that take a column: its name, or its values.
numeric_roles <- c("weights", "offset", "time", "entry", "frequency", "trials", "x_sd", "y_sd")
label_roles <- c("group", "strata", "cluster", "design_strata", "fold_column", "replicates_by")

coding_options <- c(alike(as_codes, c("na", "not_na"), "coding"), alike(as_words, "text", "coding"))

predictor_options <- c(
  list(predictors = option(as_words, "predictors", "only")),
  alike(as_words, c("exclude", "log", "log1p"), "predictors")
)

error_options <- c(
  list(
    error_variance = option(as_error_size, "error", "variance"),
    reliability = option(as_error_size, "error", "reliability"),
    error_covariance = option(as_covariance, "error", "covariance"),
    error_sd = option(by_name(as_word), "error", "sd")
  ),
  alike(as_words, "error_free", "error"),
  alike(by_name(as_words), "replicates", "error"),
  alike(as_suffixes, "replicate_suffixes", "error"),
  alike(as_word, "replicates_by", "error"),
  alike(by_name(as_rates), "misclassified", "error")
)

fit_options <- c(
  coding_options, predictor_options, error_options,
  alike(as_word, c("weights", "offset", "time", "entry", "frequency", "trials")),
  alike(as_word, c("group", "cluster", "design_strata", "fold_column")),
  alike(as_word, c("missing", "loss", "ties", "penalty", "solver", "start", "tune")),
  alike(as_words, c("auxiliary", "strata", "initial", "unpenalized")),
  alike(as_flag, c("intercept", "reml", "standardize", "refit")),
  alike(as_number, c("alpha", "concavity", "tolerance", "pivot_c", "pivot_alpha")),
  alike(as_numbers, c("gamma", "lambda", "radius")),
  alike(as_count, c("screen", "folds", "seed")),
  alike(as_family, "family"),
  alike(as_event, "event"),
  alike(by_name(as_label), "reference"),
  alike(by_name(as_words), "column_groups"),
  alike(as_steps, "per"),
  alike(as_validation, "validate"),
  list(
    random_slope = option(as_words, "random_slopes"),
    penalty_factor = option(as_penalty_factors, "penalty_factors")
  )
)

screen_options <- c(
  coding_options, predictor_options,
  alike(as_count, "keep"), alike(as_word, c("statistic", "impute")), alike(as_flag, "explain"),
  alike(as_word, c("time", "entry")), alike(as_words, "strata"), alike(as_event, "event")
)

deming_options <- c(
  coding_options,
  alike(as_number, "ratio"), alike(as_word, c("x_sd", "y_sd")), alike(as_flag, "scatter")
)

# The `given` arguments in the library's shape. `columns` names a matrix's columns, and is seldom evaluated.
translate_options <- function(given, known, columns = NULL) {
  options <- list()
  for (name in names(given)) {
    if (is.null(known[[name]])) refuse_option(name, names(known))
    place <- known[[name]]$place
    if (length(place) > 1 && is.null(options[[place[1]]])) options[[place[1]]] <- list()
    options[[place]] <- known[[name]]$check(given[[name]], name, columns)
  }
  options
}

refuse_option <- function(name, known) {
  distances <- utils::adist(name, known, ignore.case = TRUE)
  hint <- if (min(distances) <= 2) paste0("; did you mean `", known[which.min(distances)], "`?")
  if (name == "na.action") hint <- '; `missing = "drop"` leaves out incomplete rows'
  fail("there is no option `", name, "`", hint)
}

# The arguments in `...` that are not NULL. As in `lm`, a row's weight and the like may be written in terms
# of the data's `columns`. Those are left as expressions.
given_options <- function(columns, ...) {
  expressions <- eval(substitute(alist(...)))
  keys <- names(expressions)
  if (length(keys) < length(expressions) || !all(nzchar(keys))) fail("every option must be given by name")
  if (anyDuplicated(keys)) fail("`", keys[anyDuplicated(keys)], "` is given twice")
  given <- list()
  for (at in seq_along(keys)) {
    is_by_row <- keys[at] %in% c(numeric_roles, label_roles, "subset")
    reads_data <- is_by_row && any(free_variables(expressions[[at]]) %in% columns)
    given[[keys[at]]] <- if (reads_data) expressions[[at]] else ...elt(at)
  }
  given
}

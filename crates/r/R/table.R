# R's data as the library's table: columns of doubles, and factors.

# What `table.rs` reads. `columns` are converted already, and `x` is a matrix that precedes them.
native_table <- function(columns, coding, x = NULL) {
  names(columns) <- utf8(as.character(names(columns)), "a column's name")
  list(
    matrix = if (isS4(x)) list(x@Dim, x@p, x@i, x@x) else x,
    matrix_names = if (!is.null(colnames(x))) utf8(colnames(x), "a column's name"),
    columns = columns,
    coding = coding
  )
}

# A matrix that the library can borrow.
as_native_matrix <- function(x, argument = "x") {
  is_dense <- is.matrix(x) && !isS4(x) && (is.numeric(x) || is.logical(x))
  if (!is_dense && !inherits(x, "dgCMatrix")) {
    fail("`", argument, "` must be a numeric matrix, a dgCMatrix or a data frame, not ", describe(x))
  }
  if (nrow(x) == 0 || ncol(x) == 0) fail("`", argument, "` has ", nrow(x), " rows and ", ncol(x), " columns")
  if (is_dense && !is.double(x)) storage.mode(x) <- "double"
  x
}

describe <- function(x) {
  if (is.matrix(x)) paste("a matrix of type", typeof(x)) else paste("an object of class", class(x)[1])
}

is_column <- function(values) {
  typeof(values) %in% c("double", "integer", "logical", "character") && NCOL(values) == 1
}

# The columns of a data frame. Those that are not `wanted` may be of any type, and cost little.
convert_columns <- function(data, wanted, numeric = character()) {
  convert <- function(values, name, is_wanted, is_numeric) {
    if (is_wanted) {
      convert_column(values, name, is_numeric)
    } else if (is.double(values) && is.null(dim(values))) {
      values
    } else {
      rep(NA_real_, NROW(values))
    }
  }
  Map(convert, data, names(data), wanted, names(data) %in% numeric)
}

# A column as `lm` would read it. With `numeric`, logical and labelled values stay numbers.
convert_column <- function(values, name, numeric = FALSE) {
  if (!is_column(values)) {
    fail("column '", name, "' is ", describe(values), ", but must hold numbers or labels; convert it or leave it out")
  }
  if (!is.null(attr(values, "contrasts"))) {
    fail("column '", name, "' has contrasts of its own, but levels are only compared with a reference; remove them")
  }
  if (inherits(values, "haven_labelled")) values <- from_labelled(values, numeric)
  if (is.logical(values) && !numeric) values <- factor(values, c(FALSE, TRUE))
  if (is.character(values)) {
    utf8(unique(values[!is.na(values)]), paste0("column '", name, "'"))
    values <- factor(values)
  }
  if (is.factor(values)) {
    labels <- levels(values)
    labels[is.na(labels)] <- "NA"
    return(structure(as.integer(values), levels = utf8(labels, paste0("column '", name, "'")), class = "factor"))
  }
  as.double(values)
}

# haven's column as a factor if every value in it has a label, and else as its values. A few labels
# among numbers, such as "85 or older", do not make categories.
from_labelled <- function(column, numeric) {
  values <- as.vector(unclass(without_declared_missing(column)))
  labels <- sort(attr(column, "labels", exact = TRUE))
  if (numeric || length(labels) == 0 || !all(values %in% c(labels, NA, NaN))) {
    return(values)
  }
  factor(values, labels, names(labels))
}

# The column with NA for the values that SPSS declares missing.
without_declared_missing <- function(column) {
  if (!inherits(column, "haven_labelled_spss")) {
    return(column)
  }
  values <- unclass(column)
  range <- attr(column, "na_range")
  values[values %in% attr(column, "na_values")] <- NA
  if (!is.null(range)) values[which(values >= range[1] & values <= range[2])] <- NA
  structure(values, class = class(column))
}

check_frame <- function(data, argument) {
  if (!is.data.frame(data)) fail("`", argument, "` must be a data frame, not ", describe(data))
}

# The library also finds a column by its name in another letter case.
is_among <- function(names, others) {
  tolower(names) %in% tolower(others)
}

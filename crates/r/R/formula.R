# An R formula as one that the library reads. Whatever it knows is left to it, and R computes the rest.
#
# These functions add to `input`, which input.R describes.

term_operators <- c("+", "-", "*", ":", "/", "%in%", "(", "|", "||")

library_reads <- function(formula) {
  .Call(wrap__is_formula, utf8(deparse1(formula), "the formula"))
}

check_formula <- function(formula) {
  if (!inherits(formula, "formula") || length(formula) != 3) fail("`formula` must have a response, as in y ~ x")
}

# The formula's text for the library.
translate_formula <- function(input, formula) {
  left <- translate_response(input, formula[[2]])
  right <- translate_terms(input, formula[[3]])
  # `.` is the data's other columns: not those that were added to it, nor those that make the response.
  input$sources <- intersect(all.vars(formula[[2]]), names(input$data))
  input$outcomes <- all.vars(left)
  hidden <- setdiff(c(input$hidden, input$sources), input$outcomes)
  if (length(hidden) > 0) {
    dot <- Reduce(function(rest, name) call("-", rest, as.name(name)), hidden, quote(.))
    right <- do.call(substitute, list(right, list(. = call("(", dot))))
  }
  deparse1(call("~", left, right))
}

# The operands of a + b - c, with their signs. A loop, since a formula may have thousands.
summands <- function(expression) {
  terms <- list()
  signs <- character()
  while (is_call_to(expression, c("+", "-")) && length(expression) == 3) {
    terms[[length(terms) + 1]] <- expression[[3]]
    signs[length(terms)] <- as.character(expression[[1]])
    expression <- expression[[2]]
  }
  list(terms = rev(c(terms, list(expression))), signs = rev(c(signs, "+")))
}

translate_terms <- function(input, expression) {
  if (is_call_to(expression, c("+", "-")) && length(expression) == 3) {
    parts <- summands(expression)
    terms <- lapply(parts$terms, translate_terms, input = input)
    Reduce(function(sum, at) call(parts$signs[at], sum, terms[[at]]), seq_along(terms)[-1], terms[[1]])
  } else if (is_call_to(expression, term_operators)) {
    as.call(c(expression[[1]], lapply(as.list(expression)[-1], translate_terms, input = input)))
  } else if (is_call_to(expression, "^")) {
    call("^", translate_terms(input, expression[[2]]), expression[[3]])
  } else if (is.language(expression) && !identical(expression, quote(.))) {
    translate_variable(input, expression)
  } else {
    expression
  }
}

translate_variable <- function(input, expression) {
  are_columns <- find_columns(input, expression)
  # The library's error for an unknown name suggests the nearest.
  if (is.name(expression) && !is.matrix(input$data[[as.character(expression)]])) {
    return(expression)
  }
  bare <- without_package(expression)
  if (is_call_to(bare, c("offset", "strata", "cluster"))) {
    return(translate_special(input, bare, are_columns))
  }
  if (are_columns && identical(bare, expression) && library_reads(call("~", quote(y), bare))) {
    is_labelled <- vapply(input$data[all.vars(bare)], inherits, NA, "haven_labelled")
    input$numeric <- c(input$numeric, all.vars(bare)[is_labelled])
    return(bare)
  }
  columns <- lapply(add_predictor(input, expression), as.name)
  if (length(columns) == 1) columns[[1]] else call("(", Reduce(function(a, b) call("+", a, b), columns))
}

# A part of the formula that has no coefficient.
translate_special <- function(input, special, are_columns) {
  if (!are_columns || !library_reads(call("~", quote(y), special))) {
    special[-1] <- lapply(as.list(special)[-1], function(own) as.name(add_column(input, own)))
    input$hidden <- c(input$hidden, intersect(all.vars(special), unlist(lapply(input$recipes, `[[`, "columns"))))
  }
  if (is_call_to(special, "offset")) input$numeric <- c(input$numeric, all.vars(special))
  special
}

translate_response <- function(input, expression) {
  are_columns <- find_columns(input, expression)
  bare <- without_package(expression)
  # The library reads a logical response as 0 and 1, so `dead == TRUE` is for R.
  compares_flag <- "==" %in% all.names(bare) && any(vapply(input$data[all.vars(bare)], is.logical, NA))
  if (is.call(bare) && are_columns && !compares_flag && library_reads(call("~", bare, 1))) {
    input$numeric <- c(input$numeric, all.vars(bare))
    if (is_call_to(bare, "Surv")) note_status(input, bare[[length(bare)]])
    return(bare)
  }
  if (is.name(bare) && !is.matrix(input$data[[as.character(bare)]])) {
    return(as.name(note_response(input, as.character(bare))))
  }
  computed <- compute_term(expression, input$data, input$rows, input$env, split_response)$columns
  input$data[names(computed)] <- computed
  columns <- lapply(names(computed), as.name)
  if (length(columns) == 1) {
    return(as.name(note_response(input, names(computed))))
  }
  as.call(c(as.name(attr(computed, "maker")), columns))
}

# As in `Surv`, a status of 1 and 2 has the event 2, even if `subset` then leaves none.
note_status <- function(input, status) {
  values <- if (is.name(status)) input$data[[as.character(status)]]
  is_plain <- is.numeric(values) && !inherits(values, "haven_labelled")
  if (is_plain && is.null(input$given[["event"]]) && setequal(values[!is.na(values)], 1:2)) input$given$event <- "2"
}

# The columns of a response, and the function that would make it of them again.
split_response <- function(value, label) {
  if (inherits(value, "Surv")) {
    if (!attr(value, "type") %in% c("right", "counting")) {
      fail("`", label, "` is of type '", attr(value, "type"), "', but must be right-censored")
    }
    columns <- split_predictor(unclass(value), paste0(label, " "))
    return(structure(columns, maker = "Surv"))
  }
  if (NCOL(value) > 2) fail("the response `", label, "` has ", NCOL(value), " columns")
  if (NCOL(value) == 2) colnames(value) <- c(" successes", " failures")
  structure(split_predictor(value, label), maker = "cbind")
}

without_package <- function(expression) {
  if (is.call(expression) && is_call_to(expression[[1]], "::")) expression[[1]] <- expression[[1]][[3]]
  expression
}

# As `all.vars`, without the `b` of `a$b`.
free_variables <- function(expression) {
  if (!is.call(expression)) {
    return(all.vars(expression))
  }
  arguments <- as.list(expression)[-1]
  if (is_call_to(expression, c("$", "@"))) arguments <- arguments[1]
  as.character(unique(unlist(lapply(arguments, free_variables))))
}

is_call_to <- function(expression, functions) {
  is.call(expression) && is.name(expression[[1]]) && as.character(expression[[1]]) %in% functions
}

# The name of one column for a term, in the calls that take no formula of the library's.
plain_column <- function(input, expression) {
  if (!is.language(expression) || is_call_to(expression, c(term_operators, "^"))) {
    fail("`", deparse1(expression), "` is not one column; arithmetic goes inside I()")
  }
  find_columns(input, expression)
  add_column(input, expression)
}

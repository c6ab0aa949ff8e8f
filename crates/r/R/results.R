# What R's generic functions ask of a fit.

intercept_name <- "(Intercept)"

# The names of all the predictors, chosen or not.
predictor_names <- function(fit) {
  if (is.null(fit[["names"]])) matrix_names(NULL, fit$matrix$names, fit$matrix$width) else fit[["names"]]
}

# The rows of the library's table that hold a coefficient, with R's name for each in `name`.
coefficient_rows <- function(fit) {
  table <- as.data.frame(fit)
  if (is.null(table[["reference"]])) table else table[!table$reference, , drop = FALSE]
}

as.data.frame.undilute <- function(x, ...) {
  table <- list2DF(x$table)
  is_term <- !is.na(table$column)
  table$name[is_term] <- predictor_names(x)[table$column[is_term]]
  table$name[!is_term] <- paste0(table$term, table[["level"]])[!is_term]
  table[!is_term & table$term == "(intercept)", c("name", "term")] <- intercept_name
  table$column <- NULL
  table
}

coef.undilute <- function(object, ...) {
  if (any(c("s", "lambda") %in% ...names())) fail("a fit has one model; fit again with `lambda`, or see its `path`")
  names <- predictor_names(object)
  values <- stats::setNames(numeric(length(names)), names)
  is_term <- !is.na(object$table$column)
  values[object$table$column[is_term]] <- object$table$estimate[is_term]
  c(if (object$has_intercept) stats::setNames(object$summary$intercept, intercept_name), values)
}

vcov.undilute <- function(object, ...) {
  if (is.null(object$covariance)) refuse_selected("a covariance matrix", 'penalty = "none"')
  names <- c(predictor_names(object)[object$covariance$columns], if (object$has_intercept) intercept_name)
  covariance <- matrix(object$covariance$values, length(names), dimnames = list(names, names))
  order <- order(names != intercept_name)
  covariance[order, order, drop = FALSE]
}

confint.undilute <- function(object, parm, level = 0.95, ...) {
  rows <- coefficient_rows(object)
  if (is.null(rows[["low"]])) refuse_selected("intervals", 'penalty = "none" or tune = "posterior"')
  level <- as_number(level, "level")
  if (level <= 0 || level >= 1) fail("`level` must be between 0 and 1, not ", level)
  ends <- cbind(rows$low, rows$high)
  if (level != 0.95) {
    if (is.null(object$covariance)) fail("the posterior has only 95% intervals")
    freedom <- object$covariance$freedom
    ends <- rows$estimate + (ends - rows$estimate) * stats::qt((1 + level) / 2, freedom) / stats::qt(0.975, freedom)
  }
  interval_matrix(stats::setNames(ends[, 1], rows$name), ends[, 2], parm, level)
}

interval_matrix <- function(low, high, parm, level) {
  ends <- cbind(low, high)
  colnames(ends) <- paste(format(50 * (1 + c(-1, 1) * level), trim = TRUE, digits = 3), "%")
  if (missing(parm)) {
    return(ends)
  }
  absent <- if (is.character(parm)) setdiff(parm, rownames(ends)) else parm[parm > nrow(ends)]
  if (length(absent) > 0) fail("the model has no coefficient '", absent[1], "'")
  ends[parm, , drop = FALSE]
}

refuse_selected <- function(what, remedy) {
  fail("this fit has no ", sub("^a ", "", what), "; for ", what, ", use ", remedy)
}

# As for `coxph`, the events of a survival model are its observations.
nobs.undilute <- function(object, ...) {
  as.integer(object$summary[[if (is.null(object$summary[["events"]])) "rows_used" else "events"]])
}

logLik.undilute <- function(object, ...) {
  value <- object$summary[["log_likelihood"]]
  if (is.null(value)) fail("this fit has no log-likelihood, as it is penalised or comes from estimating equations")
  structure(value, df = object$parameters, nobs = nobs(object), class = "logLik")
}

# R's default methods would return NULL.
residuals.undilute <- function(object, ...) fail("a fit has no residuals; compare the response with `fitted`")
deviance.undilute <- function(object, ...) fail("a fit has no deviance; see `logLik`")
df.residual.undilute <- function(object, ...) fail("a fit has no residual degrees of freedom; see `nobs` and `logLik`")

formula.undilute <- function(x, ...) {
  if (is.null(x[["formula"]])) fail("this fit has no formula")
  x[["formula"]]
}

# broom's names for the library's columns.
broom_names <- c(
  term = "name", estimate = "estimate", std.error = "standard_error", p.value = "p_value", conf.low = "low",
  conf.high = "high", probability = "probability", naive = "naive", reliability = "reliability"
)

# nolint start: object_name_linter. The arguments have broom's names.
tidy.undilute <- function(x, conf.int = TRUE, conf.level = 0.95, exponentiate = FALSE, ...) {
  # nolint end
  rows <- coefficient_rows(x)
  if (!as_flag(conf.int, "conf.int")) rows[c("low", "high")] <- NULL
  if (!is.null(rows[["low"]])) rows[c("low", "high")] <- unname(confint(x, level = conf.level))
  present <- broom_names[broom_names %in% names(rows)]
  table <- list2DF(stats::setNames(as.list(rows)[present], names(present)))
  if (!is.null(table[["std.error"]])) {
    table <- list2DF(append(table, list(statistic = table$estimate / table$std.error), after = 3))
  }
  if (as_flag(exponentiate, "exponentiate")) {
    scaled <- intersect(c("estimate", "conf.low", "conf.high", "naive"), names(table))
    table[scaled] <- lapply(table[scaled], exp)
  }
  table
}

glance.undilute <- function(x, ...) {
  known <- function(key) if (is.null(x$summary[[key]])) NA_real_ else x$summary[[key]]
  has_likelihood <- !is.null(x$summary[["log_likelihood"]])
  measures <- held_out_measures(x)
  row <- data.frame(
    family = x$summary$family,
    penalty = x$summary$penalty,
    tune = x$summary$tune,
    lambda = known("lambda"),
    selected = sum(!is.na(x$table$column)),
    expected_false_picks = known("expected_false_picks"),
    concordance = known("concordance"),
    logLik = known("log_likelihood"),
    AIC = if (has_likelihood) stats::AIC(x) else NA_real_,
    BIC = if (has_likelihood) stats::BIC(x) else NA_real_,
    nobs = nobs(x)
  )
  row[sprintf("held_out_%s", names(measures))] <- as.list(measures)
  row
}

held_out_measures <- function(fit) {
  fit$performance[setdiff(names(fit$performance), c("rows", "rows_left_out", "folds", "events"))]
}

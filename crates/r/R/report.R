# A fit in words and tables.

say <- function(...) {
  writeLines(strwrap(paste(c(...), collapse = ""), width = getOption("width"), exdent = 2))
}

# The first few items, and a count of the rest.
listing <- function(items, shown = 12) {
  paste0(toString(utils::head(items, shown)), if (length(items) > shown) paste(" and", length(items) - shown, "more"))
}

print.undilute <- function(x, digits = 4, ...) {
  say_heading(x)
  rows <- coefficient_rows(x)
  if (nrow(rows) > 0) {
    cat("\n")
    print(stats::setNames(rows$estimate, rows$name), digits = digits)
  }
  invisible(x)
}

summary.undilute <- function(object, ...) {
  table <- tidy(object)
  coefficients <- as.matrix(table[-1])
  rownames(coefficients) <- table$term
  structure(list(fit = object, coefficients = coefficients), class = "summary.undilute")
}

print.summary.undilute <- function(x, digits = 4, ...) {
  say_heading(x$fit)
  print_coefficients(x$fit, digits)
  facts <- x$fit$summary
  if (!is.null(x$fit[["random"]])) print_variances(x$fit[["random"]], digits)
  for (sentence in c(on_posterior(facts), on_data(facts), on_uncertainty(x$fit, digits))) say(sentence)
  if (!is.null(x$fit$performance)) {
    say("On held-out rows, with the whole fit repeated in each of ", x$fit$performance[["folds"]], " folds:")
    print(held_out_measures(x$fit), digits = digits)
  }
  for (note in facts$notes) say("Note: ", note)
  invisible(x)
}

say_heading <- function(fit) {
  facts <- fit$summary
  event <- if (!is.null(facts[["event"]]) && facts$family != "cox") c(" = ", facts[["event"]])
  events <- if (!is.null(facts[["events"]])) c(" with ", nobs(fit), " events")
  say(facts$title, " of ", facts$response, event, ", on ", as.integer(facts$rows_used), " rows", events)
  chosen <- sum(!is.na(fit$table$column))
  if (facts$tune == "posterior") {
    say(
      "Chose ", chosen - length(facts$forced), " with a probability of an effect over 0.5. ",
      sprintf("Expect %.1f false picks, and %.1f missed effects.", facts$expected_false_picks, facts$expected_missed)
    )
  } else if (facts$penalty == "none") {
    say("No penalty: every predictor is in the model.")
  } else {
    place <- if (isTRUE(facts[["lambda"]] > 0)) c(" at lambda = ", signif(facts[["lambda"]], 4))
    refit <- if (facts$refit) ", then refitted without the penalty"
    say("Chose ", chosen, " from the ", facts$penalty, " path", place, " by ", fit$rule, refit, ".")
  }
}

print_coefficients <- function(fit, digits) {
  table <- as.data.frame(fit)
  number <- function(values) ifelse(is.na(values), "", formatC(values, digits = digits, format = "g", flag = "#"))
  share <- function(values) ifelse(is.na(values), "", ifelse(values > 0.995, ">0.99", sprintf("%.2f", values)))
  interval <- function(low, high) ifelse(is.na(low), "", paste(number(low), "to", number(high)))
  p_value <- function(values) vapply(values, format.pval, "", digits = 2, eps = 1e-4, na.form = "")
  if (all(table[["step"]] %in% c(1, NA))) table$step <- NULL
  shown <- function(format, ...) if (all(c(...) %in% names(table))) do.call(format, unname(table[c(...)]))
  cells <- cbind(
    probability = shown(share, "probability"), reliability = shown(share, "reliability"),
    naive = shown(number, "naive"), estimate = shown(number, "estimate"), SE = shown(number, "standard_error"),
    "95% interval" = shown(interval, "low", "high"), p = shown(p_value, "p_value"),
    "joint p" = shown(p_value, "joint_p_value"), per = shown(number, "step"), ratio = shown(number, "ratio"),
    "95% interval" = shown(interval, "ratio_low", "ratio_high"), difference = shown(number, "difference"),
    "95% interval" = shown(interval, "difference_low", "difference_high")
  )
  if (NROW(cells) == 0) {
    return()
  }
  rownames(cells) <- table$name
  is_reference <- if (is.null(table[["reference"]])) FALSE else table$reference
  cells[is_reference, "estimate"] <- "reference"
  colnames(cells)[colnames(cells) == "ratio"] <- toString(fit$summary[["ratio"]])
  cat("\n")
  print(cells, quote = FALSE, right = TRUE)
  cat("\n")
}

print_variances <- function(random, digits) {
  say("Random effects of ", random$group, " (", nrow(random$effects), " groups):")
  variance <- c(diag(random$covariance), Residual = random[["residual"]])
  print(cbind(variance, SD = sqrt(variance)), digits = digits)
  cat("\n")
}

on_posterior <- function(facts) {
  inclusion <- facts[["inclusion"]]
  near <- sort(inclusion[inclusion >= 0.1 & !names(inclusion) %in% names(facts$coefficients)], decreasing = TRUE)
  unplaced <- Filter(function(set) length(set$columns) > 1, facts[["credible_sets"]])
  c(
    if (length(near) > 0) paste("Not selected:", listing(sprintf("%s (%.2f)", names(near), near))),
    vapply(unplaced, function(set) {
      sprintf("At least one of %s has an effect (probability %.2f).", listing(set$columns), set$probability)
    }, "")
  )
}

on_data <- function(facts) {
  blanks <- sort(facts$blanks, decreasing = TRUE)
  noisy <- names(facts[["reliability"]])
  misclassified <- facts[["misclassified"]]
  c(
    if (length(blanks) > 0) {
      paste("Blanks were modelled, as missing at random:", listing(sprintf("%s (%.2g%%)", names(blanks), 100 * blanks)))
    },
    if (length(noisy) > 0) paste("Noisy:", listing(noisy)),
    if (length(misclassified) > 0) paste("Misclassified, at the stated rates:", listing(misclassified))
  )
}

on_uncertainty <- function(fit, digits) {
  facts <- fit$summary
  c(
    if (facts$tune == "posterior") {
      "Estimates are posterior medians, and the credible intervals allow for the selection."
    } else if (is.null(fit$covariance)) {
      "There are no intervals, because the predictors were chosen on these same rows."
    },
    if (isTRUE(facts[["sandwich"]])) "The standard errors are sandwich estimates.",
    if (!is.null(facts[["concordance"]])) paste("Concordance:", signif(facts[["concordance"]], digits)),
    if (!is.null(facts[["log_likelihood"]])) sprintf("Log-likelihood: %.3f", facts[["log_likelihood"]])
  )
}

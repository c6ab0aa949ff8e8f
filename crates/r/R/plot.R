# Plots of a fit. Effects are for one standard deviation, so that predictors can be compared.

plot.undilute <- function(x, which = c("estimates", "path", "tuning", "probabilities"), ...) {
  which <- if (missing(which) && length(x$path$lambda) > 1) "path" else match.arg(which)
  draw <- switch(which,
    estimates = plot_estimates,
    path = plot_path,
    tuning = plot_tuning,
    probabilities = plot_probabilities
  )
  draw(x, list(...))
  invisible(x)
}

effect_label <- "Effect of one standard deviation"

# Draws empty axes. The user's `settings` overrule the others.
draw_axes <- function(settings, ...) {
  do.call(plot, utils::modifyList(list(..., type = "n"), settings))
}

# Axes with a named row for each label, the first at the top. Returns the rows' heights.
draw_rows <- function(settings, labels, values, xlab) {
  heights <- rev(seq_along(labels))
  draw_axes(settings, x = range(values, na.rm = TRUE), y = range(heights) + c(-0.5, 0.5), xlab = xlab, ylab = "",
            yaxt = "n")
  graphics::axis(2, heights, labels, las = 1)
  heights
}

# Widens the left margin for labels, and returns the settings that undo it.
make_room <- function(labels) {
  margins <- graphics::par("mai")
  margins[2] <- min(max(graphics::strwidth(labels, "inches")) + 0.4, graphics::par("fin")[1] / 2)
  graphics::par(mai = margins)
}

plot_estimates <- function(fit, settings) {
  is_term <- !is.na(fit$table$column)
  if (!any(is_term)) fail("the model has no predictor to draw")
  columns <- fit$table$column[is_term]
  drawn <- intersect(c("estimate", "low", "high", "naive"), names(fit$table))
  effects <- lapply(fit$table[drawn], function(values) values[is_term] * fit$sds[columns])
  labels <- predictor_names(fit)[columns]
  before <- make_room(labels)
  on.exit(graphics::par(before))
  heights <- draw_rows(settings, labels, c(0, unlist(effects)), effect_label)
  graphics::abline(v = 0, col = "grey")
  if (!is.null(effects$low)) graphics::segments(effects$low, heights, effects$high)
  graphics::points(effects$estimate, heights, pch = 19)
  if (!is.null(effects$naive)) {
    graphics::points(effects$naive, heights, col = "firebrick")
    graphics::legend(
      "bottom",
      legend = c("corrected", "naive"), pch = c(19, 1), col = c("black", "firebrick"),
      horiz = TRUE, bty = "n", inset = c(0, 1), xpd = TRUE
    )
  }
}

plot_probabilities <- function(fit, settings) {
  if (length(fit$summary[["inclusion"]]) == 0) fail('there are no probabilities to draw; use tune = "posterior"')
  likeliest <- utils::head(sort(fit$summary[["inclusion"]], decreasing = TRUE), 30)
  before <- make_room(names(likeliest))
  on.exit(graphics::par(before))
  heights <- draw_rows(settings, names(likeliest), 0:1, "Probability of an effect")
  graphics::abline(v = 0.5, col = "grey")
  graphics::segments(0, heights, likeliest)
  graphics::points(likeliest, heights, pch = 19)
}

# Axes along the path, with a line at the chosen point. Returns each point's place.
draw_path_axes <- function(fit, settings, values, ylab) {
  by_radius <- all(is.finite(fit$path$radius))
  places <- if (by_radius) fit$path$radius else fit$path$lambda
  draw_axes(
    settings,
    x = range(places), y = range(values, finite = TRUE), log = if (!by_radius && all(places > 0)) "x" else "",
    xlab = if (by_radius) "Radius" else expression(lambda), ylab = ylab
  )
  graphics::abline(v = places[fit$path$chosen], lty = 2)
  places
}

plot_path <- function(fit, settings) {
  path <- fit$path
  if (length(path$lambda) == 0) fail("this fit has no path")
  columns <- unique(path$column)
  effects <- matrix(0, length(path$lambda), length(columns))
  effects[cbind(path$point, match(path$column, columns))] <- path$value * fit$sds[path$column]
  places <- draw_path_axes(fit, settings, c(0, effects), effect_label)
  colours <- rep("grey", length(columns))
  # The palette's last colour is grey.
  named <- utils::head(which(columns %in% fit$table$column), 7)
  colours[named] <- seq_along(named)
  if (length(columns) > 0) graphics::matlines(places, effects, lty = 1, col = colours)
  if (length(named) > 0) {
    labels <- predictor_names(fit)[columns[named]]
    graphics::legend("topright", legend = labels, col = colours[named], lty = 1, bty = "n")
  }
}

plot_tuning <- function(fit, settings) {
  is_validated <- !all(is.na(fit$path$cv_mean))
  scores <- if (is_validated) fit$path$cv_mean else fit$path$criterion
  if (all(is.na(scores))) fail("this fit was not tuned by cross-validation or a criterion")
  reach <- if (is_validated) fit$path$cv_se else 0
  places <- draw_path_axes(
    fit, settings, c(scores - reach, scores + reach), if (is_validated) "Held-out deviance" else "Criterion"
  )
  graphics::segments(places, scores - reach, y1 = scores + reach, col = "grey")
  graphics::points(places, scores, pch = 20)
}

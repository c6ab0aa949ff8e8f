# Stores a small data set and its marginal scores for the tests of the screening crate.
#
# Run from the repository root, with the energy package installed:
#   Rscript benches/reference/screening.R
# The stored files come from R 4.5.3 and energy 1.7-12.

set.seed(1)
n <- 90
normal <- round(rnorm(n), 4)
data <- data.frame(
  normal = normal,
  curved = round(normal^2 + rnorm(n, sd = 0.5), 4),
  heavy_tailed = round(rcauchy(n), 4),
  genotype = rbinom(n, 2, plogis(normal - 1)),
  class_binary = rbinom(n, 1, plogis(2 * normal)),
  class_of_four = findInterval(normal + rnorm(n), c(-1, 0, 1)),
  class_of_three = sample(0:2, n, replace = TRUE)
)

is_class <- function(name) startsWith(name, "class")

# Classes become the corners of a simplex, so that any two are equally far apart.
points <- function(name) {
  if (is_class(name)) model.matrix(~ factor(data[[name]]) - 1) else data[[name]]
}

squared_correlation <- function(x, y, transform) {
  if (is_class(x) && is_class(y)) {
    counts <- table(data[[x]], data[[y]])
    chi_squared <- suppressWarnings(chisq.test(counts, correct = FALSE))$statistic
    unname(chi_squared) / (n * (min(dim(counts)) - 1))
  } else if (is_class(y)) {
    squared_correlation(y, x, transform)
  } else {
    predictor <- if (is_class(x)) factor(data[[x]]) else transform(data[[x]])
    summary(lm(transform(data[[y]]) ~ predictor))$r.squared
  }
}

score <- function(x, y) {
  data.frame(
    column = x,
    response = y,
    dcor = energy::dcor(points(x), points(y))^2,
    bias_corrected = unname(energy::bcdcor(points(x), points(y))),
    pearson = squared_correlation(x, y, identity),
    spearman = squared_correlation(x, y, rank)
  )
}

pairs <- combn(names(data), 2)
scores <- do.call(rbind, Map(score, pairs[1, ], pairs[2, ]))

store <- function(table, name) {
  write.csv(table, file.path("crates/screening/tests/data", name), row.names = FALSE, quote = FALSE)
}
store(data, "columns.csv")
store(scores, "scores.csv")

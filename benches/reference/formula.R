# Writes R's terms and spline bases, for the formula crate's tests. From the repository's root:
#   Rscript benches/reference/formula.R
library(splines)
set.seed(1)

data <- data.frame(y = 0, a = 0, b = 0, c = 0, `d e` = 0, check.names = FALSE)
written <- c(
  "y ~ 1", "y ~ 0 + a", "y ~ a - 1", "y ~ -1 + a + 1", "y ~ a - 0", "y ~ a - (b - 1)", "y ~ .", "y ~ c + . - b",
  "y ~ .^2", "y ~ (a + b + c)^3 - a:b", "y ~ . * log(a)", "y ~ b:a + a + b", "y ~ a / b / c", "y ~ (a + b) / c",
  "y ~ a + b %in% a", "y ~ a * b %in% c", "y ~ a:b + a:c", "y ~ a - a + b + a", "y ~ a + -a", "log(y) ~ .",
  "y~I( a^2 )+I(a^-1)+I(b^3L)+log1p(`d e`)+factor(`a`)+as.factor(b)", "y ~ `if` + `2x` + `_u` + .v + `a\\`b`",
  "y ~ ns(a,3) + ns(b,df=4):c + splines::ns(c, 2.0)",
  "y ~ ns(a, knots=c(-1.50,.5,100000,123456,0.0001,0.00025), Boundary.knots=c(-1e3,1e15))"
)
random_side <- function(depth) {
  if (depth == 0) return(sample(c("a", "b", "c", "f", "g", "log(a)"), 1))
  side <- function() {
    inner <- random_side(sample(depth, 1) - 1)
    switch(sample(3, 1), inner, paste0("(", inner, ")"), paste0("(", inner, " + g + b)^", sample(2:3, 1)))
  }
  paste(side(), sample(c("+", "+", "*", ":", "/", "%in%"), 1), side())
}
random <- replicate(100, paste("y ~", random_side(3), sample(c("", "- a", "- a:b", "- b * g"), 1)))

describe <- function(text) {
  expanded <- terms(as.formula(text), data = data)
  labels <- attr(expanded, "term.labels")
  factors <- attr(expanded, "factors")
  coding <- vapply(labels, function(label) paste(factors[factors[, label] > 0, label], collapse = ""), "")
  paste(text, attr(expanded, "intercept"), paste(labels, collapse = ";"), paste(coding, collapse = ";"), sep = "\t")
}
writeLines(vapply(c(written, random), describe, ""), "crates/formula/tests/data/terms.tsv")

skewed <- round(exp(rnorm(41)), 3)
tied <- c(rep(0, 14), 1:12, rep(20, 14))
spline <- function(call, x) {
  basis <- suppressWarnings(eval(str2lang(call)))
  at <- c(min(x) - 2, unname(quantile(x, c(0, 0.1, 0.4, 0.5, 0.62, 0.9, 1))), max(x) + 3)
  list(call = call, x = x, at = at, basis = unname(predict(basis, at)[, , drop = FALSE]))
}
splines <- c(
  lapply(c(sprintf("ns(x, %d)", c(1:5, 9)), "ns(x, knots = 1)", "ns(x, knots = c(2, 0.5, 1, 1))",
           "ns(x, df = 3, Boundary.knots = c(3, 0.4))"), spline, x = skewed),
  lapply(c("ns(x, 4)", "ns(x, 7)"), spline, x = tied)
)
jsonlite::write_json(splines, "crates/formula/tests/data/splines.json", digits = NA, auto_unbox = TRUE)

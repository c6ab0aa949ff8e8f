# Fits extreme data with glm, for optim's tests. From the repository's root:
#   Rscript benches/reference/extremes.R > crates/optim/tests/data/extremes.txt
# A case is five lines: its name, x, y, the offset, and the intercept, slope and slope's standard error.

set.seed(1)
n <- 60

emit <- function(name, family, x, y, offset = rep(0, length(y))) {
  x <- signif(x, 6)
  y <- signif(y, 6)
  control <- glm.control(epsilon = 1e-14, maxit = 500)
  fit <- suppressWarnings(glm(y ~ x, family, offset = offset, control = control))
  # Restarting makes the weights behind the standard error those of the solution.
  fit <- suppressWarnings(glm(y ~ x, family, offset = offset, start = coef(fit), control = control))
  lines <- list(x, y, offset, c(coef(fit), sqrt(vcov(fit)[2, 2])))
  writeLines(c(name, vapply(lines, paste, "", collapse = " ")))
}

x <- c(rnorm(n - 1), 1e4)
emit("binomial, a far row", binomial(), x, rbinom(n, 1, plogis(x)))
for (draw in 1:3) {
  x <- exp(3 * rnorm(n))
  emit("binomial, a log-normal predictor", binomial(), x, rbinom(n, 1, plogis(2 * x - 2)))
}
x <- rnorm(n)
emit("binomial, a large offset", binomial(), x, rbinom(n, 1, plogis(x)), rep(200, n))
emit("poisson, huge counts", poisson(), x, rpois(n, exp(28 + x)))
emit("poisson, a large offset", poisson(), x, rpois(n, exp(1 + x)), rep(c(150, 151), n / 2))
emit("gamma, tiny responses", Gamma("log"), x, rgamma(n, 3) * exp(x - 30))
emit("gamma, huge responses", Gamma("log"), x, rgamma(n, 3) * exp(x + 80))
x <- exp(3 * rnorm(n))
emit("poisson, a log-normal predictor", poisson(), x, rpois(n, exp(2 - x)))

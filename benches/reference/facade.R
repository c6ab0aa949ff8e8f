# Writes the R packages' answers that crates/undilute/tests compare with.
# Run from the repository's root: Rscript benches/reference/facade.R
suppressMessages({
  library(glmnet)
  library(lars)
  library(deming)
  library(mcr)
  library(jsonlite)
})
save <- function(value, name) {
  write_json(value, file.path("crates/undilute/tests/data", name), digits = NA, auto_unbox = TRUE)
}

set.seed(1)
n <- 80
x <- matrix(rnorm(n * 8), n) %*% chol(0.6^abs(outer(1:8, 1:8, "-")))
x <- round(sweep(x, 2, c(1, 2, 0.5, 10, 1, 1, 3, 0.2), "*") + 1, 3)
colnames(x) <- paste0("x", 1:8)
eta <- drop(scale(x) %*% c(0.9, 0, -0.7, 0, 0.5, 0, 0, 0))
data <- data.frame(
  x, gaussian = round(3 + 2 * eta + rnorm(n), 3), binomial = rbinom(n, 1, plogis(eta)),
  poisson = rpois(n, exp(0.5 + eta / 2)), gamma = round(rgamma(n, 3, 3 / exp(eta / 2)), 3),
  weight = round(runif(n, 0.2, 3), 2), offset = round(rnorm(n, sd = 0.3), 2), fold = rep_len(1:5, n)
)

# Each variant is our options, then the same thing in glmnet's arguments.
factors <- c(0, 2, 1, 1, 0.5, 1, 1, 3)
variants <- list(
  list(list(), list()),
  list(list(weights = "weight", offset = "offset"), list(weights = data$weight, offset = data$offset)),
  list(list(penalty_factors = Map(list, colnames(x), factors, USE.NAMES = FALSE)), list(penalty.factor = factors)),
  list(list(penalty = "elastic-net", alpha = 0.3, weights = "weight"), list(alpha = 0.3, weights = data$weight)),
  list(list(penalty = "elastic-net", alpha = 0), list(alpha = 0)),
  list(list(standardize = FALSE), list(standardize = FALSE)),
  list(list(intercept = FALSE), list(intercept = FALSE))
)
glmnet.control(fdev = 0, devmax = 1, epsnr = 1e-14, mxitnr = 200)
lambda <- 0.5^(1:8)
path_case <- function(family, ours, theirs, validate = TRUE) {
  arguments <- c(list(
    x = x, y = data[[family]], lambda = lambda, control = list(thresh = 1e-20, maxit = 1e7),
    family = if (family == "gamma") Gamma("log") else family
  ), theirs)
  fit <- do.call(glmnet, arguments)
  case <- list(options = c(ours, list(family = family, lambda = lambda)), path = t(as.matrix(coef(fit))))
  if (validate) {
    curve <- do.call(cv.glmnet, c(arguments, list(foldid = data$fold)))
    case <- c(case, list(cv_mean = curve$cvm, cv_se = curve$cvsd, lambda_1se = curve$lambda.1se))
  }
  case
}
paths <- list(path_case("gamma", list(), list(), validate = FALSE))
for (family in c("gaussian", "binomial", "poisson")) {
  for (variant in variants) paths <- c(paths, list(path_case(family, variant[[1]], variant[[2]])))
}
for (gamma in c(0.5, 2)) {
  for (family in c("gaussian", "binomial")) {
    initial <- coef(glm(data[[family]] ~ scale(x), family = family, control = list(epsilon = 1e-14)))[-1]
    ours <- list(penalty = "adaptive", gamma = list(gamma))
    paths <- c(paths, list(path_case(family, ours, list(penalty.factor = abs(initial)^-gamma), validate = FALSE)))
  }
}

unpenalised <- lapply(c("gaussian", "binomial", "poisson", "gamma"), function(family) {
  fit <- glm(
    data[[family]] ~ x, offset = data$offset, control = list(epsilon = 1e-15, maxit = 100),
    family = if (family == "gamma") Gamma("log") else family
  )
  list(family = family, table = unname(coef(summary(fit))[, 1:2]), log_likelihood = as.numeric(logLik(fit)))
})
save(list(data = as.list(data), paths = paths, unpenalised = unpenalised), "glmnet.json")

data(diabetes)
exact <- lars(diabetes$x, diabetes$y)
save(list(
  x = t(unclass(diabetes$x)), y = diabetes$y, lambda = exact$lambda / sqrt(442), knots = unname(coef(exact)),
  least_angle = unname(coef(lars(diabetes$x, diabetes$y, type = "lar")))
), "lars.json")

weighted <- deming(aes ~ aas, data = arsenate, xstd = se.aas, ystd = se.aes)
by_ratio <- lapply(c(1, 4), function(ratio) {
  fit <- mcreg(arsenate$aas, arsenate$aes, error.ratio = 1 / ratio, method.reg = "Deming", method.ci = "jackknife")
  list(ratio = ratio, table = unname(getCoefficients(fit)))
})
save(list(
  data = as.list(arsenate), by_ratio = by_ratio,
  weighted = unname(cbind(coef(weighted), sqrt(diag(weighted$variance)), weighted$ci))
), "deming.json")

# Writes what glm, model.matrix and svyglm give for the facade's formulas and surveys.
# Run from the repository's root: Rscript benches/reference/formulas.R
suppressMessages({
  library(splines)
  library(survey)
  library(jsonlite)
})

set.seed(19)
simulate <- function(n, spread) {
  data.frame(
    age = round(50 + spread * 12 * rnorm(n), 1), dose = round(exp(spread * rnorm(n)), 3),
    x = round(rnorm(n), 3), sex = sample(c("f", "m"), n, TRUE),
    site = sample(c("east", "north", "south", "west"), n, TRUE), grade = sample(c(1, 2, 10), n, TRUE),
    years = round(runif(n, 0.5, 4), 2), `body mass` = round(rnorm(n, 26, 4), 1), check.names = FALSE
  )
}
n <- 160
data <- simulate(n, 1)
eta <- with(data, 0.03 * (age - 50) + 0.4 * log(dose) + 0.5 * x * (sex == "m") - 0.4 * (site == "west"))
data <- transform(
  data,
  y = round(exp(2 + 0.4 * eta + rnorm(n, sd = 0.3)), 3), ill = rbinom(n, 1, plogis(eta)),
  visits = rpois(n, years * exp(eta / 2)), tried = sample(3:12, n, TRUE), copies = sample(1:5, n, TRUE),
  weight = round(runif(n, 0.3, 4), 2), stratum = rep(1:8, each = 20), unit = sample(1:3, n, TRUE),
  check.names = FALSE
)
data$won <- rbinom(n, data$tried, plogis(eta))
data$lost <- data$tried - data$won
data$share <- data$won / data$tried
data$household <- 3 * data$stratum + data$unit
# One sampling unit has no complete row, and still counts.
data$patchy <- ifelse(data$household == 7 | runif(n) < 0.1, NA, data$x)
# Some of these lie beyond the splines' boundary knots.
new <- simulate(6, 3)

exact <- glm.control(epsilon = 1e-14, maxit = 100)
describe <- function(fit, options) {
  table <- unname(coef(summary(fit)))
  list(options = options, names = I(names(coef(fit))), estimates = I(table[, 1]), errors = I(table[, 2]))
}
formula_case <- function(text, family = "gaussian") {
  # R drops the rows that are blank in a column even when the formula subtracts it.
  fit <- glm(as.formula(text), family, replace(data, "patchy", 0), control = exact)
  right <- delete.response(terms(fit))
  frame <- model.frame(right, cbind(new, data[1:6, setdiff(names(data), names(new))]), xlev = fit$xlevels)
  c(describe(fit, list(formula = text, family = family)), list(
    p_values = I(unname(coef(summary(fit))[, 4])), log_likelihood = c(logLik(fit)),
    matrix = unname(t(model.matrix(right, frame))),
    offset = if (is.null(model.offset(frame))) rep(0, 6) else model.offset(frame)
  ))
}
others <- "ill - visits - tried - copies - weight - stratum - unit - won - lost - share - household - patchy"
formulas <- c(lapply(c(
  "y ~ age + sex", "y ~ age * sex", "y ~ site * sex", "y ~ (age + x + sex)^2", "y ~ age * x * sex - age:x:sex",
  "y ~ log(dose) + log1p(years)", "log(y) ~ factor(grade) * x", "y ~ ns(age, 3)", "y ~ ns(age, df = 4) * sex",
  "y ~ ns(dose, knots = c(0.5, 2))", "y ~ 0 + site + age", "y ~ site * sex - 1", "y ~ site / age", "y ~ age:sex",
  "y ~ x + I(x^2) + I(x^3)", "y ~ `body mass` * sex", "y ~ site * sex * x", "y ~ x + offset(years)",
  paste("y ~ . -", others)
), formula_case), list(
  formula_case("ill ~ ns(age, 2) + log(dose) * sex", "binomial"),
  formula_case("visits ~ site + x + offset(log(years))", "poisson"),
  formula_case("visits ~ years + offset(log(years)) + offset(x)", "poisson"),
  formula_case("cbind(won, lost) ~ x * sex", "binomial"),
  formula_case("cbind(won, tried - won) ~ age + site", "binomial")
))

survey_case <- function(text, family, ids, strata, weights) {
  as_formula <- function(name) if (!is.null(name)) reformulate(name)
  design <- suppressWarnings(svydesign(
    if (is.null(ids)) ~1 else as_formula(ids),
    strata = as_formula(strata), weights = as_formula(weights), data = data, nest = TRUE
  ))
  theirs <- list(gaussian = gaussian(), binomial = quasibinomial(), poisson = quasipoisson(), gamma = Gamma("log"))
  fit <- svyglm(as.formula(text), design, family = theirs[[family]], control = exact)
  options <- list(formula = text, family = family, cluster = ids, design_strata = strata, weights = weights)
  describe(fit, Filter(Negate(is.null), options))
}
surveys <- list(
  survey_case("y ~ age + site", "gaussian", "unit", "stratum", "weight"),
  survey_case("ill ~ age + x * sex", "binomial", "unit", "stratum", "weight"),
  survey_case("ill ~ patchy + sex", "binomial", "unit", "stratum", "weight"),
  survey_case("visits ~ x + offset(log(years))", "poisson", "household", NULL, NULL),
  survey_case("y ~ x + sex", "gamma", "household", NULL, "weight"),
  survey_case("y ~ x + sex", "gaussian", NULL, "stratum", "weight")
)

main <- glm(ill ~ age + site, binomial, data, control = exact)
levels <- grep("site", names(coef(main)))
wald <- c(coef(main)[levels] %*% solve(vcov(main)[levels, levels], coef(main)[levels]))
joint <- list(
  binomial = pchisq(wald, 3, lower.tail = FALSE),
  gaussian = drop1(lm(y ~ age + site, data), test = "F")["site", "Pr(>F)"]
)

write_json(
  list(data = as.list(data), new = as.list(new), formulas = formulas, surveys = surveys, joint = joint),
  "crates/undilute/tests/data/formulas.json",
  digits = I(12), auto_unbox = TRUE, na = "null"
)

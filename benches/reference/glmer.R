# Stores glmer's fits of small simulated data sets for the tests of the glmm crate.
#
# Run from the repository root, with the lme4 package installed:
#   Rscript benches/reference/glmer.R
# The stored files come from R 4.5.3 and lme4 2.0-6.

suppressMessages(library(lme4))
set.seed(1)
folder <- "crates/glmm/tests/data"

# Shuffled groups of 1 to 9 rows. `flat` holds a shift of the same responses in every group, which
# puts the variance at zero.
group <- sample(rep(1:45, rep_len(1:9, 45)))
n <- length(group)
time <- round(runif(n, 0, 4), 2)
dose <- round(rnorm(n) + rnorm(45)[group], 2)
eta <- -0.5 + 0.3 * time - 0.6 * dose + rnorm(45)[group] + 0.5 * rnorm(45)[group] * (time - 2)
data <- data.frame(
  group = group - 1, time, dose,
  binary = rbinom(n, 1, plogis(eta)),
  count = rpois(n, exp(eta)),
  flat = (ave(time, group, FUN = seq_along) + group) %% 2,
  weight = sample(1:3, n, replace = TRUE)
)
write.csv(data, file.path(folder, "visits.csv"), row.names = FALSE, quote = FALSE)

# One line for each quantity: the response, the slopes, the nodes, whether weights count, the values.
describe <- function(response, slopes, nodes, weighted = FALSE) {
  random <- if (slopes == 0) "(1 | group)" else "(time | group)"
  control <- glmerControl(
    "bobyqa",
    optCtrl = list(rhoend = 1e-10), tolPwrss = 1e-13, check.conv.singular = "ignore"
  )
  rows <- if (weighted) data[rep(seq_len(n), data$weight), ] else data
  family <- if (response == "count") poisson else binomial
  formula <- reformulate(c("time", "dose", random), response)
  fit <- glmer(formula, rows, family, control, nAGQ = nodes)
  order <- c(2, 3, 1)
  saturated <- if (response == "count" && nodes == 1) dpois(rows$count, rows$count, log = TRUE)
  values <- list(
    log_likelihood = logLik(fit) - sum(saturated),
    coefficients = fixef(fit)[order],
    standard_errors = sqrt(diag(as.matrix(vcov(fit))))[order],
    covariance = VarCorr(fit)$group,
    effects = t(ranef(fit)$group),
    singular = isSingular(fit)
  )
  text <- sapply(values, function(value) paste(signif(as.numeric(value), 8), collapse = ","))
  paste(response, slopes, nodes, as.integer(weighted), names(values), text, sep = ",")
}

lines <- c(describe("flat", 0, 25), describe("flat", 1, 1), describe("binary", 0, 25, TRUE))
for (response in c("binary", "count")) {
  lines <- c(lines, describe(response, 0, 25), describe(response, 0, 1), describe(response, 1, 1))
}
writeLines(lines, file.path(folder, "glmer.csv"))

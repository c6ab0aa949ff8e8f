# Stores lme4's fits of small data sets for the tests of the optim crate.
#
# Run from the repository root, with the lme4 and lmerTest packages installed:
#   Rscript benches/reference/lme4.R
# The stored files come from R 4.5.3, lme4 2.0-6 and lmerTest 3.2-1.
#
# sleepstudy is from Belenky et al. (2003), Journal of Sleep Research 12, 1-12, as given in lme4.

suppressMessages(library(lmerTest))
set.seed(1)
folder <- "crates/optim/tests/data"

# Shuffled groups of 1 to 9 rows. With no spread, most of the groups' mean noise goes too, which
# puts the variance of the intercept at zero.
simulate <- function(groups, spread) {
  group <- sample(rep(seq_len(groups), rep_len(1:9, groups)))
  n <- length(group)
  time <- runif(n, 0, 5)
  dose <- rnorm(n) + rnorm(groups)[group]
  noise <- rnorm(n)
  if (all(spread == 0)) noise <- noise - 0.8 * ave(noise, group)
  effects <- matrix(rnorm(3 * groups), groups) %*% diag(spread)
  y <- 2 + 0.5 * time - dose + rowSums(cbind(1, time, dose) * effects[group, ]) + noise
  round(data.frame(group = group - 1, y, time, dose), 4)
}

sets <- list(
  sleepstudy = with(sleepstudy, data.frame(group = as.integer(Subject) - 1, y = Reaction, Days)),
  unbalanced = simulate(27, c(1.5, 0.6, 0.8)),
  boundary = simulate(18, c(0, 0, 0))
)

# One line for each quantity: the data, the number of random slopes, the criterion, and the values.
describe <- function(name, slopes, reml) {
  data <- sets[[name]]
  fixed <- names(data)[-(1:2)]
  random <- sprintf("(%s | group)", paste(c(1, fixed[seq_len(slopes)]), collapse = " + "))
  control <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10), check.conv.singular = "ignore")
  fit <- lmer(reformulate(c(fixed, random), "y"), data, REML = reml, control = control)
  values <- list(
    log_likelihood = logLik(fit),
    residual_variance = sigma(fit)^2,
    coefficients = fixef(fit),
    standard_errors = sqrt(diag(as.matrix(vcov(fit)))),
    degrees_of_freedom = coef(summary(fit))[, "df"],
    covariance = VarCorr(fit)$group,
    effects = t(ranef(fit)$group),
    singular = isSingular(fit)
  )
  text <- sapply(values, function(value) paste(signif(as.numeric(value), 11), collapse = ","))
  paste(name, slopes, if (reml) "REML" else "ML", names(values), text, sep = ",")
}

lines <- NULL
for (name in names(sets)) {
  write.csv(sets[[name]], file.path(folder, paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
  for (slopes in 0:(if (name == "unbalanced") 2 else 1)) {
    lines <- c(lines, describe(name, slopes, FALSE), describe(name, slopes, TRUE))
  }
}
writeLines(lines, file.path(folder, "lme4.csv"))

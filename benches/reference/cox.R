# Stores the Cox fits of a small simulated cohort, for the tests of the survival crate and the facade.
#
# Run from the repository root, with the survival, survey and glmnet packages installed:
#   Rscript benches/reference/cox.R
# The stored files come from survival 3.8-3, survey 4.4-8 and glmnet 4.1-10.

library(survival)
set.seed(1)
folder <- "crates/survival/tests/data"

n <- 160
x <- cbind(age = rnorm(n, 60, 9), dose = rexp(n), male = rbinom(n, 1, 0.4), noise = rnorm(n))
entry <- sample(0:5, n, TRUE)
wait <- ceiling(8 * rexp(n) / exp(drop(x %*% c(0.05, -0.5, 0.6, 0)) - 2.7))
watched <- sample(3:25, n, TRUE)
cohort <- round(data.frame(
  entry,
  exit = entry + pmin(wait, watched), event = +(wait <= watched), site = sample(0:2, n, TRUE),
  weight = runif(n, 0.3, 4), count = sample(1:4, n, TRUE), shift = rnorm(n, 0, 0.3),
  region = rep(1:4, each = 40), unit = rep(1:20, each = 8), x
), 3)
write.csv(cohort, file.path(folder, "cohort.csv"), row.names = FALSE, quote = FALSE)

# One line for each quantity: the case, the quantity, and the values.
lines <- NULL
store <- function(case, values) {
  text <- sapply(values, function(value) paste(signif(as.numeric(value), 11), collapse = ","))
  lines <<- c(lines, paste(case, names(values), text, sep = ","))
}

# A case is named by its ties and by what it has.
model <- function(has) {
  terms <- c(colnames(x), if (has("strata")) "strata(site)", if (has("offset")) "offset(shift)")
  reformulate(terms, if (has("entry")) "Surv(entry, exit, event)" else "Surv(exit, event)")
}
tight <- coxph.control(eps = 1e-13, toler.chol = 1e-14, iter.max = 100)
cases <- c("plain", "strata", "entry", "weights", "strata entry weights offset", "counts entry")
for (ties in c("efron", "breslow")) {
  for (case in cases) {
    has <- function(word) grepl(word, case)
    data <- if (has("counts")) cohort[rep(seq_len(n), cohort$count), ] else cohort
    data$w <- if (has("weights")) data$weight / mean(data$weight) else 1
    fit <- coxph(model(has), data, weights = w, ties = ties, control = tight, robust = FALSE, model = TRUE)
    typical <- data.frame(age = 65, dose = 1, male = 1, noise = 0, shift = 0, site = 1)
    store(paste(ties, case), list(
      coefficients = coef(fit),
      covariance = vcov(fit),
      robust = crossprod(resid(fit, "dfbeta", weighted = TRUE)),
      log_likelihood = fit$loglik[2],
      concordance = concordance(fit)$concordance,
      zph = cox.zph(fit)$table[, "chisq"],
      hazard = summary(survfit(fit, typical), times = c(4, 12))$cumhaz
    ))
  }
}

design <- survey::svydesign(~unit, strata = ~region, weights = ~weight, data = cohort)
fit <- survey::svycoxph(model(function(word) word != "offset"), design, control = tight)
store("survey", list(coefficients = coef(fit), standard_errors = survey::SE(fit)))

# glmnet has only Breslow's method. With delayed entry it may warn that it cannot reach this
# threshold, but a looser one leaves it only seven digits.
glmnet::glmnet.control(fdev = 0, epsnr = 1e-13, mxitnr = 1000)
lambda <- 0.2 * 0.5^(0:6)
path <- function(y, ...) {
  fit <- glmnet::glmnet(as.matrix(cohort[colnames(x)]), y, "cox", lambda = lambda, thresh = 1e-20, ...)
  list(lambda = lambda, path = as.matrix(coef(fit)))
}
plain <- with(cohort, Surv(exit, event))
held_out <- glmnet::cv.glmnet(
  as.matrix(cohort[colnames(x)]), plain,
  family = "cox", lambda = lambda, foldid = (seq_len(n) - 1) %% 5 + 1, thresh = 1e-20
)
store("glmnet plain", c(path(plain), list(cv = held_out$cvm)))
store("glmnet weights offset", path(plain, weights = cohort$weight, offset = cohort$shift))
store("glmnet strata entry", path(with(cohort, glmnet::stratifySurv(Surv(entry, exit, event), site + 1))))
writeLines(lines, file.path(folder, "cox.csv"))

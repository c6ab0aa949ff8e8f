people <- make_people()

test_that("a linear model is lm's", {
  model <- score ~ age + log(dose) * sex + stage + smoker
  ours <- undilute(model, people, penalty = "none")
  theirs <- lm(model, people)
  expect_same_fit(ours, theirs)
  expect_equal(confint(ours), confint(theirs))
  expect_equal(confint(ours, "age", level = 0.8), confint(theirs, "age", level = 0.8))
  expect_equal(c(AIC(ours), BIC(ours), nobs(ours)), c(AIC(theirs), BIC(theirs), nobs(theirs)))
  expect_equal(predict(ours, people[5:1, ]), predict(theirs, people[5:1, ]))
  expect_equal(fitted(ours), unname(fitted(theirs)))
  columns <- c("estimate", "std.error", "statistic", "p.value")
  expect_equal(coef(summary(ours))[, columns], coef(summary(theirs)), ignore_attr = TRUE)
})

test_that("generalised linear models are glm's", {
  cases <- list(
    list(ill ~ age + sex * stage, binomial),
    list(visits ~ age + stage + offset(log(years)), poisson()),
    list(cost ~ age + log(dose), Gamma("log"))
  )
  for (case in cases) {
    ours <- undilute(case[[1]], people, family = case[[2]], penalty = "none")
    theirs <- glm(case[[1]], case[[2]], people, control = tightly)
    expect_same_fit(ours, theirs)
    expect_equal(c(logLik(ours), AIC(ours)), c(logLik(theirs), AIC(theirs)), tolerance = 1e-6)
    for (type in c("link", "response")) {
      expect_equal(predict(ours, people, type), predict(theirs, people, type), tolerance = 1e-6)
    }
  }
})

test_that("counts of successes and failures are glm's", {
  people$failures <- people$visits %% 3 + 1
  for (model in c(cbind(visits, failures) ~ age + sex, cbind(visits, failures + 1) ~ age + sex)) {
    expect_same_fit(unpenalised(model, people), glm(model, binomial, people, control = tightly))
  }
})

test_that("the event of a factor is its second level, as in glm", {
  people$went <- factor(people$ill, 0:1, c("west", "east"))
  expect_same_fit(unpenalised(went ~ age, people), glm(went ~ age, binomial, people, control = tightly))
  people$arm <- factor(people$ill, 1:0, c("case", "control"))
  expect_warning(unpenalised(arm ~ age, people), "control", class = "undilute_note")
  expect_gt(coef(unpenalised(arm ~ age, people, event = "case"))[["age"]], 0)
})

test_that("a Cox model is coxph's", {
  skip_if_not_installed("survival")
  library(survival)
  people$entered <- floor(people$time / 3)
  people$outcome <- Surv(people$time, people$died)
  people$dead <- people$died == 1
  models <- c(
    Surv(time, died) ~ age + stage + sex,
    Surv(entered, time, died == 1) ~ age + log(dose) + strata(sex),
    survival::Surv(time / 12, died > 0) ~ age + strata(waist > 90),
    Surv(time, dead) ~ age,
    outcome ~ age + stage
  )
  for (model in models) expect_same_fit(unpenalised(model, people), coxph(model, people))
  clustered <- Surv(time, died) ~ age + cluster(clinic)
  expect_equal(vcov(unpenalised(clustered, people)), 25 / 24 * vcov(coxph(clustered, people)), tolerance = 1e-6)

  ours <- unpenalised(models[[1]], people, ties = "breslow")
  theirs <- coxph(models[[1]], people, ties = "breslow")
  expect_equal(confint(ours), confint(theirs), tolerance = 1e-6)
  expect_equal(c(AIC(ours), BIC(ours), nobs(ours)), c(AIC(theirs), BIC(theirs), nobs(theirs)))
  expect_equal(glance(ours)$concordance, theirs$concordance[["concordance"]])
  survivors <- summary(survfit(theirs, people[1:3, ]), times = 10)$surv
  expect_equal(unname(predict(ours, people[1:3, ], at = 10)), 1 - c(survivors), tolerance = 1e-6)

  x <- as.matrix(people[c("age", "dose")])
  y <- Surv(people$entered, people$time, people$died)
  expect_same_fit(unpenalised(x, y), coxph(y ~ age + dose, people))
})

test_that("mixed models are lme4's", {
  skip_if_not_installed("lme4")
  sleep <- lme4::sleepstudy
  model <- Reaction ~ Days + (1 + Days | Subject)
  for (reml in c(FALSE, TRUE)) {
    ours <- unpenalised(model, sleep, family = "gaussian", reml = reml)
    theirs <- lme4::lmer(model, sleep, REML = reml)
    expect_equal(coef(ours), lme4::fixef(theirs), tolerance = 1e-6)
    expect_equal(vcov(ours), as.matrix(vcov(theirs)), tolerance = 1e-3)
    expect_equal(AIC(ours), AIC(theirs), tolerance = 1e-6)
    expect_equal(ours$random$effects, as.matrix(lme4::ranef(theirs)$Subject), tolerance = 1e-3)
    expect_equal(predict(ours, sleep), predict(theirs, sleep), tolerance = 1e-4)
  }
  model <- ill ~ stage + sex + (1 | clinic)
  people$ill <- as.numeric(people$score > 0)
  theirs <- lme4::glmer(model, people, binomial, nAGQ = 25)
  expect_equal(coef(unpenalised(model, people)), lme4::fixef(theirs), tolerance = 1e-3)
})

test_that("a mixed model of trials has glmer's log-likelihood", {
  skip_if_not_installed("lme4")
  formula <- cbind(incidence, size - incidence) ~ period + (1 | herd)
  expect_equal(
    c(logLik(unpenalised(formula, lme4::cbpp))), c(logLik(lme4::glmer(formula, lme4::cbpp, binomial))),
    tolerance = 1e-3
  )
})

test_that("a status of 1 and 2 is read before the subset is taken", {
  skip_if_not_installed("survival")
  expect_no_warning(unpenalised(Surv(time, status) ~ age, survival::lung))
  expect_refused(unpenalised(Surv(time, status) ~ age, survival::lung, subset = status == 1), "no events")
})

test_that("odd names are quoted within interactions, and other contrasts are refused", {
  cars <- data.frame(mpg = mtcars$mpg, `a b` = mtcars$wt, kind = factor(mtcars$am), check.names = FALSE)
  expect_same_fit(unpenalised(mpg ~ `a b` * kind, cars), lm(mpg ~ `a b` * kind, cars))
  contrasts(cars$kind) <- contr.sum(2)
  expect_refused(unpenalised(mpg ~ kind, cars), "contrasts of its own")
})

test_that("screening takes a survival response", {
  skip_if_not_installed("survival")
  people <- make_people()[c("time", "died", "age", "waist", "years")]
  by_formula <- screen_predictors(survival::Surv(time, died) ~ ., people, keep = 1)
  expect_equal(by_formula$kept, "age")
  expect_equal(screen_predictors(people[3:5], survival::Surv(people$time, people$died))$scores, by_formula$scores)
})

people <- make_people()
fresh <- people[c(9, 4, 7), ]

test_that("terms are lm's, whether the library or R computes them, and so are predictions", {
  ns <- splines::ns
  centre <- 50
  people[["waist size"]] <- fresh_waist <- people$waist
  fresh[["waist size"]] <- fresh_waist[c(9, 4, 7)]
  people$pair <- cbind(a = people$age, b = people$dose)
  fresh$pair <- people$pair[c(9, 4, 7), ]
  models <- c(
    score ~ ns(age, 3) + I(dose^2) + factor(died),
    score ~ splines::ns(age, 2) + sex,
    score ~ poly(age, 2) * sex,
    score ~ I(dose / waist) + scale(age) + sqrt(years),
    score ~ I(age - centre) + I(waist > 95) + cut(years, c(0, 2, 3, 9)),
    score ~ relevel(stage, "high") + age + offset(dose / 2),
    score ~ `waist size` + log2(`waist size` + age),
    score ~ pair + sex,
    score ~ pair[, 1] * sex,
    score ~ 0 + stage + age,
    sqrt(cost) ~ age,
    log(cost) ~ age
  )
  for (model in models) {
    ours <- unpenalised(model, people)
    expect_same_fit(ours, lm(model, people))
    expect_equal(predict(ours, fresh), predict(lm(model, people), fresh))
  }
})

test_that("the dot leaves out what makes the response, and what R added", {
  few <- people[c("cost", "age", "dose", "sex")]
  for (model in c(sqrt(cost) ~ ., cost ~ .^2 + I(age / dose), cost ~ . - age + poly(age, 2))) {
    expect_same_fit(unpenalised(model, few), lm(model, few))
  }
})

test_that("variables may come from the formula's environment", {
  outcome <- people$score
  extra <- people$waist
  expect_same_fit(unpenalised(score ~ age + extra, people), lm(score ~ age + extra, people))
  expect_same_fit(unpenalised(outcome ~ log(extra)), lm(outcome ~ log(extra)))
  expect_same_fit(unpenalised(people$score ~ people$age), lm(people$score ~ people$age))
  expect_refused(predict(unpenalised(score ~ extra, people), fresh), "no column named 'extra'")
})

test_that("a term that depends on the other rows is not computed for new ones", {
  for (model in c(score ~ I(age - mean(age)), score ~ cut(age, 3), score ~ I(dose / max(dose)))) {
    fit <- unpenalised(model, people)
    expect_equal(fitted(fit), unname(fitted(lm(model, people))))
    expect_refused(predict(fit, fresh), "cannot be computed for new rows")
  }
})

test_that("a computed term enters or leaves whole", {
  fit <- undilute(score ~ poly(age, 3) + waist + years, people)
  counts <- tabulate(fit$path$point[fit$path$column <= 3], length(fit$path$lambda))
  expect_setequal(counts, c(0, 3))
  forced <- undilute(score ~ poly(waist, 2) + age, people, unpenalized = "poly(waist, 2)", lambda = 10)
  expect_equal(coef(forced)[1:3], coef(lm(score ~ poly(waist, 2), people)), tolerance = 1e-4)
})

test_that("a term of a noisy predictor is refused", {
  model <- score ~ sqrt(dose) + age
  expect_refused(undilute(model, people, reliability = c(dose = 0.8)), "measurement error in 'dose'")
  expect_refused(undilute(model, people, reliability = 0.8), "name it in `error_free`")
  expect_warning(general <- unpenalised(model, people, reliability = 0.8, error_free = "dose"), "age")
  expect_equal(coef(general), coef(unpenalised(model, people, reliability = c(age = 0.8))))
})

test_that("subset, weights and offsets are given as to lm", {
  expect_same_fit(
    undilute(score ~ age + stage, people, subset = stage != "low" & age > 30, penalty = "none"),
    lm(score ~ age + stage, people, subset = stage != "low" & age > 30)
  )
  expected <- coef(lm(score ~ age, people, weights = years))
  column <- "years"
  expect_equal(coef(undilute(score ~ age, people, weights = years, penalty = "none")), expected)
  expect_equal(coef(undilute(score ~ age, people, weights = 2 * years, penalty = "none")), expected)
  expect_equal(coef(undilute(score ~ age, people, weights = people$years, penalty = "none")), expected)
  expect_equal(coef(undilute(score ~ age, people, weights = column, penalty = "none")), expected)

  ours <- undilute(visits ~ age + stage + dose, people, family = poisson, offset = log(years), penalty = "none")
  theirs <- glm(visits ~ age + stage + dose, poisson, people, offset = log(years))
  expect_equal(predict(ours, fresh), predict(theirs, fresh), tolerance = 1e-6)
})

test_that("update refits, and the formula may be named", {
  fit <- undilute(data = people, formula = score ~ age, penalty = "none")
  expect_same_fit(update(fit, . ~ . + sex), lm(score ~ age + sex, people))
})

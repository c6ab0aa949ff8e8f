people <- make_people()
people$waist_1 <- people$waist + rnorm(300, sd = 5)
people$waist_2 <- people$waist + rnorm(300, sd = 5)
people$pressure <- 0.1 * people$waist + rnorm(300, sd = 0.5)
read_twice <- people[c("pressure", "waist_1", "waist_2", "age")]

test_that("every way to state the error gives the moment correction", {
  expected <- cov(people$waist_1, people$pressure) / (var(people$waist_1) - 25)
  people$se <- 5
  statements <- list(
    list(error_variance = 25),
    list(error_variance = c(waist_1 = 25)),
    list(reliability = 1 - 25 / var(people$waist_1)),
    list(error_covariance = matrix(25, dimnames = list(NULL, "waist_1"))),
    list(error_sd = c(waist_1 = "se"))
  )
  for (stated in statements) {
    fit <- do.call(unpenalised, c(list(pressure ~ waist_1, people), stated))
    expect_equal(coef(fit)[["waist_1"]], expected, tolerance = 0.01)
    expect_equal(tidy(fit)$naive, unname(coef(lm(pressure ~ waist_1, people))), tolerance = 1e-6)
  }
})

test_that("replicates go by their group's name", {
  by_suffix <- unpenalised(pressure ~ waist + age, read_twice, replicate_suffixes = c("_1", "_2"))
  by_name <- unpenalised(pressure ~ ., read_twice, replicates = list(waist = c("waist_1", "waist_2")))
  expect_equal(coef(by_suffix), coef(by_name))
  expect_lt(abs(coef(by_name)[["waist"]] - 0.1), 0.01)
  expect_gt(sd(predict(by_name, read_twice, exact = TRUE)), sd(predict(by_name, read_twice)))
})

test_that("the default under error is the posterior", {
  fit <- undilute(pressure ~ ., read_twice, replicate_suffixes = c("_1", "_2"))
  table <- tidy(fit)
  expect_equal(table$term, c("(Intercept)", "waist"))
  expect_gt(table$probability[2], 0.99)
  expect_equal(confint(fit, "waist")[1, ], c(table$conf.low[2], table$conf.high[2]), ignore_attr = TRUE)
  expect_refused(confint(fit, level = 0.9), "only 95%")
  expect_output(print(summary(fit)), "posterior medians")
})

test_that("misclassification is undone", {
  fit <- function(...) coef(unpenalised(score ~ ill, people, ...))[["ill"]]
  expect_gt(fit(misclassified = list(ill = c(0.9, 0.9))), 1.15 * fit())
})

test_that("screening ranks by the statistic", {
  made <- make_matrix()
  screening <- screen_predictors(made$x, made$y, keep = 2, statistic = "pearson")
  expect_equal(unname(screening$scores), drop(cor(made$x, made$y))^2)
  expect_setequal(screening$kept, c("V1", "V3"))
  by_formula <- screen_predictors(y ~ . - V1, cbind(as.data.frame(made$x), y = made$y), keep = 1)
  expect_equal(tidy(by_formula)$term, "V3")
  expect_output(print(by_formula), "29 columns")
})

test_that("Deming regression with equal errors is the first principal axis", {
  line <- deming_regression(waist_2 ~ waist_1, people)
  axis <- eigen(cov(people[c("waist_1", "waist_2")]))$vectors[, 1]
  expect_equal(coef(line)[["waist_1"]], axis[2] / axis[1])
  weighted <- deming_regression(waist_2 ~ waist_1, people, x_sd = rep(5, 300), y_sd = rep(5, 300), scatter = FALSE)
  expect_equal(coef(weighted), coef(line), tolerance = 1e-6)
  expect_equal(tidy(weighted), tidy(line), tolerance = 0.01)
  expect_output(print(line), "on 300 rows")
  expect_refused(deming_regression(waist_2 ~ waist_1, people, x_sd = years), "give either")
  expect_refused(deming_regression(waist_2 ~ waist_1 + age, people), "not one column")
})

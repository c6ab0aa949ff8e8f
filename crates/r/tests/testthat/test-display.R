people <- make_people()

test_that("the summary shows reference levels and ratios", {
  fit <- unpenalised(ill ~ age + stage, people, reference = c(stage = "high"), per = c(age = 10))
  expect_output(print(fit), "Logistic regression of ill = 1, on 300 rows")
  expect_output(print(summary(fit)), "stagehigh +reference")
  table <- as.data.frame(fit)
  expect_equal(table$ratio[table$name == "age"], exp(10 * coef(fit)[["age"]]))
  expect_equal(tidy(fit, exponentiate = TRUE)$conf.low, unname(exp(confint(fit)[, 1])))
  expect_named(tidy(fit, conf.int = FALSE), c("term", "estimate", "std.error", "statistic", "p.value"))
})

test_that("an empty model and a mixed one are shown", {
  empty <- undilute(score ~ waist + years, people, lambda = 10)
  expect_output(print(summary(empty)), "Chose 0")
  expect_equal(tidy(empty)$estimate, mean(people$score))
  expect_output(print(summary(unpenalised(score ~ age + (1 | clinic), people))), "25 groups")
})

test_that("held-out performance is a little below that on the rows fitted", {
  fit <- unpenalised(score ~ age + stage + waist, people, validate = 5)
  apparent <- summary(lm(score ~ age + stage + waist, people))$r.squared
  expect_true(findInterval(glance(fit)$held_out_r_squared, apparent - c(0.06, 0)) == 1)
  expect_output(print(summary(fit)), "each of 5 folds")
})

test_that("each plot spans what it draws", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  made <- make_matrix()
  fit <- undilute(made$x, made$y)
  spans <- function(values, axis) all(findInterval(range(values), graphics::par("usr")[axis]) == 1)
  plot(fit, main = "A path")
  expect_true(spans(log10(fit$path$lambda), 1:2))
  plot(fit, "tuning")
  expect_true(spans(fit$path$cv_mean, 3:4))
  plot(fit, "estimates")
  expect_true(spans(coef(fit)[-1] * apply(made$x, 2, sd), 1:2))
  expect_refused(plot(fit, "probabilities"), "posterior")
})

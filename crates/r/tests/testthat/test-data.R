people <- make_people()

test_that("dense and sparse matrices and data frames give one fit", {
  skip_if_not_installed("Matrix")
  made <- make_matrix()
  x <- made$x * (abs(made$x) > 0.5)
  dense <- undilute(x, made$y, tolerance = 1e-8)
  expect_named(coef(dense), c("(Intercept)", paste0("V", 1:30)))
  expect_true(all(coef(dense)[c("V1", "V3")] != 0))
  for (other in list(Matrix::Matrix(x, sparse = TRUE), as.data.frame(x))) {
    fit <- undilute(other, made$y, tolerance = 1e-8)
    expect_equal(coef(fit), coef(dense), tolerance = 1e-6)
    expect_equal(unname(predict(fit, other)), drop(cbind(1, x) %*% coef(dense)), tolerance = 1e-6)
  }
})

test_that("a matrix is not copied", {
  made <- make_matrix(2000, 500)
  fit <- function() undilute(made$x, made$y, lambda = 1)
  fit()
  before <- gc(reset = TRUE)["Vcells", "used"]
  fit()
  expect_lt(gc()["Vcells", "max used"] - before, length(made$x) / 10)
})

test_that("a column that is left out keeps its place", {
  made <- make_matrix()
  made$x[, 2] <- 1
  colnames(made$x) <- paste("gene", 1:30)
  fit <- suppressWarnings(undilute(made$x, made$y, penalty_factor = c(rep(1, 28), Inf, 0)))
  expect_named(coef(fit)[-1], colnames(made$x))
  expect_equal(unname(sign(coef(fit)[2:4])), c(1, 0, -1))
  expect_true(30 %in% fit$path$column[fit$path$point == 1] && !29 %in% fit$path$column)
  expect_equal(predict(fit, unname(made$x)), predict(fit, made$x[, 30:1]))
  expect_refused(predict(fit, unname(made$x[, -1])), "has 29 columns, but `x` had 30")
})

test_that("a matrix takes offsets and groups as vectors", {
  x <- as.matrix(people[c("age", "dose")])
  ours <- unpenalised(x, people$visits, family = "poisson", offset = log(people$years))
  theirs <- glm(visits ~ age + dose + offset(log(years)), poisson, people, control = tightly)
  expect_same_fit(ours, theirs)
  expect_equal(unname(predict(ours, x, offset = log(people$years))), unname(predict(theirs)), tolerance = 1e-6)
  expect_equal(
    coef(unpenalised(x, people$score, group = people$clinic)),
    coef(unpenalised(score ~ age + dose + (1 | clinic), people))
  )
})

test_that("tibbles and labelled columns are read", {
  skip_if_not_installed("haven")
  stages <- c(low = 1, middle = 2, high = 3, refused = 9)
  imported <- tibble::tibble(
    ill = haven::labelled(people$ill, c(no = 0, yes = 1)),
    stage = haven::labelled_spss(replace(as.numeric(people$stage), 1:5, 9), stages, na_values = 9),
    age = haven::labelled(pmin(people$age, 75), c("75 or older" = 75))
  )
  plain <- data.frame(ill = people$ill, stage = replace(people$stage, 1:5, NA), age = pmin(people$age, 75))
  theirs <- glm(ill ~ ., binomial, plain, control = tightly)
  expect_warning(ours <- unpenalised(ill ~ ., imported, missing = "drop"), "5", class = "undilute_note")
  expect_same_fit(ours, theirs)
  oldest <- which(plain$age == 75)
  expect_equal(unname(predict(ours, imported[oldest, ])), unname(predict(theirs, plain[oldest, ])), tolerance = 1e-6)
})

test_that("blanks are modelled, or their rows dropped", {
  people$age[1:40] <- NA
  people$visits[41:50] <- NA
  model <- score ~ age + visits
  expect_equal(nobs(unpenalised(model, people)), 300)
  expect_warning(dropped <- unpenalised(model, people, missing = "drop"), class = "undilute_note")
  expect_same_fit(dropped, lm(model, people))
  expect_identical(unname(predict(dropped, people[1, ])), NA_real_)
})

test_that("codes for missing are refused until they are declared", {
  people$age[1:10] <- -9999
  expect_refused(unpenalised(score ~ age, people), "-9999")
  coded <- unpenalised(score ~ age + dose, people, na = c(age = -9999))
  people$age[1:10] <- NA
  expect_equal(coef(coded), coef(unpenalised(score ~ age + dose, people)))
})

test_that("text in any encoding is read", {
  people$place <- iconv(ifelse(people$smoker, "Z\u00fcrich", "Bern"), "UTF-8", "latin1")
  expect_named(coef(unpenalised(score ~ place, people)), c("(Intercept)", "placeZ\u00fcrich"))
  people$place[1] <- `Encoding<-`("\xff", "UTF-8")
  expect_refused(unpenalised(score ~ place, people), "not valid UTF-8")
})

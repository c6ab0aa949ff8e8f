people <- make_people()
made <- make_matrix()

test_that("bad options are errors that name them", {
  fit <- function(...) undilute(score ~ age + dose, people, ...)
  expect_refused(fit(penalti = "mcp"), "did you mean `penalty`?")
  expect_refused(fit(penalty = "ridge"), "`ridge`")
  expect_refused(fit("mcp"), "by name")
  expect_refused(fit(seed = 1, seed = 2), "`seed` is given twice")
  expect_refused(fit(folds = 2.5), "`folds` must be a whole number")
  expect_refused(fit(threads = 0), "`threads` must be a whole number")
  expect_refused(fit(lambda = c(1, NA)), "`lambda` must be numeric, without NA")
  expect_refused(fit(lambda = -1), "lambda must be")
  expect_refused(fit(refit = NA), "`refit` must be TRUE or FALSE")
  expect_refused(fit(reliability = c(0.6, 0.8)), "fit once for each")
  expect_refused(fit(family = binomial("probit")), "probit link")
  expect_refused(fit(weights = 1:3), "`weights` has 3 rows")
  expect_refused(fit(subset = c(TRUE, FALSE)), "`subset` must be")
})

test_that("bad data are errors that name the cause", {
  expect_refused(undilute(score ~ agee, people), "there is no column named 'agee'")
  expect_refused(undilute(score ~ `100%s`, people), "100%s")
  expect_refused(undilute(~age, people), "must have a response")
  expect_refused(undilute(score ~ smooth_it(age), people), "cannot compute `smooth_it(age)`")
  expect_refused(undilute(score ~ age, as.matrix(people)), "must be a data frame")
  expect_refused(undilute(score ~ age, people[0, ]), "rows")
  expect_refused(undilute(made$x, made$y[-1]), "`y` has 79 rows")
  expect_refused(undilute(matrix("a", 80, 2), made$y), "a matrix of type character")
  expect_refused(undilute(replace(made$x, 83, Inf), made$y), "column 'V2' holds inf in row 3")
  people$nothing <- NA_character_
  expect_refused(undilute(score ~ age + nothing, people), "nothing")
  people$notes <- as.list(1:300)
  expect_refused(undilute(score ~ ., people), "column 'notes' is an object of class list")
  expect_refused(predict(unpenalised(score ~ sex, people), data.frame(sex = "other")), "other")
})

test_that("a malformed sparse matrix is an error", {
  skip_if_not_installed("Matrix")
  x <- Matrix::Matrix(made$x, sparse = TRUE)
  x@i[1] <- -1L
  expect_refused(undilute(x, made$y), "sparse row indices")
  x@p[2] <- 1000000L
  expect_refused(undilute(x, made$y), "malformed")
})

test_that("results that a fit lacks are refused", {
  fit <- undilute(made$x, made$y)
  expect_refused(vcov(fit), 'penalty = "none"')
  expect_refused(confint(fit), 'tune = "posterior"')
  expect_refused(logLik(fit), "no log-likelihood")
  expect_refused(coef(fit, s = 0.1), "fit again with `lambda`")
  expect_refused(predict(fit, data = made$x), "new rows go in `newdata`")
  expect_identical(glance(fit)$AIC, NA_real_)
})

test_that("results do not depend on threads, and a forked child can fit", {
  fit <- function(threads) coef(undilute(made$x, made$y, threads = threads))
  expect_identical(fit(1), fit(3))
  expect_identical(parallel::mclapply(c(3, 2), fit, mc.cores = 2), list(fit(1), fit(1)))
})

test_that("an interrupt or a time limit stops the work, and the next fit is sound", {
  wide <- make_matrix(600, 1000)
  # Left alone, this takes minutes.
  slow <- function() undilute(wide$x, wide$y, lambda = 0.999^(1:3000), tune = "cv-min", folds = 600)
  system(sprintf("(sleep 0.5; kill -INT %d)", Sys.getpid()), wait = FALSE)
  expect_identical(tryCatch(slow(), interrupt = function(condition) "interrupted"), "interrupted")
  limited <- function() {
    setTimeLimit(elapsed = 0.3, transient = TRUE)
    on.exit(setTimeLimit())
    slow()
  }
  expect_error(limited(), "time limit")
  expect_same_fit(unpenalised(score ~ age, people), lm(score ~ age, people))
})

people <- make_people()

test_that("a saved fit works in another session", {
  centre <- 50
  fit <- unpenalised(ill ~ I(age - centre) + poly(dose, 2) + stage, people)
  files <- c(tempfile(), tempfile())
  saveRDS(list(fit = fit, people = people), files[1])
  script <- "library(undilute); files <- commandArgs(TRUE)
    saveRDS(with(readRDS(files[1]), list(predict(fit, people), tidy(fit))), files[2])"
  system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", script, files)))
  expect_identical(readRDS(files[2]), list(predict(fit, people), tidy(fit)))
  expect_refused(write_model(fit, tempfile()), "only R can compute `I(age - centre)`")
})

test_that("a model file predicts as its fit does", {
  fit <- unpenalised(ill ~ log(dose) * smoker + stage, people)
  file <- tempfile()
  write_model(fit, file)
  model <- read_model(file)
  expect_identical(predict(model, people), predict(fit, people))
  expect_equal(unname(coef(model)), unname(coef(fit)))
  expect_output(print(model), "binomial model of ill")
  expect_refused(predict(model), "give `newdata`")

  expect_refused(write_model(fit, file.path(file, "within a file")), "cannot write")
  writeLines("{}", file)
  expect_refused(read_model(file), "not a usable model")
  expect_refused(read_model(tempfile()), "cannot read")
})

test_that("the command and R read each other's models", {
  data <- tempfile(fileext = ".csv")
  file <- tempfile()
  write.csv(people, data, row.names = FALSE)
  fit <- unpenalised(ill ~ age * sex + stage + smoker, people)
  expected <- unname(predict(fit, people, "response"))

  write_model(fit, file)
  expect_equal(read.csv(text = command("predict", file, data))$prediction, expected)
  command("fit", data, "--formula", deparse(formula(fit)), "--penalty", "none", "--save", file)
  expect_equal(unname(predict(read_model(file), people, "response")), expected)
})

test_that("the manual's example runs, and gives the command's fit of the README", {
  page <- readLines(in_repository("docs", "r.md"))
  fences <- grep("^```", page)
  starts <- which(page == "```r")
  code <- unlist(lapply(starts, function(start) page[(start + 1):(min(fences[fences > start]) - 1)]))
  before <- setwd(in_repository())
  on.exit(setwd(before))
  example <- new.env()
  eval(str2expression(code), example)

  file <- tempfile()
  suffixes <- c("--replicate-suffixes", "_day1,_day2", "--replicate-suffixes", "_1,_2,_3")
  command("fit", "docs/data/nhanes.csv", "--response", "diabetes", suffixes, "--save", file)
  expect_equal(tidy(example$fit)$estimate, unname(coef(read_model(file))))
  expect_equal(example$risk, predict(read_model(file), example$nhanes, type = "response"))
})

# People with an outcome of every kind, seen in clinics.
make_people <- function(rows = 300) {
  set.seed(1)
  people <- data.frame(
    age = runif(rows, 20, 80),
    dose = rlnorm(rows, sdlog = 0.5),
    waist = rnorm(rows, 90, 10),
    sex = sample(c("female", "male"), rows, replace = TRUE),
    stage = factor(sample(c("low", "middle", "high"), rows, replace = TRUE), c("low", "middle", "high")),
    smoker = runif(rows) < 0.3,
    clinic = sample(sprintf("c%02d", 1:25), rows, replace = TRUE),
    years = runif(rows, 1, 5)
  )
  signal <- 0.03 * (people$age - 50) + 0.5 * log(people$dose) + 0.6 * (people$stage == "high")
  people$score <- signal + rnorm(25)[factor(people$clinic)] + rnorm(rows)
  people$ill <- rbinom(rows, 1, plogis(signal))
  people$visits <- rpois(rows, people$years * exp(signal / 2))
  people$cost <- rgamma(rows, 3, 3 / exp(signal / 2))
  people$time <- ceiling(20 * rexp(rows, exp(signal)))
  people$died <- rbinom(rows, 1, 0.7)
  people
}

make_matrix <- function(rows = 80, columns = 30) {
  set.seed(2)
  x <- matrix(rnorm(rows * columns), rows)
  list(x = x, y = 2 * x[, 1] - 2 * x[, 3] + rnorm(rows))
}

unpenalised <- function(...) undilute(..., penalty = "none")

expect_same_fit <- function(ours, theirs, tolerance = 1e-6) {
  testthat::expect_equal(coef(ours), coef(theirs), tolerance = tolerance)
  testthat::expect_equal(vcov(ours), vcov(theirs), tolerance = 10 * tolerance)
}

expect_refused <- function(call, message) {
  testthat::expect_error(call, message, fixed = TRUE, class = "undilute_error")
}

tightly <- glm.control(epsilon = 1e-13, maxit = 100)

# A file of the repository, which a source package does not have.
in_repository <- function(...) {
  root <- Sys.getenv("UNDILUTE_REPOSITORY")
  testthat::skip_if(root == "", "UNDILUTE_REPOSITORY is not set")
  file.path(root, ...)
}

# What the command prints.
command <- function(...) {
  program <- Sys.getenv("UNDILUTE_COMMAND")
  testthat::skip_if(program == "", "UNDILUTE_COMMAND is not set")
  system2(program, shQuote(c(...)), stdout = TRUE, stderr = FALSE)
}

# Writes the data and the fits of grpreg with which crates/optim/tests/groups compares.
# Run it from the root of the repository.
library(grpreg)

set.seed(19)
rows <- 150
shared <- rnorm(rows)
level <- cut(shared + rnorm(rows), c(-Inf, -1, 0, 1.5, Inf))
dose <- shared + rnorm(rows)
x <- cbind(
  model.matrix(~level)[, -1], splines::ns(dose, 3), shared + matrix(rnorm(rows * 6), rows)
)
x <- signif(unname(x), 4)
group <- c(1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6)
eta <- drop(x %*% c(0.5, -0.5, 1, 1, -1, 0.5, 0.2, -0.1, 0, 0, 0.3, 0))
y <- list(
  gaussian = signif(eta + rnorm(rows), 4),
  binomial = rbinom(rows, 1, plogis(eta)),
  poisson = rpois(rows, exp(eta / 2))
)
folder <- "crates/optim/tests/data"
write.table(cbind(x, do.call(cbind, y)), file.path(folder, "terms.csv"),
  sep = ",", row.names = FALSE, col.names = FALSE
)

# Outside least squares grpreg rescales SCAD and MCP, so that it minimises something else. Its
# elastic net for least squares stays at zero below its own largest lambda, so it is not used.
cases <- data.frame(
  family = c("gaussian", "binomial", "gaussian", "gaussian", "binomial", "poisson"),
  penalty = c("grLasso", "grLasso", "grMCP", "grSCAD", "grLasso", "grLasso"),
  alpha = c(1, 0.5, 1, 1, 1, 1),
  gamma = c(3, 3, 6, 7, 3, 3)
)
lines <- unlist(lapply(seq_len(nrow(cases)), function(k) {
  with(cases[k, ], {
    fit <- grpreg(x, y[[family]], group,
      penalty = penalty, family = family, alpha = alpha, gamma = gamma,
      nlambda = 8, lambda.min = 0.02, eps = 1e-13, max.iter = 1e6
    )
    values <- apply(signif(rbind(fit$lambda, fit$beta), 11), 2, paste, collapse = ",")
    paste(family, penalty, alpha, gamma, values, sep = ",")
  })
}))
writeLines(lines, file.path(folder, "grpreg.csv"))

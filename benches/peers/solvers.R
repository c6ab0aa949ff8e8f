# The R peers. Each function sets up off the clock, and returns the call to time (`run`) and a
# reader for that call's result (`read`).

# Loads glmnet, and gives cv.glmnet forked workers as doMC would.
set_up_glmnet <- function(job, early_exits = FALSE) {
  glmnet::glmnet.control(factory = TRUE)
  if (!early_exits) glmnet::glmnet.control(fdev = 0, devmax = 1)
  foreach::setDoPar(function(loop, body, scope, data) {
    turns <- as.list(iterators::iter(loop))
    parallel::mclapply(turns, function(turn) eval(body, turn, scope), mc.cores = job$threads)
  })
}

# A path as (point, column, value) triples, counted from 0. The intercept is column -1.
triples <- function(intercepts, point, column, value) {
  c(rbind(seq_along(intercepts) - 1, -1, intercepts), rbind(point - 1, column - 1, value))
}

path_triples <- function(fit) {
  entries <- Matrix::summary(fit$beta)
  # Cox regression has no intercept.
  intercepts <- if (is.null(fit$a0)) 0 * fit$lambda else fit$a0
  triples(intercepts, entries$j, entries$i, entries$x)
}

# Updating a Gram matrix is faster on tall data, but by default glmnet does so only below 500 columns.
gaussian_type <- function(x) {
  if (ncol(x) < 500 || nrow(x) >= 5 * ncol(x)) "covariance" else "naive"
}

glmnet_path <- function(job) {
  set_up_glmnet(job)
  # From version 5 these belong in `control`, and the warning for the old form takes time.
  limits <- list(thresh = job$tolerance, maxit = 1e7)
  if (packageVersion("glmnet") >= "5.0") limits <- list(control = limits)
  fit <- function(...) {
    glmnet::glmnet(job$x, job$y, job$family,
      alpha = job$l1_share, lambda = job$lambdas, type.gaussian = gaussian_type(job$x), ...
    )
  }
  run <- function() do.call(fit, limits)
  list(run = run, read = path_triples)
}

# Without a given grid this is the call that users make, early exits included.
glmnet_cv <- function(job) {
  lambdas <- if (length(job$lambdas) > 0) job$lambdas
  set_up_glmnet(job, early_exits = is.null(lambdas))
  run <- function() {
    glmnet::cv.glmnet(job$x, job$y,
      family = job$family, lambda = lambdas, foldid = job$folds + 1, parallel = job$threads > 1,
      type.gaussian = gaussian_type(job$x)
    )
  }
  list(run = run, read = function(cv) if (!is.null(lambdas)) path_triples(cv$glmnet.fit))
}

# The sizes of standardised initial coefficients: least squares, or cross-validated ridge if wide.
initial_sizes <- function(x, y) {
  centred <- sweep(x, 2, colMeans(x))
  beta <- if (nrow(x) > ncol(x)) {
    solve(crossprod(centred), crossprod(centred, y))
  } else {
    coef(glmnet::cv.glmnet(x, y, alpha = 0), s = "lambda.min")[-1]
  }
  abs(drop(beta)) * sqrt(colMeans(centred^2))
}

# The adaptive lasso's search over (gamma, lambda), with the initial fit redone in each fold.
glmnet_adaptive <- function(job) {
  set_up_glmnet(job)
  fit <- function(x, y, factors, ...) {
    glmnet::glmnet(x, y, penalty.factor = factors, type.gaussian = gaussian_type(x), ...)
  }
  run <- function() {
    sizes <- initial_sizes(job$x, job$y)
    depth <- if (nrow(job$x) < ncol(job$x)) 1e-2 else 1e-4
    # glmnet divides factors by their mean, so a grid is shared as lambda over that mean.
    grids <- lapply(job$gammas, function(gamma) {
      ratio <- depth^((1 + max(gamma, 1)) / 2)
      fit(job$x, job$y, sizes^-gamma, lambda.min.ratio = ratio)$lambda / mean(sizes^-gamma)
    })
    squared_errors <- function(fold) {
      out <- job$folds == fold
      x <- job$x[!out, ]
      y <- job$y[!out]
      sizes <- initial_sizes(x, y)
      unlist(Map(function(gamma, grid) {
        path <- fit(x, y, sizes^-gamma, lambda = grid * mean(sizes^-gamma))
        colSums((job$y[out] - predict(path, job$x[out, ]))^2)
      }, job$gammas, grids))
    }
    by_fold <- parallel::mclapply(unique(job$folds), squared_errors, mc.cores = job$threads)
    Reduce(`+`, by_fold) / length(job$y)
  }
  list(run = run, read = min)
}

lars_knots <- function(job) {
  loadNamespace("lars")
  run <- function() lars::lars(job$x, job$y, "lasso", use.Gram = nrow(job$x) > ncol(job$x))
  list(run = run, read = function(fit) nrow(fit$beta))
}

lme4_fit <- function(job) {
  data <- list(y = job$y, x = job$x, subject = factor(job$subjects))
  control <- lme4::lmerControl(calc.derivs = FALSE)
  run <- function() lme4::lmer(y ~ x + (1 | subject), data, REML = FALSE, control = control)
  list(run = run, read = logLik)
}

# The defaults, which are Laplace's approximation and the derivatives behind the standard errors.
glmer_fit <- function(job, nodes = 1) {
  loadNamespace("lme4")
  data <- list(y = job$y, x = job$x, subject = factor(job$subjects))
  run <- function() suppressWarnings(lme4::glmer(y ~ x + (1 | subject), data, job$family, nAGQ = nodes))
  list(run = run, read = function(fit) lme4::fixef(fit)[2])
}

glmer_quadrature <- function(job) glmer_fit(job, nodes = 25)

# Evenly spaced columns, which include those that have an effect.
glmer_narrow <- function(job) {
  job$x <- job$x[, seq(1, job$cols, by = job$cols / 20)]
  list(run = glmer_fit(job)$run, read = function(fit) NULL)
}

coxph_fit <- function(job) {
  list(run = function() survival::coxph(job$y ~ job$x, ties = job$ties), read = function(fit) coef(fit)[1])
}

grpreg_path <- function(job) {
  loadNamespace("grpreg")
  group <- ceiling(seq_len(job$cols) / job$group_size)
  # By default its iterations over the whole path are too few to finish some.
  run <- function() grpreg::grpreg(job$x, job$y, group, family = job$family, lambda = job$lambdas, max.iter = 1e7)
  read <- function(fit) {
    beta <- fit$beta[-1, ]
    entries <- which(beta != 0, arr.ind = TRUE)
    triples(fit$beta[1, ], entries[, "col"], entries[, "row"], beta[entries])
  }
  list(run = run, read = read)
}

# Undilute's R package.
binding <- function(job) {
  loadNamespace("undilute")
  run <- function() undilute::undilute(job$x, job$y, family = job$family, lambda = job$lambdas, tune = "none")
  list(run = run, read = function(fit) triples(fit$path$intercept, fit$path$point, fit$path$column, fit$path$value))
}

# Ten imputations with the defaults, a fit to each, and Rubin's rules.
mice_fit <- function(job) {
  data <- data.frame(job$x, y = job$y)
  run <- function(m = 10, ...) {
    imputed <- mice::mice(data, m = m, printFlag = FALSE, seed = 1, ...)
    fits <- lapply(mice::complete(imputed, "all"), function(one) glm(y ~ ., job$family, one))
    mice::pool(fits)
  }
  # The first call loads many packages.
  run(m = 2, maxit = 1)
  list(run = run, read = function(pooled) pooled$pooled$estimate[3])
}

# Plain R twins of the estimation code, and data for it.

dax <- datasets::EuStockMarkets[, "DAX"]

# A coefficient of `model`, as R itself evaluates it.
coefficient_at <- function(expr, theta, x, t) eval(expr, c(as.list(theta), list(x = x, t = t)))

euler_path <- function(model, theta, x0, dt, n, seed = 1, clock = 0) {
  noise <- withr::with_seed(seed, stats::rnorm(n, sd = sqrt(dt)))
  x <- rep(x0, n)
  for (i in seq_len(n - 1)) {
    at <- function(expr) coefficient_at(expr, theta, x[[i]], clock + (i - 1) * dt)
    x[[i + 1]] <- x[[i]] + at(model$drift$x) * dt + at(model$diffusion$x) * noise[[i]]
  }
  x
}

euler_loglik <- function(model, theta, x, time) {
  at <- function(expr) coefficient_at(expr, theta, x[-length(x)], time[-length(x)])
  steps <- diff(time)
  sd <- abs(at(model$diffusion$x)) * sqrt(steps)
  sum(stats::dnorm(diff(x), at(model$drift$x) * steps, sd, log = TRUE))
}

# Each estimate lies within `limit` of its standard errors from the truth.
expect_recovers <- function(fit, truth, limit = 3.5) {
  errors <- (coef(fit) - truth[names(coef(fit))]) / standard_errors(fit)
  testthat::expect_lt(max(abs(errors)), limit)
}

# The likelihood has the value of the function `direct`, and its gradient by central differences,
# which keep about six digits.
expect_matches <- function(likelihood, theta, direct, tolerance) {
  found <- log_likelihood(likelihood, theta)
  derivative <- function(k) {
    step <- replace(0 * theta, k, 1e-4 * theta[[k]])
    (direct(theta + step) - direct(theta - step)) / (2 * step[[k]])
  }
  expect_close(found$value, direct(theta), tolerance)
  expect_close(found$gradient, vapply(seq_along(theta), derivative, 0), 1e-5)
}

# Each element is compared on its own scale.
expect_close <- function(actual, expected, tolerance) {
  testthat::expect_lt(max(abs(as.numeric(actual) / as.numeric(expected) - 1)), tolerance)
}

standard_errors <- function(fit, type = "information") sqrt(diag(vcov(fit, type = type)))

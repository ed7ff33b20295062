# Plain R twins of the estimation code, and data for it.

dax <- datasets::EuStockMarkets[, "DAX"]

# A coefficient of `model`, as R itself evaluates it.
coefficient_at <- function(expr, theta, x, t) eval(expr, c(as.list(theta), list(x = x, t = t)))

euler_path <- function(model, theta, x0, dt, n, seed = 1) {
  noise <- withr::with_seed(seed, stats::rnorm(n, sd = sqrt(dt)))
  x <- rep(x0, n)
  for (i in seq_len(n - 1)) {
    at <- function(expr) coefficient_at(expr, theta, x[[i]], (i - 1) * dt)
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

# Each element is compared on its own scale.
expect_close <- function(actual, expected, tolerance) {
  testthat::expect_lt(max(abs(as.numeric(actual) / as.numeric(expected) - 1)), tolerance)
}

standard_errors <- function(fit, type = "information") sqrt(diag(vcov(fit, type = type)))

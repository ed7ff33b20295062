dax_returns <- as.numeric(100 * diff(log(EuStockMarkets[, "DAX"])))

# A fit at known parameters that has the data.
filtered_at <- function(model, data, theta, ...) fit_model(model, data, fixed = theta, ...)

# The filter's scores add up to its gradient, which is the derivative of its value.
expect_exact_gradient <- function(model, data, theta, ...) {
  likelihood <- likelihood_of(replace(
    filtered_at(model, data, theta, ...),
    c("fixed", "hints"),
    list(numeric(), NULL)
  ))
  theta <- theta[likelihood$parameters]
  found <- log_likelihood(likelihood, theta)
  steps <- diag(1e-5 * theta, length(theta))
  change <- log_likelihood(likelihood, theta + steps)$value -
    log_likelihood(likelihood, theta - steps)$value
  expect_equal(c(found$gradient), unname(change / (2e-5 * theta)), tolerance = 1e-5)
  expect_equal(colSums(row_scores(likelihood, theta)), unname(c(found$gradient, found$value)))
}

# A filter and smoother on the fixed `grid`. `move(from, to)` and `emit(row, from, to)` are
# densities, and `first` has the weights before the first row.
plain_filter <- function(count, grid, first, move, emit) {
  moves <- proportions(outer(grid, grid, move), 1)
  kernel <- function(row) moves * outer(grid, grid, function(from, to) emit(row, from, to))
  law <- proportions(first)
  laws <- matrix(0, count, length(grid))
  loglik <- 0
  for (row in seq_len(count)) {
    law <- drop(law %*% kernel(row))
    loglik <- loglik + log(sum(law))
    laws[row, ] <- law <- proportions(law)
  }
  smoothed <- laws
  ahead <- rep(1, length(grid))
  for (row in rev(seq_len(count))) {
    smoothed[row, ] <- proportions(laws[row, ] * ahead)
    ahead <- proportions(drop(kernel(row) %*% ahead))
  }
  list(
    loglik = loglik,
    last = law,
    filtered = drop(laws %*% grid),
    smoothed = drop(smoothed %*% grid)
  )
}

# The log-density of the centred normal vector `y`.
joint_density <- function(y, covariance) {
  root <- chol(covariance)
  sum(dnorm(backsolve(root, y, transpose = TRUE), log = TRUE) - log(diag(root)))
}

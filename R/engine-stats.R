# Linear algebra and sums, in src/stats.

# gradient %*% covariance %*% t(gradient), exactly symmetric.
delta_covariance <- function(gradient, covariance) {
  result <- cpp_delta_covariance(gradient, covariance)
  dimnames(result) <- list(rownames(gradient), rownames(gradient))
  result
}

# NULL unless `information` is positive definite.
invert_information <- function(information) {
  inverse <- cpp_invert_information(information)
  if (nrow(inverse) == nrow(information)) inverse
}

# The variance of the sum of the rows of `scores`, with Bartlett's weights up to `lag`. Only the
# first `columns` columns are read, which saves copying a long matrix.
score_variance <- function(scores, columns, lag = 0L) cpp_score_variance(scores, columns, lag)

bartlett_lag <- function(scores, columns) cpp_bartlett_lag(scores, columns)

# The `estimate` and `se` of each parameter after each row of `terms`, and the last `sums`.
running_estimates <- function(terms, sums, theta, lower, upper) {
  cpp_running_estimates(terms, sums, theta, lower, upper)
}

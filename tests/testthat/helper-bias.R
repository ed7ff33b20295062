# Each term is within its own errors of the `truth`, and those are within a `share` of it.
expect_within_errors <- function(answer, truth, share = 0.01) {
  table <- as.data.frame(answer)
  errors <- 4 * table$mc_se + 2 * abs(table$grid_bias)
  testthat::expect_lt(max(abs(table$estimate - truth) - errors - 1e-9 * abs(truth)), 0)
  testthat::expect_lt(max(errors / abs(truth)), 4 * share)
}

known_walk <- as_fit(brownian_model(), c(mu = 0.3), fixed = c(sigma = 0.8))

# The answer from a few paths that start at 0.
few_paths <- function(fit, ..., paths = 2^14) {
  mc_error(fit, expected_value(...), x0 = 0, paths = paths, seed = 1)
}

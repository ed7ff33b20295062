garch_fit <- function(count, alpha, beta) {
  shocks <- withr::with_seed(1, rnorm(count))
  variance <- 1
  for (k in seq_len(count)) {
    shocks[[k]] <- sqrt(variance) * shocks[[k]]
    variance <- 1 - alpha - beta + alpha * shocks[[k]]^2 + beta * variance
  }
  fit_model(brownian_model(), cumsum(c(0, shocks)), dt = 1)
}

test_that("clusters give the long-run variance of GARCH's squares, and none is found in noise", {
  alpha <- 0.1
  beta <- 0.8
  fading <- 1 - (alpha + beta)^2
  exact <- 2 * fading / (fading - 2 * alpha^2) * ((1 - beta) / (1 - alpha - beta))^2
  found <- volatility_clusters(garch_fit(8000, alpha, beta), engine_settings())
  # The gains are a tenth apart, which is a factor of 1.5 in the variance.
  expect_lt(abs(log(found$variance / 8000 / exact)), log(1.5))
  expect_null(volatility_clusters(garch_fit(8000, 0, 0), engine_settings()))
})

test_that("clusters leave alone a drift, and the information's own interval", {
  fit <- garch_fit(2000, 0.1, 0.85)
  widths <- function(...) apply(confint(fit, ...), 1, diff)
  plain <- widths(vcov = "information")
  expect_equal(plain, 2 * 1.96 * sqrt(diag(vcov(fit))), tolerance = 0.01)
  expect_lt(widths()[["mu"]], 1.2 * plain[["mu"]])
  expect_gt(widths()[["sigma"]], 3 * plain[["sigma"]])
})

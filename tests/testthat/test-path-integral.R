test_that("the integral of a linear Gaussian state takes one exact step, however stiff", {
  for (kappa in c(1e-3, 0.5, 2000)) {
    moments <- function(kappa, mu, sigma) {
      decay <- -expm1(-kappa) / kappa
      c(
        mu + (1.1 - mu) * decay,
        sigma * sqrt(1 - 2 * decay - expm1(-2 * kappa) / (2 * kappa)) / kappa
      )
    }
    law <- moments(kappa, 1, 3)
    fit <- as_fit(ou_model(), c(mu = 1, sigma = 3), fixed = c(kappa = kappa))
    level <- law[[1]] + law[[2]]
    answer <- mc_error(fit, probability(~ integral(x) > level, 1), x0 = 1.1, seed = 1)
    expect_within_errors(answer, pnorm(-1))
    expect_equal(c(answer$steps, answer$table$grid_bias), c(1, 0))
  }
})

test_that("exact integrals serve correlated states, dates and jumps", {
  model <- sde_model(list(x ~ 0, y ~ 0), list(x ~ s, y ~ 1), correlation = ~rho)
  square <- expected_value(~ (integral(x - y) + at(x, 0.5))^2, 1)
  expect_closed_form(
    as_fit(model, c(s = 2, rho = 0.4)),
    square,
    x0 = c(x = 0, y = 0),
    function(s, rho) {
      (s^2 - 2 * rho * s + 1) / 3 + s^2 / 2 + 0.75 * (s^2 - rho * s)
    }
  )
  jumpy <- as_fit(sde_model(~ -k * x, 1, compound_poisson(~l, ~ exp(2))), c(k = 2, l = 3))
  expect_closed_form(jumpy, expected_value(~ integral(x), 1), x0 = 0, function(k, l) {
    l / (2 * k) * (1 + expm1(-k) / k)
  })
})

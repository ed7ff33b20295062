# The slope of log error against log step, on grids whose error stands well clear of the noise.
weak_order <- function(fit, functional, truth, scheme, steps = c(8, 16, 32)) {
  errors <- vapply(
    steps,
    function(count) {
      answer <- mc_error(fit, functional, 1, steps = count, scheme = scheme, paths = 2^16, seed = 1)
      table <- as.data.frame(answer)
      expect_gt(abs(table$estimate - truth), 10 * table$mc_se)
      abs(table$estimate - truth)
    },
    0
  )
  -cov(log(errors), log(steps)) / var(log(steps))
}

test_that("Euler and Milstein steps have their declared weak order", {
  # The second moment of a CIR process with a mean of 0.5, from 1.
  truth <- (0.5 + 0.5 * exp(-1))^2 + 0.09 * (exp(-1) - exp(-2) + 0.25 * (1 - exp(-1))^2)
  fit <- as_fit(cir_model(), c(kappa = 1, mu = 0.5, sigma = 0.3))
  for (scheme in c("euler", "milstein")) {
    order <- weak_order(fit, expected_value(~ x^2, 1), truth, scheme)
    expect_lt(abs(order - schemes[[scheme]]$order), 0.15)
  }
})

test_that("the step for coefficients that vary in time has its declared weak order", {
  fit <- as_fit(sde_model(~ a * exp(2 * t), ~ s * t), c(a = 1, s = 0.3))
  order <- weak_order(
    fit,
    expected_value(~ x^2, 1),
    (1 + expm1(2) / 2)^2 + 0.03,
    "auto",
    c(2, 4, 8)
  )
  expect_lt(abs(order - schemes$midpoint$order), 0.15)
})

test_that("the step for any other model has its declared weak order", {
  # sinh(asinh(1) + a t + s W) solves this equation.
  model <- sde_model(~ a * sqrt(1 + x^2) + s^2 * x / 2, ~ s * sqrt(1 + x^2))
  truth <- sinh(asinh(1) + 1) * exp(0.3^2 / 2)
  order <- weak_order(as_fit(model, c(a = 1, s = 0.3)), expected_value(~x, 1), truth, "auto")
  expect_lt(abs(order - schemes$matched$order), 0.15)
})

test_that("a typed linear model takes one exact step", {
  fit <- as_fit(sde_model(~ a - b * x, ~s), c(a = 2, b = 3, s = 1))
  answer <- mc_error(fit, expected_value(~ x^2, 1), x0 = 5, scheme = "exact", seed = 1)
  expect_estimate(answer, (2 / 3 + 13 / 3 * exp(-3))^2 - expm1(-6) / 6)
  expect_equal(c(answer$steps, as.data.frame(answer)$grid_bias), c(1, 0))
})

test_that("Milstein's step has the skew that Euler's lacks", {
  fit <- as_fit(sde_model(0, ~ s * sqrt(1 + x^2)), c(s = 0.5))
  cube <- expected_value(~ (x - 1)^3, 1)
  answer <- mc_error(fit, cube, 1, steps = 1, scheme = "milstein", paths = 2^18, seed = 1)
  # The third moment of b Z + c (Z^2 - 1) is 6 b^2 c + 8 c^3.
  expect_estimate(answer, 6 * 0.5 * 0.125 + 8 * 0.125^3)
})

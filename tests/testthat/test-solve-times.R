test_that("the grid finds a narrow window of time, however it is written and wherever it acts", {
  for (drift in c(~ a * (abs(t - 7.3) < 1 / 730), ~ a * ((t - 7.3)^2 < 730^-2))) {
    expect_within_errors(few_paths(as_fit(sde_model(drift, 0.3), c(a = 365)), ~x, 10), 1)
  }
  noise <- sde_model(0, ~ s * (abs(t - start) < 5e-4))
  expect_within_errors(
    few_paths(as_fit(noise, c(s = 10), fixed = c(start = 3)), ~ x^2, 10),
    0.1,
    0.02
  )
  jumps <- sde_model(0, 0, compound_poisson(~ l * (t > 7.3 & t < 7.301), ~ exp(1)))
  expect_within_errors(few_paths(as_fit(jumps, c(l = 1000)), ~x, 10), 1)
  answer <- few_paths(known_walk, ~ integral(x * (abs(t - 7.3) < 1e-3)), 10)
  expect_within_errors(answer, 0.3 * 7.3 * 2e-3)
  answer <- few_paths(known_walk, ~ t < 9, 10, until = ~ x > 0 & abs(t - 7.3) < 1e-7)
  expect_within_errors(answer, pnorm(0.3 * sqrt(7.3) / 0.8))
})

test_that("the grid resolves a smooth bump, and a decay that is over long before the horizon", {
  bump <- as_fit(sde_model(~ a * dnorm(t, 7.3, 0.001), 0.1), c(a = 1))
  expect_within_errors(few_paths(bump, ~x, 10), 1)
  expect_within_errors(few_paths(known_walk, ~ integral(x * t * exp(-t)), 1e4), 0.6, 0.02)
})

test_that("the grid resolves a corridor that is narrow beside the horizon", {
  for (exit in c(~ x < -1 | x > 1, ~ x > 1 | x < -1)) {
    expect_within_errors(few_paths(known_walk, ~ x > 0, 1e4, until = exit), plogis(0.6 / 0.64))
  }
  fit <- as_fit(gbm_model(), c(mu = 0.02), fixed = c(sigma = 0.2))
  exit <- expected_value(~t, 1, until = ~ x > 100.2 | x < 99.9)
  answer <- mc_error(fit, exit, x0 = 100, paths = 2^15, seed = 1)
  expect_within_errors(answer, -log(1.002) * log(0.999) / 0.04)
})

test_that("the grid resolves a barrier that trails the maximum", {
  answer <- few_paths(known_motion, ~t, 12, until = ~ maximum(x) - x > 1, paths = 2^15)
  expect_within_errors(answer, 2 * (exp(1) - 2))
})

test_that("grid_bias follows the order that the grids show", {
  summary_of <- function(errors, order) {
    noise <- 1e-6 * sin(1:32)
    batches <- lapply(1:3, function(k) new_batch(rep(8, 32), cbind(errors[[k]] + k^2 * noise)))
    cpp_summarise(batches, order, FALSE)
  }
  for (orders in list(c(1, 0.5), c(2, 1), c(2, 0.5))) {
    found <- summary_of(c(1, 2, 4)^orders[[2]], orders[[1]])
    expect_equal(found$bias, found$mean, tolerance = 1e-3)
  }
  # Errors that change sign, as h - sqrt(2 h) does.
  found <- summary_of(c(1, 2, 4) / 4 - sqrt(c(1, 2, 4) / 2), 1)
  expect_gt(2 * abs(found$bias), abs(found$mean))
  expect_lt(abs(summary_of(c(1, 2, 4), 1)$bias), 1e-5)
})

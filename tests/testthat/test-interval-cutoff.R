test_that("near a unit root the calibration finds Dickey and Fuller's law", {
  truth <- as_fit(ou_model(), c(kappa = 1, mu = 0, sigma = 1))
  fit <- fit_model(
    ou_model(),
    simulate(truth, n = 400, dt = 0.01, x0 = 0, seed = 1)$sim_1,
    dt = 0.01
  )
  region <- new_region(fit, engine_settings())
  expect_true(needs_calibration(fit, region))
  roots <- simulated_roots(fit, region, t(c(1, 0, 0)), seed = 1)
  decay <- exp(-0.01 * coef(fit)[["kappa"]])
  ratios <- vapply(simulate(fit, 1000, seed = 2), FUN.VALUE = 0, function(x) {
    before <- x[-400] - mean(x[-400])
    line <- stats::lm.fit(cbind(1, before), x[-1])
    (decay - line$coefficients[[2]]) * sqrt(sum(before^2)) / sd(line$residuals)
  })
  # Both are simulated: the gap between their means has a standard error of 0.05.
  expect_gt(mean(ratios), 0.5)
  expect_lt(abs(roots$mean - mean(ratios)), 0.2)
  expect_lt(abs(roots$sd - sd(ratios)), 0.15)
})

test_that("a series that spans many relaxation times needs no calibration", {
  truth <- as_fit(ou_model(), c(kappa = 1, mu = 0, sigma = 1))
  is_calibrated <- function(dt) {
    fit <- fit_model(ou_model(), simulate(truth, n = 600, dt = dt, x0 = 0, seed = 1)$sim_1, dt = dt)
    needs_calibration(fit, new_region(fit, engine_settings()))
  }
  expect_equal(c(is_calibrated(0.1), is_calibrated(0.3)), c(TRUE, FALSE))
})

test_that("a slow state beside a fast one is calibrated", {
  model <- sde_model(list(x ~ -a * x, y ~ -b * y), list(x ~ 1, y ~ 1))
  truth <- as_fit(model, c(a = 5, b = 0.05))
  record <- simulate(truth, n = 1000, dt = 0.05, x0 = c(x = 0, y = 0), seed = 1)$sim_1
  fit <- fit_model(model, record, dt = 0.05)
  expect_true(needs_calibration(fit, new_region(fit, engine_settings())))
})

test_that("the roots of records and the moments of influences match plain R", {
  withr::local_seed(1)
  scores <- matrix(rexp(4 * 1200) - 1, ncol = 4)
  basis <- matrix(rnorm(6), 3)
  # Few terms are summed row by row, and many through the rows' moments.
  for (terms in c(2, 9)) {
    gradients <- matrix(rnorm(2 * terms), 2)
    root_of <- function(first) {
      record <- scores[first + 1:399, 1:3] %*% basis
      rows <- record %*% solve(crossprod(record), gradients)
      root <- colSums(rows) / sqrt(colSums(rows^2))
      root + root^2 * colSums(rows^3) / (3 * colSums(rows^2)^1.5)
    }
    roots <- cpp_score_roots(replace(scores, 1000, NaN), 399, 400, basis, gradients)
    expect_equal(roots, cbind(root_of(0), root_of(400), NaN))
    pulls <- t(basis %*% gradients)
    rows <- tcrossprod(scores[, 1:3], pulls)
    expect_equal(cpp_influence_moments(scores, pulls), sapply(2:4, function(k) colSums(rows^k)))
  }
})

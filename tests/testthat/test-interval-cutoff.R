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

test_that("the slowest cosines measure the variance of a dependent sum", {
  withr::local_seed(1)
  rows <- stats::filter(matrix(rnorm(4e5), 4000), 0.8, "recursive")
  # 1,200 squares give a relative error of 4%.
  expect_equal(mean(cosine_variance(unclass(rows), 12)), 4000 / 0.2^2, tolerance = 0.15)
})

test_that("clusters of volatility lengthen the upper side of its interval", {
  fit <- fit_model(gbm_model(), dax)
  sides <- function(vcov) abs(log(c(confint(fit, "sigma", vcov = vcov)) / coef(fit)[["sigma"]]))
  expect_equal(sides("information"), rep(qnorm(0.975) / sqrt(2 * nobs(fit)), 2), tolerance = 0.03)
  expect_gt(sides("auto")[[1]], 3 * sides("information")[[1]])
  expect_gt(sides("auto")[[2]], 1.4 * sides("auto")[[1]])
})

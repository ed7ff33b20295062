test_that("a Brownian fit has the likelihood and residuals of a regression on a constant", {
  fit <- fit_model(brownian_model(), LakeHuron)
  line <- lm(diff(LakeHuron) ~ 1)
  expect_equal(c(nobs(fit), AIC(fit), BIC(fit)), c(nobs(line), AIC(line), BIC(line)))
  deviations <- as.numeric(residuals(line))
  expect_equal(residuals(fit), deviations / sqrt(mean(deviations^2)), tolerance = 1e-6)
})

test_that("CIR residuals use the exact mean and variance", {
  x <- c(0.05, 0.07, 0.02)
  fit <- fit_model(cir_model(), x, dt = 1, fixed = c(kappa = 2, mu = 0.04, sigma = 0.3))
  decay <- exp(-2)
  variance <- 0.09 / 2 * (1 - decay) * (x[-3] * decay + 0.04 / 2 * (1 - decay))
  expect_equal(residuals(fit), (x[-1] - 0.04 - (x[-3] - 0.04) * decay) / sqrt(variance))
})

test_that("a fit prints its likelihood, errors and constants", {
  fit <- fit_model(gbm_model(), dax, fixed = c(mu = 0.1))
  expect_output(print(fit), "1859 steps.*exact.*se_garch.*sigma +0.1661.*Fixed: mu = 0.1")
  expect_output(print(summary(fit_model(gbm_model(), dax))), "se_sandwich.*lags.*Correlations")
})

test_that("the methods work on parameters from elsewhere", {
  theta <- c(mu = 0.08, sigma = 0.25)
  covariance <- matrix(c(4, 1, 1, 9), 2, dimnames = list(names(theta), names(theta)))
  given <- as_fit(gbm_model(), theta, covariance)
  known <- as_fit(gbm_model(), theta)
  expect_equal(summary(given)$coefficients, cbind(estimate = theta, se = c(2, 3)))
  expect_equal(vcov(known), 0 * covariance)
  expect_true(is.na(AIC(given)) && is.na(nobs(given)))
  expect_output(print(summary(known)), "known parameters.*sigma +0.25")
  expect_error(vcov(given, type = "hac"), class = "mcerror_no_covariance")
  expect_error(residuals(given), class = "mcerror_no_data")
})

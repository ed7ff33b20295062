test_that("coarse data get the exact transition, and agree with the full fit", {
  x <- ou_record(20000, 0.5)
  expect_no_warning(process <- mle_process(ou_model(), x, dt = 0.5))
  fit <- fit_model(ou_model(), x, dt = 0.5)
  expect_lt(distance_to(process, fit), 0.05)
  expect_close(sqrt(diag(vcov(process))), standard_errors(fit), 0.02)
})

test_that("a square-root process has the full fit's errors, near zero too", {
  for (sigma in c(0.5, 1.6)) {
    scale <- sigma^2 * -expm1(-0.1) / 4
    step <- function(x, i) scale * stats::rchisq(1, 4 / sigma^2, x * exp(-0.1) / scale)
    x <- withr::with_seed(1, Reduce(step, 1:10000, 1, accumulate = TRUE))
    process <- mle_process(cir_model(), x, dt = 0.1)
    fit <- fit_model(cir_model(), x, dt = 0.1)
    expect_lt(distance_to(process, fit), 0.2)
    expect_close(sqrt(diag(vcov(process))), standard_errors(fit), 0.05)
  }
})

test_that("Euler's bias is reported, and is about the gap to the exact estimate", {
  x <- ou_record(20000, 0.1)
  expect_warning(
    euler <- mle_process(ou_model(), x, dt = 0.1, likelihood = "euler"),
    class = "mcerror_coarse_sampling"
  )
  gap <- coef(euler) - coef(fit_model(ou_model(), x, dt = 0.1))
  # The next order is smaller by a factor of about kappa * dt.
  expect_close(summary(euler)$coefficients[-2, "euler_bias"], gap[-2], 0.1)
  expect_output(print(euler), "euler_bias")
})

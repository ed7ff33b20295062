test_that("the three covariances match their definitions", {
  x <- as.numeric(dax)
  fit <- fit_model(brownian_model(), x, dt = 1)
  sigma <- coef(fit)[["sigma"]]
  z <- (diff(x) - coef(fit)[["mu"]]) / sigma
  scores <- cbind(z, z^2 - 1) / sigma
  bread <- diag(sigma^2 / c(1859, 2 * 1859))
  bartlett <- pmax(1 - abs(outer(1:1859, 1:1859, "-")) / (fit$lag + 1), 0)
  expect_close(diag(vcov(fit)), diag(bread), 1e-6)
  expect_close(vcov(fit, "sandwich"), bread %*% crossprod(scores) %*% bread, 1e-4)
  expect_close(vcov(fit, "hac"), bread %*% crossprod(scores, bartlett %*% scores) %*% bread, 1e-4)
})

test_that("the DAX volatility has the known errors, with a lag that is free of units", {
  fit <- fit_model(gbm_model(), dax)
  errors <- 1272.4 * summary(fit)$coefficients["sigma", -1]
  expect_close(errors[1:2], c(3.465, 7.05), 1e-3)
  expect_true(errors[[3]] > 9 && errors[[3]] < 12)
  expect_equal(fit_model(gbm_model(), dax * 1e9, dt = 1)$lag, fit$lag)
})

test_that("the information is observed, not expected", {
  x <- as.numeric(LakeHuron) - 570
  fit <- fit_model(ckls_model(), x, dt = 1, method = "euler")
  hessian <- optimHess(
    coef(fit),
    function(theta) -euler_loglik(ckls_model(), theta, x, 1:98),
    control = list(ndeps = rep(1e-4, 4))
  )
  expect_close(standard_errors(fit), sqrt(diag(solve(hessian))), 1e-4)
})

test_that("parameters that are not identified are named, and no others", {
  for (drift in c(~ (a + b) * x, ~ a * b * x)) {
    error <- expect_error(
      fit_model(sde_model(drift, ~ sigma * x), dax),
      "`a` and `b`",
      class = "mcerror_not_identified"
    )
    expect_false(grepl("sigma", conditionMessage(error)))
  }
})

test_that("parameters that run away are named", {
  expect_error(fit_model(cir_model(), dax), "kappa", class = "mcerror_no_maximum")
  zigzag <- rep(c(1, -1), 50) + withr::with_seed(1, rnorm(100))
  expect_error(fit_model(ou_model(), zigzag, dt = 1), "kappa", class = "mcerror_no_maximum")
  expect_error(fit_model(gbm_model(), exp(1:10 / 10), dt = 1), class = "mcerror_no_noise")
})

test_that("an estimate on a bound is named, and the rest are fitted given it", {
  model <- sde_model(~ mu * x, ~ sigma * x, upper = c(mu = 0.1))
  expect_warning(fit <- fit_model(model, dax), "mu = 0.1", class = "mcerror_on_bound")
  given <- fit_model(gbm_model(), dax, fixed = c(mu = 0.1))
  expect_close(coef(fit), c(0.1, coef(given)), 1e-6)
  expect_true(all(standard_errors(fit) > 0))
})

test_that("steps of only two sizes still have their information", {
  fit <- fit_model(brownian_model(), c(1, 2, 1, 2, 1), dt = 1)
  expect_close(standard_errors(fit), sqrt(1 / c(4, 8)), 1e-4)
  for (seed in 1:20) {
    returns <- withr::with_seed(seed, sample(c(-0.01, 0.01), 2880, TRUE))
    fit <- fit_model(gbm_model(), exp(cumsum(c(0, returns))), dt = 1)
    sigma <- sqrt(mean((returns - mean(returns))^2))
    expect_close(standard_errors(fit)[["sigma"]], sigma / sqrt(2 * 2880), 1e-3)
  }
})

test_that("a point far out on a ridge is not taken for the maximum", {
  for (seed in c(5, 7, 16, 64, 99)) {
    rates <- 0.03 + cumsum(withr::with_seed(seed, rnorm(2000, 2e-5, sd = 5e-4)))
    rates[seq(5, 2000, 23)] <- NA
    fit <- function(start) coef(fit_model(ou_model(), rates, dt = 1 / 260, start = start))
    line <- coef(fit_model(sde_model(~ a - k * x, ~s), rates, dt = 1 / 260))
    for (start in list(NULL, c(kappa = -0.13, mu = 1680, sigma = 0.008))) {
      expect_equal(fit(start)[["kappa"]], line[["k"]], tolerance = 1e-3)
    }
  }
})

test_that("the GBM fit is the closed form", {
  fit <- fit_model(gbm_model(), dax)
  returns <- diff(log(as.numeric(dax)))
  sigma <- sqrt(260 * mean((returns - mean(returns))^2))
  expect_close(coef(fit), c(260 * mean(returns) + sigma^2 / 2, sigma), 1e-6)
  expect_close(standard_errors(fit)[["sigma"]], sigma / sqrt(2 * 1859), 1e-6)
  expect_equal(fit$last, c(x = 5473.72))
  expect_equal(c(fit$end, fit$dt, fit$nobs), c(1859 / 260, 1 / 260, 1859))
})

test_that("the OU fit is the autoregression, on either side of kappa = 0", {
  for (x in list(as.numeric(LakeHuron), as.numeric(dax))) {
    line <- lm(x[-1] ~ x[-length(x)])
    slope <- coef(line)[[2]]
    kappa <- -log(slope)
    sigma <- sqrt(mean(residuals(line)^2) * 2 * kappa / (1 - slope^2))
    expected <- c(kappa, coef(line)[[1]] / (1 - slope), sigma)
    expect_close(coef(fit_model(ou_model(), x, dt = 1)), expected, 1e-5)
    wrong_side <- expected * c(-1, 1, 1)
    names(wrong_side) <- c("kappa", "mu", "sigma")
    expect_close(coef(fit_model(ou_model(), x, dt = 1, start = wrong_side)), expected, 1e-5)
  }
})

test_that("a fit is plain data, from which its likelihood can be rebuilt", {
  fit <- fit_model(sde_model(~mu, ~sigma), LakeHuron)
  expect_false(any(rapply(fit, function(x) is.environment(x) || is.function(x))))
  expect_equal(
    log_likelihood(likelihood_of(fit), c(0.1, 2))$value,
    sum(dnorm(diff(LakeHuron), 0.1, 2, log = TRUE))
  )
  doubled <- list(time = fit$series$time, values = 2 * fit$series$values)
  expect_close(maximise(likelihood_of(fit, doubled), coef(fit))$theta, 2 * coef(fit), 1e-4)
})

test_that("fitting leaves R's seed alone", {
  withr::local_seed(1)
  before <- .Random.seed
  fit_model(ckls_model(), dax)
  expect_identical(.Random.seed, before)
})

test_that("bad input is refused by name", {
  refuse <- function(code, pattern, ..., model = ou_model(), data = c(1, 3, 2, 2.5, 4, 5)) {
    expect_error(fit_model(model, data, ...), pattern, class = paste0("mcerror_", code))
  }
  refuse("too_little_data", "too few", data = c(1, 3, 2), dt = 1)
  refuse("too_little_data", "at least 2", data = c(1, NA), dt = 1)
  refuse("constant_series", "constant", data = rep(2, 9), dt = 1)
  refuse("constant_series", "constant", data = 1:9, dt = 1)
  refuse("unknown_name", "rho", dt = 1, start = c(rho = 1))
  refuse("unknown_name", "\\{rho\\}", dt = 1, fixed = c(`{rho}` = 1))
  refuse("bad_argument", "both", dt = 1, start = c(mu = 1), fixed = c(mu = 1))
  refuse("out_of_bounds", "sigma", dt = 1, start = c(sigma = -1))
  refuse("bad_argument", "dt", dt = 0)
  refuse("bad_argument", "method", dt = 1, method = "milstein")
  refuse("bad_argument", "model", dt = 1, model = "ou")
  refuse("no_likelihood", "not finite", dt = 1, fixed = c(sigma = 0))
})

weibull_sample <- qweibull(ppoints(200), 1.5, 10)

fitdist <- function(...) {
  testthat::skip_if_not_installed("fitdistrplus")
  suppressWarnings(fitdistrplus::fitdist(...))
}

expect_other_law <- function(model, object, ...) {
  testthat::expect_error(as_fit(model, object, ...), "law", class = "mcerror_bad_argument")
}

test_that("a fit of ours under another law or diffusion is refused", {
  own <- fit_model(iid_model("weibull"), weibull_sample)
  expect_other_law(iid_model("gamma"), own)
  expect_other_law(iid_model(~ weibull(scale, shape)), own)
  with_marks <- function(law) sde_model(~0, ~1, jumps = compound_poisson(~2, law))
  expect_other_law(with_marks("pareto"), own)
  expect_equal(coef(as_fit(with_marks("weibull"), own)), coef(own))
  expect_equal(coef(as_fit(iid_model(~ weibull(shape, 1.1 * scale)), own)), coef(own))
  lake <- fit_model(ou_model(), LakeHuron)
  expect_other_law(cir_model(), lake)
  expect_equal(coef(as_fit(ckls_model(), lake, fixed = c(gamma = 0))), coef(lake))
})

test_that("an outside fit of another law is refused, however the model is typed", {
  expect_other_law(iid_model(~ gamma(shape, 1 / scale)), fitdist(weibull_sample, "weibull"))
  by_scale <- fitdist(weibull_sample, "gamma", start = list(shape = 1, scale = 5))
  expect_other_law(iid_model(~ gamma(shape, scale)), by_scale)
  expect_equal(coef(as_fit(iid_model(~ gamma(shape, 1 / scale)), by_scale)), by_scale$estimate)
  namesake <- fitdist(weibull_sample, "weibull")
  namesake$distname <- "pareto"
  expect_other_law(iid_model("pareto"), namesake)
})

test_that("a MASS fit of another law is told by its covariance", {
  skip_if_not_installed("MASS")
  peer <- suppressWarnings(MASS::fitdistr(weibull_sample, "weibull"))
  expect_equal(vcov(as_fit(iid_model("weibull"), peer)), peer$vcov)
  expect_other_law(iid_model("gamma"), peer)
  expect_other_law(iid_model("pareto"), peer)
  expect_other_law(iid_model("exp"), suppressWarnings(MASS::fitdistr(weibull_sample, "gamma")))
})

test_that("the information of a fit that holds its data is recomputed", {
  logs <- log(weibull_sample)
  exact <- sqrt(mean((logs - mean(logs))^2) / c(200, 400))
  for (weight in 1:2) {
    peer <- fitdist(weibull_sample, "lnorm", weights = if (weight > 1) rep(weight, 200))
    peer$vcov <- peer$vcov / 25
    expect_close(standard_errors(as_fit(iid_model("lnorm"), peer)), exact / sqrt(weight), 1e-3)
  }
  bands <- data.frame(left = floor(weibull_sample), right = ceiling(weibull_sample))
  bands[bands$left == 0, "left"] <- NA
  peer <- fitdistrplus::fitdistcens(bands, "lnorm")
  peer$vcov <- 4 * peer$vcov
  expect_close(standard_errors(as_fit(iid_model("lnorm"), peer)), peer$sd, 1e-3)
})

test_that("a Hessian that the units defeat is mended, with the data or without", {
  skip_if_not_installed("MASS")
  skip_if_not_installed("stats4")
  own <- fit_model(iid_model("gamma"), rivers)
  peer <- suppressWarnings(MASS::fitdistr(rivers, "gamma"))
  expect_close(standard_errors(as_fit(iid_model("gamma"), peer)), standard_errors(own), 0.02)
  minus <- function(rate = 0.003) -sum(dexp(rivers / 2, rate, log = TRUE))
  peer <- stats4::mle(minus, method = "Brent", lower = 0.003, upper = 0.004)
  expect_close(standard_errors(as_fit(iid_model("exp"), peer)), 2 / mean(rivers) / sqrt(141), 1e-3)
})

test_that("an estimate far from its maximum is refused, and one whose data are gone is kept", {
  skip_if_not_installed("stats4")
  x <- precip
  minus <- function(mean = 30, sd = 14) -sum(dnorm(x, mean, sd, log = TRUE))
  stopped <- stats4::mle(minus, control = list(maxit = 1))
  expect_error(as_fit(iid_model("norm"), stopped), "converged", class = "mcerror_bad_argument")
  peer <- stats4::mle(minus)
  x <- rivers
  expect_equal(vcov(as_fit(iid_model("norm"), peer)), peer@vcov)
})

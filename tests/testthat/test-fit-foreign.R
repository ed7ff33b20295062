test_that("a fitdistrplus fit keeps its estimates, covariance and fixed arguments", {
  skip_if_not_installed("fitdistrplus")
  x <- rivers / 100
  peer <- fitdistrplus::fitdist(x, "weibull")
  fit <- as_fit(iid_model("weibull"), peer)
  expect_equal(list(coef(fit), vcov(fit)), list(peer$estimate, peer$vcov))
  expect_error(as_fit(iid_model("pareto"), peer), "weibull", class = "mcerror_bad_argument")

  held <- fitdistrplus::fitdist(x, "gamma", fix.arg = list(shape = 2))
  expect_equal(as_fit(iid_model("gamma"), held)$fixed, c(shape = 2))
  expect_equal(as_fit(iid_model("gamma"), held, fixed = c(shape = 2))$fixed, c(shape = 2))
  expect_error(as_fit(iid_model("gamma"), held, fixed = c(shape = 3)), "shape")
  expect_named(coef(as_fit(risk_model("gamma"), held, fixed = c(lambda = 4))), "rate")

  moments <- fitdistrplus::fitdist(x, "gamma", method = "mme")
  moments$vcov <- NULL
  expect_error(as_fit(iid_model("gamma"), moments), class = "mcerror_no_covariance")

  capped <- data.frame(left = pmin(x, 10), right = ifelse(x > 10, NA, x))
  fit <- as_fit(iid_model("lnorm"), fitdistrplus::fitdistcens(capped, "lnorm"))
  own <- fit_model(iid_model("lnorm"), capped$left, censored = x > 10)
  expect_close(c(coef(fit), standard_errors(fit)), c(coef(own), standard_errors(own)), 1e-3)
})

test_that("other parameterisations are converted, with their covariance", {
  skip_if_not_installed("fitdistrplus")
  expect_same_fit <- function(law, x, fixed = NULL, ...) {
    peer <- suppressWarnings(fitdistrplus::fitdist(x, law, control = list(reltol = 1e-13), ...))
    fit <- as_fit(iid_model(law), peer)
    own <- fit_model(iid_model(law), x, fixed = fixed)
    # The peer's Hessian is by differences with a step of 0.001.
    expect_equal(c(fit$fixed), c(own$fixed))
    expect_close(c(coef(fit), standard_errors(fit)), c(coef(own), standard_errors(own)), 5e-3)
  }
  expect_same_fit("gamma", rivers / 100, start = list(shape = 2, scale = 2))
  expect_same_fit("nbinom", warpbreaks$breaks, start = list(size = 5, prob = 0.2))
  expect_same_fit(
    "gamma",
    rivers / 100,
    c(rate = 0.5),
    start = list(shape = 2),
    fix.arg = list(scale = 2)
  )
})

test_that("a MASS fit has the closed-form errors", {
  skip_if_not_installed("MASS")
  fit <- as_fit(iid_model("exp"), MASS::fitdistr(rivers, "exponential"))
  expect_close(c(coef(fit), standard_errors(fit)), c(1, 1 / sqrt(141)) / mean(rivers), 1e-10)
})

test_that("what stats4 held fixed is a constant", {
  skip_if_not_installed("stats4")
  peer <- stats4::mle(
    function(mean = 30, sd = 14) -sum(dnorm(precip, mean, sd, log = TRUE)),
    fixed = list(sd = 14)
  )
  fit <- as_fit(iid_model("norm"), peer)
  expect_equal(fit$fixed, c(sd = 14))
  expect_close(c(coef(fit), standard_errors(fit)), c(mean(precip), 14 / sqrt(70)), 1e-3)
})

test_that("a yuima fit agrees with the Euler fit", {
  skip_if_not_installed("yuima")
  x <- as.numeric(LakeHuron) - 570
  model <- yuima::setModel(drift = "kappa * (mu - x)", diffusion = "sigma", solve.variable = "x")
  peer <- yuima::qmle(
    yuima::setYuima(model = model, data = yuima::setData(x, delta = 1)),
    start = list(kappa = 0.2, sigma = 1),
    fixed = list(mu = 9),
    lower = list(kappa = 0.01, sigma = 0.01),
    upper = list(kappa = 5, sigma = 5),
    method = "L-BFGS-B"
  )
  fit <- as_fit(ou_model(), peer)
  own <- fit_model(ou_model(), x, dt = 1, fixed = c(mu = 9), method = "euler")
  expect_equal(fit$fixed, c(mu = 9))
  # yuima estimates sigma first, as if there were no drift.
  expect_close(coef(fit), coef(own), 0.05)
  expect_equal(vcov(fit), peer@vcov[c("kappa", "sigma"), c("kappa", "sigma")])
})

test_that("a fit of ours keeps its constants and truncation under another premium", {
  fit <- fit_model(risk_model("pareto1"), c(2, 3, 7), exposure = 2, truncation = 1)
  moved <- as_fit(risk_model("pareto1", premium = 9), fit)
  expect_equal(moved[c("coef", "fixed", "truncation")], fit[c("coef", "fixed", "truncation")])
})

test_that("an object with no coefficients is refused", {
  expect_error(as_fit(gbm_model(), gbm_model()), class = "mcerror_bad_argument")
})

test_that("a risk model's truncation is kept, and sets its law's threshold", {
  fit <- as_fit(risk_model("pareto1"), c(lambda = 3, shape = 2), truncation = 5)
  expect_equal(fit[c("truncation", "fixed")], list(truncation = 5, fixed = c(min = 5)))
  expect_error(
    as_fit(iid_model("exp"), c(rate = 1), truncation = 5),
    class = "mcerror_bad_argument"
  )
})

any_simulator <- function(...) simulator_model(function(theta, n) rnorm(n), c(...))

test_that("a fit of ours keeps every covariance, and so its statistical error", {
  fit <- fit_model(gbm_model(), dax)
  copy <- as_fit(gbm_model(), fit)
  for (type in c("information", "sandwich", "hac")) {
    expect_equal(vcov(copy, type), vcov(fit, type))
  }
  stat_se <- function(fit) {
    mc_error(fit, european_option(100, 1, 0.03), x0 = 100, paths = 2^12, seed = 1)$table$stat_se
  }
  expect_equal(stat_se(copy), stat_se(fit))
  fit$format <- 1000L
  expect_error(as_fit(gbm_model(), fit), class = "mcerror_future_format")
})

test_that("coefficients that the model lacks are left out, and named", {
  line <- lm(dist ~ speed + I(2 * speed), cars)
  fit <- as_fit(any_simulator("speed"), line)
  expect_equal(c(coef(fit), vcov(fit)), c(coef(line)["speed"], vcov(line)["speed", "speed"]))
  expect_output(print(fit), "Left out.*Intercept")
  claims <- fit_model(risk_model("lnorm"), rivers, exposure = 3, truncation = 100)
  expect_equal(vcov(as_fit(iid_model("lnorm"), claims)), vcov(claims)[-1, -1])
  expect_error(as_fit(risk_model("lnorm"), claims, truncation = 200), "lambda")
})

test_that("stats4 says what it estimated, whatever the names on a covariance", {
  skip_if_not_installed("stats4")
  peer <- stats4::mle(function(mean = 30, sd = 14) -sum(dnorm(precip, mean, sd, log = TRUE)))
  for (names in list(NULL, list(NULL, c("mean", "sd")), list(c("mean", "sd"), NULL))) {
    given <- `dimnames<-`(2 * peer@vcov, names)
    expect_equal(vcov(as_fit(iid_model("norm"), peer, given)), 2 * peer@vcov)
  }
  expect_error(as_fit(iid_model("norm"), peer, peer@vcov[1, 1, drop = FALSE]), "sd")
  peer@vcov[] <- 0
  expect_error(as_fit(iid_model("norm"), peer), "zero", class = "mcerror_bad_covariance")
})

test_that("an fGarch fit gives its estimates and their covariance", {
  skip_if_not_installed("fGarch")
  peer <- fGarch::garchFit(~ garch(1, 1), 100 * diff(log(dax[1:500])), trace = FALSE)
  fit <- as_fit(any_simulator("mu", "omega", "alpha1", "beta1", "delta"), peer)
  expect_equal(list(coef(fit), standard_errors(fit)), list(peer@fit$coef, peer@fit$se.coef))
  expect_equal(fit$fixed, c(delta = 2))
  expect_error(as_fit(iid_model(~ norm(mu, omega)), peer), "GARCH")
})

test_that("fits of peaks by evd and evir agree with ours, and bring their threshold", {
  skip_if_not_installed("evd")
  skip_if_not_installed("evir")
  x <- rivers / 100
  own <- fit_model(iid_model("gpd"), x[x > 4.55], truncation = 4.55)
  peers <- list(evd::fpot(x, 4.55), evd::fpot(x, 4.55, std.err = FALSE), evir::gpd(x, 4.55))
  for (peer in peers) {
    fit <- as_fit(risk_model("gpd"), peer, fixed = c(lambda = 2))
    expect_close(c(coef(fit), standard_errors(fit)), c(coef(own), standard_errors(own)), 5e-3)
    expect_equal(c(fit$truncation, fit$fixed[["loc"]]), c(4.55, 4.55))
    expect_error(as_fit(iid_model("pareto"), peer), "gpd", class = "mcerror_bad_argument")
  }
  expect_named(coef(as_fit(iid_model(~ gpd(0, beta, xi)), peers[[3]])), c("beta", "xi"))
  process <- evd::fpot(x, 4.55, "pp", start = list(loc = 9, scale = 4, shape = 0.2), npp = 10)
  expect_error(as_fit(iid_model("gpd"), process), "point process")
})

test_that("fits of maxima by evd and evir agree with each other", {
  skip_if_not_installed("evd")
  skip_if_not_installed("evir")
  model <- any_simulator("loc", "scale", "shape")
  x <- rivers / 100
  for (peers in list(list(evd::fgev(x), evir::gev(x)), list(evd::fgumbel(x), evir::gumbel(x)))) {
    fits <- lapply(peers, as_fit, model = model)
    expect_close(coef(fits[[2]]), peers[[1]]$estimate, 2e-3)
    expect_close(standard_errors(fits[[2]]), peers[[1]]$std.err, 2e-3)
    expect_equal(standard_errors(fits[[1]]), peers[[1]]$std.err)
    expect_equal(fits[[2]]$fixed, fits[[1]]$fixed)
  }
  expect_error(as_fit(iid_model("gpd"), evd::fgev(x)), "gev", class = "mcerror_bad_argument")
})

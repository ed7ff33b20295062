expect_refusal <- function(code, class, names) {
  expect_error(code, names, class = paste0("mcerror_", class), label = deparse1(substitute(code)))
}

test_that("an unknown function, name or parameter is named", {
  expect_refusal(sde_model(~ besselJ(x, 1), 1), "unknown_function", "besselJ")
  expect_refusal(expected_value(~ max(x, 0), 1), "unknown_function", "pmax")
  expect_refusal(sde_model(~ integral(x), 1), "unknown_function", "integral")
  expect_refusal(sde_model(~ exp(x, 2), 1), "bad_formula", "exp")
  expect_refusal(sde_model("mu * x", 1), "bad_argument", "drift")
  expect_refusal(mc_error(known_stock, expected_value(~ x - strke, 1), 1), "unknown_name", "strke")
  expect_refusal(as_fit(gbm_model(), c(mu = 0.1)), "missing_parameter", "sigma")
  expect_refusal(as_fit(gbm_model(), c(mu = 0.1, sigma = 1, rho = 0)), "unknown_name", "rho")
  expect_refusal(as_fit(gbm_model(), c(mu = 0.1, sigma = -1)), "out_of_bounds", "sigma")
})

test_that("data with no clock, or too little of it, is refused", {
  expect_refusal(fit_model(gbm_model(), c(1, 2, 4, 3)), "missing_dt", "dt")
  expect_refusal(fit_model(ou_model(), c(1, 2), dt = 1), "too_little_data", "data")
})

test_that("a matrix that is no covariance is refused", {
  with_covariance <- function(...) {
    as_fit(gbm_model(), coef(known_stock), named_diagonal(mu = 1, sigma = 1) + c(...))
  }
  expect_refusal(with_covariance(0, 2, 2, 0), "bad_covariance", "positive semidefinite")
  expect_refusal(with_covariance(0, 0.5, 0, 0), "bad_covariance", "symmetric")
  expect_refusal(with_covariance(NA, 0, 0, 0), "bad_covariance", "finite")
  expect_refusal(as_fit(gbm_model(), coef(known_stock), diag(2)), "bad_covariance", "mu")
})

test_that("a functional that makes no sense is refused", {
  run <- function(functional) mc_error(known_stock, functional, x0 = 1)
  expect_refusal(expected_value(~x, -1), "bad_argument", "horizon")
  expect_refusal(bond_price(NA), "bad_argument", "maturity")
  expect_refusal(european_option(1:2, 1:3, 0.03), "bad_argument", "lengths")
  expect_refusal(barrier_option(1, 1, 1, 0.03, "out"), "bad_argument", "knock")
  expect_refusal(asian_option(1, 1, 0.03, past = 1), "bad_argument", "past")
  expect_refusal(risk_neutral(bond_price(1), 0.03), "bad_argument", "twice")
  expect_refusal(run(expected_value(~x)), "no_horizon", "horizon")
  expect_refusal(run(expected_value(~ at(x, 2), 1)), "after_horizon", "horizon")
  expect_refusal(run(expected_value(~ average(x - at(x, 1)), 1)), "looks_ahead", "ahead")
  expect_refusal(run(expected_value(~t, 1, until = ~ x == 2)), "bad_formula", "until")
  expect_refusal(run(probability(~x, 1)), "bad_formula", "expected_value")
})

test_that("each bad argument of mc_error() is named", {
  bad <- list(
    fit = gbm_model(),
    functional = ~x,
    x0 = NA,
    level = 95,
    interval = "wide",
    vcov = "robust",
    paths = 10.5,
    steps = 0,
    scheme = "rk4",
    tolerance = -1,
    sampling = NA,
    gradient = TRUE,
    seed = "a",
    threads = 0
  )
  for (name in names(bad)) {
    arguments <- list(fit = known_stock, functional = expected_value(~x, 1), x0 = 1)
    arguments[name] <- bad[name]
    expect_refusal(do.call(mc_error, arguments), "bad_argument", name)
  }
})

test_that("paths that cannot start, explode or leave a formula's domain are errors", {
  mean <- expected_value(~x, 3)
  rates <- as_fit(cir_model(), c(kappa = 1, mu = 1, sigma = 1))
  expect_refusal(mc_error(rates, mean), "no_start", "x0")
  expect_refusal(mc_error(rates, mean, x0 = -1), "bad_start", "-1")
  powers <- as_fit(ckls_model(), c(coef(rates), gamma = 0.7))
  expect_refusal(mc_error(powers, mean, x0 = 1, scheme = "exact"), "no_exact_scheme", "exact")
  runaway <- as_fit(sde_model(~ a * x^2, ~s), c(a = 1, s = 1))
  expect_refusal(mc_error(runaway, probability(~ x > 1, 3), 1, seed = 1), "explosion", "explodes")
  expect_refusal(simulate(runaway, seed = 1, n = 10, dt = 1, x0 = 5), "explosion", "explodes")
  expect_refusal(
    mc_error(known_motion, expected_value(~ log(x), 1), 0, seed = 1),
    "not_finite",
    "log"
  )
})

test_that("an error names the user's call, and braces in user text are not evaluated", {
  error <- expect_error(sde_model(~ `{stop()}`(x), 1), class = "mcerror_unknown_function")
  expect_identical(conditionCall(error)[[1]], quote(sde_model))
})

test_that("the stated limits are refused, and what is just inside them runs", {
  as_formula <- function(expr) eval(call("~", expr))
  nested <- function(depth) as_formula(Reduce(function(e, i) call("sin", e), 1:depth, quote(x)))
  wide <- as_formula(Reduce(function(e, i) call("+", e, e), 1:13, quote(x)))
  run <- function(functional, ...) mc_error(known_motion, functional, x0 = 1, seed = 1, ...)
  expect_refusal(sde_model(nested(201), 1), "too_large", "200")
  expect_refusal(expected_value(nested(5000), 1), "too_large", "200")
  expect_refusal(sde_model(wide, 1), "too_large", "5000")
  expect_refusal(european_option(1:2001, 1, 0.03), "too_large", "2000")
  expect_refusal(run(expected_value(~x, 1), steps = 1e6 + 1), "bad_argument", "steps")
  expect_refusal(run(expected_value(~x, 1), paths = 2^36 + 1), "bad_argument", "paths")
  expect_refusal(simulate(known_motion, 1e8, n = 100, dt = 1, x0 = 0), "too_large", "1e9")
  sines <- function(x) Reduce(function(x, i) sin(x), 1:200, x) * dnorm(x, 1.5)
  expect_estimate(run(expected_value(nested(200), 1)), integrate(sines, -6, 9)$value)
})

test_that("dates, integrals and averages match Gaussian closed forms", {
  check <- function(formula, exact) {
    expect_closed_form(known_motion, expected_value(formula, 2), exact, x0 = 0)
  }
  check(~ at(x, 0.5) * x, function(mu, sigma) mu^2 + sigma^2 / 2)
  check(~ integral(t * x^2), function(mu, sigma) 4 * mu^2 + 8 / 3 * sigma^2)
  check(~ average(x, times = c(0, 0.3, 2))^2, function(mu, sigma) {
    (2.3^2 * mu^2 + 2.9 * sigma^2) / 9
  })
  check(~ integral(integral(x))^2, function(mu, sigma) 16 / 9 * mu^2 + 32 / 20 * sigma^2)
  check(~ at(average(x), 1)^2, function(mu, sigma) mu^2 / 4 + sigma^2 / 3)
})

test_that("indicators of dates, averages and parameters have the right gradient", {
  check <- function(formula, z) {
    exact <- function(mu, sigma) pnorm(z(mu) / sigma)
    expect_closed_form(known_motion, probability(formula, 1), exact, x0 = 0)
  }
  check(~ average(x) > 0.5, function(mu) (mu / 2 - 0.5) * sqrt(3))
  check(~ x > 3 * mu, function(mu) -2 * mu)
  check(~ x > at(x, 0.5), function(mu) mu * sqrt(0.5))
  check(~ maximum(x, times = c(0.5, 1)) > x, function(mu) -mu * sqrt(0.5))
})

test_that("an occupation time is the integral of a probability", {
  exact <- function(mu, sigma) quadrature(function(s) pnorm(mu * sqrt(s) / sigma), 0, 1)
  expect_closed_form(known_motion, expected_value(~ integral(x > 0), 1), exact, x0 = 0)
})

test_that("extremes are watched in continuous time, and nest", {
  lowest <- function(mu, sigma) {
    -quadrature(function(m) passage_probability(m, 1, -mu, sigma), 0, 20)
  }
  expect_closed_form(known_motion, expected_value(~ minimum(x), 1), lowest, x0 = 0)
  driftless <- as_fit(brownian_model(), c(sigma = 1), fixed = c(mu = 0))
  drawdown <- expected_value(~ maximum(maximum(x) - x), 1)
  expect_closed_form(driftless, drawdown, function(sigma) sigma * sqrt(pi / 2), x0 = 0)
  leaves_band <- function(sigma) {
    k <- 2 * (0:20) + 1
    1 - 4 / pi * sum((-1)^(0:20) / k * exp(-(k * pi * sigma)^2 / 8))
  }
  for (formula in c(~ maximum(x) > 1 | minimum(x) < -1, ~ maximum(abs(x)) > 1)) {
    expect_closed_form(driftless, probability(formula, 1), leaves_band, x0 = 0)
  }
})

test_that("stopped paths give exit probabilities, exit times and Laplace transforms", {
  check <- function(formula, until, exact, horizon = 20, ...) {
    expect_closed_form(known_motion, expected_value(formula, horizon, until), exact, x0 = 1, ...)
  }
  top <- function(mu, sigma) expm1(-2 * mu / sigma^2) / expm1(-6 * mu / sigma^2)
  check(~ x > 2, ~ x < 0 | x > 3, top)
  check(
    ~t,
    ~ abs(x - 1.5) > 1.5,
    function(mu, sigma) (3 * top(mu, sigma) - 1) / mu,
    tolerance = 0.005
  )
  laplace <- function(mu, sigma) exp(-(mu + sqrt(mu^2 + sigma^2)) / sigma^2)
  check(~ exp(-0.5 * t) * (x <= 0), ~ x <= 0, laplace)
  drawdown_time <- function(mu, sigma) (expm1(2 * mu / sigma^2) * sigma^2 / (2 * mu) - 1) / mu
  check(~t, ~ maximum(x) - x > 1, drawdown_time, horizon = 12, tolerance = 0.005)
})

test_that("coefficients may oscillate or switch in time", {
  seasonal <- as_fit(sde_model(~ a * sin(2 * pi * t)^2, ~s), c(a = 1, s = 1))
  expect_closed_form(
    seasonal,
    expected_value(~ x^2, 16),
    function(a, s) 64 * a^2 + 16 * s^2,
    x0 = 0
  )
  switching <- as_fit(sde_model(0, ~ ifelse(t < 0.3, a, b)), c(a = 1, b = 2))
  expect_closed_form(
    switching,
    expected_value(~ x^2, 1),
    function(a, b) 0.3 * a^2 + 0.7 * b^2,
    x0 = 0
  )
})

test_that("vectors of horizons, barriers, starts and numbers give a term each", {
  ruin <- ruin_probability(c(1, 2.5), barrier = c(0, -0.5))
  exact <- function(mu, sigma) passage_probability(c(1, 1.5, 0.5, 1), c(1, 2.5), -mu, sigma)
  expect_closed_form(known_motion, ruin, exact, x0 = c(1, 0.5))
  level <- c(0, 1)
  above <- function(mu, sigma) pnorm((mu - level) / sigma)
  expect_closed_form(known_motion, probability(~ x > level, 1), above, x0 = 0)
})

test_that("a list keeps its names and order across measures", {
  terms <- list(
    mean = expected_value(~x, 1),
    forward = risk_neutral(expected_value(~ x^2, 1), 0.03, 0.01),
    cost = discounted_cost(~x, 0.05, 2)
  )
  exact <- function(mu, sigma) c(exp(mu), exp(0.01 + sigma^2), expm1(2 * (mu - 0.05)) / (mu - 0.05))
  expect_closed_form(known_stock, terms, exact, x0 = 1)
  expect_named(coef(mc_error(known_stock, terms, x0 = 1, seed = 1)), names(terms))
})

test_that("a name that is both a parameter and a variable must say whose it is", {
  mu <- 100
  ask <- function(formula) mc_error(known_motion, expected_value(formula, 1), x0 = 0, seed = 1)
  for (spelling in c(".env$mu", ".model$mu")) {
    expect_error(ask(~ x + mu), spelling, fixed = TRUE, class = "mcerror_name_clash")
  }
  expect_estimate(ask(~ x + .env$mu), mu + 0.5)
  expect_estimate(ask(~ x + .model$mu), 1)
  expect_estimate(ask(~ x + .model$mu * .env$mu), 50.5)
  expect_error(ask(~ .model$rate), "rate", class = "mcerror_unknown_name")
  expect_error(ask(~ x + known_motion$coef), class = "mcerror_unknown_function")
})

test_that("the nearest binding of a variable is the one read, whatever its type", {
  bonus <- 100
  with_bonus <- function(bonus) mc_error(known_motion, expected_value(~ x + bonus, 1), 0, seed = 1)
  expect_estimate(with_bonus(FALSE), 0.5)
  expect_estimate(with_bonus(bonus), 100.5)
  for (bad in list("5", NA, NULL)) {
    expect_error(with_bonus(bad), "bonus", class = "mcerror_error")
  }
})

test_that("a preset's argument never clashes with a parameter or a variable of its name", {
  fit <- as_fit(sde_model(~rate, ~strike), c(rate = 0.5, strike = 1))
  cost <- with(list(rate = 3), discounted_cost(~ .env$rate + .model$rate, rate = 0.1, horizon = 1))
  expect_estimate(mc_error(fit, cost, x0 = 0, seed = 1), 3.5 * -expm1(-0.1) / 0.1)
  expect_estimate(mc_error(fit, european_option(0, 1, 0), x0 = 0, seed = 1), dnorm(0))
})

test_that("the model's clock goes on from the record's end, and the functional's from 0", {
  fit <- fit_model(brownian_model(), as.numeric(LakeHuron), time = 1875:1972)
  answer <- mc_error(fit, list(expected_value(~t, 2), expected_value(~ .model$t, 2)), seed = 1)
  expect_equal(unname(coef(answer)), c(2, 1974))
})

test_that("differences that have met their goal stay right while the value takes more paths", {
  ask <- function(...) {
    term <- probability(~ x > at(x, 0.5), 1)
    mc_error(known_motion, term, x0 = 0, gradient = "difference", sampling = "plain", seed = 1, ...)
  }
  answer <- ask(tolerance = 3e-4)
  z <- 0.5 * sqrt(0.5)
  expect_figures(answer, c(pnorm(z), dnorm(z) * c(sqrt(0.5), -z)), coef(known_motion), 1)
  expect_gt(min(answer$gradient_se / ask(paths = answer$paths)$gradient_se), 1.5)
})

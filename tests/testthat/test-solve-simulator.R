simulated <- function(simulate, coef, ...) as_fit(simulator_model(simulate, names(coef)), coef, ...)
draw_normal <- function(theta, n) rnorm(n, theta[["mu"]], theta[["sigma"]])

test_that("means, probabilities, quantiles and shortfalls match their closed forms", {
  fit <- simulated(draw_normal, c(mu = 1, sigma = 2), named_diagonal(mu = 0.04, sigma = 0.02))
  functionals <- list(
    expected_value(~ x^2 + mu),
    probability(~ x > 3),
    value_at_risk(~x, 0.95),
    expected_shortfall(~x, 0.95)
  )
  z <- qnorm(0.95)
  expect_closed_form(fit, functionals, paths = 2e5, function(mu, sigma) {
    c(mu^2 + sigma^2 + mu, pnorm((mu - 3) / sigma), mu + sigma * c(z, dnorm(z) / 0.05))
  })
})

test_that("the step suits a location that is huge, or nearly zero, against the spread", {
  for (centre in c(1e4, 1e-9)) {
    fit <- simulated(function(theta, n) rnorm(n, theta[["mu"]]), c(mu = centre))
    answer <- mc_error(fit, probability(~ abs(x - centre - 1) < 1), paths = 2e5, seed = 1)
    expect_figures(answer, c(pnorm(2) - 0.5, dnorm(0) - dnorm(2)), coef(fit))
  }
})

test_that("paths grow to the goals, even if rejection puts the draws out of step", {
  fit <- simulated(function(theta, n) rgamma(n, theta[["a"]]), c(a = 3), vcov = 0.09)
  answer <- expect_silent(mc_error(fit, expected_value(~ log(x)), seed = 1))
  expect_figures(answer, c(digamma(3), trigamma(3)), coef(fit))
  expect_lt(answer$table$mc_se, 0.05 * answer$table$stat_se)
  expect_lt(answer$gradient_se[[1]], 0.015 * answer$gradient[[1]])
})

test_that("outcomes may be named or logical, and a step stays inside an unstated range", {
  toss <- function(theta, n) data.frame(won = rbinom(n, 1, theta[["p"]]) == 1, prize = rexp(n))
  functionals <- list(probability(~won), expected_value(~ won * prize))
  expect_closed_form(simulated(toss, c(p = 0.97)), functionals, function(p) c(p, p), paths = 2e5)
})

test_that("a seed fixes the answer, and leaves the user's stream alone", {
  withr::local_seed(5)
  before <- .Random.seed
  fit <- simulated(draw_normal, c(mu = 1, sigma = 2))
  ask <- function(...) mc_error(fit, expected_value(~x), paths = 101, ...)
  first <- ask(seed = 3)
  expect_identical(.Random.seed, before)
  expect_identical(ask(seed = 3)$table, first$table)
  expect_equal(first$paths, 101)
  expect_false(coef(ask()) == coef(ask()))
})

test_that("a simulator that misbehaves is refused, with the cause", {
  refused <- function(simulate, cause) {
    expect_error(simulated(simulate, c(a = 1)), cause, class = "mcerror_bad_simulator")
  }
  calls <- 0
  refused(function(theta, n) rep(calls <<- calls + 1, n), "same seed")
  refused(function(theta, n) withr::with_seed(1, rnorm(n)), "different seeds")
  refused(function(theta, n) rnorm(1), "when n was")
  refused(function(theta, n) rep("a", n), "character")
  refused(function(theta, n) list(rnorm(n)), "name")
  refused(function(theta, n) rnorm(n) + theta["b"], "NA")
  refused(function(theta, n) stop("{broken}"), "\\{broken\\}")
})

test_that("what a simulator cannot do is refused", {
  fit <- simulated(draw_normal, c(mu = 1, sigma = 2))
  for (timed in list(ruin_probability(1), expected_value(~ maximum(x)), expected_value(~t))) {
    expect_error(mc_error(fit, timed), class = "mcerror_bad_functional")
  }
  expect_error(mc_error(fit, expected_value(~x), gradient = "pathwise"), "pathwise")
  expect_error(mc_error(fit, expected_value(~ log(x))), class = "mcerror_not_finite")
  expect_error(fit_model(fit$model, 1:5), class = "mcerror_no_likelihood")
  counts <- simulated(function(theta, n) rbinom(n, theta[["size"]], 0.5), c(size = 7))
  expect_error(mc_error(counts, expected_value(~x)), "fixed", class = "mcerror_bad_simulator")
})

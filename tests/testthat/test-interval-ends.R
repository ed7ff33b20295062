test_that("an end far from the estimate is as good an answer as the estimate", {
  fit <- as_fit(gbm_model(), c(sigma = 0.5), uncorrelated(sigma = 2), fixed = c(mu = 0))
  for_both_solvers(function(solver) {
    call <- european_option(100, 1, 0)
    answer <- mc_error(fit, call, x0 = 100, tolerance = 0.1, solver = solver, seed = 1)
    truth <- 100 * (2 * pnorm((0.5 + 2 * qnorm(0.975)) / 2) - 1)
    expect_equal(answer$table$upper, truth, tolerance = 0.02)
  })
})

test_that("paths are added where an end is noisier than the estimate", {
  fit <- as_fit(iid_model("norm"), c(sd = 1), uncorrelated(sd = 0.2), fixed = c(mean = 0))
  answer <- mc_error(fit, expected_value(~ x^2), sampling = "plain", tolerance = 0.01, seed = 1)
  answer$table$estimate <- 36
  first <- job_solver(answer, 1, engine_settings())(c(sd = 6), "sd", NULL)
  found <- end_evaluator(answer, 1, engine_settings(), NULL)(c(sd = 6))
  expect_gt(first$mc_se, 0.1)
  expect_lt(found$mc_se, 0.03)
})

test_that("a term that no parameter moves has an interval as tight as its estimate", {
  forward <- risk_neutral(expected_value(~x, 1), 0.04)
  table <- mc_error(fit_model(gbm_model(), dax), forward, solver = "monte_carlo", seed = 1)$table
  expect_lt(table$upper - table$lower, 20 * table$mc_se)
})

test_that("an end is infinite where the region holds an infinite mean", {
  skip_if_not_installed("fitdistrplus")
  utils::data("danishuni", package = "fitdistrplus", envir = environment())
  large <- danishuni[danishuni$Loss >= 20, ]
  fit <- fit_model(risk_model("gpd"), large, "Loss", "Date", exposure = 11, truncation = 20)
  terms <- list(loss = expected_value(~loss, 1), capped = expected_value(~ pmin(loss, 500), 1))
  for_both_solvers(function(solver) {
    table <- expect_silent(mc_error(fit, terms, solver = solver, seed = 1))$table
    expect_equal(table$upper[[1]], Inf)
    expect_true(all(table$lower > 0 & table$lower < table$estimate) && table$upper[[2]] < 500)
  })
})

test_that("an infinite end is found off the line of the gradient, on its own side", {
  # The scale has nearly all the variance, and yet shape = 1 is 1.82 standard errors away.
  covariance <- uncorrelated(scale = 4.5, shape = 0.44)
  fit <- as_fit(iid_model("gpd"), c(scale = 10, shape = 0.2), covariance, fixed = c(loc = 0))
  ends <- function(level) {
    terms <- list(up = expected_value(~ x + 20 * scale), down = expected_value(~ -x - 20 * scale))
    ends_of(mc_error(fit, terms, level = level, solver = "auto", seed = 1))
  }
  expect_equal(is.infinite(ends(0.95)), rbind(c(FALSE, TRUE), c(TRUE, FALSE)))
  expect_true(all(is.finite(ends(0.7))))
})

test_that("a capital that the region makes needless, or never enough, ends at 0 or Inf", {
  claims <- function(premium, count) {
    fit_model(risk_model("exp", premium = premium), qexp(ppoints(count)), exposure = count)
  }
  for_both_solvers(function(solver) {
    ends <- function(...) ends_of(expect_silent(mc_error(..., solver = solver, seed = 1)))
    low <- ends(claims(3, 30), required_capital(c(0.25, 0.01), 1))
    expect_true(low[1, 1] == 0 && low[2, 1] > 1)
    expect_equal(ends(claims(1.1, 100), required_capital(0.01, Inf))[[2]], Inf)
  })
})

test_that("a term that turns before the model ends has its extreme, and no warning", {
  fit <- as_fit(sde_model(~ sqrt(a) - a, ~1), c(a = 1), 1)
  answer <- expect_silent(mc_error(fit, expected_value(~x, 1), x0 = 0, seed = 1))
  expect_equal(answer$table$upper, 0.25, tolerance = 0.02)
})

test_that("an end at which the model is undefined is that of the range, with a warning", {
  fit <- as_fit(sde_model(~ sqrt(a), ~1), c(a = 1), 1)
  expect_warning(
    answer <- mc_error(fit, expected_value(~x, 1), x0 = 0, seed = 1),
    class = "mcerror_open_end"
  )
  expect_equal(c(ends_of(answer)), c(-Inf, sqrt(1 + qnorm(0.975))), tolerance = 0.01)
})

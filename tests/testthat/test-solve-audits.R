# Cases in which an estimator that looks sound is not. Each is asked of the default solver and of
# Monte Carlo, and compared with a closed form.

expect_by_both <- function(fit, functional, exact, ...) {
  for (solver in c("auto", "monte_carlo")) {
    expect_closed_form(fit, functional, exact, ..., solver = solver)
  }
}

# The mean of pmax(x - d, 0) for a lognormal x.
stop_loss <- function(d, m, s) {
  exp(m + s^2 / 2) * pnorm((m + s^2 - log(d)) / s) - d * pnorm((m - log(d)) / s)
}

test_that("a band narrower than a kernel has its gradient", {
  expect_by_both(known_stock, probability(~ x > 100 & x < 102, 1), x0 = 100, function(mu, sigma) {
    diff(plnorm(c(1, 1.02), mu - sigma^2 / 2, sigma))
  })
})

test_that("an equality has its gradient, however it is written", {
  fit <- as_fit(risk_model("exp", retained = ~ pmax(z - 2, 0)), c(lambda = 2, rate = 1))
  for (none in c(~ loss == 0, ~ !loss, ~ ifelse(loss, 0, 1))) {
    expect_by_both(fit, expected_value(none, 1), function(lambda, rate) {
      exp(-lambda * exp(-2 * rate))
    })
  }
})

test_that("a step with no comparison in it has its gradient", {
  above <- function(level) function(mu, sigma) pnorm((mu - level) / sigma)
  steps <- c(~ (x / abs(x) + 1) / 2, ~ plogis(1e9 * x), ~ pmin(pmax(1e9 * x, 0), 1))
  for (step in steps) {
    expect_by_both(known_motion, expected_value(step, 1), above(0), x0 = 0)
  }
  expect_by_both(
    known_motion,
    expected_value(~ ((x - 3) / sqrt((x - 3)^2) + 1) / 2, 1),
    above(3),
    x0 = 0
  )
  expect_error(
    mc_error(known_motion, expected_value(steps[[1]], 1), x0 = 0, gradient = "pathwise", seed = 1),
    class = "mcerror_wrong_gradient"
  )
})

test_that("a gradient that the graph proves valid is not audited", {
  is_proved <- function(functional) run_for(known_stock, functional, 100)$plan$is_proved
  expect_true(is_proved(asian_option(100, 1, 0.03, fixings = 12)))
  expect_true(is_proved(barrier_option(100, 90, 1, 0.03)))
  expect_false(is_proved(expected_value(~ (x - 100) / abs(x - 100), 1)))
  expect_false(is_proved(probability(~ x > 100, 1)))
})

test_that("a shortfall on an atom has its gradient in large units", {
  fit <- as_fit(iid_model("lnorm"), c(meanlog = 14, sdlog = 0.3))
  expect_by_both(fit, expected_shortfall(~ pmax(x - 2.5e6, 0), 0.95), function(meanlog, sdlog) {
    stop_loss(2.5e6, meanlog, sdlog) / 0.05
  })
})

test_that("a shortfall follows an atom that moves with a parameter", {
  fit <- as_fit(iid_model("exp"), c(rate = 2))
  expect_by_both(fit, expected_shortfall(~ pmax(x, 4 / rate), 0.9), function(rate) {
    (4 + exp(-4) / 0.1) / rate
  })
})

test_that("a quantile beside an atom or a kink has its own gradient", {
  normal <- as_fit(iid_model("norm"), c(mean = 1e-9, sd = 0.8))
  expect_by_both(normal, value_at_risk(~ pmin(x, 3) * (x > 0), 0.55), function(mean, sd) {
    qnorm(0.55, mean, sd)
  })
  kinked <- value_at_risk(~ pmin(x, 5) + 0.1 * pmax(x - 5, 0), 0.95)
  expect_by_both(
    as_fit(iid_model("lnorm"), c(meanlog = 0, sdlog = 1)),
    kinked,
    function(meanlog, sdlog) {
      4.5 + 0.1 * qlnorm(0.95, meanlog, sdlog)
    }
  )
})

test_that("a parameter on its bound has its one-sided derivative", {
  model <- sde_model(list(x ~ 0, y ~ 0), list(x ~ a, y ~ b), correlation = ~rho)
  fit <- as_fit(model, c(a = 1, b = 0.7, rho = 1))
  expect_by_both(
    fit,
    expected_value(~ pmax(x - y, 0), 1),
    x0 = c(x = 0, y = 0),
    function(a, b, rho) {
      sqrt(a^2 + b^2 - 2 * rho * a * b) * dnorm(0)
    }
  )
})

test_that("a parameter that sets the time of a stop is refused", {
  stopped <- expected_value(~ x^2, 2, until = ~ t > sigma)
  expect_error(
    mc_error(known_motion, stopped, x0 = 0, paths = 4096),
    "sigma",
    class = "mcerror_wrong_gradient"
  )
})

test_that("jumps that few paths would meet are counted", {
  fit <- as_fit(risk_model("lnorm", premium = 20), c(lambda = 0.001, meanlog = 8, sdlog = 0.5))
  expect_by_both(fit, expected_value(~x, 1 / 365), x0 = 1, function(lambda, meanlog, sdlog) {
    1 + (20 - lambda * exp(meanlog + sdlog^2 / 2)) / 365
  })
  sources <- list(compound_poisson(~l1, ~ exp(1)), compound_poisson(~l2, ~ exp(1e-4)))
  both <- as_fit(sde_model(0, 0.1, sources), c(l1 = 2, l2 = 1e-5))
  expect_by_both(both, expected_value(~x, 1), function(l1, l2) l1 + 1e4 * l2, x0 = 0)
})

test_that("a rare event is found beside any constant", {
  fit <- as_fit(iid_model("lnorm"), c(meanlog = 0, sdlog = 1))
  for (solver in c("auto", "monte_carlo")) {
    near_one <- mc_error(fit, probability(~ x < 500), tolerance = 1e-11, solver = solver, seed = 1)
    expect_equal((1 - coef(near_one)[[1]]) / plnorm(500, lower.tail = FALSE), 1, tolerance = 0.1)
  }
  expect_by_both(fit, expected_value(~ 1 + 1e6 * pmax(x - 200, 0)), function(meanlog, sdlog) {
    1 + 1e6 * stop_loss(200, meanlog, sdlog)
  })
})

test_that("a tail far beyond an atom is reached", {
  fit <- as_fit(iid_model("lnorm"), c(meanlog = 0, sdlog = 1))
  expect_by_both(fit, expected_shortfall(~ pmax(x - 200, 0), 0.99), function(meanlog, sdlog) {
    stop_loss(200, meanlog, sdlog) / 0.01
  })
  normal <- as_fit(iid_model("norm"), c(mean = 0, sd = 1))
  expect_by_both(normal, value_at_risk(~ pmax(x - 4.5, 0), 1 - 1e-8), function(mean, sd) {
    qnorm(1 - 1e-8, mean, sd) - 4.5
  })
  counts <- as_fit(iid_model("pois"), c(lambda = 3.3))
  for (solver in c("auto", "monte_carlo")) {
    answer <- mc_error(counts, value_at_risk(~x, 1 - 1e-8), solver = solver, seed = 1)
    expect_identical(coef(answer)[[1]], qpois(1 - 1e-8, 3.3))
  }
})

test_that("an infinite mean is found from the law's moments, exponential ones too", {
  margin <- function(fit, functional, x0 = NULL) {
    moment_margin(list(problem = problem_for(fit, functional, x0)), coef(fit))
  }
  lomax <- as_fit(risk_model("pareto", premium = 5), c(lambda = 1, shape = 2.5, scale = 1))
  powers <- 1:3
  expect_equal(margin(lomax, expected_value(~ loss^powers, 1)), 1 - powers / 2.5, tolerance = 1e-5)
  expect_identical(margin(lomax, expected_value(~ pmax(x, 0) + log1p(loss), 1), 0), 1)
  expect_identical(margin(lomax, expected_shortfall(~x, 0.9, 1), 0), 1)
  claims <- as_fit(risk_model("gamma"), c(lambda = 1, shape = 3, rate = 0.4))
  expect_equal(margin(claims, expected_value(~ loss * exp(0.1 * loss), 1)), 0.75, tolerance = 1e-3)
  expect_error(
    mc_error(claims, expected_value(~ exp(0.5 * loss), 1)),
    class = "mcerror_infinite_mean"
  )
})

test_that("a simulator warns of a tail with no variance, and of a noisy stat_se", {
  tail <- simulator_model(function(p, n) (runif(n)^-p[["xi"]] - 1) / p[["xi"]], "xi")
  mean_at <- function(xi) {
    mc_error(as_fit(tail, c(xi = xi)), expected_value(~x), paths = 2^15, seed = 1)
  }
  expect_estimate(expect_silent(mean_at(0.1)), 1 / 0.9)
  expect_warning(mean_at(0.9), "tail", class = "mcerror_infinite_variance")
  logs <- stats::setNames(rep(log(250), 10), letters[1:10])
  rejection <- simulator_model(function(p, n) rgamma(n, rpois(n, sum(exp(p)))), names(logs))
  fit <- as_fit(rejection, logs, do.call(named_diagonal, as.list(0 * logs + 0.01)))
  expect_warning(
    mc_error(fit, value_at_risk(~x, 0.995), paths = 2000, interval = "wald", seed = 1),
    "stat_se",
    class = "mcerror_noisy_gradient"
  )
})

test_that("a term with next to no spread does not set the step for the others", {
  for (gradient in c("auto", "difference")) {
    terms <- list(expected_value(~ x / abs(x), 1), expected_value(~ 100 * mu + 1e-7 * x, 1))
    expect_closed_form(known_motion, terms, x0 = 0, gradient = gradient, function(mu, sigma) {
      c(2 * pnorm(mu / sigma) - 1, (100 + 1e-7) * mu)
    })
  }
})

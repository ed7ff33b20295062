returns <- dax_returns[1:500]

# Compares an answer with `truth(theta)`, and its gradient with that function's differences.
expect_forecast <- function(fit, functional, truth, ...) {
  answer <- mc_error(fit, functional, ..., interval = "wald", seed = 1, solver = "auto")
  expect_lt(
    abs(answer$table$estimate - truth(coef(fit))),
    4 * answer$table$mc_se + 1e-4 * abs(truth(coef(fit)))
  )
  for (name in names(coef(fit))) {
    step <- 1e-4 * coef(fit) * (names(coef(fit)) == name)
    slope <- (truth(coef(fit) + step) - truth(coef(fit) - step)) / (2 * step[[name]])
    expect_lt(
      abs(answer$gradient[1, name] - slope),
      4 * answer$gradient_se[1, name] + 2e-3 * abs(slope) + 1e-9,
      label = name
    )
  }
}

last_state <- function(model, data, theta, ...) {
  tail(hidden_states(filtered_at(model, data, theta, ...)), 1)
}

test_that("GARCH's variance goes on from the data, and moves with the parameters", {
  fit <- fit_model(garch_model(), dax_returns)
  from <- function(h, p) {
    step <- function(h, k) p[["omega"]] + (p[["alpha"]] + p[["beta"]]) * h
    5 * p[["mu"]]^2 + sum(Reduce(step, 1:4, h, accumulate = TRUE))
  }
  term <- expected_value(~ total(r^2), 5)
  expect_forecast(fit, term, function(p) {
    from(last_state(garch_model(), dax_returns, p)$filtered, p)
  })
  expect_forecast(fit, term, function(p) from(9, p), x0 = 9)
  expect_error(mc_error(fit, term, solver = "grid"), "discrete time", class = "mcerror_solver")
  expect_error(mc_error(as_fit(garch_model(), coef(fit)), term), "`h`", class = "mcerror_no_start")
  expect_error(mc_error(fit, expected_value(~r, 1.5)), "whole", class = "mcerror_bad_functional")
  expect_error(mc_error(fit, expected_value(~ at(r, 0), 1)), class = "mcerror_bad_functional")
  expect_error(mc_error(fit, term, steps = 4), class = "mcerror_bad_argument")
})

test_that("paths start from the law that each filter leaves", {
  level <- discrete_model(level ~ norm(level, eta), flow ~ norm(level, tau))
  expect_forecast(fit_model(level, Nile), probability(~ flow < 700, 3), function(p) {
    last <- last_state(level, Nile, p)
    pnorm(700, last$filtered, sqrt(last$filtered_sd^2 + 3 * p[["eta"]]^2 + p[["tau"]]^2))
  })
  fit <- fit_model(sv_model(), returns, fixed = c(mu = 0))
  expect_forecast(fit, expected_value(~ h^2, 1), function(p) {
    last <- last_state(sv_model(), returns, c(p, mu = 0))
    p[["phi"]]^2 * (last$filtered^2 + last$filtered_sd^2) + p[["eta"]]^2
  })
  fit <- fit_model(regime_model(), returns)
  expect_forecast(fit, expected_value(~s, 1), function(p) {
    last <- last_state(regime_model(), returns, p)$filtered
    last * p[["stay2"]] + (1 - last) * (1 - p[["stay1"]])
  })
  noisy <- sde_model(~ k * (m - x), ~s, observe = y ~ norm(x, tau))
  fit <- fit_model(noisy, Nile)
  expect_forecast(fit, probability(~ x < 800, 2), function(p) {
    last <- last_state(noisy, Nile, p)
    decay <- exp(-2 * p[["k"]])
    variance <- (decay * last$filtered_sd)^2 + p[["s"]]^2 * (1 - decay^2) / (2 * p[["k"]])
    pnorm(800, p[["m"]] + decay * (last$filtered - p[["m"]]), sqrt(variance))
  })
})

test_that("counts, extremes and stops are read at whole steps", {
  counts <- discrete_model(y ~ pois(m + a * y), initial = y ~ 4)
  expect_forecast(as_fit(counts, c(m = 2, a = 0.5)), expected_value(~y, 2), function(p) {
    p[["m"]] + p[["a"]] * (p[["m"]] + 4 * p[["a"]])
  })
  fit <- as_fit(discrete_model(r ~ norm(m, 1)), c(m = 0.3))
  expect_forecast(fit, probability(~ maximum(r) < 1, 4), function(p) pnorm(1 - p[["m"]])^4)
  expect_forecast(fit, expected_value(~ average(r) + total(r, c(1, 3)), 4), function(p) {
    3 * p[["m"]]
  })
  expect_forecast(fit, expected_value(~t, 3, until = ~ r < 1), function(p) {
    sum(pnorm(p[["m"]] - 1)^(0:2))
  })
})

test_that("a mean that a draw's tail makes infinite is refused", {
  fit <- as_fit(garch_model("student"), c(mu = 0, omega = 0.1, alpha = 0.1, beta = 0.8, df = 5))
  ask <- function(formula) mc_error(fit, expected_value(formula, 2), x0 = 1, paths = 4096, seed = 1)
  expect_error(ask(~ exp(total(r) / 100)), class = "mcerror_infinite_mean")
  expect_error(ask(~ r^6), class = "mcerror_infinite_mean")
  expect_estimate(ask(~ r^2), 1)
})

test_that("total() sums over dates in continuous time", {
  fit <- as_fit(brownian_model(), c(mu = 2, sigma = 1))
  term <- expected_value(~ total(x^2, 1:2), 2)
  expect_forecast(fit, term, function(p) 5 * p[["mu"]]^2 + 3 * p[["sigma"]]^2, x0 = 0)
  expect_error(mc_error(fit, expected_value(~ total(x), 1), x0 = 0), "times")
})

test_that("simulated records can be fitted, and fits can be drawn", {
  theta <- c(mu = 0, omega = 0.1, alpha = 0.1, beta = 0.8)
  record <- simulate(as_fit(garch_model(), theta), n = 3000, seed = 1)$sim_1
  fit <- fit_model(garch_model(), record)
  expect_lt(max(abs(coef(fit) - theta) / sqrt(diag(vcov(fit)))), 3)
  study <- coverage_study(
    fit,
    expected_value(~ r^2, 1),
    n = 1000,
    replications = 4,
    interval = "wald",
    seed = 1
  )
  expect_s3_class(study, "mcerror_coverage")

  level <- discrete_model(level ~ norm(level, eta), flow ~ norm(level, tau))
  prices <- EuStockMarkets[101:160, "DAX"]
  fits <- list(
    fit_model(level, Nile),
    fit_model(sde_model(~ k * (m - x), ~s, observe = y ~ norm(x, tau)), Nile),
    filtered_at(
      heston_model(),
      prices,
      c(mu = 0, kappa = 9, theta = 0.03, xi = 0.4, rho = 0),
      dt = 0.004
    )
  )
  withr::local_pdf(NULL)
  for (fit in fits) {
    copy <- simulate(fit, seed = 1)$sim_1
    expect_length(copy, nrow(fit$series$values))
    expect_equal(copy[[1]], fit$series$values[[1]])
    expect_no_error(plot(fit))
    expect_no_error(plot(fit, "states"))
  }
  expect_no_error(plot(fits[[1]], "fan", horizon = 3, seed = 1))
})

returns <- dax_returns[1:120]
grid <- seq(-7, 9, by = 0.16)

test_that("stochastic volatility agrees with a plain filter, through a crash", {
  theta <- c(mu = 0.02, sigma = 0.7, phi = 0.9, eta = 0.3)
  peer <- plain_filter(
    120,
    grid,
    dnorm(grid, 0, 0.3 / sqrt(0.19)),
    function(from, to) dnorm(to, 0.9 * from, 0.3),
    function(row, from, to) dnorm(returns[[row]], 0.02, 0.7 * exp(to / 2))
  )
  fit <- filtered_at(sv_model(), returns, theta)
  expect_equal(fit$loglik, peer$loglik, tolerance = 1e-5)
  states <- hidden_states(fit)
  expect_equal(states$filtered, peer$filtered, tolerance = 1e-3)
  expect_equal(states$smoothed, peer$smoothed, tolerance = 1e-3)
  first <- sum(
    proportions(dnorm(grid, 0, 0.3 / sqrt(0.19))) * pnorm(returns[[1]], 0.02, 0.7 * exp(grid / 2))
  )
  expect_equal(residuals(fit)[[1]], qnorm(first), tolerance = 1e-5)
  expect_exact_gradient(sv_model(), returns, theta)
})

test_that("a row may read the hidden state before a step, or at both ends", {
  theta <- c(phi = 0.9, eta = 0.3, rho = -0.4)
  first <- dnorm(grid, 0, 0.3 / sqrt(0.19))
  move <- function(from, to) dnorm(to, 0.9 * from, 0.3)
  both <- discrete_model(
    old ~ h,
    h ~ norm(phi * h, eta),
    r ~ norm(rho * exp(old / 2) * (h - phi * old) / eta, exp(old / 2))
  )
  emit <- function(row, from, to) {
    dnorm(returns[[row]], -0.4 * exp(from / 2) * (to - 0.9 * from) / 0.3, exp(from / 2))
  }
  peer <- plain_filter(120, grid, first, move, emit)
  fit <- filtered_at(both, returns, theta)
  expect_equal(fit$loglik, peer$loglik, tolerance = 1e-5)
  expect_equal(hidden_states(fit)$smoothed, peer$smoothed, tolerance = 1e-3)
  expect_exact_gradient(both, returns, theta)

  # The same model, with the return drawn first.
  early <- discrete_model(r ~ norm(0, exp(h / 2)), h ~ norm(phi * h, eta))
  emit <- function(row, from, to) dnorm(returns[[row]], 0, exp(from / 2))
  fit <- filtered_at(early, data.frame(r = returns), theta[1:2])
  expect_equal(fit$loglik, plain_filter(120, grid, first, move, emit)$loglik, tolerance = 1e-5)
})

test_that("a nonlinear state finds its stationary law, and counts may be missing", {
  model <- discrete_model(n ~ norm(n + r * (1 - exp(n) / k), s), y ~ pois(exp(n)))
  y <- replace(as.numeric(discoveries)[1:40], 7, NA)
  grid <- seq(-4, 4, by = 0.08)
  move <- function(from, to) dnorm(to, from + 0.5 * (1 - exp(from) / 3), 0.2) + 1e-300
  first <- plain_filter(150, grid, dnorm(grid, 1), move, function(row, from, to) 1 + 0 * to)$last
  emit <- function(row, from, to) if (is.na(y[[row]])) 1 + 0 * to else dpois(y[[row]], exp(to))
  theta <- c(r = 0.5, k = 3, s = 0.2)
  expect_equal(
    filtered_at(model, y, theta)$loglik,
    plain_filter(40, grid, first, move, emit)$loglik,
    tolerance = 1e-5
  )
  expect_exact_gradient(model, y, theta)
})

test_that("the lattice agrees with Kalman's filter on a walk, at any noise", {
  linear <- discrete_model(level ~ norm(level, eta), flow ~ norm(level, tau))
  disguised <- discrete_model(level ~ norm(level, eta), flow ~ norm(abs(level), tau))
  for (tau in c(120, 20)) {
    theta <- c(eta = 100, tau = tau)
    fit <- filtered_at(disguised, Nile + 1e5, theta)
    expect_match(describe_filtered(fit, format), "grid")
    expect_equal(fit$loglik, filtered_at(linear, Nile, theta)$loglik, tolerance = 1e-5)
  }
})

test_that("regimes have Hamilton's likelihood, and come in order", {
  fit <- fit_model(regime_model(), dax_returns[1:400])
  p <- as.list(coef(fit))
  expect_lt(p$sigma1, p$sigma2)
  peer <- plain_filter(
    400,
    0:1,
    1 - c(p$stay2, p$stay1),
    function(from, to) dbinom(to, 1, c(1 - p$stay1, p$stay2)[from + 1]),
    function(row, from, to) {
      dnorm(dax_returns[[row]], c(p$mu1, p$mu2)[to + 1], c(p$sigma1, p$sigma2)[to + 1])
    }
  )
  expect_equal(fit$loglik, peer$loglik)
  expect_equal(hidden_states(fit)$smoothed, peer$smoothed)
  swapped <- stats::setNames(coef(fit), c("mu2", "mu1", "sigma2", "sigma1", "stay2", "stay1"))
  again <- fit_model(regime_model(), dax_returns[1:400], start = swapped)
  expect_equal(vcov(again), vcov(fit), tolerance = 1e-3)
})

test_that("Heston's likelihood from prices agrees with a plain filter", {
  prices <- as.numeric(EuStockMarkets[101:200, "DAX"])
  theta <- c(mu = 0.1, kappa = 10, theta = 0.03, xi = 0.45, rho = -0.4)
  dt <- 1 / 260
  roots <- seq(0.004, 0.5, by = 0.008)
  unit <- -0.45^2 * expm1(-10 * dt) / 40
  peer <- plain_filter(
    99,
    roots,
    roots * dgamma(roots^2, 0.6 / 0.45^2, 20 / 0.45^2),
    function(from, to) to * dchisq(to^2 / unit, 1.2 / 0.45^2, from^2 * exp(-10 * dt) / unit),
    function(row, from, to) {
      area <- dt * (from^2 + to^2) / 2
      shared <- (to^2 - from^2 - 10 * (0.03 * dt - area)) / 0.45
      dlnorm(
        prices[[row + 1]],
        log(prices[[row]]) + 0.1 * dt - area / 2 - 0.4 * shared,
        sqrt(0.84 * area)
      )
    }
  )
  expect_lt(abs(filtered_at(heston_model(), prices, theta, dt = dt)$loglik - peer$loglik), 0.01)
  expect_exact_gradient(heston_model(), prices, theta, dt = dt)
})

test_that("a noisy logistic population has the likelihood of many small steps", {
  model <- sde_model(~ r * x * (1 - x / K), ~ sigma * x, observe = y ~ lnorm(log(x), tau))
  theta <- c(r = 0.4, K = 100, sigma = 0.2, tau = 0.2)
  record <- simulate(as_fit(model, theta), n = 150, dt = 1, x0 = 100, seed = 1)$sim_1
  logs <- seq(2.6, 5.8, by = 0.016)
  euler <- function(from, to) dnorm(to, from + (0.38 - 0.004 * exp(from)) / 128, 0.2 / sqrt(128))
  year <- Reduce(function(step, k) step %*% step, 1:7, proportions(outer(logs, logs, euler), 1))
  peer <- plain_filter(
    150,
    logs,
    dgamma(exp(logs), 19, 0.2) * exp(logs),
    function(from, to) c(year),
    function(row, from, to) rep(dlnorm(record[[row]], logs, 0.2), each = length(logs))
  )
  known <- filtered_at(model, record, theta, dt = 1)
  expect_lt(abs(known$loglik - peer$loglik), 0.05)
  expect_equal(tail(hidden_states(known)$filtered, 1), sum(peer$last * exp(logs)), tolerance = 1e-3)
  fit <- fit_model(model, record, dt = 1)
  expect_lt(max(abs(coef(fit) - theta) / sqrt(diag(vcov(fit)))), 3)
})

test_that("a search that a change of lattice stops goes on with one lattice", {
  likelihood <- likelihood_of(fit_model(sv_model(), dax_returns[1:600]))
  optimum <- maximise(likelihood)
  held <- likelihood$diagnose(likelihood, c(optimum, list(fault = list(kind = "no_maximum"))))$retry
  spacing <- function(objective, eta) {
    run_filter(objective$data, replace(optimum$theta, "eta", eta), "last")$tables$lattice[[1]][[1]]
  }
  etas <- optimum$theta[["eta"]] * c(1, 1.3)
  expect_lt(spacing(likelihood, etas[[1]]), spacing(likelihood, etas[[2]]))
  expect_equal(spacing(held, etas[[1]]), spacing(held, etas[[2]]))
  expect_equal(maximise(held)$theta, optimum$theta, tolerance = 1e-3)
})

test_that("what can't be filtered is refused by name", {
  refused <- function(model, pattern, ...) {
    expect_error(
      fit_model(model, exp(returns / 10), ...),
      pattern,
      class = "mcerror_unobserved_state"
    )
  }
  refused(
    discrete_model(a ~ norm(p * a, 1), b ~ norm(q * b, 1), r ~ norm(0, exp(a + b))),
    "`a` and `b`"
  )
  refused(discrete_model(a ~ norm(p * a, 1), r ~ norm(a, sqrt(h)), h ~ w + r^2), "`h` is carried")
  refused(discrete_model(a ~ student(p * a, 1, 4), r ~ norm(a, s)), "heavy tail")
  refused(sde_model(~ -k * x, ~ s * x^g, observe = y ~ norm(x, tau)), "diffusion", dt = 1)
  refused(sde_model(~ sin(t) - x, ~s, observe = y ~ norm(x, tau)), "`t`", dt = 1)
})

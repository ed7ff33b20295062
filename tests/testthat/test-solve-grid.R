by_grid <- function(fit, functional, ...) mc_error(fit, functional, ..., solver = "grid")

# Right to `digits` and within twice its own grid_bias. `exact` takes the parameters by name.
expect_grid <- function(model, coef, functional, exact, ..., digits = 4) {
  answer <- by_grid(as_fit(model, coef), functional, ...)
  table <- as.data.frame(answer)
  at <- function(shift) do.call(exact, as.list(coef + shift))
  truth <- at(0)
  expect_lt(
    max(abs(table$estimate - truth) - 2 * abs(table$grid_bias) - 1e-11 * abs(truth)),
    1e-300
  )
  expect_lt(max(abs(table$estimate / truth - 1)), 10^-digits)
  changes <- vapply(seq_along(coef), FUN.VALUE = truth, function(k) {
    step <- 1e-5 * coef * (seq_along(coef) == k)
    (at(step) - at(-step)) / 2e-5
  })
  changes <- matrix(changes, length(truth))
  found <- answer$gradient[, names(coef), drop = FALSE] * rep(coef, each = length(truth))
  expect_lt(max(abs(found - changes) / pmax(row_max(abs(changes)), abs(truth))), 2e-3)
  invisible(answer)
}

expect_passed_on <- function(fit, functional, reason, ...) {
  expect_error(by_grid(fit, functional, ...), gsub(" ", "\\\\s+", reason), class = "mcerror_solver")
}

walk <- c(mu = 0.3, sigma = 0.8)
walking <- as_fit(brownian_model(), walk)

test_that("a random problem of each kind is within twice its grid_bias", {
  for (kind in names(grid_problems)) {
    found <- with_seed(3, try_grid_problem(grid_problems[[kind]]()))
    expect_lt(abs(found[["error"]]), 2 * abs(found[["bias"]]) + 1e-11 * abs(found[["truth"]]), kind)
    expect_lt(abs(found[["bias"]]), 1e-3 * abs(found[["truth"]]), kind)
    expect_lt(found[["slope_error"]], 2e-3, kind)
  }
})

test_that("many starts, horizons and strikes come out right together", {
  starts <- seq(0.1, 5, length.out = 40)
  expect_grid(brownian_model(), walk, ruin_probability(c(1, 5)), x0 = starts, function(mu, sigma) {
    brownian_fall(rep(starts, each = 2), mu, sigma, c(1, 5))
  })
  horizons <- 1:200 / 20
  expect_grid(brownian_model(), walk, ruin_probability(horizons), x0 = 0.5, function(mu, sigma) {
    brownian_fall(0.5, mu, sigma, horizons)
  })
  strikes <- seq(60, 180, length.out = 300)
  expect_grid(
    gbm_model(),
    c(mu = 0.1, sigma = 0.2),
    digital_option(strikes, 1, 0),
    x0 = 100,
    function(mu, sigma) {
      pnorm(log(100) - sigma^2 / 2, log(strikes), sigma)
    }
  )
  # The middle start's mean is 0, which has no relative error.
  still <- as_fit(brownian_model(), c(mu = 0, sigma = 1))
  expect_equal(
    unname(coef(by_grid(still, expected_value(~x, 1), x0 = -1:1))),
    -1:1,
    tolerance = 1e-8
  )
})

test_that("a rare probability is right in relative terms, in any units", {
  for (unit in c(1e-9, 1e9)) {
    expect_grid(
      brownian_model(),
      walk * unit,
      ruin_probability(1),
      x0 = 6 * unit,
      function(mu, sigma) {
        brownian_fall(6 * unit, mu, sigma, 1)
      }
    )
  }
})

test_that("narrow windows and bumps are seen, in the state and in time", {
  expect_grid(
    brownian_model(),
    walk,
    expected_value(~ dnorm(x, 0.77, 1e-4), 1),
    x0 = 0,
    function(mu, sigma) {
      dnorm(0.77, mu, sqrt(sigma^2 + 1e-8))
    }
  )
  for (window in c(~ a * 365 * (abs(t - 7.3) < 1 / 730), ~ a * dnorm(t, 7.3, 1e-3))) {
    expect_grid(sde_model(window, ~0.3), c(a = 2), expected_value(~x, 10), x0 = 1, function(a) {
      1 + a
    })
  }
})

test_that("what is paid at a stop may depend on when it comes, however long the horizon", {
  expect_grid(
    brownian_model(),
    walk,
    expected_value(~ exp(-t), 1e4, until = ~ x > 1),
    x0 = 0,
    function(mu, sigma) {
      exp((mu - sqrt(mu^2 + 2 * sigma^2)) / sigma^2)
    }
  )
  # The deficit at ruin is exponential, as the claims are.
  deficit <- expected_value(~ pmax(-x, 0), 10, until = ~ x < 0)
  expect_grid(
    risk_model("exp", premium = 1.2),
    c(lambda = 1, rate = 1),
    deficit,
    x0 = 5,
    function(lambda, rate) {
      gamma_ruin(5, lambda, rate, 1.2, 10) / rate
    }
  )
})

test_that("the gradient follows barriers, steps, starts and times that the parameters move", {
  model <- sde_model(~m, ~s, initial = ~ 2 * s)
  expect_grid(model, c(m = 0.4, s = 0.7), probability(~ minimum(x) < m, 2), function(m, s) {
    brownian_fall(2 * s - m, m, s, 2)
  })
  expect_grid(brownian_model(), walk, probability(~ x > sigma, 1), x0 = 0, function(mu, sigma) {
    pnorm(mu, sigma, sigma)
  })
  expect_grid(
    sde_model(~ m * (t < w), ~s),
    c(m = 1, w = 1, s = 0.5),
    expected_value(~ x^2, 2),
    x0 = 0,
    function(m, w, s) {
      (m * w)^2 + 2 * s^2
    }
  )
  capped <- risk_model("exp", premium = 1.5, retained = ~ pmin(z, cap))
  expect_grid(
    capped,
    c(lambda = 1, rate = 0.7, cap = 2),
    ruin_probability(Inf),
    x0 = 0,
    function(lambda, rate, cap) {
      lambda * pexp(cap, rate) / rate / 1.5
    }
  )
})

test_that("the gradient follows a steep ramp or a narrow bump that a parameter moves", {
  for (ramp in c(~ plogis(1e7 * (x - sigma)), ~ pmin(pmax(1e8 * (x - sigma), 0), 1))) {
    answer <- by_grid(walking, expected_value(ramp, 1), x0 = 0)
    expect_equal(
      unname(answer$gradient[1, ]),
      dnorm(-0.625) * c(1.25, -0.3 / 0.64),
      tolerance = 2e-3
    )
  }
  bump <- expected_value(~ dnorm(x, sigma, 1e-5), 1)
  expect_grid(brownian_model(), walk, bump, x0 = 0, function(mu, sigma) {
    dnorm(sigma, mu, sqrt(sigma^2 + 1e-10))
  })
})

test_that("sums of integrals, dates, barriers and extremes are taken apart", {
  stock <- c(mu = 0.05, sigma = 0.2)
  parts <- expected_value(~ average(x^2, 1:4 / 4) + 2 * at(x, 0.5) - average(x) + 3, 2)
  expect_grid(gbm_model(), stock, parts, x0 = 1, function(mu, sigma) {
    mean(exp((2 * mu + sigma^2) * 1:4 / 4)) + 2 * exp(mu / 2) - expm1(2 * mu) / (2 * mu) + 3
  })
  expect_grid(
    gbm_model(),
    stock,
    lookback_option(1, 0.05, type = "put"),
    x0 = 1,
    function(mu, sigma) {
      passes <- function(y) exp(y) * brownian_fall(y, sigma^2 / 2 - 0.05, sigma, 1)
      exp(-0.05) * (1 + exact_integral(passes, 0, 3)) - 1
    }
  )
  either <- probability(~ minimum(x) < -1 | maximum(x) > 50, 1)
  expect_grid(brownian_model(), walk, either, x0 = 0, function(mu, sigma) {
    brownian_fall(1, mu, sigma, 1)
  })
})

test_that("coefficients that step, and walls at both ends, are respected", {
  # Oscillating Brownian motion spends its time on each side in inverse proportion to the diffusion.
  expect_grid(
    sde_model(~0, ~ ifelse(x > 0, a, b)),
    c(a = 1, b = 3),
    probability(~ x > 0, 1),
    x0 = 0,
    function(a, b) b / (a + b)
  )
  jacobi <- sde_model(~ k * (m - x), ~ s * sqrt(x * (1 - x)))
  expect_grid(
    jacobi,
    c(k = 1, m = 0.3, s = 1.5),
    expected_value(~x, 1),
    x0 = 0.8,
    function(k, m, s) m + (0.8 - m) * exp(-k)
  )
})

test_that("jumps may be counts, or endless with infinite variation", {
  counts <- risk_model(~ pois(m), premium = 2.5)
  expect_grid(counts, c(lambda = 1, m = 2), ruin_probability(Inf), x0 = 0, function(lambda, m) {
    lambda * m / 2.5
  })
  tempered <- sde_model(~0, ~0, levy_jumps(~ a * exp(-b * abs(z)) / abs(z)^2.5, c(-Inf, Inf)))
  expect_grid(tempered, c(a = 0.2, b = 3), expected_value(~ cos(x), 1), x0 = 0, function(a, b) {
    exp(2 * a * gamma(-1.5) * (Re((b + 1i)^1.5) - b^1.5))
  })
})

test_that("a quantile on an atom is flat, and one beside it is not", {
  answer <- by_grid(known_stock, value_at_risk(~ pmin(x, 110), c(0.5, 0.9), 1), x0 = 100)
  expect_equal(unname(coef(answer)), c(100 * exp(0.08 - 0.25^2 / 2), 110), tolerance = 1e-5)
  expect_identical(unname(answer$is_flat), c(FALSE, TRUE))
})

test_that("what has no mean, or none that a grid can find, is passed on", {
  # A strict local martingale loses mass at infinity, although every finite range keeps its mean.
  local <- as_fit(sde_model(~0, ~ s * x^2), c(s = 1))
  expect_passed_on(local, expected_value(~x, 1), "too far out", x0 = 1)
  expect_passed_on(walking, expected_value(~ 1 / x, 1), "pole", x0 = 1)
  rate <- as_fit(cir_model(), c(kappa = 0.3, mu = 0.04, sigma = 0.4))
  expect_passed_on(rate, expected_value(~t, 5, until = ~ x <= 0), "singular", x0 = 0.02)
  claims <- as_fit(risk_model("exp"), c(lambda = 2, rate = 1))
  expect_passed_on(claims, probability(~ loss > 0, 1), "no noise")
  stopped <- expected_value(~ loss > 0, 1, until = ~ loss > 5)
  answer <- mc_error(claims, stopped, solver = "auto", seed = 1)
  expect_identical(answer$solver, "monte_carlo")
  expect_estimate(answer, -expm1(-2))
})

test_that("terms that need more than one state's equation are not supported", {
  expect_passed_on(known_stock, asian_option(100, 1, 0.03), "more of the path", x0 = 100)
  expect_passed_on(
    walking,
    expected_value(~t, 1, until = ~ x > 1 + t),
    "moves with the time",
    x0 = 0
  )
  expect_passed_on(known_stock, required_capital(0.1, 1, barrier = -1), "barrier is not")
  mixed <- risk_model("exp", premium = 3, counts = "nbinom")
  mixed <- as_fit(mixed, c(lambda = 1, rate = 1, size = 50))
  expect_passed_on(mixed, ruin_probability(Inf), "Poisson counts", x0 = 1)
  heston <- as_fit(heston_model(), c(mu = 0, kappa = 2, theta = 0.04, xi = 0.7, rho = -0.7))
  start <- c(x = 1, v = 0.09)
  expect_passed_on(heston, expected_value(~x, 1), "one state", x0 = start)
  variance <- by_grid(heston, expected_value(~ integral(v), 1), x0 = start)
  expect_equal(unname(coef(variance)), 0.04 - 0.025 * expm1(-2), tolerance = 1e-5)
})

test_that("the default solver is the grid for a barrier, and meets a tight tolerance", {
  answer <- mc_error(walking, ruin_probability(2), x0 = 1, solver = "auto", tolerance = 1e-10)
  expect_identical(answer$solver, "grid")
  expect_lt(abs(coef(answer) - brownian_fall(1, 0.3, 0.8, 2)), 1e-10)
})

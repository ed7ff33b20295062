# The value is within twice its reported error, which is small, and the gradient has four digits.
expect_transform <- function(model, coef, functional, exact, ..., fixed = NULL) {
  fit <- as_fit(model, coef, fixed = fixed)
  answer <- mc_error(fit, functional, ..., solver = "transform")
  at <- function(p) do.call(exact, as.list(p))
  truth <- at(coef)
  bias <- abs(answer$table$grid_bias)
  expect_length(bias, length(truth))
  expect_lte(max(abs(answer$table$estimate - truth) - 2 * bias - 1e-9 * abs(truth)), 1e-300)
  expect_lte(max(bias - 1e-4 * abs(truth)), 1e-200)
  for (k in seq_along(coef)) {
    step <- 1e-5 * coef * (seq_along(coef) == k)
    slope <- (at(coef + step) - at(coef - step)) / 2e-5
    error <- abs(answer$gradient[, names(coef)[[k]]] * coef[[k]] - slope)
    expect_lte(max(error - 2e-4 * abs(slope) - 1e-5 * abs(truth)), 1e-300)
  }
  invisible(answer)
}

expect_refused <- function(model, coef, functional, pattern, ...) {
  expect_error(
    mc_error(as_fit(model, coef), functional, ..., solver = "transform"),
    pattern,
    class = "mcerror_solver"
  )
}

black_call <- function(forward, strike, variance) {
  lognormal_mixture(1, log(forward) - variance / 2, sqrt(variance))$excess(strike)
}

test_that("random problems are within twice the reported error", {
  for (seed in seq_len(2 * length(transform_generators))) {
    case <- with_seed(seed, transform_generators[[1 + seed %% length(transform_generators)]]())
    found <- solve_transform_case(case)
    expect_lte(abs(found$estimate - found$truth), 2 * abs(found$bias) + 1e-9 * abs(found$truth))
    expect_lte(abs(found$bias), 1e-4 * abs(found$truth) + 1e-200)
    expect_lt(found$gradient_error, 1e-3)
  }
})

test_that("a draw's mean is exact at steps, narrow windows and singular ends", {
  normal <- function(formula, exact) {
    expect_transform(iid_model("norm"), c(mean = 0.3, sd = 0.8), expected_value(formula), exact)
  }
  normal(~ x / abs(x), function(mean, sd) 2 * pnorm(mean / sd) - 1)
  normal(~ x / sqrt(x^2), function(mean, sd) 2 * pnorm(mean / sd) - 1)
  normal(~ tanh(1e9 * (x - 1)), function(mean, sd) 2 * pnorm((mean - 1) / sd) - 1)
  normal(~ dnorm(x, 2, 1e-5), function(mean, sd) dnorm(2, mean, sqrt(sd^2 + 1e-10)))
  normal(~ x^2 - 4 * x + 3.9999 < 0, function(mean, sd) diff(pnorm(c(1.99, 2.01), mean, sd)))
  normal(~ x > .model$sd, function(mean, sd) pnorm(mean / sd - 1))
  normal(~ cos(3 * x), function(mean, sd) cos(3 * mean) * exp(-4.5 * sd^2))
  normal(~ exp(10 * x), function(mean, sd) exp(10 * mean + 50 * sd^2))
  normal(~ x < -20, function(mean, sd) pnorm(-20, mean, sd))
  expect_transform(
    iid_model("gamma"),
    c(shape = 0.1, rate = 1e6),
    expected_value(~ log(x)),
    function(shape, rate) digamma(shape) - log(rate)
  )
  expect_transform(
    iid_model("beta"),
    c(shape1 = 0.3, shape2 = 0.4),
    expected_value(~ x^2),
    function(shape1, shape2) beta(shape1 + 2, shape2) / beta(shape1, shape2)
  )
  expect_transform(
    iid_model("unif"),
    c(min = 1, max = 3),
    expected_value(~ x^2),
    function(min, max) (min^2 + min * max + max^2) / 3
  )
  expect_transform(
    iid_model("pareto"),
    c(shape = 1.02, scale = 3),
    expected_value(~x),
    function(shape, scale) scale / (shape - 1)
  )
  expect_transform(
    iid_model("gpd"),
    c(scale = 2, shape = -1.5),
    expected_value(~x),
    function(scale, shape) scale / (1 - shape),
    fixed = c(loc = 0)
  )
  expect_transform(
    iid_model("pois"),
    c(lambda = 4),
    expected_value(~ exp(2 * x)),
    function(lambda) exp(lambda * expm1(2))
  )
})

test_that("a quantile of any formula is found, and is flat on an atom", {
  model <- iid_model("norm")
  square <- function(mean, sd) sd^2 * qchisq(0.9, 1, (mean / sd)^2)
  expect_transform(model, c(mean = 0.3, sd = 0.8), value_at_risk(~ x^2, 0.9), square)
  expect_transform(
    model,
    c(mean = 0.3, sd = 0.8),
    expected_shortfall(~ -x, 0.9),
    function(mean, sd) sd * dnorm(qnorm(0.9)) / 0.1 - mean
  )
  capped <- expect_transform(
    model,
    c(mean = 0.3, sd = 0.8),
    value_at_risk(~ pmin(x, 1), c(0.5, 0.99)),
    function(mean, sd) c(mean, 1)
  )
  expect_identical(unname(capped$is_flat), c(FALSE, TRUE))
  expect_transform(
    iid_model("pois"),
    c(lambda = 3.3),
    value_at_risk(~x, 1 - 1e-8),
    function(lambda) qpois(1 - 1e-8, lambda)
  )
  rare <- expect_transform(
    risk_model("lnorm"),
    c(lambda = 0.004, meanlog = 2, sdlog = 1.3),
    list(value_at_risk(~loss, 0.995, 1), expected_shortfall(~loss, 0.995, 1)),
    function(lambda, meanlog, sdlog) c(0, lambda * exp(meanlog + sdlog^2 / 2) / 0.005)
  )
  expect_identical(unname(rare$is_flat), c(TRUE, FALSE))
})

test_that("the atoms of a sum are exact, and move with their parameters", {
  expect_transform(
    risk_model("exp", retained = ~ pmax(z - 2, 0)),
    c(lambda = 2, rate = 1),
    probability(~ loss == 0, 1),
    function(lambda, rate) exp(-lambda * exp(-2 * rate))
  )
  expect_transform(
    risk_model("exp", retained = ~ pmin(z, 0.1)),
    c(lambda = 2, rate = 1),
    probability(~ loss == 0.3, 1),
    function(lambda, rate) exp(-lambda) * (lambda * exp(-0.1 * rate))^3 / 6
  )
  paid <- risk_model("exp", retained = ~ b * (z > d), counts = "nbinom")
  expect_transform(
    paid,
    c(lambda = 20, rate = 1, size = 3, b = 2.5, d = 0.7),
    list(value_at_risk(~loss, 0.99, 2), probability(~ loss > 61, 2)),
    function(lambda, rate, size, b, d) {
      mu <- 2 * lambda * exp(-rate * d)
      c(b * qnbinom(0.99, 2 * size, mu = mu), pnbinom(24, 2 * size, mu = mu, lower.tail = FALSE))
    }
  )
  expect_transform(
    risk_model("exp", retained = ~ z > 1),
    c(lambda = 1e6, rate = 1),
    probability(~ loss > 369000, 1),
    function(lambda, rate) ppois(369000, lambda * exp(-rate), lower.tail = FALSE)
  )
})

test_that("a sum's moments hold under heavy tails and curved retentions", {
  expect_transform(
    risk_model("lnorm"),
    c(lambda = 30, meanlog = 12, sdlog = 1.5),
    expected_value(~ loss^2, 1),
    function(lambda, meanlog, sdlog) {
      lambda * exp(2 * meanlog + 2 * sdlog^2) + lambda^2 * exp(2 * meanlog + sdlog^2)
    }
  )
  expect_transform(
    risk_model("gamma"),
    c(lambda = 5, shape = 2, rate = 1),
    expected_value(~ exp(0.5 * loss), 1),
    function(lambda, shape, rate) exp(lambda * ((1 - 0.5 / rate)^-shape - 1))
  )
  expect_transform(
    risk_model("pareto"),
    c(lambda = 5, shape = 2.3, scale = 7),
    expected_value(~ loss^2, 1),
    function(lambda, shape, scale) {
      scale^2 * lambda / (shape - 1) * (2 / (shape - 2) + lambda / (shape - 1))
    }
  )
  # The square of a Weibull claim of shape 2 is exponential.
  expect_transform(
    risk_model(~ weibull(2, s), retained = ~ z^2),
    c(lambda = 5, s = 3),
    probability(~ loss > 100, 1),
    function(lambda, s) {
      counts <- poisson_counts(lambda)
      gamma_mixture(counts$w, counts$n, 1 / s^2)$above(100)
    }
  )
})

test_that("claims of nearly one size leave ripples that are not missed", {
  expect_transform(
    risk_model("norm"),
    c(lambda = 2000, sd = 3),
    probability(~ loss > 2020250, 1),
    fixed = c(mean = 1000),
    function(lambda, sd) {
      counts <- poisson_counts(lambda)
      normal_mixture(counts$w, counts$n * 1000, sqrt(counts$n) * sd)$above(2020250)
    }
  )
})

test_that("a truncated fit sums its recorded claims", {
  claims <- with_seed(1, data.frame(size = 5 + rexp(200, 0.5)))
  fit <- fit_model(risk_model("exp"), claims, value = "size", exposure = 50, truncation = 5)
  counts <- poisson_counts(coef(fit)[["lambda"]])
  truth <- sum(
    counts$w *
      pgamma(40 - 5 * counts$n, counts$n, coef(fit)[["rate"]], lower.tail = FALSE) *
      (counts$n > 0)
  )
  answer <- mc_error(fit, probability(~ loss > 40, 1), interval = "wald", solver = "transform")
  expect_equal(answer$table$estimate, truth, tolerance = 1e-5)
})

test_that("prices hold for many strikes, starts and horizons, and at any variance", {
  strikes <- c(40, 100, 260, 500)
  years <- c(1, 1, 1, 2)
  expect_transform(
    gbm_model(),
    c(mu = 0.1, sigma = 0.2),
    european_option(strikes, years, 0.03),
    x0 = c(90, 100),
    function(mu, sigma) {
      exp(-0.03 * years) *
        mapply(black_call, rep(c(90, 100), each = 4) * exp(0.03 * years), strikes, sigma^2 * years)
    }
  )
  for (sigma in c(1e-4, 4.4)) {
    expect_transform(
      gbm_model(),
      c(mu = 0.1, sigma = sigma),
      european_option(100, 1, 0),
      x0 = 100,
      function(mu, sigma) 100 * pchisq(sigma^2 / 4, 1)
    )
  }
  expect_transform(
    gbm_model(),
    c(mu = 0.1, sigma = 0.2),
    expected_value(~ x * log(x), 2),
    x0 = 3,
    function(mu, sigma) 3 * exp(2 * mu) * (log(3) + 2 * mu + sigma^2)
  )
})

test_that("a steep ramp has the gradient of a step, and a constant has none", {
  ramps <- c(~ plogis(1e9 * x), ~ pmin(pmax(1e9 * x, 0), 1), ~ plogis(1e5 * x), ~ plogis(1e13 * x))
  for (ramp in ramps) {
    expect_transform(
      brownian_model(),
      c(mu = 0.5, sigma = 1),
      expected_value(ramp, 1),
      x0 = 0,
      function(mu, sigma) pnorm(mu / sigma)
    )
  }
  expect_transform(
    iid_model("norm"),
    c(mean = 0.5, sd = 1),
    expected_value(~ plogis(1e9 * (x - mean))),
    function(mean, sd) 0.5
  )
  constants <- list(expected_value(~ mu + 0 * average(x), 1), value_at_risk(~ 2 + 0 * x, 0.5, 1))
  expect_transform(
    brownian_model(),
    c(mu = 0.5, sigma = 1),
    constants,
    x0 = 0,
    function(mu, sigma) c(mu, 2)
  )
})

test_that("a long sum of counts goes by a transform", {
  expect_transform(
    risk_model(~ pois(m)),
    c(lambda = 3e4, m = 3),
    probability(~ loss > 91000, 1),
    function(lambda, m) {
      counts <- poisson_counts(lambda)
      sum(counts$w * ppois(91000, counts$n * m, lower.tail = FALSE))
    }
  )
})

test_that("a step moves with the jumps' compensator", {
  coef <- c(mu = 0.08, sigma = 0.2, lambda = 1, meanlog = -0.1, sdlog = 0.15)
  expect_transform(
    merton_model(),
    coef,
    digital_option(120, 1, 0),
    x0 = 100,
    function(mu, sigma, lambda, meanlog, sdlog) {
      n <- 0:30
      centre <- log(100) - sigma^2 / 2 - lambda * expm1(meanlog + sdlog^2 / 2) + n * meanlog
      lognormal_mixture(dpois(n, lambda), centre, sqrt(sigma^2 + n * sdlog^2))$above(120)
    }
  )
})

test_that("typed models are recognised, with any number of parameters", {
  model <- sde_model(
    list(y ~ m - v / 2, v ~ kappa * (theta - pmax(v, 0))),
    list(y ~ sqrt(pmax(v, 0)), v ~ xi * pmax(v, 0)^0.5),
    compound_poisson(~l, ~ norm(a, b)),
    correlation = ~rho
  )
  coef <- c(m = 0.02, kappa = 2, theta = 0.04, xi = 0.6, rho = -0.6, l = 0.7, a = -0.1, b = 0.2)
  exact <- function(...) {
    p <- list(...)
    jumps <- function(s) p$l * (exp(p$a * s + p$b^2 * s^2 / 2) - 1)
    forward <- exp(p$m + jumps(1))
    moment <- function(s) heston_transform(s, p, 0.05, 1) * exp(jumps(s) - s * jumps(1))
    forward * lewis_call(moment, 1.1 / forward)
  }
  expect_transform(
    model,
    coef,
    expected_value(~ pmax(exp(y) - 1.1, 0), 1),
    exact,
    x0 = c(y = 0, v = 0.05)
  )
  many <- paste0("b", 1:10)
  model <- sde_model(rlang::new_formula(NULL, str2lang(paste(many, "*", 1:10, collapse = "+"))), ~s)
  expect_transform(
    model,
    c(setNames(1:10 / 400, many), s = 2),
    probability(~ x > 1, 1),
    x0 = 0,
    function(s, ...) pnorm((sum(c(...) * 1:10) - 1) / s)
  )
})

test_that("coefficients may change with time, however briefly", {
  expect_transform(
    sde_model(~ a * (abs(t - 7.3) < 1 / 730), ~s),
    c(a = 365, s = 0.3),
    probability(~ x > 2.5, 10),
    x0 = 1,
    function(a, s) pnorm((a / 365 - 1.5) / (s * sqrt(10)))
  )
  expect_transform(
    sde_model(~ a * sin(40 * t) - k * x, ~s),
    c(a = 9, k = 2, s = 0.3),
    expected_value(~x, 3),
    x0 = 1,
    function(a, k, s) {
      exp(-3 * k) + a * (k * sin(120) - 40 * cos(120) + 40 * exp(-3 * k)) / (k^2 + 1600)
    }
  )
  # A square-root process on the clock t^2 is the same process at a later date.
  model <- sde_model(~ 2 * t * kappa * (mu - x), ~ sigma * sqrt(2 * t * x))
  expect_transform(
    model,
    c(kappa = 1, mu = 0.05, sigma = 0.1),
    probability(~ x > 0.06, 1.5),
    x0 = 0.03,
    function(kappa, mu, sigma) {
      scale <- sigma^2 * -expm1(-2.25 * kappa) / (4 * kappa)
      pchisq(
        0.06 / scale,
        4 * kappa * mu / sigma^2,
        0.03 * exp(-2.25 * kappa) / scale,
        lower.tail = FALSE
      )
    }
  )
})

test_that("integrals of Gaussian factors give bonds and averages", {
  model <- sde_model(list(x ~ -a * x, y ~ -b * y), list(x ~ s, y ~ r), correlation = ~rho)
  coef <- c(a = 0.8, b = 0.1, s = 0.02, r = 0.01, rho = -0.6)
  expect_transform(
    model,
    coef,
    expected_value(~ exp(-integral(x + y)), 7),
    x0 = c(x = 0.01, y = 0.03),
    function(a, b, s, r, rho) {
      decay <- function(k) -expm1(-7 * k) / k
      cross <- function(j, k) (7 - decay(j) - decay(k) + decay(j + k)) / (j * k)
      exp(
        -0.01 *
          decay(a) -
          0.03 * decay(b) +
          (s^2 * cross(a, a) + r^2 * cross(b, b)) / 2 +
          rho * s * r * cross(a, b)
      )
    }
  )
  expect_transform(
    gbm_model(),
    c(mu = 0.1, sigma = 0.3),
    expected_value(~ pmax(exp(average(log(x))) - 1, 0), 2),
    x0 = 1,
    function(mu, sigma) {
      black_call(exp(mu - sigma^2 / 6), 1, 2 * sigma^2 / 3)
    }
  )
})

test_that("a Levy density of infinite variation gives its stable-like law", {
  # The tempered stable law of index 3/2 has a closed exponent, which Lewis's integral inverts.
  model <- sde_model(
    ~0,
    ~0,
    levy_jumps(~ a * exp(-b * z) / z^2.5, ~ x * expm1(-z), support = c(0, Inf))
  )
  expect_transform(
    model,
    c(a = 0.02, b = 4),
    expected_value(~ pmax(x - 1.1, 0), 1),
    x0 = 1,
    function(a, b) {
      exponent <- function(s) a * gamma(-1.5) * ((b + s)^1.5 - b^1.5)
      lewis_call(function(s) exp(exponent(s) - s * exponent(1)), 1.1)
    }
  )
})

test_that("ruin over an infinite horizon holds for motions and for claims with atoms", {
  expect_transform(
    brownian_model(),
    c(mu = 0.5, sigma = 1.2),
    list(ruin_probability(Inf, -1), required_capital(0.01, Inf)),
    x0 = 60,
    function(mu, sigma) {
      c(exp(-122 * mu / sigma^2), sigma^2 * log(100) / (2 * mu))
    }
  )
  expect_transform(
    gbm_model(),
    c(mu = 0.1, sigma = 0.2),
    ruin_probability(Inf, 50),
    x0 = 100,
    function(mu, sigma) 2^(1 - 2 * mu / sigma^2)
  )
  # Claims of size 1 are the queue M/D/1, whose waiting time Erlang found.
  expect_transform(
    risk_model(~ exp(1), premium = 1, retained = ~1),
    c(lambda = 0.7),
    ruin_probability(Inf),
    x0 = c(1, 2.5),
    function(lambda) {
      1 -
        (1 - lambda) *
          sapply(c(1, 2.5), function(u) {
            sum((lambda * (0:u - u))^(0:u) / factorial(0:u) * exp(lambda * (u - 0:u)))
          })
    }
  )
  poor <- as_fit(risk_model("exp", premium = 1), c(lambda = 1, rate = 1))
  expect_warning(
    mc_error(poor, ruin_probability(Inf), x0 = 3, solver = "auto"),
    class = "mcerror_certain"
  )
  expect_error(
    mc_error(poor, required_capital(0.01, Inf), solver = "auto"),
    class = "mcerror_no_capital"
  )
})

test_that("what has no such structure is refused with the reason", {
  stock <- c(mu = 0.1, sigma = 0.2)
  expect_refused(gbm_model(), stock, lookback_option(1, 0.03), "along", x0 = 1)
  expect_refused(gbm_model(), stock, expected_value(~t, 1, until = ~ x > 2), "stopped", x0 = 1)
  expect_refused(gbm_model(), stock, probability(~ sin(x) > 0, 1), "infinitely", x0 = 1)
  expect_refused(sde_model(~ -k * x^3, ~1), c(k = 1), expected_value(~x, 1), "affine", x0 = 1)
  expect_refused(
    sde_model(list(x ~ 0, y ~ 0), list(x ~ s, y ~ s)),
    c(s = 1),
    expected_value(~ x * y, 1),
    "combination",
    x0 = c(x = 0, y = 0)
  )
  # These have atoms: the paths that stay at 0, and those with no jump.
  expect_refused(
    sde_model(~ 0 * x, ~ s * sqrt(x)),
    c(s = 4),
    probability(~ x > 0, 5),
    "atom",
    x0 = 100
  )
  expect_refused(sde_model(~m, ~ 4 * sqrt(x)), c(m = 0), probability(~ x > 0, 5), "stay", x0 = 100)
  driven <- sde_model(list(x ~ 0, v ~ 1 - v), list(x ~ 0, v ~ sqrt(v)), compound_poisson(~v, "exp"))
  expect_refused(driven, c(rate = 1), probability(~ x > 0, 1), "atom", x0 = c(x = 0, v = 1))
  # The drift pushes the state below 0, where Riccati's equations no longer describe it.
  expect_refused(sde_model(~m, ~ sqrt(x)), c(m = -0.1), expected_value(~x, 1), "negative", x0 = 1)
  expect_error(
    mc_error(as_fit(gbm_model(), stock), expected_value(~x, 1), x0 = 0, solver = "auto"),
    class = "mcerror_bad_start"
  )
})

test_that("a term that can't be resolved goes to Monte Carlo, and the others stay", {
  model <- risk_model("exp", retained = ~ (z > 1) + sqrt(2) * (z > 2))
  coef <- c(lambda = 3, rate = 1)
  expect_refused(model, coef, probability(~ loss > 1.2, 1), "multiples")
  terms <- list(expected_value(~loss, 1), probability(~ loss > 1.2, 1))
  answer <- mc_error(as_fit(model, coef), terms, solver = "auto", seed = 1)
  expect_identical(unname(answer$solver[[1]]), "transform")
  expect_false(answer$solver[[2]] == "transform")
  expect_equal(
    answer$table$estimate,
    c(3 * (exp(-1) + sqrt(2) * exp(-2)), 1 - exp(-3 * exp(-1)) * (1 + 3 * (exp(-1) - exp(-2)))),
    tolerance = 0.01
  )
})

test_that("Monte Carlo's ladder heights serve atoms, kinks and curved retentions", {
  claims <- c(lambda = 2, shape = 0.4, rate = 0.3)
  fits <- list(
    as_fit(risk_model("gamma", premium = 4, retained = ~ pmin(z, d)), c(claims, d = 3)),
    as_fit(risk_model("gamma", premium = 4, retained = ~ z^2 / (1 + z) * (z > 1)), claims),
    as_fit(risk_model(~ pois(m), premium = 4), c(lambda = 2, m = 1.5))
  )
  for (fit in fits) {
    exact <- mc_error(fit, ruin_probability(Inf), x0 = 5.5, solver = "transform")
    drawn <- mc_error(fit, ruin_probability(Inf), x0 = 5.5, paths = 2^14, seed = 1)
    expect_lt(abs(coef(drawn) - coef(exact)), 4 * drawn$table$mc_se)
    expect_lt(max(abs(drawn$gradient - exact$gradient) - 4 * drawn$gradient_se), 1e-4)
  }
  # With no capital, ruin has the probability of the load, however often the retention turns.
  wavy <- as_fit(risk_model("exp", premium = 2, retained = ~ 1 + sin(z)), c(lambda = 1, rate = 1))
  expect_equal(
    unname(coef(mc_error(wavy, ruin_probability(Inf), x0 = 0, seed = 1))),
    0.75,
    tolerance = 1e-5
  )
  gains <- as_fit(risk_model("norm", premium = 2), c(lambda = 1, mean = 1, sd = 1))
  expect_error(mc_error(gains, ruin_probability(Inf), x0 = 1), class = "mcerror_no_horizon")
})

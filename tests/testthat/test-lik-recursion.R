returns <- dax_returns[1:600]

test_that("GARCH has the likelihood, residuals and variances of a plain loop", {
  theta <- c(mu = 0.05, omega = 0.1, alpha = 0.08, beta = 0.8, gamma = 0.05, df = 5)
  e <- returns - 0.05
  h <- Reduce(
    function(h, e) 0.1 + (0.08 + 0.05 * (e < 0)) * e^2 + 0.8 * h,
    e,
    0.1 + 0.905 * mean(e^2),
    accumulate = TRUE
  )
  scale <- sqrt(head(h, -1) * 3 / 5)
  model <- garch_model("student", asymmetric = TRUE)
  fit <- filtered_at(model, returns, theta)
  expect_equal(fit$loglik, sum(dt(e / scale, 5, log = TRUE) - log(scale)))
  expect_equal(residuals(fit), qnorm(pt(e / scale, 5)))
  expect_equal(hidden_states(fit)$filtered, h[-1])
  expect_exact_gradient(model, returns, theta)
})

test_that("GARCH reaches the same maximum in any units", {
  # fGarch finds this maximum.
  fit <- fit_model(garch_model("student"), dax_returns)
  expect_equal(fit$loglik, -2495.2684, tolerance = 1e-7)
  small <- fit_model(garch_model("student"), dax_returns / 1e4)
  expect_equal(coef(small) * c(1e4, 1e8, 1, 1, 1), coef(fit), tolerance = 1e-4)
})

test_that("a nonlinear update is run row by row", {
  model <- discrete_model(
    r ~ norm(0, exp(g / 2)),
    g ~ w + b * g + a * abs(r) * exp(-g / 2) + c * r * exp(-g / 2),
    initial = g ~ log(mean(r^2))
  )
  theta <- c(w = -0.1, b = 0.9, a = 0.12, c = -0.03)
  step <- function(g, r) -0.1 + 0.9 * g + (0.12 * abs(r) - 0.03 * r) * exp(-g / 2)
  g <- Reduce(step, head(returns, -1), log(mean(returns^2)), accumulate = TRUE)
  expect_equal(filtered_at(model, returns, theta)$loglik, sum(dnorm(returns, 0, exp(g / 2), TRUE)))
  expect_exact_gradient(model, returns, theta)
})

test_that("lags condition on the first rows, with more parameters than one pass takes", {
  model <- discrete_model(
    y ~ norm(m + a * y1 + b * y2 + c * t + d * sin(t) + e * cos(t) + f * sin(2 * t), s),
    y2 ~ y1,
    y1 ~ y
  )
  y <- as.numeric(LakeHuron) - 579
  t <- 3:98
  peer <- lm(y[t] ~ y[t - 1] + y[t - 2] + t + sin(t) + cos(t) + sin(2 * t))
  fit <- fit_model(model, y)
  expect_equal(unname(coef(fit)[1:7]), unname(coef(peer)), tolerance = 1e-5)
  expect_equal(nobs(fit), 96)
})

test_that("an update with no initial starts where the data hold it still", {
  model <- discrete_model(y ~ pois(m), m ~ w + a * y + b * m)
  y <- as.numeric(discoveries)
  step <- function(m, y) 0.5 + 0.2 * y + 0.6 * m
  m <- Reduce(step, head(y, -1), (0.5 + 0.2 * mean(y)) / 0.4, accumulate = TRUE)
  fit <- filtered_at(model, y, c(w = 0.5, a = 0.2, b = 0.6))
  expect_equal(fit$loglik, sum(dpois(y, m, TRUE)))
})

test_that("bad models and data are refused by their cause", {
  refused <- function(code, class, pattern) {
    expect_error(code, pattern, class = paste0("mcerror_", class))
  }
  garch <- garch_model()
  refused(fit_model(garch, EuStockMarkets[, "DAX"]), "prices", "prices")
  refused(fit_model(sv_model(), data.frame(r = returns, hh = returns)), "unknown_name", "hh")
  refused(fit_model(garch, replace(returns, 9, NA)), "unobserved_state", "missing")
  refused(fit_model(garch, returns, dt = 1), "bad_argument", "dt")
  refused(fit_model(garch, rep(1, 50)), "constant_series", "constant")
  refused(mle_process(garch, returns, dt = 1), "bad_argument", "diffusion")
  loose <- discrete_model(r ~ norm(0, sqrt(h)), h ~ w + a * r^2, initial = h ~ 1)
  refused(fit_model(loose, returns, fixed = c(a = 0.1, w = -1)), "no_likelihood", "negative")
  twice <- discrete_model(r ~ norm(a + b, s))
  refused(fit_model(twice, returns), "not_identified", "`a` and `b`")
  apart <- discrete_model(y ~ norm(a * y, 1), z ~ norm(0, s))
  refused(fit_model(apart, returns), "not_identified", "`a`")
  refused(fit_model(discrete_model(y ~ pois(m)), c(1, 2.5, 3)), "bad_data", "row 2")
  refused(fit_model(discrete_model(y ~ binom(n, p)), c(1, 2, 3)), "missing_parameter", "size")
  refused(discrete_model(h ~ 2 * h), "bad_formula", "no draw")
  refused(discrete_model(~ norm(0, 1)), "bad_formula", "left")
  refused(discrete_model(y ~ norm(0, 1), initial = y ~ 1), "bad_formula", "no formula reads")
})

# The right answers come from changes of variable to models whose transitions have closed forms.

asinh_model <- function() {
  sde_model(~ k * (m - log(x + sqrt(1 + x^2))) * sqrt(1 + x^2) + s^2 * x / 2, ~ s * sqrt(1 + x^2))
}

plain_ou <- function() sde_model(~ k * (m - x), ~s)

expect_same_maximum <- function(fit, exact, within = 0.2) {
  free <- names(coef(exact))
  expect_lt(max(abs(coef(fit)[free] - coef(exact)) / standard_errors(exact)), within)
  expect_close(standard_errors(fit)[free], standard_errors(exact), 0.05)
}

test_that("a seasonal linear model has its exact likelihood, in any unit of time", {
  time <- 0:299 / 4
  wave <- function(p) p$a * p$k * (p$k * sin(time) - cos(time)) / (p$k^2 + 1)
  x <- ou_record(300, 1) + wave(list(a = 2, k = 4))
  fit <- fit_model(sde_model(~ k * (m + a * sin(t) - x), ~s), x, time = time)
  calm <- x - wave(as.list(coef(fit)))
  exact <- fit_model(plain_ou(), calm, time = time, fixed = coef(fit)[c("k", "m", "s")])
  expect_equal(fit$method, "exact")
  expect_lt(abs(logLik(fit) - logLik(exact)), 0.01)
  expect_equal(residuals(fit), residuals(exact), tolerance = 1e-3)
  days <- fit_model(sde_model(~ k * (m + a * sin(t / 365) - x), ~s), x, time = I(365 * time))
  expect_equal(logLik(days), logLik(fit))
})

test_that("a linear system is exact although noise reaches one state only through the other", {
  # A Brownian motion and its integral have the covariance s^2 (1, 1 / 2; 1 / 2, 1 / 3) in a step.
  noise <- withr::with_seed(1, matrix(rnorm(400), 200))
  v <- cumsum(c(0, noise[, 1]))
  x <- cumsum(c(0, v[-201] + noise[, 1] / 2 + noise[, 2] / sqrt(12)))
  model <- sde_model(list(x ~ v, v ~ 0), list(x ~ 0, v ~ s))
  fit <- fit_model(model, cbind(x, v), dt = 1)
  expect_equal(coef(fit)[["s"]], sqrt(mean(noise^2)), tolerance = 1e-6)
})

test_that("one nonlinear state has the exact maximum and residuals, with long and uneven steps", {
  rows <- withr::with_seed(1, sort(sample(1200, 400)))
  u <- (ou_record(1200, 0.4)[rows] - 4) / 2
  exact <- fit_model(plain_ou(), u, time = 0.4 * rows)
  fit <- fit_model(asinh_model(), sinh(u), time = 0.4 * rows)
  expect_equal(fit$method, "bridge")
  expect_same_maximum(fit, exact)
  expect_lt(max(abs(residuals(fit) - residuals(exact))), 0.03)
  again <- log_likelihood(likelihood_of(fit), coef(fit))
  expect_equal(again$value, as.numeric(logLik(fit)))
})

test_that("bridges converge to the law of a drift that is nonlinear in any coordinate", {
  # The drift tanh(x) gives a mixture of two normal laws.
  x <- c(0.3, -1, 0.5, 2, 1.2, -0.4)
  exact <- log(cosh(x[-1]) / cosh(x[-6])) - 0.5 + dnorm(diff(x), log = TRUE)
  series <- list(time = 0:5, values = cbind(x))
  smooth <- sde_model(~ a * tanh(x), ~s)
  kinked <- sde_model(~ a * tanh(pmin(x, 50)), ~s)
  for (case in list(list(smooth, 2e-3), list(kinked, 0.01))) {
    likelihood <- sde_likelihood(case[[1]], series, numeric(), "auto")
    for (level in 1:6) {
      likelihood <- likelihood$finer(likelihood)
    }
    expect_lt(max(abs(row_scores(likelihood, c(1, 1))[, 3] - exact)), case[[2]])
    shifted <- log_likelihood(likelihood, c(1, 1) + cbind(diag(2), -diag(2)) * 1e-5)$value
    gradient <- c(log_likelihood(likelihood, c(1, 1))$gradient)
    expect_equal(gradient, (shifted[1:2] - shifted[3:4]) / 2e-5, tolerance = 1e-6)
  }
})

test_that("a square-root state that comes near zero has the exact maximum", {
  unit <- -1.44 * expm1(-0.5) / 4
  step <- function(x, i) unit * rchisq(1, 4 / 1.44, x * exp(-0.5) / unit)
  x <- withr::with_seed(1, Reduce(step, 1:300, 1, accumulate = TRUE))
  exact <- fit_model(sde_model(~ k * (m - x), ~ s * sqrt(x)), x, dt = 0.5)
  fit <- fit_model(sde_model(~ k * (m - x) + 1e-9 * sin(t), ~ s * sqrt(x)), x, dt = 0.5)
  expect_same_maximum(fit, exact)
})

test_that("two nonlinear states have the exact maximum", {
  u <- cbind(x = ou_record(200, 0.4) - 5, y = ou_record(200, 0.4, seed = 2)) / 4
  u[, "y"] <- u[, "y"] + u[, "x"] / 2
  linear <- sde_model(list(x ~ -k * x, y ~ k * (m - y)), list(x ~ s, y ~ v), correlation = ~rho)
  bent <- sde_model(
    list(x ~ -k * log(x + sqrt(1 + x^2)) * sqrt(1 + x^2) + s^2 * x / 2, y ~ k * (m - y)),
    list(x ~ s * sqrt(1 + x^2), y ~ v),
    correlation = ~rho
  )
  fit <- fit_model(bent, cbind(x = sinh(u[, "x"]), y = u[, "y"]), dt = 0.4)
  expect_same_maximum(fit, fit_model(linear, u, dt = 0.4))
})

test_that("Euler's likelihood stays where it passes the audit, or is asked for", {
  x <- sinh(ou_record(500, 0.001) - 5)
  expect_equal(fit_model(asinh_model(), x, dt = 0.001, fixed = c(k = 1, m = 0))$method, "euler")
  expect_equal(fit_model(asinh_model(), x, dt = 0.001, method = "bridge")$method, "bridge")
})

test_that("an MLE-process is audited, and does not depend on how its data arrive", {
  u <- (ou_record(1200, 0.5) - 4) / 4
  run <- function(u, ...) mle_process(asinh_model(), sinh(u), dt = 0.5, learning = 100, ...)
  process <- run(u)
  exact <- fit_model(plain_ou(), u, dt = 0.5)
  expect_lt(distance_to(process, exact), 0.3)
  expect_identical(coef(update(run(u[1:300]), sinh(u[-(1:300)]))), coef(process))
  stationary <- run(u, information = "stationary")
  expect_close(sqrt(diag(vcov(stationary))), standard_errors(exact), 0.1)
})

test_that("records that are laid end to end keep their own scores", {
  fit <- fit_model(asinh_model(), sinh(ou_record(100, 0.5) / 4), dt = 0.5)
  twice <- lapply(fit$series[c("time", "values")], rep, 2)
  twice$values <- cbind(x = twice$values)
  scores <- expect_silent(row_scores(likelihood_of(fit, twice), coef(fit)))
  expect_equal(scores[101:199, ], row_scores(likelihood_of(fit), coef(fit)))
})

test_that("a maximum that only a rough level has is not taken", {
  level <- function(k) {
    # The first level peaks at 10, and the later ones at 1.
    peak <- if (k == 1) 10 else min(k, 1)
    scores <- function(data, theta, settings) {
      cbind(data + peak - theta, -(data + peak - theta)^2 / 2)
    }
    hints <- list(scales = c(a = 1), transition = if (k > 0) list(level = k))
    finer <- function(objective) if (k < 4) level(k + 1)
    new_objective(
      "a",
      c(a = -Inf),
      c(a = Inf),
      rep(c(-1, 1), 50),
      100,
      scores,
      FALSE,
      "rough",
      hints,
      finer = finer
    )
  }
  expect_true(is_spurious(level(1), c(a = 0), c(a = 10), engine_settings()))
  audited <- audit_optimum(level(0), maximise(level(0)))
  expect_equal(audited$optimum$theta, c(a = 1), tolerance = 1e-6)
})

jumping <- function(drift, diffusion, jumps, ...) as_fit(sde_model(drift, diffusion, jumps), c(...))

test_that("the derivative process is the limit of differences of paths with jumps", {
  model <- sde_model(
    ~ kappa * (1 - x),
    ~ sigma * sqrt(1 + x^2),
    compound_poisson(~3, ~ norm(eta, 0.5), ~ gain * z * sin(x) + 0.1 * z^2, compensated = TRUE)
  )
  theta <- c(kappa = 0.8, sigma = 0.3, eta = 0.2, gain = 0.7)
  fit <- as_fit(model, theta)
  run <- run_for(fit, expected_value(~x, horizon = 1), 0.5, sampling = "plain", steps = 20)
  paths <- function(shift) {
    run$values$named <- theta + shift
    keep_pilot(run, run$plan$main, 200)$kept[, run$plan$slots]
  }
  for (k in seq_along(theta)) {
    errors <- vapply(
      c(1e-2, 1e-3),
      function(d) {
        shift <- d * (seq_along(theta) == k)
        max(abs((paths(shift)[, 1] - paths(0)[, 1]) / d - paths(0)[, k + 1]))
      },
      0
    )
    expect_equal(errors[[1]] / errors[[2]], 10, tolerance = 0.1)
  }
})

test_that("a rate may depend on time or on the state", {
  sizes <- ~ exp(1 / m)
  expect_closed_form(
    jumping(0, 1, compound_poisson(~ a * t, sizes), a = 1, m = 0.5),
    expected_value(~x, 2),
    x0 = 0,
    tolerance = 0.005,
    function(a, m) 2 * a * m
  )
  expect_closed_form(
    jumping(0, 0, compound_poisson(~ a * x, sizes), a = 1, m = 0.5),
    expected_value(~x, 1),
    x0 = 1,
    function(a, m) exp(a * m)
  )
})

test_that("jumps fall at their exact times, on any grid", {
  fit <- jumping(~ -k * x, 0, compound_poisson(~lambda, ~ exp(2)), k = 3, lambda = 2)
  for (steps in c(1, 200)) {
    expect_closed_form(fit, expected_value(~x, 1), x0 = 0, steps = steps, function(k, lambda) {
      -lambda * expm1(-k) / (2 * k)
    })
  }
})

test_that("the risk-neutral drift compensates every kind of jump", {
  effect <- ~ x * expm1(z)
  fits <- list(
    as_fit(kou_model(), c(mu = 0.3, sigma = 0.2, lambda = 2, p = 0.3, rate_up = 6, rate_down = 4)),
    jumping(~ 0.3 * x, ~ 0.2 * x, compound_poisson(~2, ~ gamma(a, 12), effect, TRUE), a = 2),
    jumping(0, ~ 0.2 * x, levy_jumps(~ a * exp(-8 * abs(z)) / abs(z), c(-Inf, Inf), effect), a = 2)
  )
  for (fit in fits) {
    expect_estimate(mc_error(fit, european_option(0, 1, 0.05), x0 = 1, paths = 2^14, seed = 1), 1)
  }
})

test_that("Levy densities of finite and infinite activity have their laws", {
  finite <- jumping(0, 0, levy_jumps(~ l * dnorm(z, m), c(-Inf, Inf)), l = 3, m = 0.5)
  expect_closed_form(finite, expected_value(~ x^2, 1), x0 = 0, function(l, m) l * (m^2 + 1))
  stable <- levy_jumps(~ a * exp(-g * abs(z)) / abs(z)^(1 + y), c(-Inf, Inf))
  expect_closed_form(
    jumping(0, 0, stable, a = 0.5, g = 2, y = 1.2),
    expected_value(~ cos(x), 1),
    x0 = 0,
    tolerance = 0.004,
    sampling = "plain",
    function(a, g, y) {
      exp(2 * a * gamma(-y) * (Re((g + 1i)^y) - g^y))
    }
  )
})

test_that("an intensity of zero still has its derivative", {
  fit <- jumping(0, 1, compound_poisson(~lambda, ~ norm(2, 1)), lambda = 0)
  expect_closed_form(fit, expected_value(~x, 1), x0 = 5, function(lambda) 5 + 2 * lambda)
})

test_that("a barrier sees both bridges and jumps, under each gradient", {
  # Each jump knocks the option out, so it is Black and Scholes's at a higher rate.
  fit <- jumping(
    ~ 0.1 * x,
    ~ sigma * x,
    compound_poisson(~lambda, ~ unif(0.999, 0.9999), ~ -x * z),
    sigma = 0.2,
    lambda = 0.3
  )
  exact <- function(sigma, lambda) {
    exp(-lambda) * (1 - passage_probability(-log(0.8), 1, sigma^2 / 2 - 0.1, sigma))
  }
  for (gradient in c("auto", "score", "difference")) {
    expect_closed_form(fit, probability(~ minimum(x) > 80, 1), exact, x0 = 100, gradient = gradient)
  }
})

test_that("a jump moves several correlated states", {
  shock <- compound_poisson(~lambda, ~ norm(0, 1), list(x ~ z, y ~ b * z))
  model <- sde_model(list(x ~ 0, y ~ 0), list(x ~ 1, y ~ s), shock, correlation = ~rho)
  fit <- as_fit(model, c(s = 2, lambda = 1.5, b = 0.5, rho = 0.4))
  expect_closed_form(
    fit,
    expected_value(~ x * y, 1),
    x0 = c(x = 1, y = 2),
    function(s, lambda, b, rho) 2 + rho * s + lambda * b
  )
  expect_error(mc_error(fit, expected_value(~x, 1), x0 = 1), class = "mcerror_no_start")
})

test_that("jumps and correlations that make no sense are named", {
  run <- function(fit) mc_error(fit, expected_value(~x, 2), x0 = 1, seed = 1)
  expect_error(
    run(jumping(0, 1, levy_jumps(~ a / z^3.2, c(0, 1)), a = 1)),
    class = "mcerror_not_levy"
  )
  expect_error(run(jumping(0, 1, levy_jumps(~ a * z, c(-1, 1)), a = 1)), class = "mcerror_not_levy")
  expect_error(
    run(jumping(0, 1, levy_jumps(~ a / z^1.5, c(0, Inf)), a = 1)),
    class = "mcerror_infinite_mean"
  )
  for (cut in list(~ a * (z < b) / z, ~ ifelse(abs(z) > 1, 0, a / z))) {
    expect_error(levy_jumps(cut, c(0, Inf)), "support", class = "mcerror_bad_formula")
  }
  crash <- compound_poisson(~1, ~ norm(0, s), ~ x * z)
  expect_error(run(jumping(0, ~ 0.2 * x, crash, s = 0.5)), class = "mcerror_bad_jump")
  expect_error(
    run(jumping(0, 1, compound_poisson(~ a * x, ~ norm(0, 1)), a = 1)),
    class = "mcerror_bad_jump"
  )
  three <- list(x ~ 1, y ~ 1, w ~ 1)
  impossible <- matrix(c(1, 0.9, -0.9, 0.9, 1, 0.9, -0.9, 0.9, 1), 3)
  expect_error(sde_model(three, three, correlation = impossible), class = "mcerror_bad_correlation")
})

test_that("many small jumps are priced with a control variate and differenced intensities", {
  fit <- as_fit(
    merton_model(),
    c(sigma = 0.1, lambda = 100, sdlog = 0.02),
    fixed = c(mu = 0, meanlog = 0)
  )
  exact <- function(sigma, lambda, sdlog) merton_call(100, 1, sigma, lambda, 0, sdlog)
  call <- european_option(100, 1, 0.05)
  expect_closed_form(fit, call, exact, x0 = 100, paths = 2^17, steps = 1)
  error <- function(sampling) {
    mc_error(fit, call, 100, paths = 2^13, steps = 1, sampling = sampling, seed = 1)$table$mc_se
  }
  expect_lt(error("auto"), 0.7 * error("sobol"))
})

test_that("stratified jumps are still a Poisson process, and their count is balanced", {
  fit <- jumping(0, 0, compound_poisson(~lambda, ~ norm(0, 1), ~1), lambda = 6)
  probabilities <- list(
    early = probability(~ at(x, 0.2) < 0.5, 1),
    late = probability(~ x - at(x, 0.7) > 2.5, 1),
    many = probability(~ x > 8.5, 1)
  )
  expect_closed_form(fit, probabilities, x0 = 0, function(lambda) {
    c(exp(-0.2 * lambda), 1 - ppois(2, 0.3 * lambda), 1 - ppois(8, lambda))
  })
  area <- mc_error(fit, expected_value(~ integral(x), 1), x0 = 0, paths = 2^16, seed = 1)
  # Plain sampling has a variance of lambda / 3 a path.
  expect_lt(area$table$mc_se^2, 2 / 2^16 / 100)
})

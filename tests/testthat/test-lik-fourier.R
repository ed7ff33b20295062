# The density at y of a normal variable plus a gamma one.
blurred_gamma <- function(y, sd, shape, rate) {
  blur <- function(z) dnorm(y, z, sd)
  top <- max(y, 0) + 12 * sd
  if (shape < 1) {
    # In z^shape the integrand has no pole.
    smooth <- function(v) blur(v^(1 / shape)) * exp(-rate * v^(1 / shape))
    return(integrate(smooth, 0, top^shape, rel.tol = 1e-12)$value * rate^shape / gamma(shape + 1))
  }
  both <- function(z) blur(z) * dgamma(z, shape, rate)
  integrate(both, max(y - 12 * sd, 0), top, rel.tol = 1e-12, abs.tol = 0)$value
}

test_that("exponential jumps have the right density far into both tails", {
  model <- sde_model(~mu, ~sigma, compound_poisson(~l, ~ exp(2), ~ eta * z))
  moves <- c(0.02, -0.1, -0.5, -3, -25, 0.9)
  direct <- function(p) {
    sd <- p[[2]] * sqrt(0.02)
    density <- function(y) {
      jumped <- vapply(1:20, function(n) blurred_gamma(y, sd, n, -2 / p[[4]]), 0)
      sum(dpois(0:20, p[[3]] * 0.02) * c(dnorm(y, 0, sd), jumped))
    }
    sum(log(vapply(p[[1]] * 0.02 - moves, density, 0)))
  }
  expect_matches(likelihood_for(model, cumsum(c(0, moves)), 0.02), c(1, 0.5, 2, -0.8), direct, 1e-6)
})

test_that("a gamma process has the right density, and is compensated", {
  model <- sde_model(~mu, ~sigma, levy_jumps(~ a * exp(-b * z) / z, c(0, Inf)))
  moves <- c(0.01, -0.2, 0.3, 0.8, 1.5)
  direct <- function(p) {
    y <- moves - (p[[1]] - p[[3]] / p[[4]]) / 4
    sum(log(vapply(y, blurred_gamma, 0, p[[2]] / 2, p[[3]] / 4, p[[4]])))
  }
  expect_matches(likelihood_for(model, cumsum(c(0, moves)), 0.25), c(0.1, 0.3, 2, 3), direct, 1e-6)
})

test_that("jumps of infinite variation have the density of a direct inversion", {
  model <- sde_model(~0, ~sigma, levy_jumps(~ a * exp(-b * z) / z^2.5, c(0, Inf)))
  moves <- c(0.1, -0.6, 1.2)
  direct <- function(p) {
    exponent <- function(u) {
      b <- p[[3]]
      p[[2]] * gamma(-1.5) * ((b - 1i * u)^1.5 - b^1.5 + 1.5i * u * sqrt(b)) - (p[[1]] * u)^2 / 2
    }
    at <- function(y) {
      integrate(function(u) Re(exp(exponent(u) - 1i * u * y)), 0, 60, rel.tol = 1e-12)
    }
    sum(log(vapply(moves, function(y) at(y)$value / pi, 0)))
  }
  expect_matches(likelihood_for(model, cumsum(c(0, moves)), 1), c(0.3, 0.05, 2), direct, 1e-5)
})

test_that("inversion agrees with the mixture over uneven steps", {
  kept <- setdiff(1:400, seq(5, 400, by = 7))
  fits <- lapply(c("mixture", "fourier"), function(method) {
    fit_model(merton_model(), dax[kept], time = kept / 260, method = method)
  })
  # In standard errors, since the drift is near 0.
  expect_lt(max(abs(coef(fits[[2]]) - coef(fits[[1]])) / standard_errors(fits[[1]])), 1e-4)
  expect_close(standard_errors(fits[[2]]), standard_errors(fits[[1]]), 1e-3)
})

test_that("jumps that a fast drift wears down are recovered", {
  x <- jump_path(2000, 0.5, 0, 2, 0.3, 1, function(n) rnorm(n, 0.4))
  fit <- fit_model(shocked_ou(), x, dt = 0.5)
  expect_equal(fit$method, "fourier")
  expect_recovers(fit, c(mu = 2, sigma = 0.3, lambda = 1, eta = 0.4))
})

test_that("Kou's model is recovered, and follows the unit of time", {
  draw <- function(n) ifelse(runif(n) < 0.4, rexp(n, 20), -rexp(n, 10))
  x <- exp(jump_path(3000, 1 / 250, 0.1, 0, 0.16, 15, draw))
  fit <- fit_model(kou_model(), x, dt = 1 / 250)
  truth <- c(
    mu = 0.1 + 0.16^2 / 2,
    sigma = 0.16,
    lambda = 15,
    p = 0.4,
    rate_up = 20,
    rate_down = 10
  )
  expect_recovers(fit, truth)
  daily <- fit_model(kou_model(), x, dt = 1)
  expect_close(coef(daily) * c(250, sqrt(250), 250, 1, 1, 1), coef(fit), 1e-4)
})

test_that("an effect that steps at a parameter has that parameter's score", {
  # Dropping the small jumps of an exponential law thins it and shifts it.
  stepped <- compound_poisson(~a, ~ exp(2), ~ z * (z > cut))
  shifted <- compound_poisson(~ a * exp(-2 * cut), ~ exp(2), ~ z + cut)
  x <- cumsum(c(0, 0.1, -0.1, 1.2, 0.02, 0.5, -0.05, 0.03))
  for (method in c("fourier", "threshold")) {
    found <- lapply(list(stepped, shifted), function(jumps) {
      likelihood <- likelihood_for(sde_model(~0, ~sigma, jumps), x, 1, method)
      log_likelihood(likelihood, c(sigma = 0.1, a = 0.7, cut = 0.4))
    })
    expect_equal(found[[1]], found[[2]], tolerance = 1e-6)
  }
})

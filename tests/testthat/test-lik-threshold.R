test_that("the intensity counts the jumps that the threshold misses, in any units", {
  # Half of these jumps are under the threshold.
  x <- jump_path(20000, 0.01, 1, 0, 0.5, 3, function(n) -rexp(n, 3))
  model <- sde_model(~mu, ~sigma, compound_poisson(~lambda, ~ exp(r), ~ -z))
  fit <- fit_model(model, x, dt = 0.01, method = "threshold")
  expect_recovers(fit, c(mu = 1, sigma = 0.5, lambda = 3, r = 3))
  scaled <- fit_model(model, x * 1e4, dt = 0.01, method = "threshold")
  expect_close(coef(scaled), coef(fit) * c(1e4, 1e4, 1, 1e-4), 1e-4)
})

test_that("two jumps in one step do not stretch a bounded law", {
  x <- jump_path(3000, 0.02, 1, 0, 0.5, 3, function(n) runif(n, 1, 2))
  model <- sde_model(~mu, ~sigma, compound_poisson(~lambda, "unif"))
  fit <- fit_model(model, x, dt = 0.02, method = "threshold")
  expect_recovers(fit, c(mu = 1, sigma = 0.5, lambda = 3, min = 1, max = 2))
})

test_that("a compensated rate and effect that depend on the state are recovered", {
  x <- rep(2, 3000)
  withr::with_seed(1, {
    for (i in 2:3000) {
      now <- x[[i - 1]]
      jump <- sqrt(now) * (sum(rexp(rpois(1, 0.02 * now), 4)) - 0.02 * now / 4)
      x[[i]] <- now + 3 * (2 - now) * 0.01 + rnorm(1, sd = 0.02) + jump
    }
  })
  jumps <- compound_poisson(~ l * x, ~ exp(r), ~ sqrt(x) * z, compensated = TRUE)
  fit <- fit_model(sde_model(~ k * (m - x), ~s, jumps), x, dt = 0.01)
  expect_equal(fit$method, "threshold")
  expect_recovers(fit, c(k = 3, m = 2, s = 0.2, l = 2, r = 4))
})

test_that("the scores with jumps in two states are the log-likelihood's slopes", {
  x <- shocked_path(300)
  y <- jump_path(300, 0.02, 0, 0, 0.2, 0, rnorm, seed = 2) - x / 2
  jumps <- compound_poisson(~l, ~ norm(eta, 1), list(x ~ z, y ~ b * z))
  model <- sde_model(list(x ~ -k * x, y ~ 0), list(x ~ s, y ~ 0.25), jumps, correlation = ~rho)
  likelihood <- likelihood_for(model, cbind(x, y), 0.02)
  value <- function(theta) log_likelihood(likelihood, theta)$value
  theta <- c(0.4, 0.33, 1.5, 0.3, -0.45, -0.5)
  slopes <- vapply(
    1:6,
    function(k) {
      step <- replace(numeric(6), k, 1e-5)
      (value(theta + step) - value(theta - step)) / 2e-5
    },
    0
  )
  expect_close(log_likelihood(likelihood, theta)$gradient, slopes, 1e-5)
})

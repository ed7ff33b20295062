# The log-density of a normal variable plus a Poisson number of normal jumps.
mixture_density <- function(y, variance, count, centre, spread) {
  n <- 0:150
  one <- function(v) sum(dpois(n, count) * dnorm(v, n * centre, sqrt(variance + n * spread^2)))
  log(vapply(y, one, 0))
}

test_that("Merton's model on the DAX has its interior maximum", {
  fit <- fit_model(merton_model(), dax)
  expect_equal(fit$method, "mixture")
  expect_close(coef(fit)[c("sigma", "lambda", "sdlog")], c(0.0975, 148, 0.01076), 0.005)
  expect_lt(abs(logLik(fit) + sum(log(dax[-1])) - 5978.486), 1e-3)
})

test_that("the mixture and its scores are right with compensation and many jumps in a step", {
  jumps <- compound_poisson(~l, ~ norm(m, s), ~ x * (exp(z) - 1), compensated = TRUE)
  x <- dax[1:60]
  likelihood <- likelihood_for(sde_model(~ mu * x, ~ sigma * x, jumps), x, 0.5)
  direct <- function(p) {
    drift <- p[[1]] - p[[2]]^2 / 2 - p[[3]] * expm1(p[[4]] + p[[5]]^2 / 2)
    y <- diff(log(x)) - drift / 2
    sum(mixture_density(y, p[[2]]^2 / 2, p[[3]] / 2, p[[4]], p[[5]]) - log(x[-1]))
  }
  expect_equal(likelihood$method, "mixture")
  expect_matches(likelihood, c(0.01, 0.02, 60, -0.001, 0.003), direct, 1e-10)
})

test_that("a fit can be repeated on another series", {
  fit <- fit_model(shocked_ou(), shocked_path(), dt = 0.02)
  other <- fit_model(shocked_ou(), shocked_path(seed = 2), dt = 0.02)
  expect_recovers(fit, c(mu = 0.5, sigma = 0.3, lambda = 2, eta = 0.4))
  expect_close(maximise(likelihood_of(fit, other$series), coef(fit))$theta, coef(other), 1e-5)
})

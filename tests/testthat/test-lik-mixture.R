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

test_that("every instruction set sums the mixture, and marks only the rows that are out of range", {
  rows <- rbind(
    c(0.1, 0.04, 0.5, -0.2, 0.09),
    c(-40, 0.04, 0.5, -0.2, 0.09),
    c(NaN, 1, 1, 0, 1),
    c(3, 1e-12, 400, 0.01, 1e-4),
    c(0.3, 0.04, 0, 1, 0),
    c(0, 0, 1, 0, 1),
    c(0, 1, 501, 0, 1),
    c(2, 0.01, 2, 1, 0),
    c(1e9, 1, 1, 0, 1)
  )
  direct <- function(x) {
    n <- 0:1500
    sds <- sqrt(x[[2]] + n * x[[5]])
    logs <- dpois(n, x[[3]], log = TRUE) + dnorm(x[[1]], n * x[[4]], sds, log = TRUE)
    max(logs) + log(sum(exp(logs - max(logs))))
  }
  valid <- c(1, 2, 4, 5, 8)
  for (set in the$engine$instruction_sets) {
    withr::local_options(mcerror.instruction_set = set)
    found <- cpp_poisson_mixture(rows, engine_settings())
    expect_equal(found[valid, 6], apply(rows[valid, ], 1, direct), tolerance = 1e-12)
    expect_true(all(is.nan(found[-valid, ])))
  }
})

bivariate_loglik <- function(a, b, sd_a, sd_b, rho) {
  given <- dnorm(b, rho * sd_b / sd_a * a, sd_b * sqrt(1 - rho^2), log = TRUE)
  sum(dnorm(a, 0, sd_a, log = TRUE) + given)
}

test_that("correlated GBMs have the closed-form estimates, with columns found by name", {
  model <- sde_model(
    list(CAC ~ m1 * CAC, DAX ~ m2 * DAX),
    list(CAC ~ s1 * CAC, DAX ~ s2 * DAX),
    correlation = ~rho
  )
  fit <- fit_model(model, EuStockMarkets)
  returns <- diff(log(EuStockMarkets[, c("CAC", "DAX")]))
  variances <- diag(cov.wt(returns, method = "ML")$cov) * 260
  expected <- c(colMeans(returns) * 260 + variances / 2, sqrt(variances), cor(returns)[1, 2])
  expect_equal(fit$method, "exact")
  expect_close(coef(fit), expected, 1e-6)
  expect_equal(fit$last, EuStockMarkets[1860, c("CAC", "DAX")])
  expect_equal(cor(residuals(fit)), cor(returns))
})

test_that("separate OU processes have their exact joint law", {
  model <- sde_model(list(x ~ -a * x, y ~ -b * y), list(x ~ s, y ~ 2), correlation = ~rho)
  x <- sin(1:20)
  y <- cos(2 * (1:20))
  direct <- function(p) {
    span <- function(rate) -expm1(-rate) / rate
    spans <- span(2 * p[1:2])
    rho <- p[[4]] * span(p[[1]] + p[[2]]) / sqrt(prod(spans))
    sds <- c(p[[3]], 2) * sqrt(spans)
    a <- x[-1] - exp(-p[[1]]) * x[-20]
    bivariate_loglik(a, y[-1] - exp(-p[[2]]) * y[-20], sds[[1]], sds[[2]], rho)
  }
  expect_matches(likelihood_for(model, cbind(y, x), 1), c(0.3, 2, 0.7, 0.6), direct, 1e-12)
})

test_that("Heston's model has Euler's likelihood if both states are observed", {
  x <- dax[1:30]
  v <- 0.04 + sin(1:30) / 100
  direct <- function(p) {
    sd <- sqrt(v[-30] / 260)
    a <- diff(x) - p[[1]] * x[-30] / 260
    b <- diff(v) - p[[2]] * (p[[3]] - v[-30]) / 260
    bivariate_loglik(a, b, sd * x[-30], sd * p[[4]], p[[5]])
  }
  likelihood <- likelihood_for(heston_model(), cbind(x, v), 1 / 260)
  expect_matches(likelihood, c(0.1, 2, 0.05, 0.4, -0.6), direct, 1e-12)
  expect_error(
    fit_model(heston_model(), cbind(x, v), dt = 1, method = "exact"),
    class = "mcerror_no_exact_likelihood"
  )
})

test_that("columns follow `value` by name, or else the states' own names", {
  data <- data.frame(x = 1:3, b = 4:6, c = 7:9)
  first <- function(...) read_series(..., time = NULL, dt = 1)$series$values[1, ]
  expect_equal(first(data, c("x", "v"), c(v = "b", x = "c")), c(x = 7, v = 4))
  expect_equal(first(data[2:1], c("x", "v"), NULL), c(x = 1, v = 4))
})

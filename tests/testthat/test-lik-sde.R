rates <- euler_path(cir_model(), c(kappa = 2, mu = 0.05, sigma = 0.15), 0.04, 1 / 12, 300)
uneven <- cumsum(rep(c(1, 2, 1), 100)) / 16

loglik_at <- function(model, theta, x, time, method = "auto") {
  as.numeric(logLik(fit_model(model, x, time = time, fixed = theta, method = method)))
}

test_that("the exact likelihoods match R's densities on uneven steps", {
  from <- rates[-300]
  to <- rates[-1]
  decay <- exp(-1.5 * diff(uneven))
  ou_sd <- 0.2 * sqrt((1 - decay^2) / 3)
  theta <- c(kappa = 1.5, mu = 0.06, sigma = 0.2)
  expect_equal(
    loglik_at(ou_model(), theta, rates, uneven),
    sum(dnorm(to, 0.06 + (from - 0.06) * decay, ou_sd, log = TRUE))
  )
  rate <- 3 / (0.04 * (1 - decay))
  expect_equal(
    loglik_at(cir_model(), theta, rates, uneven),
    sum(log(2 * rate) + dchisq(2 * rate * to, 9, 2 * rate * from * decay, log = TRUE))
  )
  level <- 0.06 - 0.04 / 3
  expect_equal(
    loglik_at(sde_model(~ kappa * (mu - log(x)) * x, ~ sigma * x), theta, rates, uneven),
    sum(dlnorm(to, level + (log(from) - level) * decay, ou_sd, log = TRUE))
  )
})

test_that("a square-root process that zero absorbs has Feller's density", {
  rate <- 2 / 0.09
  u <- rate * rates[-300]
  v <- rate * rates[-1]
  order <- -0.1 * rate - 1
  expect_equal(
    loglik_at(sde_model(~ -0.1, ~ 0.3 * sqrt(x)), NULL, rates, 1:300),
    sum(log(rate * exp(-u - v) * (v / u)^(order / 2) * besselI(2 * sqrt(u * v), -order)))
  )
})

test_that("Euler's likelihood reads t at the start of each step", {
  model <- sde_model(~ a * sin(t) - log(x) / 50, ~ s * x^g * sqrt(x) / (1 + t))
  theta <- c(a = 0.1, s = -2, g = 0.2)
  expect_equal(loglik_at(model, theta, rates, uneven), euler_loglik(model, theta, rates, uneven))
  theta <- c(kappa = 1.5, mu = 0.06, sigma = 0.2)
  expect_equal(
    loglik_at(cir_model(), theta, rates, uneven, "euler"),
    euler_loglik(cir_model(), theta, rates, uneven)
  )
})

test_that("a model is exact however it is typed or fixed", {
  preset <- fit_model(cir_model(), rates, dt = 1 / 12)
  fixed <- fit_model(ckls_model(), rates, dt = 1 / 12, fixed = c(gamma = 0.5), method = "exact")
  typed <- fit_model(sde_model(~ a + b * x, ~ sqrt(v * x)), rates, dt = 1 / 12, method = "exact")
  theta <- as.list(coef(preset))
  expect_close(coef(fixed), coef(preset), 1e-6)
  expect_close(coef(typed), c(theta$kappa * theta$mu, -theta$kappa, theta$sigma^2), 1e-6)
  expect_equal(fit_model(ckls_model(), rates, dt = 1 / 12)$method, "bridge")
  for (model in list(ckls_model(), sde_model(~ a * t * x^2, ~s))) {
    expect_error(
      fit_model(model, rates, dt = 1, method = "exact"),
      class = "mcerror_no_exact_likelihood"
    )
  }
})

test_that("the CIR likelihood does not overflow on calm daily data", {
  calm <- c(500, 501, 503, 504, 504, 502, 501, 499, 498, 499, 501, 502, 503, 502) / 1e4
  fit <- fit_model(cir_model(), calm, dt = 1 / 260, method = "exact")
  expect_close(coef(fit), c(85.93, 0.0501854, 0.0104812), 1e-4)
  expect_lt(abs(logLik(fit) - 98.4389), 1e-4)
  expect_true(all(is.finite(standard_errors(fit))))
})

test_that("values that are not positive are counted and placed", {
  for (model in list(gbm_model(), cir_model(), ckls_model())) {
    expect_error(
      fit_model(model, c(310, 0, 1250, 87, -40, 0, 560), time = 7:1),
      "positive.*3.*position 2",
      class = "mcerror_not_positive"
    )
  }
})

test_that("a parameter that is only in the start cannot be estimated", {
  model <- sde_model(~mu, ~sigma, initial = ~origin)
  expect_error(fit_model(model, dax), "origin", class = "mcerror_not_identified")
  expect_named(coef(fit_model(model, dax, fixed = c(origin = 1))), c("mu", "sigma"))
})

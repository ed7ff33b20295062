moments_under <- function(model, theta, values) {
  law <- stationary_law(list(model = model, fixed = numeric()), theta, values + 0)
  if (!is.null(law)) stationary_means(law, function(x) cbind(x, x^2))
}

test_that("the stationary law has the known moments on a line, a half-line and an interval", {
  for (unit in c(1e-6, 1, 1e6)) {
    theta <- c(kappa = 2, mu = 50 * unit, sigma = unit)
    expect_close(moments_under(ou_model(), theta, 48:51 * unit), c(50, 2500.25) * unit^(1:2), 1e-7)
  }
  # Gamma laws of mean 1, with shapes 8 and 0.5.
  for (sigma in c(0.5, 2)) {
    found <- moments_under(cir_model(), c(kappa = 1, mu = 1, sigma = sigma), 1:5 / 3)
    expect_close(found, c(1, 1 + sigma^2 / 2), 1e-5)
  }
  # The beta law with shapes 2 and 6.
  jacobi <- sde_model(~ k * (0.25 - x), ~ sqrt(x * (1 - x)))
  expect_close(moments_under(jacobi, c(k = 4), 1:4 / 10), c(1 / 4, 1 / 12), 1e-6)
})

test_that("a density that does not fall away is no law", {
  expect_null(moments_under(brownian_model(), c(mu = 0, sigma = 1), 1:5))
  expect_null(moments_under(ou_model(), c(kappa = -0.1, mu = 0, sigma = 1), 1:5))
  for (mu in c(-1, 0, 0.5, 1)) {
    expect_null(moments_under(gbm_model(), c(mu = mu, sigma = 1), 1:5))
  }
})

test_that("the stationary information of an exact transition is that of an autoregression", {
  theta <- c(kappa = 1, mu = 5)
  process <- mle_process(
    ou_model(),
    ou_record(1001, 0.5),
    dt = 0.5,
    method = "one_step",
    information = "stationary",
    preliminary = theta,
    fixed = c(sigma = 2)
  )
  rho <- exp(-0.5)
  of_mu <- (1 - rho)^2 / (2 * (1 - rho^2))
  of_kappa <- 0.25 * rho^2 / (1 - rho^2) + (rho^2 / (1 - rho^2) - 1)^2 / 2
  expect_close(diag(vcov(process)), 1 / (1000 * c(of_kappa, of_mu)), 1e-6)
})

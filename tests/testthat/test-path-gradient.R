for (method in c("auto", "pathwise", "score", "difference")) {
  test_that(paste("the", method, "gradient of a kinked payoff is right"), {
    exact <- function(mu, sigma) exp(mu) * black_scholes_price(100, 110, 1, mu, sigma)
    payoff <- expected_value(~ pmax(x - 110, 0), 1)
    expect_closed_form(known_stock, payoff, exact, x0 = 100, gradient = method)
  })

  test_that(paste("the", method, "gradient counts a parameter in the start and in the formula"), {
    fit <- as_fit(sde_model(~ -k * x, ~s, initial = ~m), c(k = 1, s = 0.5, m = 2))
    exact <- function(k, s, m) m * (m^2 * exp(-2 * k) - s^2 * expm1(-2 * k) / (2 * k))
    expect_closed_form(fit, expected_value(~ m * x^2, 1), exact, gradient = method)
  })

  test_that(paste("the", method, "gradient of ruin is right"), {
    exact <- function(mu, sigma) passage_probability(1, 2, -mu, sigma)
    expect_closed_form(known_motion, ruin_probability(2), exact, x0 = 1, gradient = method)
  })
}

test_that("an indicator never gets a gradient of zero", {
  fit <- as_fit(gbm_model(), coef(known_stock), named_diagonal(mu = 0.01, sigma = 0.0004))
  run <- function(method) {
    mc_error(fit, digital_option(120, 1, 0.03), 100, gradient = method, seed = 1)
  }
  for (answer in lapply(c("auto", "score", "difference"), run)) {
    expect_figures(answer, c(0.224549, 0, 0.572747), coef(fit))
    # stat_se is refined until its own error is under 1.5%.
    expect_close(as.data.frame(answer)$stat_se, 0.011455, 4 * 0.015)
  }
  expect_error(run("pathwise"), "pathwise", class = "mcerror_wrong_gradient")
})

test_that("a threshold inside the drift moves the answer", {
  fit <- as_fit(sde_model(~ ifelse(x > c, -a, a), ~s), c(c = 1, a = 2, s = 1))
  # By time 4 the law is the stationary one: Laplace's, about c.
  stationary <- function(c, a, s) c^2 + s^4 / (2 * a^2)
  expect_closed_form(fit, expected_value(~ x^2, 4), stationary, x0 = 1, tolerance = 0.002)
})

test_that("differences find the derivative in a parameter at or near zero, in any units", {
  for (unit in c(1, 1e9)) {
    for (mu in c(0, 1e-9 * unit)) {
      fit <- as_fit(brownian_model(), c(mu = mu), fixed = c(sigma = unit))
      answer <- mc_error(fit, expected_value(~ integral(x > 0), 1), x0 = 0, seed = 1)
      expect_equal(answer$gradient[[1]] * unit, 2 / 3 * dnorm(0), tolerance = 0.05)
    }
  }
})

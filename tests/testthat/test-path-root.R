cir_law <- function(kappa, mu, sigma, start = 0.02, time = 5) {
  scale <- 4 * kappa / (sigma^2 * -expm1(-kappa * time))
  list(scale = scale, df = 4 * kappa * mu / sigma^2, ncp = scale * start * exp(-kappa * time))
}

test_that("a square-root state takes exact steps, whether or not it reaches zero", {
  for (sigma in c(0.08, 0.14, 0.35)) {
    fit <- as_fit(cir_model(), c(kappa = 0.2, mu = 0.04, sigma = sigma))
    above <- function(...) with(cir_law(...), 1 - pchisq(0.01 * scale, df, ncp))
    expect_closed_form(fit, probability(~ x > 0.01, 5), above, x0 = 0.02)
    expect_closed_form(fit, probability(~ x > 0.01, 5), above, x0 = 0.02, steps = 3)
    answer <- mc_error(fit, value_at_risk(~x, 0.9, 5), x0 = 0.02, seed = 1)
    expect_estimate(answer, with(cir_law(0.2, 0.04, sigma), qchisq(0.9, df, ncp) / scale))
    expect_equal(c(answer$steps, answer$table$grid_bias), c(1, 0))
  }
})

test_that("simulated records of a square-root state have its law", {
  for (sigma in c(0.08, 0.35)) {
    fit <- as_fit(cir_model(), c(kappa = 0.2, mu = 0.04, sigma = sigma))
    ends <- vapply(simulate(fit, 4000, seed = 1, n = 3, dt = 2.5, x0 = 0.02), `[[`, 0, 3)
    law <- cir_law(0.2, 0.04, sigma)
    expect_gt(ks.test(law$scale * ends, "pchisq", law$df, law$ncp)$p.value, 0.001)
  }
})

test_that("the exact step serves an integral and jumps", {
  fit <- as_fit(cir_model(), c(kappa = 0.2, mu = 0.04, sigma = 0.35))
  expect_estimate(mc_error(fit, bond_price(5), x0 = 0.02, scheme = "exact", seed = 1), 0.892907)
  model <- sde_model(~ k * (1 - x), ~ s * sqrt(x), compound_poisson(~l, ~ exp(4)))
  expect_closed_form(
    as_fit(model, c(k = 1, s = 0.5, l = 2)),
    expected_value(~x, 1),
    x0 = 1,
    scheme = "exact",
    function(k, s, l) 1 - l * expm1(-k) / (4 * k)
  )
})

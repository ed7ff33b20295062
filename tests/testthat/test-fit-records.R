test_that("a sample keeps each row's truncation", {
  limits <- rep(c(0, 3), 500)
  fit <- fit_model(iid_model("exp"), limits + qexp(ppoints(1000), 2), truncation = limits)
  withr::local_seed(1)
  before <- .Random.seed
  excess <- simulate(fit, seed = 1)$sim_1 - limits
  expect_identical(.Random.seed, before)
  expect_gt(ks.test(excess, pexp, coef(fit))$p.value, 1e-3)
})

test_that("claims arrive with the model's counts, and have its truncated sizes", {
  model <- risk_model("exp", counts = "nbinom")
  fit <- as_fit(model, c(lambda = 10, rate = 2, size = 2), truncation = 1)
  claims <- simulate(fit, n = 40000, seed = 1)$sim_1
  counts <- tabulate(ceiling(claims$time), floor(attr(claims, "exposure")))
  # 4,000 years give relative errors of 1.2% and 3.5%.
  expect_equal(mean(counts), 10, tolerance = 0.05)
  expect_equal(var(counts), 60, tolerance = 0.14)
  expect_gt(ks.test(claims$value[1:2000] - 1, pexp, 2)$p.value, 1e-3)

  fitted <- fit_model(risk_model("exp"), claims$value[1:50], exposure = 5)
  sizes <- vapply(simulate(fitted, 500, seed = 1), nrow, 0L)
  expect_lt(abs(mean(sizes) - 50), 4 * sqrt(50 / 500))
  expect_error(simulate(fitted, dt = 1), "dt", class = "mcerror_bad_argument")
})

test_that("several states and jumps are recorded with their moments", {
  model <- sde_model(
    list(x ~ 0, y ~ 3),
    list(x ~ 1, y ~ 2),
    jumps = compound_poisson(~lambda, ~ exp(rate = 1))
  )
  fit <- as_fit(model, c(lambda = 2))
  record <- simulate(fit, n = 5001, dt = 1, x0 = c(x = 1, y = 5), seed = 1)$sim_1
  expect_equal(record[1, ], c(x = 1, y = 5))
  expect_lt(max(abs(colMeans(diff(record)) - c(2, 3))), 4 * sqrt(5 / 5000))
  expect_equal(apply(diff(record), 2, var), c(x = 5, y = 4), tolerance = 0.1)
})

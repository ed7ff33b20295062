test_that("simulated paths have the model's law at each time", {
  fit <- as_fit(cir_model(), c(kappa = 1, mu = 0.5, sigma = 0.4))
  paths <- simulate(fit, 4000, seed = 1, n = 3, dt = 0.5, x0 = 1)
  expect_equal(attr(paths, "time"), c(0, 0.5, 1))
  x <- unname(as.matrix(paths))
  expect_equal(x[1, ], rep(1, 4000))
  for (row in 2:3) {
    decay <- exp(-(row - 1) / 2)
    scale <- 0.04 * (1 - decay)
    expect_gt(ks.test(x[row, ] / scale, pchisq, df = 12.5, ncp = decay / scale)$p.value, 1e-3)
  }
})

test_that("by default a path is a new record like the data, and refits to the same parameters", {
  fit <- fit_model(gbm_model(), dax)
  path <- simulate(fit, seed = 1)$sim_1
  expect_length(path, length(dax))
  expect_equal(path[[1]], dax[[1]])
  expect_identical(simulate(fit, seed = 1)$sim_1, path)
  again <- fit_model(gbm_model(), path, dt = 1 / 260)
  expect_lt(max(abs(coef(again) - coef(fit)) / standard_errors(fit)), 4)
  expect_error(simulate(known_stock, x0 = 1), "dt", class = "mcerror_bad_argument")
})

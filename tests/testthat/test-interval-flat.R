test_that("a quantile on an atom has the standard deviation of its value as stat_se", {
  for (unit in c(1, 1e6)) {
    centre <- c(meanlog = log(unit))
    fit <- as_fit(iid_model("lnorm"), centre, uncorrelated(meanlog = 0.3), fixed = c(sdlog = 1))
    cap <- 5 * unit
    values <- pmin(qlnorm(0.96, qnorm(ppoints(1e4), centre, 0.3)), cap)
    for_both_solvers(function(solver) {
      capped <- value_at_risk(~ pmin(x, cap), 0.96)
      answer <- mc_error(fit, capped, interval = "wald", solver = solver, seed = 1)
      expect_equal(answer$table$stat_se, sd(values), tolerance = 0.05)
      expect_true(answer$is_sampled)
    })
  }
})

test_that("an atom that is left only beyond the interval still has an error", {
  fit <- as_fit(iid_model("lnorm"), c(meanlog = 0), uncorrelated(meanlog = 0.1), c(sdlog = 1))
  cap <- qlnorm(0.9, -0.25)
  answer <- mc_error(fit, value_at_risk(~ pmin(x, cap), 0.9), seed = 1)
  values <- pmin(qlnorm(0.9, qnorm(ppoints(1e5), 0, 0.1)), cap)
  expect_equal(answer$table$stat_se / sd(values), 1, tolerance = 0.2)
  expect_equal(c(ends_of(answer)), c(cap, cap), tolerance = 1e-3)
})

test_that("a gradient of zero is sampled if the value moves, and left if it does not", {
  fit <- as_fit(iid_model("norm"), c(mean = 0, sd = 1), uncorrelated(mean = 0.3, sd = 0.1))
  terms <- list(
    square = expected_value(~ mean^2),
    still = expected_value(~ (x - mean) / sd),
    plain = expected_value(~mean)
  )
  answer <- mc_error(fit, terms, seed = 1)
  expect_equal(answer$is_sampled, c(TRUE, FALSE, FALSE))
  expect_equal(answer$table$stat_se, c(sqrt(2) * 0.09, 0, 0.3), tolerance = 0.03)
})

test_that("a rare loss's quantile, flat at the estimate, has its ends within its range", {
  theta <- c(lambda = 0.004, meanlog = 2, sdlog = 1.3)
  covariance <- uncorrelated(lambda = 0.002, meanlog = 0.3, sdlog = 0.2)
  fit <- as_fit(risk_model("lnorm"), theta, covariance)
  for_both_solvers(function(solver) {
    table <- mc_error(fit, value_at_risk(~loss, 0.995, 1), solver = solver, seed = 1)$table
    # The greatest on the ellipsoid, by optim() on the convolution.
    expect_equal(table$upper, 5.53, tolerance = 0.1)
    expect_identical(table$lower, 0)
  })
})

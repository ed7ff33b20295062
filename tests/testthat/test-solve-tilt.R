surplus <- as_fit(risk_model("exp", premium = 12), c(lambda = 10, rate = 1))

test_that("unseen ruin warns and has the binomial bound", {
  expect_warning(
    answer <- mc_error(
      surplus,
      ruin_probability(30),
      x0 = 80,
      paths = 1e4,
      sampling = "plain",
      seed = 1
    ),
    "No path was ruined"
  )
  expect_equal(answer$table$upper, 1 - 0.05^1e-4, tolerance = 1e-6)
})

test_that("importance sampling finds that ruin", {
  answer <- mc_error(surplus, ruin_probability(c(30, Inf)), x0 = 80, tolerance = 5e-9, seed = 1)
  expect_estimate(answer, c(6.2020e-7, 1.34966e-6))
})

test_that("far tails are found in either direction, and in both at once", {
  normal <- as_fit(iid_model("norm"), c(mean = 0.2, sd = 2))
  expect_closed_form(normal, probability(~ x < -14), function(mean, sd) pnorm(-14, mean, sd))
  expect_closed_form(normal, probability(~ abs(x) > 13), function(mean, sd) {
    pnorm(-13, mean, sd) + pnorm(13, mean, sd, lower.tail = FALSE)
  })
  expect_closed_form(
    known_stock,
    european_option(20, 1, 0.05, "put"),
    x0 = 100,
    function(mu, sigma) {
      black_scholes_price(100, 20, 1, 0.05, sigma, side = -1)
    }
  )
})

test_that("a path that reverts is pushed at the times that matter", {
  fit <- as_fit(ou_model(), c(kappa = 2, sigma = 1), fixed = c(mu = 0))
  tail <- function(level, time, kappa, sigma) {
    pnorm(-level, sd = sigma * sqrt(-expm1(-2 * kappa * time) / (2 * kappa)))
  }
  expect_closed_form(fit, probability(~ x > 3, 8), x0 = 0, steps = 32, function(...) {
    tail(3, 8, ...)
  })
  # The two dates are so far apart that both are hardly ever passed.
  either <- probability(~ maximum(x, times = c(2, 8)) > 2.8, 8)
  for (seed in 1:5) {
    answer <- mc_error(fit, either, x0 = 0, paths = 2^17, seed = seed)
    expect_equal(
      answer$table$estimate / (tail(2.8, 2, 2, 1) + tail(2.8, 8, 2, 1)),
      1,
      tolerance = 0.05
    )
  }
})

test_that("an infinite mean is an error, and what is finite is still answered", {
  theta <- c(shape = 0.9, scale = 10)
  fit <- as_fit(iid_model("pareto"), theta)
  expect_error(mc_error(fit, expected_shortfall(~x, 0.99)), "infinite mean")
  expect_error(mc_error(fit, expected_value(~x)), "infinite mean")
  loaded <- as_fit(risk_model("pareto", loading = 0.2), c(lambda = 5, theta))
  expect_error(mc_error(loaded, ruin_probability(1), x0 = 100), "loading.*infinite\\s+mean")
  finite <- list(var = value_at_risk(~x, 0.99), capped = expected_value(~ pmin(x, 1000)))
  expect_silent(answer <- mc_error(fit, finite, seed = 1))
  expect_estimate(answer, c(1658.10, 58.6471))
})

test_that("a mean with infinite variance has an error bar that covers, or a warning", {
  fit <- as_fit(risk_model("pareto"), c(lambda = 20, shape = 1.3, scale = 3))
  run <- function(...) mc_error(fit, expected_value(~loss, horizon = 1), paths = 4096, ...)$table
  misses <- vapply(
    1:100,
    function(seed) with(run(seed = seed), abs(estimate - 200) > 1.96 * mc_se),
    NA
  )
  expect_lte(sum(misses), 12)
  suppressWarnings(
    expect_warning(run(sampling = "plain"), class = "mcerror_infinite_variance"),
    classes = "mcerror_few_paths"
  )
})

busy_stock <- function() {
  as_fit(merton_model(), c(sigma = 0.2), fixed = c(mu = 0, lambda = 60, meanlog = 0, sdlog = 0.02))
}

# For each stage, a run that needs it, and the run's true value and first derivative.
stage_cases <- list(
  control = function() {
    price <- function(sigma) merton_call(100, 1, sigma, 60, 0, 0.02)
    run <- run_for(busy_stock(), european_option(100, 1, 0.05), 100, steps = 1)
    list(run = run, truth = c(price(0.2), (price(0.2001) - price(0.1999)) / 2e-4))
  },
  kernel = function() {
    list(
      run = run_for(known_motion, probability(~ x > 1, 1), 0),
      truth = c(pnorm(-0.5), dnorm(0.5))
    )
  },
  centre = function() {
    fit <- as_fit(risk_model("exp"), c(lambda = 3), fixed = c(rate = 0.5))
    list(run = run_for(fit, expected_value(~loss, 1)), truth = c(6, 2))
  },
  tilt = function() {
    run <- run_for(known_motion, expected_value(~ pmax(x - 5.5, 0), 1), 0)
    run$want <- list(focus = 1, baseline = 0)
    list(run = run, truth = c(dnorm(5) - 5 * pnorm(-5), pnorm(-5)))
  },
  audit = function() {
    run <- run_for(known_motion, expected_value(~ x / abs(x), 1), 0)
    list(run = run, truth = c(2 * pnorm(0.5) - 1, 2 * dnorm(0.5)))
  },
  difference = function() {
    run <- run_for(known_motion, expected_value(~ x^2, 1), 0, gradient = "difference")
    list(run = run, truth = c(1.25, 1))
  }
)

for (stage in tuning_stages()) {
  test_that(paste("the", stage$name, "stage keeps the contract of a tuning stage"), {
    case <- stage_cases[[stage$name]]()
    expect_true(stage$applies(case$run))
    expect_false(stage$applies(run_for(known_motion, expected_value(~x, 1), 0)))
    # Tuning changes the run, takes none of its own paths, and is the same each time.
    tuned <- stage$tune(case$run, 2^14)
    expect_false(identical(tuned, case$run))
    expect_identical(tuned$paths, 0)
    expect_identical(stage$tune(case$run, 2^14), tuned)
    # What it adds to the graph leaves the value and the derivative unbiased.
    run <- case$run
    while (is.null(run$sample)) {
      run <- draw_paths(run, 2^16)
    }
    errors <- abs(run$sample$mean[1, 1:2] - case$truth)
    expect_true(all(errors < 4 * run$sample$se[1, 1:2] + c(0, 0.005) * case$truth))
    expect_true(all(run$sample$se[1, 1:2] < 0.03 * case$truth))
  })
}

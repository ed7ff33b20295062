x <- ou_record(2001, 0.1)

test_that("the default does not depend on the units of time or of the state", {
  for (method in c("doubling", "one_step", "two_step")) {
    plain <- mle_process(ou_model(), x, dt = 0.1, method = method)
    other <- mle_process(ou_model(), x * 1e4, dt = 1e-4, method = method)
    expect_equal(other$learning * 1e3, plain$learning)
    expect_close(coef(other), coef(plain) * c(1e3, 1e4, 1e4 * sqrt(1e3)), 1e-5)
  }
})

test_that("delta gives the paper's interval, within its method's range", {
  run <- function(...) mle_process(ou_model(), x, dt = 0.1, ...)
  expect_equal(run(delta = 0.5, method = "two_step")$learning, 14.1)
  expect_error(run(delta = 0.5, method = "one_step"), class = "mcerror_bad_delta")
  expect_error(run(delta = 0.25, method = "two_step"), class = "mcerror_bad_delta")
  expect_error(run(delta = 0.6, method = "two_step"), class = "mcerror_bad_delta")
  expect_error(run(delta = 1), class = "mcerror_bad_delta")
  expect_error(run(delta = 0.6, learning = 5), class = "mcerror_bad_argument")
  expect_error(run(learning = 0.3), class = "mcerror_short_learning")
  expect_error(run(learning = 200), class = "mcerror_long_learning")
  expect_error(mle_process(ou_model(), x[1:5], dt = 1), class = "mcerror_short_learning")
})

test_that("parameters that the preliminary estimate leaves out are fitted", {
  moments <- function(values, dt) c(mu = mean(values))
  process <- mle_process(ou_model(), x, dt = 0.1, learning = 50, preliminary = moments)
  given <- moments(x[1:501])
  rest <- coef(fit_model(ou_model(), x[1:501], dt = 0.1, fixed = given))
  expect_equal(process$preliminary, c(rest, given)[c("kappa", "mu", "sigma")])
  expect_error(
    mle_process(ou_model(), x, dt = 0.1, preliminary = c(nu = 1)),
    class = "mcerror_unknown_name"
  )
})

test_that("a model that is no ergodic diffusion is refused by its cause", {
  refused <- function(model, cause, data = x + 10) {
    expect_error(mle_process(model, data, dt = 0.1), class = paste0("mcerror_", cause))
  }
  refused(merton_model(), "has_jumps")
  refused(heston_model(), "several_states")
  refused(gbm_model(), "not_stationary")
  refused(brownian_model(), "not_stationary")
  refused(sde_model(~ a * t - x, ~1), "not_stationary")
  refused(sde_model(~ ifelse(x < c, a, -a), ~2), "has_threshold")
  refused(sde_model(~ a + b - x, ~2), "not_identified")
  refused(sde_model(~ -x, ~2), "bad_argument")
  refused(cir_model(), "not_positive", x - 5)
})

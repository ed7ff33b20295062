test_that("summary() says what is wrong with geometric Brownian motion for the DAX", {
  fit <- fit_model(gbm_model(), EuStockMarkets[, "DAX"])
  expect_equal(unname(fit_checks(fit)), c(TRUE, FALSE, TRUE))
  expect_output(print(summary(fit)), "The data reject this model")
})

test_that("a right model passes, with counts and censoring too, and a wrong one fails", {
  withr::local_seed(1)
  rejects <- function(...) any(fit_checks(fit_model(...)))
  expect_false(rejects(iid_model("pois"), rpois(3000, 0.7)))
  amounts <- rlnorm(3000)
  expect_false(rejects(iid_model("lnorm"), pmin(amounts, 1.5), censored = amounts > 1.5))
  expect_true(rejects(iid_model("exp"), amounts))
  expect_true(rejects(iid_model("pois"), rnbinom(3000, size = 1, mu = 3)))
  # Three tests at 0.1% reject one right model in 300, and three in 40 with a probability of 2e-4.
  expect_lt(sum(replicate(40, rejects(brownian_model(), cumsum(rnorm(500)), dt = 1))), 3)
  expect_true(rejects(brownian_model(), cumsum(stats::arima.sim(list(ar = 0.2), 3000)), dt = 1))
})

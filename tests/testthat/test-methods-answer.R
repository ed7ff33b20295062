uncertain_motion <- as_fit(
  brownian_model(),
  coef(known_motion),
  named_diagonal(mu = 0.04, sigma = 0.01)
)

# The gradients are (1, 0) and (2 mu, 2 sigma).
moments_answer <- function(...) {
  terms <- list(first = expected_value(~x, 1), second = expected_value(~ x^2, 1))
  mc_error(uncertain_motion, terms, x0 = 0, seed = 1, ...)
}

test_that("the table, the covariance and the intervals follow the delta method", {
  answer <- moments_answer(interval = "wald")
  table <- as.data.frame(answer)
  expect_named(table, c("term", "estimate", "stat_se", "mc_se", "grid_bias", "lower", "upper"))
  expect_identical(dimnames(answer$gradient), list(c("first", "second"), c("mu", "sigma")))
  expect_close(table$stat_se, sqrt(c(0.04, 0.08)), 1e-3)
  expect_close(vcov(answer), c(0.04, 0.04, 0.04, 0.08), 1e-3)
  expect_equal(unname(confint(answer)), cbind(table$lower, table$upper))
  narrow <- confint(answer, "first", level = 0.5)
  expect_identical(dimnames(narrow), list("first", c("25 %", "75 %")))
  expect_close(narrow, qnorm(c(0.25, 0.75), 0.5, 0.2), 1e-3)
})

test_that("Monte Carlo error widens the interval", {
  table <- as.data.frame(moments_answer(paths = 100, sampling = "plain", interval = "wald"))
  half <- qnorm(0.975) * sqrt(table$stat_se^2 + table$mc_se^2)
  expect_close(table$upper - table$estimate, half, 0.02)
})

test_that("the summary shares the variance among the parameters", {
  shares <- summary(moments_answer())
  expect_equal(shares$parameters$share, c(1, 0, 0.5, 0.5), tolerance = 1e-3)
  expect_output(print(shares), "second +sigma .*50\\.0%")
})

test_that("print() fits a screen, and names the largest error, the measure and the start", {
  printed <- function(answer) paste(capture.output(print(answer)), collapse = " ")
  expect_match(printed(moments_answer()), "stat_se\\) dominates.*real-world.*x = 0")
  prices <- mc_error(known_stock, european_option(81:120, 1, 0.03), x0 = 100, seed = 1)
  expect_match(printed(prices), "28 more terms.*mc_se\\) dominates.*risk-neutral at rate 0.03")
  expect_lte(length(capture.output(print(prices))), 24)
  expect_output(print(expected_value(~t, 2, until = ~ x < 0)), "horizon 2, until x < 0")
})

test_that("confint() names a term that the answer lacks", {
  expect_error(confint(moments_answer(), "third"), "third", class = "mcerror_error")
})

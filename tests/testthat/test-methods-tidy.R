test_that("tidy() and glance() agree with a regression on a constant", {
  fit <- fit_model(iid_model("norm"), precip)
  line <- lm(precip ~ 1)
  table <- tidy(fit, conf.int = TRUE, conf.level = 0.9, type = "information", interval = "wald")
  error <- sqrt(vcov(line)[[1]] * 69 / 70)
  expect_equal(table$term, c("mean", "sd"))
  expect_close(
    table[1, -1],
    c(mean(precip), error, mean(precip) + qnorm(c(0.05, 0.95)) * error),
    1e-6
  )
  expect_close(glance(fit)[-1], c(2, logLik(line), AIC(line), BIC(line), 70), 1e-10)
})

test_that("known parameters have no error and no likelihood", {
  fit <- as_fit(iid_model("exp"), c(rate = 2))
  expect_equal(tidy(fit), data.frame(term = "rate", estimate = 2, std.error = 0))
  expect_true(is.na(glance(fit)$AIC))
})

test_that("a gamma quantile in large units has the known error, in a tidy table", {
  x <- c(1.2, 3.4, 0.7, 8.9, 2.2, 5.1, 0.3, 12.6, 4.4, 1.9)
  for (unit in c(1e9, 1e-9)) {
    fit <- fit_model(iid_model("gamma"), x * unit)
    answer <- mc_error(
      fit,
      value_at_risk(~x, 0.99),
      vcov = "information",
      interval = "wald",
      seed = 1
    )
    expect_estimate(answer, 17.46694 * unit)
    table <- tidy(answer, conf.level = 0.9)
    expect_equal(table$std.error / unit, 6.1798, tolerance = 0.02)
    expect_equal((table$conf.high - table$estimate) / table$std.error, qnorm(0.95))
  }
})

test_that("tidy() has the intervals of confint()", {
  fit <- fit_model(iid_model("lnorm"), rivers)
  ends <- function(...) unname(as.matrix(tidy(fit, TRUE, ...)[c("conf.low", "conf.high")]))
  expect_equal(ends(), unname(confint(fit)))
  expect_equal(ends(0.8, "information"), unname(confint(fit, level = 0.8, vcov = "information")))
  expect_error(confint(fit, parm = ~sdlog), "parm", class = "mcerror_bad_argument")
})

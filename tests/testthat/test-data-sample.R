test_that("values that a law cannot give are counted and located", {
  x <- c(310, 0, 1250, 87, -40, 0, 560)
  for (law in c("lnorm", "gamma", "weibull")) {
    pattern <- paste0("positive.*", law, ".*3.*position\\s2")
    expect_error(fit_model(iid_model(law), x), pattern, class = "mcerror_not_positive")
  }
  expect_error(fit_model(iid_model("exp"), x), "negative.*position\\s5")
  expect_error(suppressMessages(fit_model(iid_model("exp"), c(NA, x))), "position\\s6")
  expect_error(fit_model(iid_model("beta"), c(0.2, 1, 0.4)), class = "mcerror_out_of_range")
  expect_error(fit_model(iid_model("pois"), c(1, 2.5, 3)), "whole", class = "mcerror_out_of_range")
})

test_that("missing values are left out aloud, with their flags and thresholds", {
  data <- data.frame(x = c("4", ".", "7", "12"), d = c(1, 1, 2, 3), capped = c(0, NA, 0, 1))
  expect_message(
    fit <- fit_model(iid_model("exp"), data, truncation = "d", censored = "capped"),
    class = "mcerror_missing"
  )
  expect_equal(coef(fit), c(rate = 2 / (3 + 5 + 9)), tolerance = 1e-6)
  expect_output(print(fit), "3 values, 1 censored, truncated at 1 to 3.*1 missing value")
})

test_that("samples that cannot be fitted are refused by cause", {
  refused <- function(class, x, ..., law = "gamma") {
    expect_error(fit_model(iid_model(law), x, ...), class = paste0("mcerror_", class))
  }
  refused("too_little_data", numeric())
  refused("too_little_data", data.frame(x = c(NA, NA)))
  refused("too_little_data", c(1, 2))
  refused("constant_series", rep(3, 5))
  refused("constant_series", rep(0, 5), law = "pois")
  refused("no_maximum", 1:4, censored = rep(TRUE, 4))
  refused("bad_data", 1:4, censored = c(0, 2, 0, 0))
  refused("bad_data", 1:4, censored = c(TRUE, NA, FALSE, FALSE))
  refused("bad_data", 1:4, truncation = c(0, NA, 0, 0))
  refused("bad_argument", 1:4, truncation = c(0, 1))
  refused("bad_argument", 1:4, truncation = NA_real_)
  refused("bad_argument", 1:4, exposure = 2)
  refused("bad_argument", 1:4, method = "euler")
  refused("unknown_name", data.frame(x = 1:4), censored = "{stop()}")
  expect_error(fit_model(gbm_model(), dax, truncation = 1), class = "mcerror_bad_argument")
})

test_that("a wholly empty row is dropped with no message, and flags may be text", {
  data <- data.frame(x = c("4", " ", "7", "12"), capped = c("FALSE", "", "false", "TRUE"))
  fit <- expect_silent(fit_model(iid_model("exp"), data, censored = "Capped"))
  expect_close(coef(fit), 2 / 23, 1e-6)
})

test_that("a Surv object keeps its censoring and its entry times", {
  skip_if_not_installed("survival")
  life <- qexp(ppoints(100), 0.1)
  seen <- pmin(life, 12)
  rate_of <- function(...) coef(fit_model(iid_model("exp"), ...))
  right <- survival::Surv(seen, life < 12)
  rate <- sum(life < 12) / sum(seen)
  expect_close(rate_of(right), rate, 1e-6)
  expect_close(rate_of(right, value = "time"), rate, 1e-6)
  expect_close(rate_of(data.frame(id = 1:100, right), value = "right"), rate, 1e-6)
  expect_close(
    rate_of(survival::Surv(seen, ifelse(life < 12, seen, NA), type = "interval2")),
    rate,
    1e-6
  )
  expect_close(rate_of(survival::Surv(seen / 2, seen, life < 12)), 2 * rate, 1e-6)
  expect_error(rate_of(survival::Surv(seen, life < 12, type = "left")), class = "mcerror_bad_data")
  expect_error(rate_of(survival::Surv(seen, factor(1:100 %% 3))), class = "mcerror_bad_data")
  expect_error(rate_of(right, censored = life > 12), class = "mcerror_bad_argument")
  expect_error(fit_model(gbm_model(), right, dt = 1), class = "mcerror_bad_data")
})

test_that("a law with a threshold is fitted to the peaks over it", {
  peaks <- rivers[rivers >= 600]
  model <- iid_model("pareto1")
  expect_message(
    fit <- fit_model(model, rivers, truncation = 600),
    paste(141 - length(peaks), "values")
  )
  expect_close(coef(fit), 1 / mean(log(peaks / 600)), 1e-6)
  expect_error(fit_model(model, rivers, truncation = 1e4), "Every", class = "mcerror_out_of_range")
  expect_error(fit_model(model, rivers, truncation = 600, censored = rivers < 300), "either side")
})

months <- data.frame(
  day = seq(as.Date("2023-01-01"), by = "month", length.out = 8),
  close = c(100, 104, 101, 108, 112, 109, 117, 121)
)

test_that("rows are put in time order", {
  fit <- fit_model(gbm_model(), months[8:1, ], value = "close", time = "day", dt = 1 / 12)
  expect_close(coef(fit), c(0.335264, 0.130279), 1e-5)
  expect_equal(fit$last, c(x = 121))
})

test_that("a repeated time, or none, is an error", {
  expect_error(
    fit_model(gbm_model(), months[c(1:4, 4:8), ], value = "close", time = "day"),
    "2023-04-01",
    class = "mcerror_repeated_time"
  )
  expect_error(fit_model(gbm_model(), months$close), "dt", class = "mcerror_missing_dt")
  expect_error(clock_of(c(1, NA, 3)), "row 2", class = "mcerror_bad_data")
})

test_that("a missing value is a longer step, in numbers, text and factors", {
  quotes <- c(
    "4.10",
    "4.16",
    "4.21",
    ".",
    "4.19",
    "4.14",
    "4.12",
    "",
    "NA",
    "4.05",
    "4.07",
    "4.11",
    "4.15",
    "4.16"
  )
  fit <- fit_model(ou_model(), suppressWarnings(as.numeric(quotes)), dt = 1 / 260)
  expect_close(coef(fit), c(89.741, 4.145025, 0.676498), 1e-5)
  expect_lt(abs(logLik(fit) - 18.6654), 1e-4)
  for (rate in list(quotes, factor(quotes))) {
    expect_message(
      other <- fit_model(ou_model(), data.frame(rate), value = "rate", dt = 1 / 260),
      "3 values"
    )
    expect_equal(coef(other), coef(fit))
  }
  expect_equal(read_series(c(NA, 1, 2, NA, 4), "x", NULL, NULL, 2)$series$time, c(0, 2, 6))
})

test_that("the clock starts at 0 unless the times are numbers", {
  expect_equal(clock_of(c(1990, 1990.5, 1992)), c(1990, 1990.5, 1992))
  quarters <- ts(1:3, start = 1990, frequency = 4)
  expect_equal(read_series(quarters, "x", NULL, NULL, NULL)$series$time, 0:2 / 4)
  expect_equal(read_series(quarters, "x", NULL, NULL, 5)$series$time, c(0, 5, 10))
})

months <- data.frame(
  day = seq(as.Date("2023-01-01"), by = "month", length.out = 8),
  close = c(100, 104, 101, 108, 112, 109, 117, 121)
)

clock_of <- function(time) read_series(seq_along(time), "x", NULL, time, NULL)$series$time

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

test_that("months and quarters are equal steps, and other dates keep the calendar", {
  expect_equal(clock_of(c("1946-12", "1947-01", "1947-02", "1947-04")), c(0, 1, 2, 4) / 12)
  expect_equal(clock_of(c("2023-03-31", "2023-06-30", "2023-09-29", "2023-12-29")), 0:3 / 4)
  for (days in list(0:20, 0:20 * 7, 0:8 * 28)) {
    expect_equal(clock_of(as.Date("2023-01-02") + days), days / 365.25)
  }
  expect_equal(clock_of(c("2023-01-02T09:00:00Z", "2023/1/2 15:00")), c(0, 0.25) / 365.25)
})

test_that("weekdays run on trading time, in the data's own zone", {
  days <- as.Date("2023-01-02") + 0:364
  days <- days[as.POSIXlt(days)$wday %in% 1:5]
  expected <- 0:260 / 260 * 364 / 365.25
  expect_equal(clock_of(days), expected)
  expect_equal(clock_of(as.POSIXct(format(days), tz = "Pacific/Auckland")), expected)
  expect_match(read_series(1:261, "x", NULL, days, NULL)$notes, "trading time")
  expect_equal(clock_of(days[-(101:160)]), expected[-(101:160)], tolerance = 0.02)
})

test_that("dates held as numbers stand as they are, with a warning", {
  fit_at <- function(time, ...) fit_model(brownian_model(), c(1, 3, 2, 5, 4), time = time, ...)
  expect_warning(fit_at(c(20200130, 20200131, 20200203:20200205)), class = "mcerror_coded_dates")
  expect_warning(fit_at(c(201911, 201912, 202001:202003)), class = "mcerror_coded_dates")
  expect_warning(fit_at(43860 + c(0, 1, 4:6)), "1899-12-30")
  expect_silent(fit_at(43860 + c(0, 1, 4:6), dt = 1 / 252))
  expect_silent(fit_at(2001:2005))
})

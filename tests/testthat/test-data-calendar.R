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

test_that("a change to summer time does not shorten a day, in any zone", {
  local <- as.POSIXct(paste(as.Date("2023-03-01") + 0:39, "16:00"), tz = "America/New_York")
  expect_equal(clock_of(local), 0:39 / 365.25)
  expect_equal(clock_of(.POSIXct(local, "UTC")), 0:39 / 365.25)
})

# Bars at the `minutes` of each of the `days`, with a yearly volatility of 0.2. The `shares` divide
# a day's variance among the steps to each bar. Only the moves' signs are random, and their squares
# alternate about the variance from day to day, so the fit has no sampling error.
bars <- function(minutes, shares, days = weekdays_2022[1:121], zone = "America/New_York") {
  clock <- sprintf("%02d:%02d", minutes %/% 60, minutes %% 60)
  when <- as.POSIXct(paste(rep(days, each = length(minutes)), clock), tz = zone)
  sizes <- 0.2 * sqrt(c(outer(shares / sum(shares), rep_len(c(0.9, 1.1), length(days)))) / 261)
  signs <- with_seed(1, sample(c(-1, 1), length(when), replace = TRUE))
  data.frame(when, price = 100 * exp(cumsum(sizes * signs)))
}

# The drift of the random signs takes a share of about 1 / rows from the variance.
expect_volatility <- function(data) {
  fit <- fit_model(gbm_model(), data, time = "when")
  expect_close(coef(fit)[["sigma"]], 0.2, 0.01)
  invisible(fit)
}

test_that("intraday bars have the volatility of their days, however much the nights move", {
  minutes <- seq(575, 960, 5)
  for (night in c(0, 1, 39)) {
    data <- bars(minutes, c(night, rep(1, 77)))
    fit <- expect_volatility(data)
  }
  expect_close(sd(residuals(fit)[78 * 1:120]), 1, 0.05)
  expect_match(fit$notes, "trading time")
  expect_volatility(transform(data, when = .POSIXct(when, "UTC")))
  expect_volatility(transform(data, when = format(when, "%F %T%z")))
  expect_volatility(data[1:312, ])
  expect_volatility(data[-(78 * 30 + 1:2340), ])
  grid <- data.frame(when = seq(min(data$when), max(data$when), 300))
  expect_volatility(merge(grid, data, all.x = TRUE))
})

test_that("lunch breaks, opens and closes, and weekends alone are closures too", {
  lunch <- c(seq(540, 690, 10), seq(750, 900, 10))
  expect_volatility(bars(lunch, c(9, rep(1, 15), 0.5, rep(1, 15)), zone = "Asia/Tokyo"))
  expect_volatility(bars(c(570, 960), c(1, 3)))
  expect_volatility(bars(60 * 0:23, rep(1, 24), zone = "UTC"))
})

test_that("a market that never closes keeps the calendar, through an outage and at random times", {
  hours <- setdiff(0:999, 300:330)
  ticks <- with_seed(1, cumsum(rexp(3000, 60)))
  for (time in list(hours, ticks)) {
    expect_equal(clock_of(.POSIXct(3600 * time, "UTC")), (time - time[[1]]) / 24 / 365.25)
  }
})

test_that("later bars go on the record's trading time", {
  data <- bars(seq(570, 930, 60), c(3, rep(1, 6)))
  record <- read_series(data[1:700, ], "x", NULL, "when", NULL)
  reader <- new_reader(record, data, NULL, "when")
  later <- read_more(reader, "x", setNames(data[701:714, ], c("WHEN", "price")), NULL, NULL)
  steps <- diff(c(record$series$time[[700]], later$series$time))
  expect_equal(steps, diff(record$series$time)[7:20])
})

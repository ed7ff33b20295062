clock_in <- function(data, dt = NULL) read_series(data, "x", NULL, "when", dt)$series$time

expect_cured <- function(when, dates) {
  data <- data.frame(when, x = seq_along(when))
  error <- testthat::expect_error(clock_in(data), class = "mcerror_coded_dates")
  testthat::expect_equal(clock_in(cured(data, error)), clock_of(dates))
}

test_that("dates held as numbers are refused, with the line of R that converts them", {
  days <- as.numeric(weekdays_2022)
  digits <- function(dates, format) as.numeric(format(dates, format))
  codes <- list(
    86400 * days,
    86400e3 * days,
    86400e9 * days,
    days + 25569,
    days + 25569 + 16 / 24,
    days,
    digits(weekdays_2022, "%Y%m%d"),
    digits(weekdays_2022, "%Y%m%d1630")
  )
  for (when in codes) {
    expect_cured(when, weekdays_2022)
  }
  months <- seq(as.Date("1946-12-01"), by = "month", length.out = 120)
  for (when in list(86400 * as.numeric(months), as.numeric(months) + 25569)) {
    expect_cured(when, months)
  }
  expect_cured(digits(months, "%Y%m"), months)
  expect_cured(digits(months, "%Y.%m"), months)
  expect_cured(rep(1947:1956, each = 4) + 1:4 / 10, months[seq(1, 120, 3)])
  expect_error(
    fit_model(risk_model("exp"), 1:3, time = 43860 + 0:2, exposure = 2),
    class = "mcerror_coded_dates"
  )
})

test_that("I() or dt says that such numbers are meant, and ordinary times need neither", {
  expect_equal(clock_of(I(44000 + 0:9)), 44000 + 0:9)
  expect_equal(clock_in(data.frame(when = I(2e9 + 0:9), x = 1:10)), 2e9 + 0:9)
  expect_equal(clock_of(44000 + 0:9, dt = 2), 2 * 0:9)
  for (time in list(
    2001:2020,
    1990 + 0:99 / 12,
    1990 + 0:99 / 100,
    1:3e4,
    1e4 + 1:50,
    0:50 * 3.6e7
  )) {
    expect_equal(clock_of(time), time)
  }
})

test_that("a misread two-digit year is refused, unless it is meant", {
  early <- as.Date(format(weekdays_2022, "%d-%m-%y"))
  expect_error(clock_of(early), "two-digit", class = "mcerror_coded_dates")
  months <- seq(as.Date("1962-01-01"), by = "month", length.out = 240)
  late <- as.Date(format(months, "%m/%d/%y"), "%m/%d/%y")
  expect_cured(late, months)
  expect_error(clock_of(late, dt = 1 / 12), class = "mcerror_coded_dates")
  expect_equal(max(clock_of(I(late))), 100 - 1 / 12)
  expect_equal(clock_of(as.Date("0022-01-03") + 0:4, dt = 1), 0:4)
  expect_equal(clock_of(seq(as.Date("1970-01-01"), by = "year", length.out = 99)), 0:98)
})

test_that("dates that read one way are read, however they are spelled", {
  withr::local_locale(LC_TIME = "C")
  times <- as.POSIXct(c("2022-01-03 16:00", "2022-10-31 09:30", NA), "UTC")
  expect_read <- function(formats, unit) {
    for (format in formats) {
      for (case in list(identity, toupper)) {
        read <- as_times(case(format(times, format)), "when")
        expect_equal(
          as.numeric(read),
          as.numeric(trunc(times, unit)),
          tolerance = 0,
          label = format
        )
      }
    }
  }
  expect_read(c("%Y", "%Y-01-01"), "years")
  expect_read(c("%Y-%m", "%m/%Y", "%b %Y", "%B-%Y", "%YM%m"), "months")
  expect_read(c("%F", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m-%d-%Y"), "days")
  expect_read(c("%e %b %Y", "%d-%b-%Y", "%d%b%Y", "%B %e, %Y", "%A, %d %B %Y", "%d. %B %Y"), "days")
  expect_read(c("%F %R", "%FT%TZ", "%F %T UTC", "%m/%d/%Y %I:%M %p", "%Y%m%dT%H%M%S"), "mins")
  expect_equal(diff(as.numeric(as_times(c("2022-01-03", "2022-01-03 00:00:01.5"), "when"))), 1.5)
  expect_identical(as_times(c("0.5", "null", "44562"), "when"), c(0.5, NA, 44562))
})

test_that("an offset from UTC gives the instant, and keeps the local day", {
  noon <- as.numeric(as.POSIXct("2022-01-03 12:00", "UTC"))
  clocks <- c("07:00:00-05:00", "17:30:00.0+05:30", "13:00+01", "08:30:00 -0330", "12:00:00Z")
  expect_identical(as.numeric(as_times(paste("2022-01-03", clocks), "when")), rep(noon, 5))
  firsts <- seq(as.Date("2022-01-01"), by = "month", length.out = 24)
  for (zone in c("America/New_York", "Europe/London", "Australia/Sydney")) {
    for (days in list(weekdays_2022, firsts, weekdays_2022[[1]] + 0:400)) {
      text <- format(as.POSIXct(format(days), zone), "%F %T%z")
      expect_equal(clock_of(text), clock_of(days))
    }
  }
})

test_that("dates that read both ways are refused, with a line of R for each", {
  data <- data.frame(when = c("01/03/2020", "02/03/2020"))
  error <- expect_error(as_times(data$when, "when"), "ambiguous", class = "mcerror_bad_data")
  expect_equal(format(cured(data, error, 1)$when), c("2020-03-01", "2020-03-02"))
  expect_equal(format(cured(data, error, 2)$when), c("2020-01-03", "2020-02-03"))
  data <- data.frame(when = "1.3.2020 4:05:06 PM")
  error <- expect_error(as_times(data$when, "when"), class = "mcerror_bad_data")
  expect_equal(format(cured(data, error)$when), "2020-03-01 16:05:06")
})

test_that("a two-digit year in text is refused, with the line of R that reads it", {
  withr::local_locale(LC_TIME = "C")
  days <- as.Date(c("1980-01-01", "1980-12-01"))
  for (format in c("%d-%b-%y", "%d.%m.%y", "%b-%y")) {
    data <- data.frame(when = format(days, format))
    error <- expect_error(as_times(data$when, "when"), "century", class = "mcerror_bad_data")
    expect_equal(cured(data, error)$when, days)
  }
})

test_that("what is not a date is refused by its row", {
  for (bad in c(
    "20-04-03",
    "2020-02-30",
    "2020-04-03 10:00 EST",
    "2020-04-03x",
    "Total",
    "1/13/2020"
  )) {
    expect_error(as_times(c("13/01/2020", bad), "day"), "row\\s2", class = "mcerror_bad_data")
  }
})

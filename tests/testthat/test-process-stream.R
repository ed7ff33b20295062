x <- ou_record(600, 0.25)

test_that("later rows go on the record's own clock", {
  days <- as.Date("2001-01-01") + 0:900
  clocks <- list(
    numbers = 1950 + cumsum(rep(c(0.2, 0.3), 300)),
    months = format(seq(days[[1]], by = "month", length.out = 600), "%Y-%m"),
    days = days[1:600],
    hours = as.POSIXct("2001-03-01", tz = "Europe/Paris") + 3600 * 1:600
  )
  for (when in clocks) {
    data <- data.frame(when, other = 0, level = replace(x, c(1, 400, 450), NA))
    run <- function(rows) {
      mle_process(ou_model(), data[rows, ], "level", "when", learning = span)
    }
    span <- diff(fit_model(ou_model(), data, "level", "when")$series$time[c(1, 101)])
    updated <- Reduce(update, list(data[401, ], data[500:402, ], data[501:600, ]), run(1:400))
    expect_equal(as.data.frame(updated), as.data.frame(run(1:600)))
  }
})

test_that("trading days stay one step apart over a weekend", {
  days <- as.Date("2001-01-01") + 0:900
  days <- days[as.POSIXlt(days)$wday %in% 1:5][1:600]
  process <- update(mle_process(ou_model(), x[1:500], time = days[1:500]), x[501], time = days[501])
  expect_equal(diff(tail(unique(as.data.frame(process)$time), 2)), process$dt)
  expect_error(update(process, x[502]), class = "mcerror_missing_time")
})

test_that("a ts keeps its place", {
  series <- ts(x, start = 1850, frequency = 4)
  process <- mle_process(ou_model(), window(series, end = c(1949, 4)), learning = 20)
  whole <- mle_process(ou_model(), replace(series, 401:404, NA), learning = 20)
  expect_equal(coef(update(process, window(series, start = 1951))), coef(whole))
  expect_error(update(process, window(series, start = 1949)), class = "mcerror_time_goes_back")
  expect_error(update(process, ts(1:3, start = 1950)), class = "mcerror_bad_argument")
})

test_that("new data must move on in time, and suit the model", {
  data <- data.frame(t = 1:600 / 4, x = x + 5)
  process <- mle_process(cir_model(), data[1:500, ], time = "t")
  expect_error(update(process, data[500:510, ]), class = "mcerror_time_goes_back")
  expect_error(update(process, data.frame(t = 200, x = -1)), class = "mcerror_not_positive")
  expect_identical(update(process, data[0, ]), process)
  months <- seq(as.Date("1950-01-01"), by = "month", length.out = 600)
  monthly <- mle_process(ou_model(), x, time = months)
  expect_error(update(monthly, 5, time = months[600] + 9), class = "mcerror_time_goes_back")
})

prices <- c(100, 104, 101, 108, 112, 109, 117, 121)
firsts <- seq(as.Date("2023-01-01"), by = "month", length.out = 8)
plain <- fit_model(gbm_model(), prices, dt = 1 / 12)$series

series_of <- function(...) fit_model(gbm_model(), ...)$series

test_that("matrices and data frames give the same series as a vector", {
  expect_equal(series_of(cbind(prices), dt = 1 / 12), plain)
  expect_equal(series_of(cbind(a = 1, b = prices), value = "b", dt = 1 / 12), plain)
  expect_equal(series_of(data.frame(when = factor(firsts), prices), time = "when"), plain)
  expect_equal(series_of(ts(prices, frequency = 12)), plain)
})

test_that("zoo and xts series bring their own times", {
  skip_if_not_installed("xts")
  expect_equal(series_of(zoo::zoo(prices, firsts)), plain)
  expect_equal(series_of(zoo::zoo(prices, zoo::as.yearmon(firsts))), plain)
  expect_equal(series_of(xts::xts(prices, firsts)), plain)
})

test_that("what is not a number is named with its column", {
  for (bad in c("1,5", "4%", "{x}", "Inf")) {
    error <- expect_error(
      series_of(data.frame(close = c(1, bad, 3)), dt = 1),
      "close",
      class = "mcerror_bad_data"
    )
    expect_match(conditionMessage(error), bad, fixed = TRUE)
  }
  expect_error(series_of(firsts, dt = 1), "numbers", class = "mcerror_bad_data")
  expect_error(series_of(list(1, 2), dt = 1), class = "mcerror_bad_argument")
})

test_that("columns and dates are never guessed", {
  expect_error(series_of(EuStockMarkets), "value", class = "mcerror_bad_data")
  expect_error(series_of(EuStockMarkets, value = "dax"), "DAX", class = "mcerror_unknown_name")
  for (bad in c("03/04/2020", "20-04-03", "2020-02-30", "2020-04-03 10:00:00+02:00")) {
    expect_error(as_times(c("2020-01-01", bad), "day"), "row 2", class = "mcerror_bad_data")
  }
})

test_that("a file that read.csv() split wrongly is refused, with the cause", {
  from_lines <- function(lines, ...) fit_model(iid_model("exp"), read.csv(text = lines), ...)
  expect_error(from_lines(c("id;loss", "a;1,68", "b;2,09", "c;1,73")), "semicolons")
  expect_error(from_lines(c("id\tloss", "a\t1.68", "b\t2.09"), value = "loss"), "tabs")
  expect_error(from_lines(c("Claims,", "id,loss", "a,1.68", "b,2.09"), value = "loss"), "skip")
})

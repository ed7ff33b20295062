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

test_that("an explicit time wins over the frequency of a ts", {
  expect_equal(series_of(ts(prices), time = firsts), plain)
})

test_that("a column is never guessed, and its name matches in any case if only one does", {
  expect_error(series_of(EuStockMarkets), "value", class = "mcerror_bad_data")
  expect_error(series_of(EuStockMarkets, value = "dow"), "DAX", class = "mcerror_unknown_name")
  expect_error(series_of(list(1, 2), dt = 1), class = "mcerror_bad_argument")
  data <- data.frame(WHEN = firsts, Adj.Close = prices)
  expect_equal(series_of(data, time = "when"), plain)
  expect_equal(series_of(data, value = "adj close", time = "When"), plain)
  two <- data.frame(CLOSE = 2 * prices, Close = prices)
  expect_equal(series_of(two, value = "Close", dt = 1 / 12), plain)
  expect_error(series_of(two, value = "close", dt = 1), "CLOSE", class = "mcerror_unknown_name")
  expect_error(series_of(cbind(a = prices, a = 1), value = "a"), class = "mcerror_unknown_name")
})

test_that("states find their columns in any case, but not the row numbers of write.csv()", {
  values_of <- function(data) read_series(data, c("x", "v"), NULL, NULL, 1)$series$values
  expected <- cbind(x = prices, v = 1 / prices)
  expect_equal(values_of(data.frame(V = 1 / prices, other = 0, X = prices)), expected)
  expect_equal(values_of(data.frame(X = 1:8, v = 1 / prices, price = prices, X.1 = NA)), expected)
})

test_that("a file that read.csv() split wrongly is refused, with the cause", {
  from_lines <- function(lines, ...) fit_model(iid_model("exp"), read.csv(text = lines), ...)
  expect_error(from_lines(c("id;loss", "a;1,68", "b;2,09", "c;1,73")), "semicolons")
  expect_error(from_lines(c("id\tloss", "a\t1.68", "b\t2.09"), value = "loss"), "tabs")
  expect_error(from_lines(c("Claims,", "id,loss", "a,1.68", "b,2.09"), value = "loss"), "skip")
})

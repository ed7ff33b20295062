read_prices <- function(prices, ...) read_series(prices, "x", NULL, ...)

test_that("a split or a slip of units is warned of, by its row in the data as given", {
  prices <- daily_prices()
  warned <- function(prices, pattern, time = weekdays_2022) {
    expect_warning(read_prices(prices, time, NULL), pattern, class = "mcerror_dominant_step")
  }
  split <- replace(prices, 300:520, prices[300:520] / 2)
  warned(split, "row\\s300\\b")
  warned(rev(split), "row\\s221\\b", rev(weekdays_2022))
  warned(replace(prices, 200, 100 * prices[[200]]), "row\\s200\\b.*row\\s201\\b")
  warned(replace(prices, c(3, 520), c(NA, prices[[520]] / 100)), "row\\s520\\b")
  warned(replace(prices - 200, 50, 0), "row\\s50\\b")
})

test_that("short series, fast growth and a long gap are not warned of", {
  noise <- with_seed(1, matrix(rnorm(8 * 200), 8))
  expect_silent(apply(noise, 2, function(x) read_prices(cumsum(x), NULL, 1)))
  expect_silent(read_prices(exp(cumsum(1 + noise[1:30] / 10)), NULL, 1))
  time <- c(1:100, 1e4 + 1:100)
  expect_silent(read_prices(cumsum(noise[1:200] * sqrt(diff(c(0, time)))), time, NULL))
})

test_that("under a model with jumps a crash is no fault, but a split still is", {
  prices <- daily_prices(100)
  fallen <- function(factor) replace(prices, 50:100, factor * prices[50:100])
  expect_warning(read_prices(fallen(0.78), NULL, 1), class = "mcerror_dominant_step")
  expect_silent(read_prices(fallen(0.78), NULL, 1, has_jumps = TRUE))
  expect_warning(read_prices(fallen(2 / 3), NULL, 1, has_jumps = TRUE), "row\\s50")
})

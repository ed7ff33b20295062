test_that("a rate that can only be a percent is an error, unless it is in I()", {
  for (rate in list(5, -0.6, c(0.03, 1.5))) {
    expect_error(check_rate(rate), "percent", class = "mcerror_percent")
    expect_identical(check_rate(I(rate)), rate)
  }
  expect_identical(expect_silent(check_rate(c(-0.2, 0, 1))), c(-0.2, 0, 1))
  expect_error(european_option(100, 2, -0.6, "put"), class = "mcerror_percent")
})

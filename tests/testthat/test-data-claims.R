fit_claims <- function(time, ...) {
  fit_model(risk_model("exp"), seq_along(time), time = time, ...)
}

test_that("dates are counted by calendar year, in any order and with empty years", {
  dates <- c("2023-12-31", "2020-03-01", "2020-03-01", "2021-01-01", "2020-12-31")
  fit <- fit_claims(dates, exposure = 4)
  expect_equal(fit$series[c("counts", "spans")], list(counts = c(3, 1, 0, 1), spans = rep(1, 4)))
  expect_equal(coef(fit)[["lambda"]], 5 / 4)
  expect_equal(fit_claims(as.Date(dates))$exposure, 1400 / 365.25)
})

test_that("a record may start or end within a period", {
  periods <- function(...) fit_claims(...)$series[c("counts", "spans")]
  expect_equal(periods(c(0.1, 1.2, 2.4), exposure = 2.5)$spans, c(1, 1, 0.5))
  expect_equal(periods(c(0.6, 1.2, 2.9), exposure = 2.5)$spans, c(0.5, 1, 1))
  expect_equal(periods(c(0.6, 0.7, 2.3)), list(counts = c(2, 0, 1), spans = c(0.4, 1, 0.3)))
})

test_that("a claim in a sliver of a period is not taken for overdispersion", {
  expect_null(fit_claims(c(0.9999, 1.5, 2.2, 2.6, 3.5, 4.0001))$notes)
})

test_that("years given as labels need an exposure", {
  years <- rep(2001:2005, each = 20)
  expect_warning(fit_claims(years), class = "mcerror_coarse_times")
  expect_equal(fit_claims(years, exposure = 5)$series$counts, rep(20, 5))
})

test_that("records that cannot be read are refused by cause", {
  model <- risk_model("exp")
  expect_error(fit_model(model, 1:5), "exposure", class = "mcerror_missing_exposure")
  expect_error(fit_model(model, numeric(), exposure = 1), "empty")
  expect_error(fit_model(model, c(1, -2, 3), exposure = 1), "negative")
  expect_error(fit_model(model, c(1, NA, 3), exposure = 1), "row 2", class = "mcerror_bad_data")
  expect_error(fit_claims(c(1, NA, 3)), "row 2", class = "mcerror_bad_data")
  expect_error(fit_claims(c(1, 4, 9), exposure = 2), class = "mcerror_bad_argument")
  expect_error(fit_claims(1:3, truncation = c(0, 1, 1)), class = "mcerror_bad_argument")
})

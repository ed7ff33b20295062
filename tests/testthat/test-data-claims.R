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

test_that("an empty row is no claim, but one with a date has lost its amount", {
  claims <- data.frame(date = as.Date("1980-01-03") + 24 * 1:60, loss = qlnorm(ppoints(60)))
  fit <- function(data, ...) coef(fit_model(risk_model("exp"), data, "loss", exposure = 4, ...))
  expected <- c(lambda = 15, rate = 1 / mean(claims$loss))
  holed <- claims[c(1:30, NA, 31:60), ]
  expect_close(expect_silent(fit(holed, time = "date")), expected, 1e-6)
  expect_close(fit(rbind(format(claims, digits = 15), ""), time = "date"), expected, 1e-6)
  expect_message(alone <- fit(holed["loss"]), "1 empty row")
  expect_close(alone, expected, 1e-6)
  claims$loss[[17]] <- NA
  expect_error(fit(claims, time = "date"), "row 17", class = "mcerror_bad_data")
  expect_error(fit(claims), "row 17", class = "mcerror_bad_data")
  expect_error(fit(claims["loss"], time = claims$date), "row 17", class = "mcerror_bad_data")
})

test_that("claims below the truncation are left out aloud, and still show the record's length", {
  expect_message(
    fit <- fit_model(risk_model("exp"), c(1, 7, 5, 2, 9, 3), time = 0:5 / 2 + 0.25, truncation = 5),
    "3 claims",
    class = "mcerror_below_truncation"
  )
  expect_close(coef(fit), c(3 / 2.5, 1 / 2), 1e-6)
  expect_output(print(fit), "3 claims below the truncation")
})

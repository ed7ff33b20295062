test_that("missing marks are missing in any case", {
  marks <- c("", " ", ".", "NA", "null", "NULL", "N/A", "n/a", "#N/A", "NaN", "nan")
  expect_identical(as_numbers(c("1.5", marks), "x"), c(1.5, rep(NA, 11)))
  expect_identical(as_numbers(factor(c("20", "null", "3")), "x"), c(20, NA, 3))
})

test_that("separators are read where the column shows what they are", {
  read <- list(
    list(c("84,381.2", "-1,234"), c(84381.2, -1234)),
    list(c("1,234", "999.5"), c(1234, 999.5)),
    list(c("1,234,567", "1,234"), c(1234567, 1234)),
    list(c("84.381,2", "7"), c(84381.2, 7)),
    list(c("1.000.000", "2.000"), c(1e6, 2000)),
    list(c("0,050", "1,330", "."), c(0.05, 1.33, NA)),
    list(c("1.330", "1.280", "0"), c(1.33, 1.28, 0)),
    list(c("2.125", "10"), c(2.125, 10)),
    list(c("1\u00a0234.5", "1'234", "1,23,456.5"), c(1234.5, 1234, 123456.5)),
    list(c("$1,234.50", "\u2212$3", "1e3"), c(1234.5, -3, 1000))
  )
  for (case in read) {
    expect_identical(as_numbers(case[[1]], "x"), case[[2]])
  }
})

test_that("an ambiguous separator is refused, with a line of R for each reading", {
  for (text in list(c("950", "1,230"), c("950", "1.230"))) {
    data <- data.frame(price = text)
    error <- expect_error(as_numbers(text, "price"), "row 2", class = "mcerror_bad_data")
    expect_setequal(
      c(cured(data, error, 1)$price[[2]], cured(data, error, 2)$price[[2]]),
      c(1230, 1.23)
    )
  }
})

test_that("what is not a number is named with its column and row", {
  for (bad in c("1,5", "1,2,3", "4%", "{x}", "Inf", "-")) {
    error <- expect_error(as_numbers(c("1.25", bad, "3"), "close"), class = "mcerror_bad_data")
    expect_match(conditionMessage(error), "close.*row\\s2")
    expect_match(conditionMessage(error), bad, fixed = TRUE)
  }
  expect_error(as_numbers(c("$1", "\u20ac2"), "x"), class = "mcerror_bad_data")
  expect_error(as_numbers("1\xa0234", "x"), class = "mcerror_bad_data")
  expect_error(as_numbers(Sys.Date(), "x"), "numbers", class = "mcerror_bad_data")
})

test_that("an integer64 is a number in data and in arguments", {
  skip_if_not_installed("bit64")
  amounts <- c(3e9, 8e9, 5e9, 2e10, 4e9)
  # As readRDS() gives it, whether or not bit64 is loaded.
  long <- function(x) structure(x * 2^-1074, class = "integer64")
  calls <- list(
    function(n) fit_model(iid_model("lnorm"), n(amounts), truncation = n(2e9)),
    function(n) fit_model(iid_model("exp"), n(cbind(a = 1, b = amounts)), "b", truncation = n(1:5)),
    function(n) fit_model(gbm_model(), list2DF(list(x = n(amounts), t = n(1:5))), time = "t"),
    function(n) fit_model(gbm_model(), amounts, dt = n(2), fixed = list(mu = n(1))),
    function(n) fit_model(risk_model("exp", premium = n(7e9)), amounts, exposure = n(3)),
    function(n) as_fit(risk_model("exp"), n(c(lambda = 3, rate = 2)), truncation = n(5)),
    function(n) simulate(as_fit(iid_model("exp"), c(rate = 1)), n(2), seed = n(3e9), n = n(4))
  )
  for (call in calls) {
    expect_identical(call(long), call(identity))
  }
})

test_that("an integer64 is a number in a formula", {
  skip_if_not_installed("bit64")
  limit <- bit64::as.integer64(3e9)
  fit <- as_fit(iid_model("lnorm"), c(meanlog = 22, sdlog = 0.5))
  expect_estimate(mc_error(fit, expected_value(~ x - limit), seed = 1), exp(22.125) - 3e9)
})

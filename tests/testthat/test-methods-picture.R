drawn <- function(x, ..., layer) {
  withr::local_pdf(NULL)
  picture <- plot(x, ...)
  picture[picture$layer == layer, ]
}

unsure_motion <- as_fit(brownian_model(), c(mu = 0.5, sigma = 1), named_diagonal(mu = 1, sigma = 0))

test_that("the diagnostics show the standardised values", {
  fit <- fit_model(iid_model("norm"), as.numeric(precip))
  z <- sort((as.numeric(precip) - coef(fit)[["mean"]]) / coef(fit)[["sd"]])
  expect_equal(drawn(fit, "qq", layer = "points")$y, z)
  expect_equal(drawn(fit, "tail", layer = "points")$y, -log10(pnorm(-rev(z)[1:14])))
  expect_length(unique(drawn(fit, layer = "points")$panel), 3)
  expect_error(plot(fit, "fan"), class = "mcerror_bad_argument")
  expect_error(plot(known_stock), class = "mcerror_no_data")
})

test_that("the fan widens by the parameters' variance", {
  half_width <- function(layer) {
    end <- utils::tail(drawn(unsure_motion, "fan", horizon = 2, x0 = 0, seed = 1, layer = layer), 1)
    (end$upper - end$lower) / 2
  }
  # The variance at time 2 is 2, plus 4 from the drift. The outer fan rests on 50 pairs of draws.
  expect_equal(half_width("inner band"), qnorm(0.975) * sqrt(2), tolerance = 0.04)
  expect_equal(half_width("band"), qnorm(0.975) * sqrt(6), tolerance = 0.1)
})

test_that("an answer is drawn against what varies, with a panel for the rest", {
  means <- expected_value(~x, horizon = c(2, 1))
  answer <- mc_error(unsure_motion, means, x0 = c(0, 1e-5, -3), seed = 1)
  table <- as.data.frame(answer)
  band <- drawn(answer, layer = "band")
  expect_equal(band$x, rep(1:2, 3))
  expect_equal(band$upper, table$upper[c(2, 1, 4, 3, 6, 5)])
  expect_equal(drawn(answer, against = "x0", layer = "line")$x, rep(c(-3, 0, 1e-5), 2))
  expect_error(plot(answer, against = "strike"), "horizon")
})

test_that("the budget has each error, and several fits a row each", {
  mean <- expected_value(~x, horizon = 2)
  answer <- mc_error(unsure_motion, mean, x0 = 0, seed = 1)
  expect_equal(drawn(answer, layer = "bars")$upper, c(2, 2, 0, answer$table$mc_se, 0))
  both <- mc_error(list(unsure = unsure_motion, known = known_motion), mean, x0 = 0, seed = 1)
  expect_equal(drawn(both, layer = "bars")$lower, both$table$lower)
  expect_length(unique(drawn(both, "budget", layer = "bars")$panel), 2)
})

test_that("autoplot() draws the same data", {
  skip_if_not_installed("ggplot2")
  answer <- mc_error(unsure_motion, expected_value(~x, horizon = 1:3), x0 = 0, seed = 1)
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(answer), 1)$ymin, answer$table$lower)
  fit <- fit_model(iid_model("lnorm"), rivers)
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(fit, "qq"), 3)$y, sort(residuals(fit)))
})

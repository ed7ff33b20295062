typed <- list(
  cubic = list(~ -a * (x - m)^3, ~s, c(a = 1, m = 2, s = 1), 2),
  logistic = list(~ r * x * (1 - x / k), ~ s * x, c(r = 1.5, k = 500, s = 0.3), 100),
  saturating = list(~ -a * tanh(b * (x - m)), ~s, c(a = 3, b = 2, m = 50, s = 1.5), 50),
  elastic = list(~ a + b * x + c / x, ~ s * x^g, c(a = 1, b = -2, c = 0.5, s = 0.4, g = 1.3), 1),
  bounded = list(~ k * (m - x), ~ s * sqrt(x * (u - x)), c(k = 3, m = 1, s = 0.6, u = 2), 1),
  cyclic = list(~ a * sin(w * t) - k * x, ~s, c(a = 3, w = 2.3, k = 1, s = 1), 0)
)

for (name in names(typed)) {
  test_that(paste("a", name, "model reaches its maximum in any units"), {
    case <- typed[[name]]
    model <- sde_model(case[[1]], case[[2]])
    x <- euler_path(model, case[[3]], case[[4]], 0.02, 1500)
    twin <- function(theta) suppressWarnings(euler_loglik(model, theta, x, 0:1499 * 0.02))
    top <- optim(case[[3]], twin, control = list(fnscale = -1, reltol = 1e-14, maxit = 5000))
    for (unit in list(c(1, 1), c(1e9, 365), c(1e-9, 1))) {
      fit <- fit_model(model, x * unit[[1]], dt = 0.02 * unit[[2]], method = "euler")
      expect_lt(abs(logLik(fit) + 1499 * log(unit[[1]]) - top$value), 1e-5)
      expect_gt(coef(fit)[["s"]], 0)
    }
  })
}

test_that("a volatility is reported as positive, whatever the start", {
  fit <- fit_model(sde_model(~ m * x, ~ s * x), dax, start = c(m = 0, s = -1))
  expect_close(coef(fit), coef(fit_model(gbm_model(), dax)), 1e-5)
})

test_that("a long series is fitted on all its rows", {
  steps <- withr::with_seed(1, rnorm(50000, 0.01))
  fit <- fit_model(brownian_model(), cumsum(c(0, steps)), dt = 1)
  expected <- c(mean(steps), sqrt(mean((steps - mean(steps))^2)))
  expect_lt(max(abs(coef(fit) - expected) / standard_errors(fit)), 1e-3)
})

test_that("a threshold is found although it has no gradient", {
  model <- sde_model(~ ifelse(x < c, a, b), ~s)
  x <- euler_path(model, c(c = 1, a = 2, b = -2, s = 1), 1, 0.05, 600)
  profile <- vapply(
    x[abs(x - 1) < 0.5],
    function(c) {
      as.numeric(logLik(lm(diff(x) ~ I(x[-600] < c))))
    },
    0
  )
  fit <- fit_model(model, x, dt = 0.05, method = "euler")
  expect_equal(as.numeric(logLik(fit)), max(profile))
  expect_lt(abs(coef(fit)[["c"]] - 1), 3 * standard_errors(fit)[["c"]])
  expect_lt(standard_errors(fit)[["c"]], 0.1)
})

test_that("a given start leads to its maximum in few passes, and not onto a plateau", {
  x <- withr::with_seed(2, as.numeric(stats::arima.sim(list(ar = 0.98), 2e5, sd = 0.06)))
  model <- sde_model(~ -a * tanh(b * x), ~ s * sqrt(1 + x^2))
  objective <- likelihood_for(model, x, 0.01)
  passes <- 0
  sums <- objective$sums
  objective$sums <- function(data, theta, settings) {
    passes <<- passes + ncol(theta) * table_length(data$table) / 2e5
    sums(data, theta, settings)
  }
  optimum <- maximise(objective, c(a = 1, b = 1, s = 1))
  # A search makes thousands.
  expect_lt(passes, 100)
  # Given b, the maximum is a weighted regression.
  profile <- function(b) {
    before <- x[-2e5]
    pull <- tanh(b * before) / sqrt(1 + before^2)
    change <- diff(x) / sqrt(1 + before^2)
    sum(pull * change)^2 / sum(pull^2)
  }
  expect_close(optimum$theta[["b"]], optimize(profile, c(0.1, 3), maximum = TRUE)$maximum, 1e-3)
})

test_that("a volatility that changes sign on the way is reported as positive", {
  objective <- likelihood_for(sde_model(~ m * x, ~ s * x), dax, 1 / 260)
  expect_gt(finish(objective, c(m = 0, s = -0.1), engine_settings())$theta[["s"]], 0)
})

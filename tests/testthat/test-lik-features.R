# Each has a drift, a diffusion, the true parameters, and the start of the state and of the clock.
many_maxima <- list(
  `a wave in the state` = list(~ -x + 2 * sin(w * x), ~1.5, c(w = 9), 0, 0),
  `a wave far from 0` = list(~ 30 - x + a * sin(w * x), ~s, c(a = 3, w = 7, s = 1.5), 30, 0),
  `a wavelength` = list(~ -x + a * cos(x / l + p), ~s, c(a = 3, l = 0.12, p = 2, s = 1.5), 0, 0),
  `a wave in calendar years` = list(~ a * sin(w * t) - x, ~s, c(a = 2, w = 3.7, s = 1), 0, 1950),
  `two waves` = list(~ 3 * sin(w * t) + b * cos(v * t) - x, ~1, c(w = 0.8, b = 2, v = 6.2), 0, 0),
  `a squared wave` = list(~ a * sin(w * t)^2 - x, ~s, c(a = 4, w = 5.3, s = 1), 0, 0),
  `a wave in the diffusion` = list(~ -x, ~ exp(a * sin(w * t)), c(a = 0.3, w = 11), 0, 0),
  `a pulse` = list(~ a * exp(-(t - m)^2 / l^2) - x, ~1, c(a = 8, m = 31, l = 0.4), 0, 0)
)

for (name in names(many_maxima)) {
  test_that(paste("the highest maximum is found for", name), {
    case <- many_maxima[[name]]
    model <- sde_model(case[[1]], case[[2]])
    x <- euler_path(model, case[[3]], case[[4]], 0.02, 2000, clock = case[[5]])
    time <- case[[5]] + 0:1999 * 0.02
    twin <- function(theta) euler_loglik(model, theta, x, time)
    control <- list(fnscale = -1, parscale = case[[3]] / 1e4, reltol = 1e-12, maxit = 1000)
    top <- optim(case[[3]], twin, method = "BFGS", control = control)
    fit <- fit_model(model, x, time = time, method = "euler")
    expect_equal(twin(coef(fit)), as.numeric(logLik(fit)))
    expect_gt(as.numeric(logLik(fit)), top$value - 1e-3)
  })
}

test_that("a polynomial has no feature, and so costs no further search", {
  expect_null(likelihood_for(sde_model(~ -a * (x - m)^3 / l, ~s), lh, 1)$alternatives)
})

test_that("the periodogram's peaks are the frequencies of uneven samples, the strongest first", {
  place <- withr::with_seed(1, cumsum(runif(2000, 0.05, 0.15)))
  values <- sin(3 * place) + 2 * cos(11 * place)
  # Frequencies are a quarter of 2 pi / 200 apart.
  expect_lt(max(abs(cpp_periodogram_peaks(place, values, 2) - c(11, 3))), 0.008)
  expect_length(cpp_periodogram_peaks(rep(1, 5), 1:5, 2), 0)
})

test_that("windows are found where the values stand out, and only there", {
  place <- 1:5000 / 50
  noise <- withr::with_seed(1, rnorm(5000))
  values <- noise + 3 * (abs(place - 20) < 0.5) - (abs(place - 70) < 2)
  expect_lt(max(abs(sort(cpp_window_peaks(place, values, 3, 5)) - c(20, 70)) / c(0.5, 2)), 1)
  expect_length(cpp_window_peaks(place, noise, 3, 5), 0)
})

test_that("a local level agrees with StructTS, with values missing", {
  model <- discrete_model(level ~ norm(level, eta), flow ~ norm(level, tau))
  flow <- replace(Nile, c(20:25, 70), NA)
  fit <- fit_model(model, flow)
  peer <- StructTS(flow, "level")
  expect_equal(unname(coef(fit)^2), unname(peer$coef), tolerance = 1e-3)
  states <- hidden_states(fit)
  smoother <- KalmanSmooth(flow, peer$model0, -1)
  expect_equal(states$time, 1871:1970)
  expect_equal(states$smoothed, c(smoother$smooth), tolerance = 1e-4)
  expect_equal(states$smoothed_sd, sqrt(c(smoother$var)), tolerance = 1e-3)
  expect_length(residuals(fit), nobs(fit))
  expect_exact_gradient(model, flow, c(eta = 30, tau = 100))
})

test_that("a diffuse trend has the likelihood of the second differences", {
  model <- discrete_model(
    level ~ norm(level + slope, a),
    slope ~ norm(slope, b),
    y ~ norm(level, c)
  )
  y <- as.numeric(LakeHuron)[1:40]
  theta <- c(a = 0.5, b = 0.1, c = 0.3)
  moments <- c(0.01 + 2 * 0.25 + 6 * 0.09, -0.25 - 4 * 0.09, 0.09, numeric(35))
  expected <- joint_density(diff(y, differences = 2), toeplitz(moments))
  fit <- filtered_at(model, y, theta)
  expect_equal(fit$loglik, expected)
  # The smoothed levels minimise a sum of squares.
  penalty <- crossprod(
    diff(diag(40), differences = 2),
    solve(toeplitz(c(0.51, -0.25, numeric(36))))
  )
  levels <- solve(diag(40) + 0.09 * penalty %*% diff(diag(40), differences = 2), y)
  states <- hidden_states(fit)
  expect_equal(states$smoothed[states$state == "level"] - y, levels - y, tolerance = 1e-3)
  expect_exact_gradient(model, y, theta)
})

test_that("an autoregression steps over its missing values", {
  y <- replace(as.numeric(lh), c(5, 6, 30), NA)
  seen <- which(!is.na(y))
  gap <- diff(seen)
  sd <- 0.4 * sqrt((1 - 0.25^gap) / 0.75)
  expected <- sum(dnorm(y[seen[-1]], 2.4 + 0.5^gap * (y[head(seen, -1)] - 2.4), sd, TRUE))
  model <- discrete_model(y ~ norm(m + a * (y - m), s))
  expect_equal(filtered_at(model, y, c(m = 2.4, a = 0.5, s = 0.4))$loglik, expected)
})

test_that("a noisy Gompertz population is normal in logs, at uneven times", {
  model <- sde_model(~ x * (a - b * log(x)), ~ s * x, observe = y ~ lnorm(log(x), tau))
  time <- cumsum(rep(c(1, 0.5, 3), 20))
  y <- as.numeric(lynx)[1:60]
  theta <- c(a = 3, b = 0.4, s = 0.9, tau = 0.3)
  covariance <- 0.81 / 0.8 * exp(-0.4 * abs(outer(time, time, "-"))) + diag(0.09, 60)
  expected <- joint_density(log(y) - (3 - 0.405) / 0.4, covariance) - sum(log(y))
  expect_equal(filtered_at(model, y, theta, time = time)$loglik, expected)
  expect_exact_gradient(model, y, theta, time = time)
})

test_that("a hidden linear state has its exact likelihood", {
  model <- sde_model(list(x ~ k1 * (y - x), y ~ -k2 * y), list(x ~ s1, y ~ s2))
  x <- as.numeric(lh) - 2.4
  theta <- c(k1 = 1, k2 = 0.5, s1 = 0.3, s2 = 0.6)
  # The stationary covariances of x with x and y are 0.285 and 0.24.
  lag <- 0:47
  moments <- 0.285 * exp(-lag) + 0.48 * (exp(-lag / 2) - exp(-lag))
  expected <- joint_density(x, toeplitz(moments)) - dnorm(x[[1]], 0, sqrt(0.285), TRUE)
  expect_equal(filtered_at(model, x, theta, dt = 1)$loglik, expected)
  expect_exact_gradient(model, x, theta, dt = 1)
})

test_that("a noisy random walk in continuous time is the local level", {
  walk <- sde_model(~0, ~eta, observe = flow ~ norm(x, tau))
  level <- discrete_model(level ~ norm(level, eta), flow ~ norm(level, tau))
  expect_equal(coef(fit_model(walk, Nile)), coef(fit_model(level, Nile)), tolerance = 1e-5)
})

test_that("a model prints its equation, start and bounds", {
  model <- sde_model(~ a - x, ~ s * x, initial = ~a, lower = c(s = 0), upper = c(s = 2))
  expect_equal(
    capture.output(print(model)),
    c(
      "Diffusion",
      "  dx = (a - x) dt + s * x dW",
      "  x starts at a",
      "Parameters: a, s",
      "Bounds: 0 <= s <= 2"
    )
  )
})

test_that("a model prints its jumps and correlations", {
  jumps <- list(
    compound_poisson(~l, ~ norm(m, 1), list(y ~ 2 * z)),
    levy_jumps(~ exp(-z) / z, c(0, Inf))
  )
  model <- sde_model(list(x ~ 0, y ~ 1), list(x ~ 1, y ~ 2), jumps, correlation = ~rho)
  expect_equal(
    capture.output(print(model))[2:6],
    c(
      "  dx = 0 dt + 1 dW_x + z dJ2",
      "  dy = 1 dt + 2 dW_y + 2 * z dJ1",
      "  J1: rate l, z ~ norm(mean = m, sd = 1)",
      "  J2: Levy density exp(-z)/z on (0, Inf), compensated",
      "  cor(W_x, W_y) = rho"
    )
  )
})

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

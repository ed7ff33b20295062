test_that("a step is set by its effect, from any first guess", {
  for (first in 10^c(-20, -3, 0, 9)) {
    step <- difference_step(function(step) abs(tanh(step / 250)), first, 0.01, 0.1)
    expect_true(step >= 2.5 && step <= 25.1)
  }
})

test_that("a step stays within reach, and short of where the function fails", {
  expect_identical(difference_step(function(step) step / 10, 1e-3, 0.01, 0.1, widest = 0.05), 0.05)
  expect_lt(difference_step(function(step) if (step > 1e-3) NA else 50 * step, 1, 0.01, 0.1), 1e-3)
})

test_that("a function that is flat, up to a sudden change far away, keeps the first step", {
  expect_identical(difference_step(function(step) 0, 1e-4, 0.01, 0.1), 1e-4)
  expect_identical(difference_step(function(step) 0.05 * (step > 3), 1e-4, 0.01, 0.1) < 3, TRUE)
  expect_identical(difference_step(function(step) 5 * (step > 3), 1e-4, 0.01, 0.1), 1e-4)
})

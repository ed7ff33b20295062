log_bessel <- function(nu, z) {
  program <- with_graph({
    args <- unname(leaves("column", c("nu", "z")))
    value <- apply_op("log_bessel", args)
    compile_rows(c(list(value), gradient_of(value, args)))
  })
  map_rows(program, numeric(), list(nu = nu, z = z))
}

for (set in the$engine$instruction_sets) {
  test_that(paste("log I and its derivatives match besselI() on", set), {
    withr::local_options(mcerror.instruction_set = set)
    # besselI() itself loses digits at larger arguments.
    grid <- expand.grid(
      nu = c(-0.99, -0.5, 0, 0.3, 1, 7.5, 21.2, 29.9, 30.1, 60),
      z = c(0.01, 0.7, 5, 21.2, 29.9, 30.1, 100)
    )
    twin <- function(nu, z) log(besselI(z, nu, expon.scaled = TRUE))
    found <- log_bessel(grid$nu, grid$z)
    error <- function(a, b) max(abs(a - b) / (1 + abs(b)))
    expect_lt(error(found[, 1], twin(grid$nu, grid$z)), 1e-13)
    # Central differences are good to about the step squared, plus rounding over the step.
    by_order <- (twin(grid$nu + 1e-6, grid$z) - twin(grid$nu - 1e-6, grid$z)) / 2e-6
    expect_lt(error(found[, 2], by_order), 1e-7)
    by_argument <- exp(twin(grid$nu + 1, grid$z) - twin(grid$nu, grid$z)) + grid$nu / grid$z - 1
    expect_lt(error(found[, 3], by_argument), 1e-12)
  })
}

test_that("log I of order 3 / 2 has its closed form at large arguments", {
  z <- c(50, 5000, 1e9)
  found <- log_bessel(rep(1.5, 3), z)
  expect_close(found[, 1], log1p(-1 / z) - log(2 * pi * z) / 2, 1e-14)
  expect_close(found[, 3], 1 / (z * (z - 1)) - 0.5 / z, 1e-14)
})

test_that("log I obeys its recurrence where besselI() underflows", {
  nu <- c(7.9e4, 1e3, 10, 1e6)
  z <- c(4.7e5, 1, 1e12, 1e6)
  at <- function(shift) log_bessel(nu + shift, z)[, 1]
  expect_close(exp(at(-1) - at(0)), exp(at(1) - at(0)) + 2 * nu / z, 1e-9)
})

test_that("log I is right at order -1, and NaN outside its domain", {
  expect_equal(log_bessel(c(-1, -1), c(2, 50))[, 1], log(besselI(c(2, 50), 1, TRUE)))
  expect_true(all(is.nan(log_bessel(c(-2, 1, NaN, 1), c(1, -1, 1, NaN)))))
})

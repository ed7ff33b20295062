test_that("a curve is the spline that splinefun() gives, wherever it lies in the table", {
  y <- exp(sin(1:9)) * 10^(1:9)
  laid <- cpp_lay_out_table(numeric(4), list(3:1, 3:1, y), c("list", "length", "curve"))
  expect_identical(laid$values, c(1, 3, 2))
  spline <- splinefun(1:9, y)
  pieces <- matrix(laid$table[-(1:8)], 4)
  expect_equal(c(0.3^(0:3) %*% pieces) / spline(1:8 + 0.3), rep(1, 8), tolerance = 1e-9)
})

external_at <- function(compute, a) {
  program <- with_graph({
    input <- leaves("parameter", "a")
    value <- external_number(external(compute, NULL, input), "value")
    compile_rows(list(value, derivative_of(value, input$a)))
  })
  c(map_rows(program, c(a = a)))
}

test_that("an external's derivative is right at any size of its input", {
  for (a in c(0, 1e-14, -1e-7, 2)) {
    found <- external_at(function(spec, values) list(value = exp(values$named[["a"]])), a)
    expect_equal(found, rep(exp(a), 2), tolerance = 1e-6)
  }
})

test_that("an external may give its own derivatives", {
  compute <- function(spec, values) list(value = structure(1, gradient = matrix(42)))
  expect_identical(external_at(compute, 3), c(1, 42))
})

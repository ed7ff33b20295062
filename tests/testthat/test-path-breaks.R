breaks_of <- function(formula, range, values = c(a = 7.3)) {
  program <- with_graph({
    time <- leaf("column", "t")
    names <- list(t = time, x = leaf("state", "x"), a = leaf("parameter", "a"))
    compile_breaks(list(parse_expr(formula[[2]], names)), time)
  })
  breaks_in(program, values, range)
}

test_that("a window of one day in ten years is found however it is written", {
  ends <- 7.3 + c(-1, 1) / 730
  windows <- c(
    ~ abs(t - a) < 1 / 730,
    ~ x * ((t - a)^2 < 1 / 730^2),
    ~ t^2 - 2 * a * t + a^2 < 1 / 730^2,
    ~ t > a - 1 / 730 & t <= a + 1 / 730,
    ~ ifelse(dnorm(t, a, 1 / 730) > 730 * dnorm(1), x, 0)
  )
  for (window in windows) {
    found <- breaks_of(window, c(0, 10))
    expect_lt(max(vapply(ends, function(end) min(abs(found - end)), 0)), 1e-9)
  }
})

test_that("a condition that changes daily gives every change", {
  found <- breaks_of(~ sin(2 * pi * 365 * t) > 0, c(0, 10))
  expect_true(all(seq_len(7299) %in% round(730 * found, 6)))
})

test_that("smooth formulas, and conditions on a state, have no fixed breaks", {
  expect_length(breaks_of(~ sin(t) * exp(-a * t), c(0, 10)), 0)
  expect_length(breaks_of(~ x > t, c(0, 10)), 0)
  expect_length(breaks_of(~ t > a, c(0, 5)), 0)
})

special_values <- c(0, 5e-324, 1e-310, 2.3e-308, 1e-20, 1, 709.7, 709.8, 745, 746, 1e300, Inf)
special_values <- c(special_values, -special_values, NaN)

# The largest error in units of the last place. Infinities and NaN must match exactly.
worst_ulps <- function(found, expected) {
  ulp <- pmax(2^(floor(log2(abs(expected))) - 52), 5e-324)
  error <- abs(found - expected) / ulp
  error[which(found == expected | (is.na(found) & is.na(expected)))] <- 0
  max(replace(error, is.na(error), Inf))
}

test_points <- function(n = 4000) {
  sizes <- c(2^runif(n, -1074, 1023), 2^runif(n, -30, 20), runif(n, 0, 750), runif(n, 0, 4))
  c(special_values, sizes, -sizes, 1 + runif(n, -1e-3, 1e-3), pi / 2 * 1:200)
}

# R's own functions are rounded too, so each limit is the sum of two errors.
ulp_limits <- c(
  abs = 0,
  sqrt = 0,
  exp = 2,
  log = 2,
  expm1 = 3,
  log1p = 3,
  sin = 3,
  cos = 3,
  tanh = 4
)

on_each_instruction_set("elementary functions match R's to a few ulps", function() {
  x <- test_points()
  for (name in names(ulp_limits)) {
    expected <- suppressWarnings(match.fun(name)(x))
    found <- engine_value(call(name, quote(x)), x = x)
    expect_lte(worst_ulps(found, expected), ulp_limits[[name]], label = name)
  }
})

on_each_instruction_set("distribution functions keep their digits in the tails", function() {
  x <- test_points()
  # R flushes these two to zero where the answer is subnormal.
  flushed <- function(p) ifelse(p < 1e-307, 0, p)
  expect_lte(worst_ulps(flushed(engine_value(quote(plogis(x)), x = x)), flushed(plogis(x))), 4)
  expect_lte(worst_ulps(flushed(engine_value(quote(pnorm(x)), x = x)), flushed(pnorm(x))), 12)

  p <- c(special_values, runif(4000), 2^runif(4000, -1000, 0), 1 - 2^runif(1000, -53, 0), 0.5)
  program <- with_graph(compile_rows(list(apply_op("qnorm", list(leaf("column", "p"))))))
  found <- map_rows(program, numeric(), list(p = p))[, 1]
  expect_lte(worst_ulps(found, suppressWarnings(qnorm(p))), 12)
})

on_each_instruction_set("a power loses no more than exp(y log(x)) must", function() {
  x <- 2^runif(4000, -20, 20)
  y <- runif(4000, -8, 8)
  error <- abs(engine_value(quote(x^y), x = x, y = y) / x^y - 1) / 2^-52
  expect_lte(max(error / (1 + abs(y * log(x)))), 2)

  edges <- expand.grid(x = c(0, 1, -1, -2, 5e-324, Inf, NaN), y = c(0, 1, -1, 2, 3, 0.5, NaN))
  expect_equal(engine_value(quote(x^y), x = edges$x, y = edges$y), edges$x^edges$y)
})

on_each_instruction_set("the gamma functions match R's, at their poles too", function() {
  x <- c(runif(500, -20, 170), 2^runif(200, -40, 0), 0, -1, -2, 172, Inf, NaN)
  for (name in c("gamma", "lgamma")) {
    expected <- suppressWarnings(match.fun(name)(x))
    found <- engine_value(call(name, quote(x)), x = x)
    finite <- is.finite(expected)
    expect_close(found[finite], expected[finite], 1e-11)
    expect_equal(found[!finite], expected[!finite], label = name)
  }
})

on_each_instruction_set("comparisons and choices treat NaN and infinity as R does", function() {
  pairs <- expand.grid(x = c(-Inf, -1, 0, 5e-324, 1, Inf, NaN), y = c(-Inf, 0, 1, Inf, NaN))
  for (expr in expression(
    x < y,
    x <= y,
    x == y,
    x != y,
    !x,
    pmin(x, y),
    pmax(x, y),
    ifelse(x, y, 2)
  )) {
    found <- engine_value(expr, x = pairs$x, y = pairs$y)
    expect_equal(found, as.double(eval(expr, pairs)), label = deparse1(expr))
  }
})

# The mean of the formula `g` in z over a law, and its derivatives in `theta`, as a dual.
mean_dual <- function(law, g, theta, truncation = NULL) {
  program <- with_graph({
    p <- leaves("parameter", names(theta))
    mark <- law_mark(read_law(law, "law"), p, truncation)
    g <- parse_expr(g[[2]], c(list(z = mark_leaf()), p))
    compile_duals(list(quadrature_mean(mark, g, NULL)), p)
  })
  drop(map_rows(program, theta))
}

# A plain function's dual, by central differences.
differenced <- function(f, theta) {
  at <- function(p) do.call(f, as.list(p))
  slope <- function(k) {
    shift <- replace(0 * theta, k, 1e-5 * theta[[k]])
    (at(theta + shift) - at(theta - shift)) / (2 * shift[[k]])
  }
  c(vapply(seq_along(theta), slope, 0), at(theta))
}

expect_mean <- function(law, g, theta, exact, tolerance = 1e-7, ...) {
  errors <- mean_dual(law, g, theta, ...) / differenced(exact, theta) - 1
  expect_lt(max(abs(errors)), tolerance, label = deparse1(g))
}

test_that("a panel integrates polynomials of degree 15 exactly", {
  rule <- cpp_gauss_rule(c(-1, 0.5, 2))
  expect_equal(sum(rule$weights * rule$nodes^15), (2^16 - 1) / 16, tolerance = 1e-14)
})

test_that("means over marks and their derivatives are right, through kinks and moving steps", {
  expect_mean("norm", ~ exp(z), c(mean = 0.3, sd = 2), function(mean, sd) exp(mean + sd^2 / 2))
  expect_mean("norm", ~ sin(z), c(mean = 1, sd = 3), function(mean, sd) sin(mean) * exp(-sd^2 / 2))
  expect_mean("exp", ~ pmin(z, u), c(rate = 2, u = 0.7), function(rate, u) -expm1(-rate * u) / rate)
  expect_mean("exp", ~ z * (z > u), c(rate = 2e-6, u = 3e6), function(rate, u) {
    (u + 1 / rate) * exp(-rate * u)
  })
  # One point is the root of two conditions, and the window falls between the first nodes.
  window <- ~ (z > u) * (z < 1.0001 * u) + 2 * (z < u)
  expect_mean("exp", window, c(rate = 2, u = 0.7), function(rate, u) {
    pexp(1.0001 * u, rate) + pexp(u, rate)
  })
  expect_mean("pareto", ~z, c(shape = 1.1, scale = 3), function(shape, scale) scale / (shape - 1))
  expect_mean("pois", ~ exp(-z), c(lambda = 3), function(lambda) exp(lambda * expm1(-1)))
  expect_mean("pois", ~z, c(lambda = 3), function(lambda) -lambda / expm1(-lambda), truncation = 1)
  # Tabulated quantiles have six digits.
  tail <- function(shape, rate) pgamma(2, shape, rate, lower.tail = FALSE)
  expect_mean("gamma", ~ z > 2, c(shape = 0.6, rate = 0.5), tail, 1e-5)
})

test_that("a step is felt when the marks' spread is tiny beside their size", {
  found <- mean_dual("norm", ~ z > 1e6, c(mean = 1e6 + 2^-10, sd = 2^-10))
  expect_equal(found, c(2^10 * dnorm(1) * c(1, -1), pnorm(1)), tolerance = 1e-2)
})

test_that("a mean is infinite when it should be, and bounded when marks overflow", {
  expect_equal(mean_dual("pareto", ~z, c(shape = 0.99, scale = 1))[[3]], Inf)
  expect_equal(mean_dual("lnorm", ~ exp(z), c(meanlog = 0, sdlog = 1))[[3]], Inf)
  found <- mean_dual(~ pareto(shape, 1), ~ 1 / (1 + z), c(shape = 0.3))
  expect_equal(found, c(1 / 1.3^2, 0.3 / 1.3), tolerance = 1e-6)
})

test_that("an effect that entangles the state and the mark has the right mean", {
  program <- with_graph({
    mark <- law_mark(read_law(~ norm(0.2, 0.5), "law"), list())
    compile_rows(list(mean_effect(mark, node(exp(leaf("column", "x") * mark_leaf())), "")))
  })
  x <- c(-1, 0.1, 1.5)
  expect_equal(
    drop(map_rows(program, numeric(), list(x = x))),
    exp(0.2 * x + x^2 / 8),
    tolerance = 1e-6
  )
})

profile_of <- function(density, support, theta, ...) {
  source <- levy_jumps(density, support)
  with_graph({
    side <- levy_side(levy_sides(support)[[1]], source, leaves("parameter", names(theta)))
    levy_profile(side$spec, theta, ...)
  })
}

test_that("a Levy density's rates, quantiles and variances are those of direct integration", {
  odds <- c(-20, -3, 0, 4, 15)
  finite <- profile_of(~ a * exp(-2 * z), c(0, Inf), c(a = 6), odds = odds)
  expect_equal(finite$total, 3)
  expect_false(finite$is_endless)
  expect_equal(finite$coordinate, log(-plogis(-odds, log.p = TRUE) / 2), tolerance = 1e-7)

  stable <- profile_of(
    ~ z^-a,
    c(0, Inf),
    c(a = 2.9),
    kept = 50,
    used = 8,
    odds = odds,
    shares = 0.5
  )
  size_at <- function(rate) (1.9 * rate)^(-1 / 1.9)
  expect_true(stable$is_endless)
  expect_equal(exp(stable$coordinate), size_at(50 * plogis(-odds)))
  expect_equal(stable$variance, size_at(8)^0.1 / 0.1)
  expect_equal(size_at(stable$leaving)^0.1, size_at(8)^0.1 / 2)

  expect_equal(profile_of(~ dnorm(z, 7, s), c(0, Inf), c(s = 1e-3))$total, 1)
  expect_equal(profile_of(~ pmax(a - abs(z - 2), 0), c(0, Inf), c(a = 0.01))$total, 1e-4)
})

test_that("a Levy density's moments are seen to end where they do", {
  orders <- function(density, support = c(0, Inf)) {
    unname(unlist(profile_of(density, support, c(b = 3))[c("tail_index", "exponential_index")]))
  }
  expect_equal(orders(~ exp(-b * z) / z^1.5), c(Inf, 3))
  expect_equal(orders(~ exp(-b * z^2)), c(Inf, Inf))
  expect_equal(orders(~ exp(-b * sqrt(z))), c(Inf, 0))
  expect_equal(orders(~ (1 + z)^-b), c(2, 0))
  expect_equal(orders(~ pmax(b - z, 0)), c(Inf, Inf))
  expect_equal(orders(~ exp(-b * z), c(0, 5)), c(Inf, Inf))
})

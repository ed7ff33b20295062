known_merton <- function(...) as_fit(merton_model(), c(...), fixed = c(mu = 0))

is_summed <- function(answer) grepl("summed", answer$scheme)

# The quantiles, and their derivatives in `theta`, of a normal variable of sd `s` plus the `jumps`.
increment_of <- function(jumps, theta) {
  program <- with_graph({
    p <- leaves("parameter", names(theta))
    sources <- lapply(jumps, function(source) {
      list(
        rate = parse_expr(source$rate, p),
        mark = law_mark(source$law, p),
        effect = list(parse_expr(source$effect[[1]], c(list(z = mark_leaf()), p)))
      )
    })
    table <- increment_table(list(in_logs = FALSE, diffusion = list(p$s), sources = sources))
    quantile <- external_curve(table, "quantile", leaf("column", "x"), increment_knots)
    compile_duals(list(quantile), p)
  })
  map_rows(program, c(list(named = theta), grid_values(0:1)), list(x = increment_knots))
}

test_that("an increment's quantiles and their derivatives are those of the Poisson mixture", {
  # Each jump is up by u or down by 1/2, through an effect that steps where a parameter says.
  jumps <- list(compound_poisson(~l, ~ exp(1), ~ ifelse(z > cut, u, -0.5)))
  theta <- c(s = 0.7, l = 5, cut = 0.9, u = 1)
  found <- increment_of(sde_model(0, ~s, jumps)$jumps, theta)
  counts <- expand.grid(up = 0:40, down = 0:40)
  scores <- function(p) {
    rates <- p[["l"]] * c(exp(-p[["cut"]]), -expm1(-p[["cut"]]))
    weights <- dpois(counts$up, rates[[1]]) * dpois(counts$down, rates[[2]])
    means <- counts$up * p[["u"]] - counts$down / 2
    qnorm(vapply(found[, 5], function(y) sum(weights * pnorm(y, means, p[["s"]])), 0))
  }
  errors <- abs(scores(theta) - increment_knots)
  inner <- abs(increment_knots) < 5
  expect_lt(max(errors[inner]), 1e-6)
  expect_lt(max(errors), 1e-3)
  slope <- splinefun(increment_knots, found[, 5])(increment_knots, deriv = 1)
  for (k in 1:4) {
    shift <- replace(numeric(4), k, 1e-4)
    expected <- -slope * (scores(theta + shift) - scores(theta - shift)) / 2e-4
    expect_lt(max(abs(found[, k] - expected)[inner]), 1e-4, label = names(theta)[[k]])
  }
})

test_that("increments price few jumps and many, at several dates and far out", {
  fits <- list(
    known_merton(sigma = 0.25, lambda = 2, meanlog = -0.05, sdlog = 0.1),
    known_merton(sigma = 0.1, lambda = 150, meanlog = -0.001, sdlog = 0.012)
  )
  for (fit in fits) {
    for (case in list(list(100, c(0.5, 0.75)), list(200, 1))) {
      call <- european_option(case[[1]], case[[2]], 0.05)
      expect_true(all(is_summed(mc_error(fit, call, x0 = 100, paths = 4096, seed = 1))))
      expect_closed_form(fit, call, x0 = 100, function(...) {
        vapply(case[[2]], merton_call, 0, strike = case[[1]], ...)
      })
    }
  }
})

test_that("increments serve integrals, several sources and discrete marks", {
  jumps <- list(
    compound_poisson(~a, ~ exp(r)),
    compound_poisson(~4, ~ pois(m), ~ -z / 10, compensated = TRUE)
  )
  fit <- as_fit(sde_model(0, ~s, jumps), c(s = 1, a = 20, r = 5, m = 2))
  square <- expected_value(~ integral(x^2), 1)
  expect_true(is_summed(mc_error(fit, square, x0 = 0, paths = 4096, seed = 1)))
  expect_closed_form(fit, square, x0 = 0, function(s, a, r, m) {
    (s^2 + 2 * a / r^2 + 4 * (m + m^2) / 100) / 2 + (a / r)^2 / 3
  })
})

test_that("jumps are drawn singly where an increment would be wrong or rough", {
  tame <- known_merton(sigma = 0.2, lambda = 1, meanlog = -0.1, sdlog = 0.15)
  steep <- known_merton(sigma = 0.02, lambda = 0.5, meanlog = -0.5, sdlog = 0.02)
  run <- function(fit, functional) mc_error(fit, functional, x0 = 100, paths = 4096, seed = 1)
  expect_false(is_summed(run(tame, barrier_option(100, 90, 1, 0.05))))
  expect_false(is_summed(run(tame, asian_option(100, 1, 0.05, times = c(1 / pi, 1)))))
  expect_false(is_summed(run(steep, european_option(100, 1, 0.05))))
  expect_closed_form(steep, european_option(100, 1, 0.05), x0 = 100, function(...) {
    merton_call(100, 1, ...)
  })
  # Beyond the table's last quantile.
  far <- mc_error(tame, european_option(800, 1, 0.05), x0 = 100, paths = 2^18, seed = 1)
  expect_equal(far$table$estimate / merton_call(800, 1, 0.2, 1, -0.1, 0.15), 1, tolerance = 0.1)
})

test_that("a Levy density of infinite activity is summed whole, with no diffusion", {
  process <- as_fit(sde_model(0, 0, levy_jumps(~ a * exp(-b * z) / z, c(0, Inf))), c(a = 20, b = 3))
  above <- probability(~ x > 1, 1)
  expect_true(is_summed(mc_error(process, above, x0 = 0, paths = 4096, seed = 1)))
  expect_closed_form(process, above, x0 = 0, function(a, b) 1 - pgamma(1 + a / b, a, b))
  density <- ~ a * exp(ifelse(z < 0, 6 * z, -9 * z)) / abs(z)^(1 + y)
  jumps <- levy_jumps(density, c(-Inf, Inf), ~ x * expm1(z))
  stock <- as_fit(sde_model(0, 0, jumps), c(a = 0.05, y = 1.5))
  square <- expected_value(~ x^2, 1)
  expect_true(is_summed(mc_error(stock, square, x0 = 1, paths = 4096, seed = 1)))
  expect_closed_form(stock, square, x0 = 1, function(a, y) {
    exponent <- function(u) a * gamma(-y) * ((9 - u)^y - 9^y + (6 + u)^y - 6^y)
    exp(exponent(2) - 2 * exponent(1))
  })
})

test_that("a parameter at or near zero has its gradient in any units", {
  model <- sde_model(0, ~s, compound_poisson(~4, ~ norm(e, d)))
  for (unit in c(1e-9, 1, 1e9)) {
    for (e in c(0, 1e-13 * unit)) {
      fit <- as_fit(model, c(e = e), fixed = c(s = unit, d = unit / 2))
      answer <- mc_error(fit, probability(~ x > unit, 1), x0 = 0, seed = 1)
      n <- 0:60
      exact <- sum(dpois(n, 4) * n * dnorm(1, sd = sqrt(1 + n / 4)))
      expect_true(is_summed(answer))
      expect_equal(answer$gradient[[1]] * unit, exact, tolerance = 0.02)
    }
  }
})

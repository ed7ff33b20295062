# The conformance test of the law contract: every law of the table, whole and truncated.

law_cases <- c(
  example_laws,
  list(
    student = c(mean = 1, sd = 2, df = 4.5),
    binom = c(size = 30, prob = 0.3),
    gamma = c(shape = 0.4, rate = 1e-3),
    weibull = c(shape = 1, scale = 2),
    weibull = c(shape = 3, scale = 2),
    pareto = c(shape = 1, scale = 3),
    pareto1 = c(shape = 0.6, min = 2),
    burr = c(shape1 = 0.5, shape2 = 2, scale = 3),
    burr = c(shape1 = 0.04, shape2 = 12, scale = 1e5),
    burr = c(shape1 = 2, shape2 = 0.3, scale = 1),
    gpd = c(loc = -1, scale = 2, shape = 1.5),
    gpd = c(loc = -1, scale = 2, shape = 0.2)
  )
)

# `part(x, p)` on each of `x`, with the law's arguments as parameters.
law_values <- function(part, theta, x = 0) {
  program <- with_graph({
    flatten <- function(x) {
      if (is_node(x) || !is.list(x)) list(x) else do.call(c, lapply(x, flatten))
    }
    compile_rows(unname(flatten(part(leaf("column", "x"), leaves("parameter", names(theta))))))
  })
  drop(map_rows(program, theta, list(x = x)))
}

expect_conforms <- function(family, theta, kept) {
  reference <- function(prefix, x, ...) reference_law(prefix, family, x, theta, ...)
  from <- if (kept < 1) reference("q", 1 - kept)
  law <- recorded_law(family, from)
  log_kept <- if (kept < 1) reference_at_least(family, from, theta) else 0
  log_tail <- function(x) reference("p", x, lower.tail = FALSE, log.p = TRUE) - log_kept
  quantile <- function(s) reference("q", s * exp(log_kept), lower.tail = FALSE)
  values <- function(field, x) law_values(law[[field]], theta, x)
  of_law <- function(field) law_values(function(x, p) law[[field]](p), theta)
  expect_near <- function(field, found, expected, tolerance) {
    label <- paste(field, "of", family, toString(theta), "with", kept, "kept")
    expect_lt(max(abs(found - expected) / pmax(abs(expected), 1e-3)), tolerance, label = label)
  }

  s <- c(0.99, 0.6, 0.2, 1e-3, 1e-5)
  x <- quantile(s)
  # Tabulated quantiles have six digits.
  expect_near("quantile", values("quantile", s), x, 1e-6)
  expect_near("density", values("log_density", x), reference("d", x, log = TRUE) - log_kept, 1e-9)
  expect_near("tail", values("log_tail", x), log_tail(x), 1e-9)
  ends <- c(from %||% reference("q", 0), reference("q", 1))
  expect_equal(of_law("support"), ends)

  limited <- function(u) {
    if (law$discrete) {
      atoms <- ends[[1]]:2000
      return(sum(pmin(atoms, u) * reference("d", atoms)) / exp(log_kept))
    }
    # Over the log-odds of the tail's probability.
    part <- function(w) quantile(plogis(w)) * dlogis(w)
    edge <- if (u < Inf) qlogis(log_tail(u), log.p = TRUE) else -300
    beyond <- if (u < Inf) u * exp(log_tail(u)) else 0
    integrate(part, edge, 30, rel.tol = 1e-10, subdivisions = 1000)$value + beyond
  }
  expect_near("limited mean", values("limited_mean", x), vapply(x, limited, 0), 1e-6)
  if (ends[[1]] > -Inf) {
    expect_equal(values("limited_mean", ends[[1]] - 0:1), ends[[1]] - 0:1)
  }
  if (ends[[2]] < Inf) {
    expect_equal(values("limited_mean", ends[[2]] + 0:1), rep(of_law("mean"), 2))
  }
  moments <- stats::setNames(of_law("moments"), c("left", "power", "left_exp", "exponential"))
  if (moments[["power"]] > 1 && family != "invgauss") {
    expect_near("mean", of_law("mean"), limited(Inf), 1e-7)
  }
  if (law$discrete) {
    atoms <- law$atoms(as.list(theta))
    expect_equal(atoms$probabilities, reference("d", atoms$values) / exp(log_kept))
    expect_equal(sum(atoms$probabilities), 1)
  }

  # Far out, the log-density falls at the exponential order in x, and at the power order plus 1 in
  # log(x). An order that is infinite shows as a rate that still grows.
  left <- if (family == "student" && kept == 1) c(theta[["df"]], 0) else c(Inf, Inf)
  expect_equal(unname(moments[c("left", "left_exp")]), left)
  rates <- function(scale, far) {
    fall <- reference("d", far, log = TRUE) - reference("d", 2 * far, log = TRUE)
    replace(fall / (scale(2 * far) - scale(far)), is.nan(fall), Inf)
  }
  far <- c(1e10, 1e20) * ceiling(abs(x[[3]]))
  found <- list(power = rates(log, far) - 1, exponential = rates(identity, far))
  for (kind in names(found)) {
    if (moments[[kind]] == Inf) {
      expect_gte(found[[kind]][[2]], 1.5 * found[[kind]][[1]], label = paste(family, kind))
    } else {
      expect_near(kind, found[[kind]][[2]], moments[[kind]], 1e-3)
    }
  }
}

test_that("every law keeps the contract, whole and truncated", {
  skip_if_not_installed("actuar")
  expect_setequal(names(law_cases), names(law_table))
  for (k in seq_along(law_cases)) {
    for (kept in c(1, 0.3)) {
      expect_conforms(names(law_cases)[[k]], law_cases[[k]], kept)
    }
  }
})

test_that("every law's start is in bounds and fits a sample roughly", {
  skip_if_not_installed("actuar")
  for (family in names(law_table)) {
    law <- law_table[[family]]
    x <- reference_law("q", family, ppoints(200), law_cases[[family]])
    start <- stats::setNames(law$start(x), names(law$lower))
    expect_true(all(start > law$lower), label = family)
    expect_equal(reference_law("p", family, median(x), start), 0.5, tolerance = 0.3)
  }
})

test_that("the laws agree with actuar's means and limited means", {
  skip_if_not_installed("actuar")
  for (family in c("lnorm", "exp", "gamma", "weibull", "beta", "pareto", "burr", "invgauss")) {
    theta <- example_laws[[family]]
    peer <- function(prefix, first) {
      do.call(getExportedValue("actuar", paste0(prefix, family)), c(list(first), theta))
    }
    u <- reference_law("q", family, c(0.1, 0.9), theta)
    expect_equal(law_values(law_table[[family]]$limited_mean, theta, u), peer("lev", u))
    expect_equal(law_values(function(x, p) law_table[[family]]$mean(p), theta), peer("m", 1))
  }
})

test_that("a law with a field missing or malformed is refused", {
  fields <- law_table$exp[names(formals(new_law))]
  expect_named(do.call(new_law, fields), names(law_table$exp))
  expect_error(do.call(new_law, fields[names(fields) != "moments"]), "moments")
  expect_error(do.call(new_law, replace(fields, "edges", "scale")), "edges")
  expect_error(do.call(new_law, replace(fields, "quantile", list(function(s) s))), "quantile")
})

test_that("a mark says where its moments end, in the model's parameters", {
  orders <- function(x, p) law_mark(read_law(~ gamma(a, a / m), "law"), p)$moments
  expect_equal(law_values(orders, c(a = 3, m = 2)), c(Inf, Inf, Inf, 1.5))
  expect_null(with_graph(
    law_mark(read_law("lnorm", "law"), list(meanlog = 0, sdlog = 1))$tail_index
  ))
})

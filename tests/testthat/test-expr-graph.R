test_that("equal expressions are one node, in lists too", {
  with_graph({
    x <- leaf("state", "x")
    a <- leaf("parameter", "a")
    expect_identical(node(a * x + 2 * (x * a)), node(3 * a * x))
    expect_identical(node(log(exp(x) / exp(a)) + 0 * x), node(x - a))
    expect_identical(unique(unlist(list(x, list(a, x, 2)))), list(x, a, 2))
    expect_false(rlang::hash(x) == rlang::hash(a))
    expect_identical(node(x * a)$args, list(a, x))
    expect_identical(node_of(x$key), x)
  })
})

test_that("leaves differ by kind, field and label, and keep their labels", {
  with_graph({
    made <- list(
      leaf("parameter", "1"),
      leaf("parameter", 1L, "start"),
      leaf("parameter", "1", "start"),
      leaf("column", "1"),
      leaf("parameter", "\u03c3")
    )
    expect_length(unique(made), 5)
    expect_identical(lapply(made, `[[`, "label"), list("1", 1L, "1", "1", "\u03c3"))
  })
})

test_that("numbers fold as they do in R", {
  x <- c(-30, -1.5, 0, 0.25, 1, 7, Inf, NaN)
  names <- c("abs", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "plogis", "pnorm")
  for (op in c(names, "qnorm", "gamma", "lgamma")) {
    expect_equal(apply_op(op, list(x)), suppressWarnings(match.fun(op)(x)), label = op)
  }
  expect_equal(apply_op("pnorm", list(-30)) / pnorm(-30), 1, tolerance = 1e-12)
  expect_identical(node(10^3), 1000)
  expect_equal(apply_op("max", list(x, 0.5)), pmax(x, 0.5))
  expect_equal(apply_op("less", list(x, 0.5)), as.double(x < 0.5))
  expect_equal(
    apply_op("log_gamma_tail", list(x[2:6], 2.5)),
    pgamma(x[2:6], 2.5, lower.tail = FALSE, log.p = TRUE)
  )
})

test_that("graphs nest, and a node is refused outside its own", {
  stale <- with_graph({
    x <- leaf("state", "x")
    expect_error(with_graph(node(x + 1)), "another graph")
    expect_identical(with_graph(x$label), "x")
    expect_identical(node(x + 1)$op, "add")
    x
  })
  expect_error(stale$op, "outlived")
  expect_error(with_graph(unserialize(serialize(leaf("state", "x"), NULL))$op), "outlived")
  expect_error(leaf("state", "x"), "outside")
  expect_error(with_graph(node_add(leaf("state", "x"), NULL)), "neither")
})

# f(f(...f(x))), 2^doublings deep.
iterated <- function(step, x, doublings) {
  for (i in seq_len(doublings)) {
    step <- replace_nodes(step, list(x), list(step))
  }
  step
}

test_that("a graph 32,768 calls deep is differentiated and run", {
  program <- with_graph({
    x <- leaf("column", "x")
    deep <- iterated(node(sin(x)), x, 15)
    compile_rows(list(deep, derivative_of(deep, x)))
  })
  truth <- c(1, 1)
  for (i in seq_len(2^15)) {
    truth <- c(sin(truth[[1]]), cos(truth[[1]]) * truth[[2]])
  }
  expect_equal(c(map_rows(program, numeric(), list(x = 1))), truth, tolerance = 1e-9)
})

test_that("too many nodes or registers raise a classed error", {
  too_deep <- function(x) iterated(node(sin(x)), x, 18)
  expect_error(with_graph(too_deep(leaf("column", "x"))), class = "mcerror_too_large")
  expect_error(with_graph(compile_rows(as.list(1:70000))), class = "mcerror_too_large")
})

test_that("a rewrite survives a collection of garbage in its callback", {
  with_graph({
    x <- leaf("state", "x")
    collect <- function(old, args) {
      gc(full = FALSE)
      # Lists of the result's size would take its place if it had been freed.
      lapply(1:1e5, function(i) list(i, i))
      args[[1]]
    }
    expect_identical(rewrite(list(node(exp(x)), 7), collect, "exp"), list(x, 7))
  })
})

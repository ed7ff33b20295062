test_that("each derivative rule matches differences of its operation", {
  unary <- c("abs", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "plogis", "pnorm")
  arities <- c(
    stats::setNames(rep(1, 15), c(unary, "qnorm", "gamma", "lgamma", "digamma")),
    c(add = 2, sub = 2, mul = 2, div = 2, pow = 2, min = 2, max = 2, less = 2, equal = 2),
    c(log_gamma_tail = 2, log_gamma_head = 2, log_beta_tail = 3, log_bessel = 2),
    c(select = 3, if_less = 4)
  )
  table <- list(p = c(0.3, 0.8), q = c(1.4, 0.6), r = c(2.2, 0.7), s = c(0.5, 3))
  for (op in names(arities)) {
    used <- names(table)[seq_len(arities[[op]])]
    program <- with_graph({
      args <- leaves("column", used)
      value <- apply_op(op, args)
      compile_rows(c(list(value), gradient_of(value, args)))
    })
    at <- function(name, h) {
      map_rows(program, numeric(), replace(table, name, list(table[[name]] + h)))
    }
    differences <- sapply(used, function(name) (at(name, 1e-5) - at(name, -1e-5))[, 1] / 2e-5)
    expect_equal(c(at("p", 0)[, -1]), c(differences), tolerance = 1e-7, label = op)
  }
})

test_that("a custom derivative applies to its own parameters alone", {
  with_graph({
    p <- leaves("parameter", c("a", "b"))
    value <- custom_derivative(node(2 * p$a + 3 * p$b), node(5 * p$a + 7 * p$b), "b")
    expect_identical(jacobian(list(value), p["a"], "a")[[1]][[p$a$key]], 2)
    expect_identical(jacobian(list(value), p["b"], "b")[[1]][[p$b$key]], 7)
    expect_identical(gradient_of(stop_gradient(value), p), list(a = 0, b = 0))
  })
})

# u reads a, v reads u and b, and w reads v through a comparison alone.
chained_sections <- function(s, p) {
  step <- node(list(sin(s$u) + p$a, s$v * p$b + s$u^2, s$w + (s$v > 1)))
  lapply(list(list(0.3, p$b, 0), step), stats::setNames, keys_of(s))
}

test_that("the derivative process matches differences of the recursion in R", {
  program <- with_graph({
    s <- leaves("state", c("u", "v", "w"))
    p <- leaves("parameter", c("a", "b"))
    sections <- derivative_process(chained_sections(s, p), p)
    # u has a derivative in a, and v in both.
    expect_identical(lengths(sections), c(6L, 6L))
    compile_paths(c(sections, list(list())), list(list(), list(), tangents_of(s["v"], p)), 1)
  })
  twin <- function(a, b) {
    state <- c(0.3, b)
    for (i in 1:6) {
      state <- c(sin(state[[1]]) + a, state[[2]] * b + state[[1]]^2)
    }
    state[[2]]
  }
  truth <- c(
    twin(0.2 + 1e-6, 0.7) - twin(0.2 - 1e-6, 0.7),
    twin(0.2, 0.7 + 1e-6) - twin(0.2, 0.7 - 1e-6)
  )
  grid <- path_grid(0:6 + 0, list("start", "step", "end"))
  found <- keep_paths(program, c(a = 0.2, b = 0.7), grid, path_draw(1))
  expect_equal(c(found), truth / 2e-6, tolerance = 1e-7)
})

test_that("a parameter moves what it reaches through states, and nothing through a comparison", {
  with_graph({
    s <- leaves("state", c("u", "v", "w"))
    p <- leaves("parameter", c("a", "b"))
    found <- moves(c(s, list(1, stop_gradient(s$v, "a"))), chained_sections(s, p), p)
    expect_identical(found + 0, cbind(c(1, 1, 0, 0, 0), c(0, 1, 0, 0, 1)))
  })
})

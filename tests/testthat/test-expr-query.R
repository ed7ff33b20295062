with_known <- function(expr, query) {
  with_graph({
    known <- c(leaves("column", c("x", "y")), leaves("parameter", c("a", "b")))
    query(parse_expr(expr, known), known)
  })
}

test_that("searches find what a walk in R finds", {
  withr::local_seed(1)
  walk <- function(x) if (is_node(x)) unique(c(unlist(lapply(x$args, walk)), list(x)))
  for (i in 1:20) {
    with_known(random_formula(3), function(f, known) {
      nodes <- as.list(walk(f))
      nodes <- nodes[order(vapply(nodes, `[[`, 0L, "id"))]
      wanted <- Filter(function(y) y$op %in% c("add", "exp") && y$level == 2, nodes)
      expect_identical(
        list(
          reachable(list(f)),
          find_nodes(list(f), c("add", "exp"), 2),
          depends_on(f, known["a"])
        ),
        list(nodes, wanted, any(vapply(nodes, identical, NA, known$a)))
      )
    })
  }
})

test_that("a replacement has the value of the formula written with it", {
  withr::local_seed(2)
  table <- list(x = runif(5), y = runif(5))
  for (i in 1:20) {
    expr <- random_formula(3)
    program <- with_known(expr, function(f, known) {
      compile_rows(list(replace_nodes(f, known[c("x", "a")], list(node(known$x * known$y), 0.4))))
    })
    truth <- eval(expr, list(x = table$x * table$y, y = table$y, a = 0.4, b = -1))
    expect_equal(map_rows(program, c(b = -1), table)[, 1], rep_len(truth + 0, 5), tolerance = 1e-10)
  }
})

test_that("rewrite() calls back only for the operations asked for, and passes errors on", {
  with_known(quote(exp(x) + sin(exp(a) * y)), function(f, known) {
    seen <- character()
    note <- function(old, args) {
      seen <<- c(seen, old$op)
      args[[1]]
    }
    expect_identical(rewrite(list(f = f), note, "exp"), with(known, list(f = node(x + sin(a * y)))))
    expect_identical(seen, c("exp", "exp"))
    fail <- function(old, args) abort_mcerror("No.", "bad_formula")
    expect_error(rewrite(list(f), fail), class = "mcerror_bad_formula")
  })
})

test_that("a factor is divided out only if each term has it", {
  quotient <- function(expr) with_known(expr, function(f, known) divide_out(f, known$x))
  expect_identical(quotient(quote(3 * x - x)), 2)
  expect_null(quotient(quote(3 * x + y)))
})

test_that("a range holds every value of a random formula on a random box", {
  withr::local_seed(3)
  outside <- character()
  finite <- 0
  for (i in 1:200) {
    expr <- random_formula(3)
    lower <- runif(4, -3, 3)
    upper <- lower + rexp(4)
    ends <- with_known(expr, function(f, known) value_range(f, known, lower, upper))
    points <- Map(function(l, u) c(sample(c(l, u), 30, TRUE), runif(70, l, u)), lower, upper)
    values <- eval(expr, stats::setNames(points, c("x", "y", "a", "b")))
    slack <- 1e-10 * (1 + abs(values))
    if (any(values < ends[[1]] - slack | values > ends[[2]] + slack)) {
      outside <- c(outside, deparse1(expr))
    }
    finite <- finite + all(is.finite(ends))
  }
  expect_identical(outside, character())
  expect_identical(finite, 200)
})

test_that("ranges are exact where each leaf appears once", {
  cases <- list(
    list(quote(pmin(pmax(x - 2, 0), 5)), c(0, 5)),
    list(quote(1 / (1 + x)), c(0, 1)),
    list(quote(x / -(1 + y^2)), c(-Inf, 0)),
    list(quote(1 / y), c(-Inf, Inf)),
    list(quote(exp(-x) * (y > a)), c(0, 1)),
    list(quote(ifelse(x < -1, y, 3 + tanh(y))), c(2, 4)),
    list(quote(log(x)), c(-Inf, Inf)),
    list(quote(sqrt(y) + x^0.3), c(0, Inf))
  )
  for (case in cases) {
    ends <- with_known(case[[1]], function(f, known) value_range(f, known["x"], 0, Inf))
    expect_equal(ends, case[[2]], label = deparse1(case[[1]]))
  }
})

test_that("random formulas and their derivatives match R's evaluation on each instruction set", {
  withr::local_seed(1)
  table <- list(x = runif(37, -2, 2), y = runif(37, -2, 2))
  theta <- c(a = 0.63, b = -1.17)
  along <- c("x", "a", "b")
  faults <- character()
  for (i in 1:150) {
    expr <- random_formula(4)
    at <- function(name = "x", step = 0) {
      values <- c(table, theta)
      values[[name]] <- values[[name]] + step
      rep_len(eval(expr, values), 37)
    }
    difference <- function(name, h) (at(name, h) - at(name, -h)) / (2 * h)
    slopes <- sapply(along, difference, 1e-6)
    # Where a kink or rounding spoils a difference, two step sizes disagree.
    allowed <- 1e-6 *
      (1 + abs(slopes) + abs(at())) +
      2 * abs(slopes - sapply(along, difference, 2e-6))
    program <- engine_program(expr, names(table), names(theta), along)
    for (set in the$engine$instruction_sets) {
      found <- withr::with_options(
        list(mcerror.instruction_set = set),
        map_rows(program, theta, table)
      )
      right <- abs(found - cbind(at(), slopes)) <= cbind(1e-10 * (1 + abs(at())), allowed)
      if (!isTRUE(all(right))) faults <- c(faults, paste(set, deparse1(expr)))
    }
  }
  expect_identical(faults, character())
})

test_that("logs of distribution functions stay finite far in the tail", {
  x <- c(-800, -50, -5, 0, 5)
  expect_close(engine_value(quote(pnorm(x, log.p = TRUE)), x = x), pnorm(x, log.p = TRUE), 1e-8)
  expect_close(engine_value(quote(plogis(x, log.p = TRUE)), x = x), plogis(x, log.p = TRUE), 1e-8)
})

test_that("any number of rows comes back whole and in order", {
  for (rows in c(1, 7, 127, 128, 129, 100001)) {
    expect_identical(engine_value(quote(2 * x + 1), x = seq_len(rows) + 0), 2 * seq_len(rows) + 1)
  }
})

test_that("a step computes every state from the old ones", {
  program <- with_graph({
    old <- leaves("state", c("a", "b", "c"))
    step <- stats::setNames(list(old$b, node_add(old$a, old$b), old$a), keys_of(old))
    start <- stats::setNames(list(1), old$b$key)
    compile_paths(list(start, step, list()), list(list(), list(), old), 1)
  })
  found <- keep_paths(
    program,
    numeric(),
    path_grid(0:10 + 0, list("start", "step", "end")),
    path_draw(1)
  )
  # Fibonacci numbers.
  expect_identical(c(found), c(55, 89, 34))
})

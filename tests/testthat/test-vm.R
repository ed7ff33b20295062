sound_program <- function() engine_program(quote(exp(a * x) + sin(a) * x), "x", "a", "a")

test_that("malformed bytecode is refused, not run", {
  sound <- sound_program()
  run <- function(program) map_rows(program, c(a = 1), list(x = c(1, 2)))
  expect_equal(run(sound)[, 1], exp(1:2) + sin(1) * 1:2)
  refuses <- function(change, fault) {
    program <- sound
    program$rows <- eval(bquote(within(program$rows, .(substitute(change)))))
    expect_error(run(program), fault)
  }
  refuses(sections[[1]][1, 1] <- length(the$engine$opcodes), "unknown opcode")
  refuses(sections[[1]][1, 1] <- NA, "unknown opcode")
  refuses(sections[[1]][2, 1] <- -1L, "target out of range")
  refuses(sections[[1]][2, 1] <- registers, "target out of range")
  refuses(sections[[1]][3, 1] <- registers, "operand out of range")
  refuses(sections[[1]][3, 1] <- -1000L, "operand out of range")
  refuses(sections[[1]][3, 1] <- registers - 1L, "read before it is written")
  refuses(sections[[1]] <- sections[[1]][-1, ], "wrong length")
  refuses(sections <- list(), "no section")
  refuses(outputs <- list(registers), "unwritten output")
  refuses(registers <- 1e9, "too many registers")
  refuses(inputs <- registers + 1L, "more inputs")
  expect_error(map_rows(sound, c(a = 1), list(x = 1:2)), "bad column")
  expect_error(map_rows(sound, c(a = 1), list(y = 1)), "bad column")
})

test_that("malformed jobs are refused", {
  sound <- path_grid(0:4 / 4, list("start", "step"))
  run <- function(grid = sound, ...) keep_paths(brownian_program(), numeric(), grid, path_draw(...))
  scheduled <- function(row, column, value) {
    sound$schedule[row, column] <- value
    run(sound, 1)
  }
  expect_error(scheduled(1, 1, 1L), "no start")
  expect_error(scheduled(1, 2, 99L), "unknown section")
  expect_error(scheduled(2, 2, 5L), "row out of range")
  expect_error(scheduled(3, 2, -1L), "negative span")
  expect_error(scheduled(3, 2, 2L), "longer than its grid")
  expect_error(run(modifyList(sound, list(steps = c(1, 1, NaN, 1))), 1), "not positive")
  expect_error(run(paths = 0), "range of paths")
  expect_error(run(paths = 1, first = 1), "range of paths")
  expect_error(run(paths = NaN), "out of range")
  expect_error(run(paths = 2^40), "too much")
})

# Changes or drops one part of a nested list.
corrupt <- function(x) {
  if (length(x) == 0 || runif(1) < 0.03) {
    return(sample(list(NULL, list(), "text", -1L, 1e10, NA), 1)[[1]])
  }
  k <- sample.int(length(x), 1)
  if (is.list(x)) {
    x[k] <- list(corrupt(x[[k]]))
  } else if (is.numeric(x)) {
    x[[k]] <- sample(c(-8:45, NA, .Machine$integer.max, -.Machine$integer.max), 1)
  }
  x
}

test_that("corrupted programs and grids are refused or run, and never crash", {
  withr::local_seed(1)
  program <- with_graph({
    values <- list(w = leaf("state", "w"), z = motion_leaves(1)[[1]], h = leaf("column", "h"))
    values$a <- leaf("parameter", "a")
    step <- list(w = parse_expr(quote(w + exp(a) * sqrt(h) * z * cos(w)), values))
    sections <- lapply(list(list(1), step), stats::setNames, values$w$key)
    compile_paths(sections, list(list(), list(values$w)), 1)
  })
  sound <- list(program = program, grid = path_grid(0:4 / 4, list("start", "step")))
  run <- function(job, ...) keep_paths(job$program, c(a = 1), job$grid, path_draw(130, ...))
  before <- run(sound)
  ran <- vapply(
    1:3000,
    function(i) {
      job <- corrupt(sound)
      tryCatch(is.matrix(suppressWarnings(run(job, sobol = i %% 2 == 0))), error = function(e) {
        FALSE
      })
    },
    NA
  )
  expect_gt(sum(ran), 100)
  expect_gt(sum(!ran), 100)
  expect_identical(run(sound), before)
})

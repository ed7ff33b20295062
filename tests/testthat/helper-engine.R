# Short ways into the compiler and the interpreter, and a plain R twin of the random streams.

# A matrix with the value of `expr` on each row of `table`, then its derivatives in `along`.
engine_program <- function(expr, columns, parameters = character(), along = character()) {
  with_graph({
    known <- c(leaves("column", columns), leaves("parameter", parameters))
    value <- parse_expr(expr, known)
    compile_rows(c(list(value), unname(gradient_of(value, known[along]))))
  })
}

engine_value <- function(expr, ...) {
  table <- list(...)
  map_rows(engine_program(expr, names(table)), numeric(), table)[, 1]
}

# A program whose paths are one Brownian motion.
brownian_program <- function() {
  with_graph({
    w <- leaf("state", "w")
    step <- stats::setNames(list(node_add(w, motion_leaves(1)[[1]])), w$key)
    compile_paths(list(list(), step), list(list(), list(w)), 1)
  })
}

path_draw <- function(paths, seed = 1, sobol = FALSE, first = 0) {
  list(seed = seed, sobol = sobol, first = first, paths = paths)
}

# A row for each path, and a column for each of `times` after the first, which is 0.
brownian_paths <- function(times, ..., span = 1L) {
  grid <- path_grid(times, list("start", "step"), span = span)
  keep_paths(brownian_program(), numeric(), grid, path_draw(...))
}

on_each_instruction_set <- function(description, check) {
  for (set in the$engine$instruction_sets) {
    testthat::test_that(paste(description, "on", set), {
      withr::with_options(list(mcerror.instruction_set = set), withr::with_seed(1, check()))
    })
  }
}

# A 64-bit word is a vector of its bits, lowest first.
word_of <- function(number) number %/% 2^(0:63) %% 2

word_of_hex <- function(text) {
  rev(c(outer(2^(3:0), strtoi(strsplit(text, "")[[1]], 16), function(p, d) d %/% p %% 2)))
}

word_carry <- function(digits) {
  for (i in 1:63) {
    digits[[i + 1]] <- digits[[i + 1]] + digits[[i]] %/% 2
  }
  digits %% 2
}

word_left <- function(x, k) c(numeric(k), x)[1:64]

word_times <- function(x, y) word_carry(vapply(0:63, word_left, numeric(64), x = x) %*% y)[, 1]

# Output number `index` of SplitMix64, counting from 0.
split_mix_twin <- function(seed, index) {
  fold <- function(z, k) (z + c(z[-seq_len(k)], numeric(k))) %% 2
  z <- word_carry(seed + word_times(word_of(index + 1), word_of_hex("9e3779b97f4a7c15")))
  z <- word_times(fold(z, 30), word_of_hex("bf58476d1ce4e5b9"))
  fold(word_times(fold(z, 27), word_of_hex("94d049bb133111eb")), 31)
}

# The first `count` outputs of xoshiro256++ from the four words `s`, a column each.
xoshiro_twin <- function(s, count) {
  turn <- function(x, k) x[(0:63 - k) %% 64 + 1]
  outputs <- matrix(0, 64, count)
  for (i in seq_len(count)) {
    outputs[, i] <- word_carry(turn(word_carry(s[[1]] + s[[4]]), 23) + s[[1]])
    s <- list(
      (s[[1]] + s[[2]] + s[[4]]) %% 2,
      (s[[1]] + s[[2]] + s[[3]]) %% 2,
      (s[[1]] + s[[3]] + word_left(s[[2]], 17)) %% 2,
      turn((s[[2]] + s[[4]]) %% 2, 45)
    )
  }
  outputs
}

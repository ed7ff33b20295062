test_that("the twins give the generators' reference output", {
  expect_identical(split_mix_twin(word_of(0), 0), word_of_hex("e220a8397b1dcdaf"))
  expect_identical(split_mix_twin(word_of(0), 1), word_of_hex("6e789e6aa1b965f4"))
  expect_identical(
    xoshiro_twin(lapply(1:4, word_of), 3),
    sapply(c(41943041, 58720359, 3588806011781223), word_of)
  )
})

on_each_instruction_set("a block's stream is eight xoshiro256++ seeded by SplitMix64", function() {
  program <- with_graph({
    key <- leaf("state", "key")
    compile_paths(list(stats::setNames(list(key_leaf()), key$key)), list(list(key)), 1)
  })
  lanes <- 256
  keys <- keep_paths(
    program,
    numeric(),
    path_grid(c(0, 1), list("start")),
    path_draw(2 * lanes, 42)
  )
  bits <- array(
    as.double(rawToBits(writeBin(c(keys), raw(), endian = "little"))),
    c(64, 8, lanes / 8, 2)
  )
  for (block in 1:2) {
    seed <- split_mix_twin(split_mix_twin(word_of(2^52 + 42), 0), block - 1)
    for (generator in c(1, 4, 8)) {
      state <- lapply(4 * (generator - 1) + 0:3, split_mix_twin, seed = seed)
      # The lowest eleven bits of a key name its lane.
      expect_identical(bits[-(1:11), generator, , block], xoshiro_twin(state, lanes / 8)[-(1:11), ])
    }
  }
})

on_each_instruction_set("normals have the normal law, and are independent", function() {
  z <- c(brownian_paths(c(0, 1), 2^19))
  n <- length(z)
  breaks <- c(-Inf, -4, -3.5, -3, qnorm(1:99 / 100), 3, 3.5, 4, Inf)
  counts <- tabulate(findInterval(z, breaks))
  expect_gt(chisq.test(counts, p = diff(pnorm(breaks)))$p.value, 1e-4)
  # Box and Muller's pairs sit 16 lanes apart, and blocks 256.
  for (lag in c(1, 8, 16, 256)) {
    now <- z[-seq_len(lag)]
    earlier <- z[seq_len(n - lag)]
    expect_lt(max(abs(c(cor(now, earlier), cor(now^2, earlier^2)))), 4 / sqrt(n))
  }
})

on_each_instruction_set("normals are Box and Muller's, to single precision", function() {
  skip_if(.Platform$endian != "little")
  z <- matrix(brownian_paths(c(0, 1), 256, seed = 42), 32)
  seed <- split_mix_twin(split_mix_twin(word_of(2^52 + 42), 0), 0)
  number <- function(bits) colSums(bits * 2^(seq_len(nrow(bits)) - 1))
  for (generator in c(1, 8)) {
    state <- lapply(4 * (generator - 1) + 0:3, split_mix_twin, seed = seed)
    # The first 32 draws are keys.
    draws <- xoshiro_twin(state, 48)[, -(1:32)]
    high <- matrix(draws[, c(TRUE, FALSE)], 32)
    low <- matrix(draws[, c(FALSE, TRUE)], 32)
    u <- (number(rbind(low[1:9, ], high[1:31, ])) + 0.5) / 2^40
    radius <- sqrt(-2 * log(u)) * (1 - 2 * high[32, ])
    angle <- pi * (number(low[10:31, ]) - 2^22 * low[32, ] + 0.5) / 2^23
    lanes <- 2 * generator - 1:0
    expect_lt(max(abs(z[lanes, ] - radius * sin(angle))), 1e-6)
    expect_lt(max(abs(z[lanes + 16, ] - radius * cos(angle))), 1e-6)
  }
})

on_each_instruction_set("each scramble puts one Sobol point in each stratum", function() {
  groups <- the$engine$groups
  w <- brownian_paths(c(0, 0.5, 1), 64 * groups, sobol = TRUE)
  first <- matrix(pnorm(w[, 2]), groups)
  second <- matrix(pnorm(2 * w[, 1] - w[, 2]), groups)
  for (cuts in 2^(0:6)) {
    boxes <- floor(first * cuts) + cuts * floor(second * 64 / cuts)
    expect_true(all(apply(boxes, 1, sort) == 0:63))
  }
  expect_identical(anyDuplicated(c(first)), 0L)
})

test_that("paths on an uneven grid have independent increments of the right variance", {
  times <- c(0, cumsum(rep(c(0.01, 0.2, 0.05), 15)))
  n <- 2^14
  for (sobol in c(FALSE, TRUE)) {
    z <- t(diff(t(cbind(0, brownian_paths(times, n, sobol = sobol)))) / sqrt(diff(times)))
    se <- sqrt((1 + diag(45)) / n)
    expect_lt(max(abs(crossprod(z) / n - diag(45)) / se), 4.5)
  }
})

test_that("coarser grids, later ranges and other instruction sets follow the same paths", {
  for (sobol in c(FALSE, TRUE)) {
    paths <- function(...) brownian_paths(0:64 / 64, ..., sobol = sobol)
    whole <- paths(4096)
    expect_equal(paths(4096, span = 4L), whole[, 1:16 * 4], tolerance = 1e-13)
    expect_identical(paths(2048, first = 2048), whole[2049:4096, ])
    baseline <- withr::with_options(list(mcerror.instruction_set = "baseline"), paths(4096))
    # Normals are made in single precision, and only the baseline has no fused multiply-add.
    expect_equal(baseline, whole, tolerance = 2e-7)
    expect_false(any(paths(4096, seed = 2) == whole))
  }
})

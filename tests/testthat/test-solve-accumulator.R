test_that("merged batches have the means and the scatter of all their paths", {
  withr::local_seed(1)
  paths <- cbind(rnorm(200, 1e6), rexp(200))
  merged <- merge_batches(cpp_group_terms(paths[1:64, ], 32), cpp_group_terms(paths[-(1:64), ], 32))
  group <- (seq_len(200) - 1) %% 32
  expect_equal(merged$means, unname(rowsum(paths, group) / tabulate(group + 1)))
  summary <- cpp_summarise(list(merged), c(Inf, Inf), TRUE)
  expect_equal(summary$mean, colMeans(paths))
  expect_equal(summary$se, apply(paths, 2, sd) / sqrt(200))
})

test_that("extrapolation removes an error of the declared order, and bounds the rest", {
  on_grids <- function(error) {
    lapply(c(1, 2, 4), function(h) new_batch(rep(1, 32), matrix(5 + error(h), 32), 0))
  }
  first <- cpp_summarise(on_grids(function(h) 0.1 * h + 1e-3 * h^2), 1, FALSE)
  expect_equal(first$mean - 5, -2e-3)
  # The extrapolated value moves by 0.006, and the grids' changes are 0.212 and 0.103.
  expect_equal(first$bias, -0.006 / (0.212 / 0.103 - 1))
  expect_equal(cpp_summarise(on_grids(function(h) 0.1 * h^2), 2, FALSE)$mean, 5)
})

test_that("a weighted tail is that of the sample with its values repeated", {
  withr::local_seed(1)
  values <- rnorm(640)
  counts <- rep(1:3, length.out = 640)
  repeated <- sort(rep(values, counts))
  tail <- read_tail(values, 0.1, counts / mean(counts))
  expect_identical(tail$quantile, quantile(repeated, 0.9, type = 1, names = FALSE))
  expect_equal(tail$shortfall, tail$quantile + mean(pmax(repeated - tail$quantile, 0)) / 0.1)
  expect_false(tail$is_near_atom)
  capped <- read_tail(pmin(values, 0), 0.1)
  expect_identical(
    capped[c("quantile", "se", "is_near_atom")],
    list(quantile = 0, se = 0, is_near_atom = TRUE)
  )
})

test_that("a maximum does not pass the level that stops the path", {
  reaches <- function(level) passage_probability(level, 1, 0.3, 0.8)
  for (stop in c(~ x > 0.5, ~ maximum(x) > 0.5)) {
    answer <- few_paths(known_walk, ~ maximum(x), 1, until = stop, paths = 2^17)
    expect_within_errors(answer, quadrature(reaches, 0, 0.5), 0.001)
  }
  answer <- few_paths(known_walk, ~ maximum(x) >= 0.5, 1, until = ~ 2 * x > 1)
  expect_within_errors(answer, reaches(0.5))
})

test_that("a minimum and an integral are right at a two-sided exit", {
  fit <- as_fit(brownian_model(), c(mu = 0), fixed = c(sigma = 1))
  exit <- ~ x > 2 | x < -1
  expect_within_errors(few_paths(fit, ~ minimum(x), 50, until = exit), -2 * log(1.5))
  expect_within_errors(few_paths(fit, ~ integral(x), 50, until = exit), 2 / 3, 0.03)
})

test_that("of two ways to stop in one step the earlier wins, in either order of writing", {
  line <- as_fit(sde_model(list(x ~ a, y ~ 1), list(x ~ 0, y ~ 0)), c(a = 1))
  for (stop in c(~ x > 0.3 | y > 0.6, ~ y > 0.6 | x > 0.3)) {
    answer <- mc_error(line, expected_value(~t, 1, until = stop), c(x = 0, y = 0), seed = 1)
    expect_equal(answer$table$estimate, 0.3)
  }
  both <- lapply(c(~ x > 0.5 | t > 0.37, ~ t > 0.37 | x > 0.5), function(stop) {
    few_paths(known_walk, ~t, 1, until = stop)
  })
  running <- function(t) 1 - passage_probability(0.5, t, 0.3, 0.8)
  expect_within_errors(both[[1]], quadrature(running, 0, 0.37))
  expect_equal(both[[1]]$table$estimate, both[[2]]$table$estimate)
})

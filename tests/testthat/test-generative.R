test_that("what must hold does, on problems drawn from the grammar", {
  skip_on_cran()
  # Problems that are simulated to their default goals are left to bench/generative.R.
  is_quick <- function(seed) withr::with_seed(seed, draw_problem()$solver == "paths")
  rows <- do.call(rbind, lapply(Filter(is_quick, 1:90), check_generated))
  wrong <- rows[rows$outcome == "wrong", ]
  expect_identical(do.call(paste, wrong), character())
  expect_gt(mean(rows$outcome == "held"), 0.9)
  expect_gte(length(unique(rows$property)), 5)
})

test_that("the checks notice answers that disagree", {
  problem <- list(spec = list(theta = c(a = 2)))
  answer <- function(value, gradient) {
    list(value = value, error = 0.01, gradient = c(a = gradient), gradient_error = c(a = 0.01))
  }
  expect_null(disagreement(problem, list(answer(1, 3), answer(1.01, 3.01))))
  expect_match(disagreement(problem, list(answer(1, 3), answer(1.03, 3))), "values")
  expect_match(disagreement(problem, list(answer(1, 3), answer(1, 3.2))), "derivatives in a")
})

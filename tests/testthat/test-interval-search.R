# The ends of `value(theta)`, a vector, over the unit ellipsoid times `cutoffs`, and the number of
# `evaluations` that they took.
search_ball <- function(value, centre, cutoffs = 2, range = c(-Inf, Inf), lower = -Inf) {
  names(centre) <- letters[seq_along(centre)]
  model <- list(lower = 0 * centre + lower, upper = 0 * centre + Inf)
  fit <- list(coef = centre, model = model, covariances = list(diag(length(centre))))
  evaluations <- -1
  evaluate <- function(theta) {
    evaluations <<- evaluations + 1
    found <- value(theta)
    moved <- function(k, step) value(theta + step * (seq_along(theta) == k))
    gradient <- sapply(seq_along(theta), function(k) (moved(k, 1e-6) - moved(k, -1e-6)) / 2e-6)
    exact_terms(found, matrix(gradient, length(found)))
  }
  start <- evaluate(centre)
  count <- length(start$value)
  ranges <- matrix(range, count, 2, byrow = TRUE)
  region <- ellipsoid_region(fit, NULL)
  ends <- region_extremes(region, evaluate, start, matrix(cutoffs, count, 2), ranges)$value
  list(ends = unname(ends), evaluations = evaluations)
}

circle <- rbind(cos(1:2000 * pi / 1000), sin(1:2000 * pi / 1000))

test_that("thousands of terms share a few evaluations, whatever their directions and cut-offs", {
  angles <- seq(0, 1.5, length.out = 3000)
  cutoffs <- seq(2, 4, length.out = 3000)
  along <- function(theta) cos(angles) * theta[[1]] + sin(angles) * theta[[2]]
  found <- search_ball(function(theta) exp(0.1 * along(theta)), c(0, 0), cutoffs, c(0, Inf))
  truth <- exp(0.1 * outer(cutoffs, c(-1, 1)))
  expect_lt(max(abs(found$ends - truth) / abs(truth - 1)), 0.02)
  expect_lt(found$evaluations, 25)
})

test_that("the search follows the edge where the gradient turns", {
  value <- function(theta) {
    c(theta[[1]] + 0.4 * theta[[1]] * theta[[2]], theta[[2]] - theta[[1]]^2 / 8)
  }
  truth <- t(apply(apply(2 * circle + 0.1, 2, value), 1, range))
  expect_lt(max(abs(search_ball(value, c(0.1, 0.1))$ends / truth - 1)), 0.01)
})

test_that("an extreme inside the region is found, smooth or kinked", {
  bowl <- search_ball(function(theta) sum(c(1, 3) * theta^2), c(0.5, 0.3))$ends
  expect_lt(bowl[[1]], 0.01)
  expect_equal(bowl[[2]], max(colSums(c(1, 3) * (2 * circle + c(0.5, 0.3))^2)), tolerance = 0.01)
  expect_lt(max(abs(search_ball(abs, 0.7)$ends - c(0, 2.7))), 0.03)
})

test_that("the search keeps to a bound, and moves the other parameters along it", {
  found <- search_ball(sum, c(0.5, 10), lower = 0)$ends
  expect_equal(c(found), 10.5 + c(-0.5 - sqrt(3.75), 2 * sqrt(2)), tolerance = 1e-3)
})

test_that("an end near the end of its range is right to a share of itself", {
  value <- function(theta) pnorm((theta[[1]] / 4 - 3) * exp(-theta[[2]] / 15))
  truth <- range(apply(2 * circle, 2, value))
  expect_lt(max(abs(search_ball(value, c(0, 0), range = 0:1)$ends / truth - 1)), 0.03)
})

test_that("terms that never settle take a bounded number of points", {
  waves <- seq(3, 30, length.out = 500)
  found <- search_ball(function(theta) sin(waves * theta[[1]] + theta[[2]]^2 * waves), c(0.1, 0.1))
  expect_lt(found$evaluations, 230)
  valley <- function(theta) theta[[1]] - 3 / (1 + 10 * (theta[[2]] - sin(theta[[1]]))^2)
  expect_lt(search_ball(valley, c(0, 0.01))$evaluations, 45)
})

test_that("a family compiles to one program, however many terms it has", {
  program_for <- function(count) {
    option <- asian_option(seq(80, 120, length.out = count), 1, 0.03, times = 1:4 / 4)
    run_for(known_stock, option, 100)$plan$main$program
  }
  expect_identical(program_for(500), program_for(2))
})

test_that("terms keep their order and labels when they run apart", {
  barrier <- c(0.5, -1, 0.5)
  horizon <- c(2, 1, 0.5)
  terms <- list(ruin = ruin_probability(horizon, barrier), mean = expected_value(~x, 1))
  answer <- mc_error(known_motion, terms, x0 = 1:2, solver = "monte_carlo", seed = 1)
  from <- function(x0) c(passage_probability(x0 - barrier, horizon, -0.5, 1), x0 + 0.5)
  expect_estimate(answer, c(from(1), from(2)))
  expect_identical(
    answer$table$term[c(2, 8)],
    c("ruin: ruin, horizon = 1, barrier = -1, x0 = 1", "mean, x0 = 2")
  )
})

test_that("many terms meet their goals one by one, the rare ones under shared tilts", {
  strikes <- seq(60, 400, length.out = 60)
  answer <- mc_error(
    known_stock,
    european_option(strikes, 1, 0.03),
    x0 = 100,
    solver = "monte_carlo",
    seed = 1
  )
  expect_lt(max(abs(coef(answer) / black_scholes_price(100, strikes, 1, 0.03, 0.25) - 1)), 0.005)
})

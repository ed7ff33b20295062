test_that("the one-step and two-step processes are the paper's", {
  x <- cubic_record(4001)
  start <- mean(x[1:1001])
  for (information in c("empirical", "stationary")) {
    total <- function(theta, n) {
      if (information == "stationary") 4.5 * n * 0.05 else cubic_information(x, theta, 1:n)
    }
    step <- function(theta, n) theta + cubic_score(x, theta, 1001:n) / total(theta, n)
    run <- function(method) {
      mle_process(
        cubic_model(),
        x,
        dt = 0.05,
        learning = 50,
        method = method,
        information = information,
        likelihood = "euler",
        preliminary = time_average
      )
    }
    one <- as.data.frame(run("one_step"))
    expect_equal(one$time, 1001:4000 * 0.05)
    expect_equal(one$estimate, vapply(1001:4000, step, 0, theta = start))
    expect_equal(one$se, vapply(1001:4000, total, 0, theta = start)^-0.5)
    two <- as.data.frame(run("two_step"), at = c(60, 200))
    expect_equal(two$estimate, c(step(step(start, 1200), 1200), step(step(start, 4000), 4000)))
  }
})

test_that("the two-step table is within a twentieth of a standard error between its knots", {
  x <- cubic_record(4001)
  process <- mle_process(cubic_model(), x, dt = 0.05, learning = 50, method = "two_step")
  table <- as.data.frame(process)
  rows <- seq(1, 3000, 13)
  full <- as.data.frame(process, at = table$time[rows])
  expect_lt(max(abs(table$estimate[rows] - full$estimate) / full$se), 0.05)
  expect_equal(table$estimate[[3000]], coef(process)[[1]])
})

test_that("the table agrees with the estimate at single times, for any number of parameters", {
  x <- ou_record(20000, 0.02)
  drifts <- list(
    ~ a - x,
    ~ a - b * x,
    ~ a - b * x + c * sin(x),
    ~ a - b * x + c * sin(x) + d * cos(x)
  )
  models <- c(list(sde_model(drifts[[1]], ~2)), lapply(drifts, sde_model, diffusion = ~s))
  for (model in models) {
    process <- suppressWarnings(mle_process(model, x, dt = 0.02, learning = 20))
    table <- as.data.frame(process)
    steps <- c(1001, 1999, 2000, 2001, 8192, 8193, 19999)
    rows <- round(table$time / 0.02) %in% steps
    expect_equal(table[rows, ], as.data.frame(process, at = steps * 0.02), ignore_attr = TRUE)
  }
})

test_that("estimates stay within the bounds", {
  model <- sde_model(~ -(x - theta)^3, ~1, upper = c(theta = 0.9))
  process <- suppressWarnings(
    mle_process(model, cubic_record(4001), dt = 0.05),
    classes = "mcerror_coarse_sampling"
  )
  expect_equal(max(as.data.frame(process)$estimate), 0.9)
  expect_equal(coef(process), c(theta = 0.9))
})

x <- ou_record(2001, 0.1)
process <- mle_process(ou_model(), x, dt = 0.1, learning = 20)
end_value <- expected_value(~x, horizon = 1)

test_that("each time has the estimate, the covariance and the last value of that time", {
  answer <- as.data.frame(mc_error(
    process,
    end_value,
    at = c(100, 200),
    vcov = "information",
    seed = 1
  ))
  expect_equal(answer$time, c(100, 200))
  for (k in 1:2) {
    last <- 1000 * k + 1
    early <- mle_process(ou_model(), x[1:last], dt = 0.1, learning = 20)
    decay <- exp(-coef(early)[["kappa"]])
    gap <- x[[last]] - coef(early)[["mu"]]
    gradient <- c(-gap * decay, 1 - decay, 0)
    expect_lt(abs(answer$estimate[[k]] - (x[[last]] - gap * (1 - decay))), 4 * answer$mc_se[[k]])
    expect_close(answer$stat_se[[k]], sqrt(gradient %*% vcov(early) %*% gradient), 0.015)
  }
})

test_that("times share their random numbers when no seed is given", {
  withr::local_seed(1)
  answer <- mc_error(process, end_value, at = c(100, 100), paths = 256, sampling = "plain")
  expect_identical(coef(answer)[[1]], coef(answer)[[2]])
})

test_that("where the data leave mu open, the parameters are still right together", {
  walk <- withr::with_seed(3, cumsum(stats::rnorm(400, 0.1)))
  record <- c(x[1:200], x[[200]] + walk)
  open <- suppressWarnings(mle_process(ou_model(), record, dt = 0.1))
  shortfall <- vapply(
    seq(210, 590, 20),
    function(n) {
      fit_model(ou_model(), record[1:(n + 1)], dt = 0.1)$loglik - fit_until(open, n)$loglik
    },
    0
  )
  expect_lt(max(shortfall), 0.2)
})

test_that("times may be dates, and must lie within the process", {
  days <- as.Date("2001-01-01") + 0:2000
  dated <- mle_process(ou_model(), x, time = days)
  expect_equal(steps_at(dated, c("2003-01-01", "2004-01-01")), c(730, 1095))
  expect_error(mc_error(process, end_value, at = "2003-01-01"), class = "mcerror_bad_argument")
  expect_error(mc_error(process, end_value, at = 10), class = "mcerror_outside_record")
  expect_error(mc_error(process, end_value, at = 201), class = "mcerror_outside_record")
})

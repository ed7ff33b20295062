test_that("doubling takes one step from an anchor that moves at L, 2L, 4L", {
  x <- cubic_record(9001)
  step <- function(theta, n) theta + cubic_score(x, theta, 1:n) / cubic_information(x, theta, 1:n)
  anchor <- Reduce(step, c(2000, 4000, 8000), mean(x[1:2001]))
  process <- mle_process(
    cubic_model(),
    x,
    dt = 0.05,
    learning = 100,
    preliminary = time_average,
    likelihood = "euler"
  )
  expect_equal(coef(process)[[1]], step(anchor, 9000))
  expect_equal(vcov(process)[[1]], 1 / cubic_information(x, anchor, 1:9000))
})

test_that("a drift that is linear in its parameters gives least squares at every time", {
  x <- ou_record(3000, 0.01)
  process <- mle_process(sde_model(~ a - b * x, ~2), x, dt = 0.01, likelihood = "euler")
  for (n in c(1500, 2999)) {
    squares <- stats::lm.fit(cbind(1, -x[1:n]), diff(x)[1:n] / 0.01)
    expect_equal(as.data.frame(process, at = n * 0.01)$estimate, unname(squares$coefficients))
  }
})

test_that("doubling recovers from a preliminary estimate that is far off", {
  x <- cubic_record(4001)
  process <- mle_process(cubic_model(), x, dt = 0.05, preliminary = c(theta = 40))
  expect_lt(distance_to(process, fit_model(cubic_model(), x, dt = 0.05)), 0.1)
})

test_that("doubling follows a volatility that changes between doublings", {
  x <- c(ou_record(1100, 0.1), 5 + 3 * (ou_record(800, 0.1, seed = 2) - 5))
  process <- mle_process(ou_model(), x, dt = 0.1, learning = 12.8)
  expect_lt(distance_to(process, fit_model(ou_model(), x, dt = 0.1)), 0.2)
})

test_that("portions, gaps and saving leave every bit as it is, and the old process valid", {
  x <- ou_record(20000, 0.1)
  for (gaps in list(integer(), c(9000, 9001, 15000))) {
    x[gaps] <- NA
    for (method in c("doubling", "one_step", "two_step")) {
      run <- function(x) mle_process(ou_model(), x, dt = 0.1, learning = 100, method = method)
      first <- run(x[1:5000])
      file <- withr::local_tempfile()
      saveRDS(first, file)
      portions <- split(x[-(1:5000)], findInterval(5001:20000, c(7990:8010, 8190:8195, 8999:9003)))
      expect_identical(
        as.data.frame(Reduce(update, portions, readRDS(file))),
        as.data.frame(run(x))
      )
      expect_identical(coef(update(first, x[-(1:5000)])), coef(run(x)))
      expect_identical(first, readRDS(file))
    }
  }
})

test_that("an update allocates no more on a long record than on a short one", {
  skip_if_not(capabilities("profmem"))
  x <- ou_record(40 * page_size, 0.1)
  largest <- function(n) {
    process <- mle_process(ou_model(), x[1:n], dt = 0.1)
    file <- withr::local_tempfile()
    utils::Rprofmem(file, threshold = 1000)
    update(process, x[[n + 1]])
    utils::Rprofmem(NULL)
    max(as.numeric(sub(" *:.*", "", grep("^[0-9]", readLines(file), value = TRUE))))
  }
  short <- largest(page_size + 5000)
  expect_lte(largest(38 * page_size + 5000), short)
})

test_that("doubling leaves a local maximum", {
  model <- sde_model(~ -x + 2 * sin(w * x), ~1.5)
  x <- euler_path(model, c(w = 3), 0, 0.02, 6000)
  process <- mle_process(model, x, dt = 0.02, learning = 5, preliminary = c(w = 40))
  expect_lt(distance_to(process, fit_model(model, x, dt = 0.02, start = c(w = 3))), 0.2)
})

test_that("doubling follows a lurch between its checkpoints", {
  x <- c(ou_record(1030, 0.1), 5 + 8 * (ou_record(60, 0.1, seed = 2) - 5))
  process <- mle_process(ou_model(), x, dt = 0.1, learning = 12.8)
  expect_lt(distance_to(process, fit_model(ou_model(), x, dt = 0.1)), 0.2)
})

test_that("a process whose reversion ends near zero still has the fit's drift", {
  drift <- rep(c(0, 5e-5, -3e-5, 0), c(3000, 1500, 2000, 2500))
  rates <- 0.03 + cumsum(drift + withr::with_seed(22, rnorm(9000, sd = 5e-4)))
  fitted <- coef(fit_model(ou_model(), rates, dt = 1 / 260))
  expect_lt(abs(fitted[["kappa"]]), 0.005)
  expect_equal(coef(mle_process(ou_model(), rates, dt = 1 / 260)), fitted, tolerance = 0.05)
})

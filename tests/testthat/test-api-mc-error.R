known_values <- utils::read.csv(test_path("known-values.csv"))

for (rows in split(known_values, known_values$case)) {
  test_that(paste(rows$case[[1]], "matches its value and gradient found without simulation"), {
    field <- function(column) eval(str2lang(rows[[column]][[1]]))
    theta <- field("coef")
    answer <- mc_error(as_fit(field("model"), theta), field("functional"), field("x0"), seed = 1)
    expect_figures(answer, rows$value[match(c("estimate", names(theta)), rows$quantity)], theta)
  })
}

test_that("the DAX Asian option has its price, vega and three statistical errors", {
  fit <- fit_model(gbm_model(), dax)
  run <- function(vcov) mc_error(fit, asian_option(5473.72, 1, 0.04, 12), vcov = vcov, seed = 1)
  stat_se <- function(vcov) as.data.frame(run(vcov))$stat_se
  expect_estimate(run("auto"), 279.11)
  expect_figures(run("auto"), c(279.11, 0, 1272.4), coef(fit))
  expect_close(c(stat_se("information"), stat_se("sandwich")), c(3.46, 7.05), 0.015)
  expect_true(stat_se("hac") > 9 && stat_se("hac") < 12)
  expect_equal(stat_se("auto"), stat_se("garch"))
})

test_that("a short rate in percent is refused, unless it is meant", {
  bond <- function(unit, x0 = 0.035 * unit) {
    fit <- as_fit(ou_model(), c(kappa = 0.3, mu = 0.04 * unit, sigma = 0.01 * unit))
    mc_error(fit, bond_price(5), x0 = x0, paths = 2^16, seed = 1)
  }
  expect_estimate(expect_silent(bond(1)), 0.830048)
  expect_error(bond(100), "percent", class = "mcerror_percent")
  expect_error(bond(100, x0 = 0.09), "percent", class = "mcerror_percent")
  expect_error(bond(1, x0 = -0.5), "percent", class = "mcerror_percent")
  expect_estimate(bond(100, I(3.5)), 1.84e-5)
  expect_error(european_option(100, 1, rate = 5), "percent", class = "mcerror_percent")
})

test_that("paths start at the latest observation, whatever the order of the rows", {
  prices <- data.frame(
    day = seq(as.Date("2023-01-01"), by = "month", length.out = 8),
    close = c(100, 104, 101, 108, 112, 109, 117, 121)
  )
  fit <- fit_model(gbm_model(), prices[8:1, ], value = "close", time = "day", dt = 1 / 12)
  answer <- mc_error(fit, expected_value(~x, horizon = 1), seed = 1)
  expect_estimate(answer, 169.195)
  expect_output(print(answer), "x = 121 (the last observation)", fixed = TRUE)
})

test_that("CIR paths that reach zero give the right bond, or own up to their bias", {
  fit <- as_fit(cir_model(), c(kappa = 0.2, mu = 0.04, sigma = 0.35))
  answer <- mc_error(fit, bond_price(5), x0 = 0.02, seed = 1)
  expect_figures(answer, c(0.892907, -0.151813, -1.430740, 0.089627), coef(fit))
  euler <- mc_error(fit, bond_price(5), x0 = 0.02, scheme = "euler", paths = 2^14, seed = 1)
  expect_true(all(is.finite(euler$gradient)))
  expect_estimate(euler, 0.892907 + as.data.frame(euler)$grid_bias)
})

test_that("the result has the same bits for any number of threads", {
  rates <- as_fit(ckls_model(), c(kappa = 0.5, mu = 0.05, sigma = 0.3, gamma = 0.8))
  for (sampling in c("plain", "sobol")) {
    run <- function(threads) {
      both <- list(bond = bond_price(1), low = ruin_probability(1, 0.03))
      mc_error(rates, both, 0.04, paths = 20001, sampling = sampling, seed = 7, threads = threads)
    }
    expect_identical(run(2), run(1))
  }
})

test_that("forked workers return the parent's result after it has used threads", {
  skip_on_os("windows")
  run <- function(threads) {
    option <- asian_option(100, 1, 0.03, fixings = 12)
    as.data.frame(mc_error(known_stock, option, 100, paths = 50001, seed = 7, threads = threads))
  }
  first <- run(2)
  expect_identical(
    c(list(run(1)), parallel::mclapply(c(2, 2), run, mc.cores = 2)),
    rep(list(first), 3)
  )
})

test_that("set.seed() fixes the result, and a given seed leaves R's generator alone", {
  run <- function(...) coef(mc_error(known_stock, european_option(100, 1, 0.03), 100, ...))
  expect_identical(withr::with_seed(1, run()), withr::with_seed(1, run()))
  expect_false(withr::with_seed(1, run()) == withr::with_seed(2, run()))
  withr::local_seed(1)
  before <- .Random.seed
  run(seed = 5)
  expect_identical(.Random.seed, before)
})

test_that("mc_se and gradient_se agree with the spread across seeds", {
  for (sampling in c("plain", "sobol")) {
    option <- asian_option(100, 1, 0.03, fixings = 12)
    runs <- sapply(1:100, function(seed) {
      answer <- mc_error(known_stock, option, 100, paths = 4096, sampling = sampling, seed = seed)
      table <- as.data.frame(answer)
      c(table$estimate, answer$gradient[, "sigma"], table$mc_se, answer$gradient_se[, "sigma"])
    })
    # A standard deviation from 100 runs has a relative error of 7%.
    expect_close(apply(runs[1:2, ], 1, sd), sqrt(rowMeans(runs[3:4, ]^2)), 0.25)
  }
})

test_that("a tolerance is met, or the answer warns", {
  run <- function(...) mc_error(known_stock, european_option(100, 1, 0.03), 100, ..., seed = 1)
  expect_lte(as.data.frame(run(tolerance = 2e-4))$mc_se, 2e-4)
  withr::local_options(mcerror.budget = 1e7)
  expect_warning(run(tolerance = 1e-8), class = "mcerror_tolerance")
})

test_that("an event that no path sees warns, and gets the binomial bound", {
  ruin <- ruin_probability(1)
  expect_warning(
    answer <- mc_error(known_motion, ruin, 500, paths = 1e4, sampling = "plain", seed = 1),
    class = "mcerror_unseen"
  )
  expect_close(as.data.frame(answer)$upper, 3e-4, 0.3)
})

test_that("saved models, fits, functionals and answers work in a new R process", {
  installed <- getNamespaceInfo("mcerror", "path")
  skip_if_not(dir.exists(file.path(installed, "Meta")), "the package is not installed")
  strike <- 5500
  saved <- list(model = gbm_model(), fit = fit_model(gbm_model(), dax))
  saved$functional <- expected_value(~ pmax(x - strike, 0), 1)
  saved$answer <- mc_error(saved$fit, saved$functional, seed = 1)
  file <- withr::local_tempfile()
  saveRDS(saved, file)
  script <- withr::local_tempfile()
  code <- bquote({
    .libPaths(.(c(dirname(installed), .libPaths())))
    library(mcerror)
    saved <- readRDS(.(file))
    fits <- list(saved$fit, fit_model(saved$model, EuStockMarkets[, "DAX"]))
    answer <- function(fit) mc_error(fit, saved$functional, seed = 1, solver = "monte_carlo")
    answers <- c(list(saved$answer), lapply(fits, answer))
    saveRDS(lapply(answers, confint), .(file))
  })
  writeLines(deparse(code), script)
  expect_identical(system2(file.path(R.home("bin"), "Rscript"), shQuote(script)), 0L)
  expect_identical(readRDS(file), rep(list(confint(saved$answer)), 3))
  for (name in names(saved)) {
    expect_identical(
      saved[[name]][["format"]],
      format_version,
      label = paste("the format of the", name)
    )
  }
})

test_that("a mean of zero is found without spending the budget", {
  fit <- as_fit(ou_model(), c(kappa = 1, mu = 0, sigma = 1))
  expect_silent(answer <- mc_error(fit, expected_value(~x, 1), x0 = 0, seed = 1))
  expect_lt(answer$paths, 1e6)
  expect_lt(abs(coef(answer)), 3e-4)
})

test_that("plain paths that miss most of a mean say so", {
  fit <- as_fit(gbm_model(), c(mu = 0, sigma = 2))
  run <- function(...) mc_error(fit, expected_value(~x, 10), x0 = 1, paths = 1e5, seed = 1, ...)
  expect_warning(run(sampling = "plain"), class = "mcerror_few_paths")
  expect_estimate(run(), 1)
})

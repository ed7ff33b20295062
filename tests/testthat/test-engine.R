local_workers <- function(strategy, workers, envir = parent.frame()) {
  testthat::skip_on_cran()
  testthat::skip_if_not_installed("future.apply")
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))
  saved <- do.call(future::plan, list(strategy, workers = workers))
  withr::defer(future::plan(saved), envir)
}

test_that("workers give the same bits as one process, each on one thread", {
  withr::local_options(mcerror.resamples = 19)
  fit <- fit_model(iid_model("lnorm"), rivers)
  work <- function() {
    list(
      coverage_study(fit, expected_value(~x), 30, replications = 4, seed = 1),
      mc_error(fit, expected_value(~x), interval = "bootstrap", seed = 1)$table,
      mc_error(known_stock, asian_option(1, 1, 0), x0 = 1, paths = 2^19 + 77, steps = 400, seed = 1)
    )
  }
  alone <- work()
  for (plan in list(future::multisession, future::cluster)) {
    local({
      local_workers(plan, workers = 2)
      expect_identical(work(), alone)
      seen <- simplify2array(map_workers(1:2, function(k) {
        c(Sys.getpid(), engine_settings()$threads)
      }))
      expect_length(setdiff(seen[1, ], Sys.getpid()), 2)
      expect_equal(seen[2, ], c(1, 1))
    })
  }
})

test_that("a worker that dies is an error, not a partial study", {
  workers <- parallel::makeCluster(2)
  withr::defer(
    for (k in 1:2) {
      try(parallel::stopCluster(workers[k]), silent = TRUE)
    }
  )
  parallel::clusterCall(workers, eval, call(".libPaths", .libPaths()))
  local_workers(future::cluster, workers = workers)
  fit <- as_fit(iid_model("exp"), c(rate = 1))
  expect_error(
    coverage_study(fit, expected_value(~x), 9, replications = 2, generate = function(n) quit("no")),
    class = "mcerror_worker"
  )
})

test_that("workers see the workspace and the attached packages that a user's function reads", {
  withr::local_options(mcerror.resamples = 19)
  scaled <- evalq(function(m) m * T, globalenv()) # nolint: T_and_F_symbol_linter.
  workspace <- list(`T` = 10, shape = 2, helpers = list(scaled = scaled))
  rlang::local_bindings(!!!workspace, .env = globalenv())
  withr::local_package("tools")
  draw <- evalq(function(theta, n) rnorm(n, helpers$scaled(theta[["m"]])), globalenv())
  generate <- evalq(
    local({
      inner <- function(n) rgamma(n, shape * nchar(file_ext("a.R")))
      function(n) inner(n)
    }),
    globalenv()
  )
  simulator <- as_fit(simulator_model(draw, "m"), c(m = 1), 0.01)
  fit <- as_fit(iid_model("exp"), c(rate = 0.5))
  mean <- expected_value(~x)
  work <- function() {
    list(
      mc_error(simulator, mean, interval = "bootstrap", paths = 1000, seed = 1)$table,
      coverage_study(
        fit,
        mean,
        50,
        replications = 2,
        generate = generate,
        interval = "wald",
        seed = 1
      )
    )
  }
  alone <- work()
  local_workers(future::multisession, workers = 2)
  expect_identical(work(), alone)
})

test_that("a seed gives the same bits under any generator, and leaves the user's alone", {
  draw <- function() with_seed(7, c(rnorm(2), sample.int(100, 2)))
  expected <- draw()
  withr::local_preserve_seed()
  kinds <- RNGkind("L'Ecuyer-CMRG", "Box-Muller")
  withr::defer(do.call(RNGkind, as.list(kinds)))
  before <- .Random.seed
  expect_identical(draw(), expected)
  expect_identical(.Random.seed, before)
  rm(".Random.seed", envir = globalenv())
  draw()
  expect_false(exists(".Random.seed", globalenv()))
  expect_identical(RNGkind()[1:2], c("L'Ecuyer-CMRG", "Box-Muller"))
})

test_that("RcppParallel's number of threads is obeyed, unless the call or the option gives one", {
  withr::local_options(mcerror.threads = NULL)
  withr::local_envvar(RCPP_PARALLEL_NUM_THREADS = NA, RCPP_PARALLEL_STACK_SIZE = NA)
  RcppParallel::setThreadOptions(numThreads = 7)
  expect_identical(c(engine_settings()$threads, engine_settings(3)$threads), c(7L, 3L))
  withr::local_options(mcerror.threads = 5)
  expect_identical(engine_settings()$threads, 5L)
})

test_that("a time limit arrives as an error, and the next call is sound", {
  skip_on_cran()
  option <- asian_option(1, 1, 0.05, fixings = 50)
  price <- function(paths) mc_error(known_stock, option, x0 = 1, paths = paths, seed = 1)$table
  limited <- function(seconds) {
    setTimeLimit(elapsed = seconds)
    on.exit(setTimeLimit())
    tryCatch(price(2^28), interrupt = function(condition) "an interrupt")
  }
  before <- price(1000)
  for (seconds in c(0.15, 0.2, 0.25)) {
    expect_error(limited(seconds), gettext("reached elapsed time limit", domain = "R"))
  }
  expect_identical(price(1000), before)
})

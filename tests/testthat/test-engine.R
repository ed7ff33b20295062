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

#' The value of a functional, with all of its errors
#'
#' Finds the value of `functional` under `fit`, and reports beside it the statistical error from
#' having estimated the parameters, the Monte Carlo error, the bias of the grid, and an interval.
#'
#' @section Solvers:
#' `"transform"` inverts a characteristic function: single draws, sums of claims, terms at a date in
#' Levy and affine models, bonds, and ruin over an infinite horizon. `"grid"` solves the backward
#' equation of a model with one state: barriers, stops, bonds, quantiles, ruin and capital. Both
#' give about five digits. Their `mc_se` is 0, and `grid_bias` is their own error. `"monte_carlo"`
#' takes everything else, and any term on which another solver misses its tolerance.
#'
#' @section Paths and steps:
#' By default both grow until `mc_se` and `abs(grid_bias)` are each at most `tolerance`. They also
#' go on until `stat_se` has a Monte Carlo error under 1.5% (4% where that is costly) or, with known
#' parameters, until each derivative has one under 4%. An estimate that can't be told from zero is
#' taken to 0.01% of the spread over paths.
#'
#' The budget is 1.5e11 engine instructions, about ten seconds of one core, for
#' each start and measure; `options(mcerror.budget = )` changes it. An answer that misses a goal
#' warns.
#'
#' An exact scheme steps only to the functional's dates, and has no grid bias. Otherwise each path
#' runs on three nested grids. The estimate is extrapolated from the finer two, and `grid_bias`
#' estimates what is left: the reported value minus the continuous-time one. When `steps` is given,
#' that one grid is used, with the functional's dates added, and `grid_bias` is `NA` unless the
#' scheme is exact.
#'
#' @section Gradients:
#' `"auto"` differentiates along each path. Barriers are replaced by their probability of being
#' crossed between steps. For another comparison at the horizon, the rate at which paths cross it is
#' read from those that end near it, in a kernel that narrows as paths are added. A parameter that
#' moves a jump inside the path gets central differences on common random numbers, and so do all
#' parameters if paths reach zero so often that their derivatives have no usable variance. A
#' gradient that the formulas do not prove valid is checked against differences, which replace it
#' if they disagree.
#'
#' @section Intervals:
#' `"wald"` is the estimate plus or minus a multiple of the combined standard error. It covers too
#' little where the functional is curved or the record short, and may leave the functional's range.
#'
#' `"profile"` runs from the least to the greatest value over the parameters that the likelihood
#' does not reject, on common random numbers. It needs no gradient at the estimate, and stops at the
#' parameters' bounds. The covariance behind `stat_se` sets its width. Where volatility comes in
#' clusters, the side towards more volatility is the longer. Without a likelihood, as from
#' [as_fit()], the covariance's ellipsoid is searched. An end is infinite if the functional is for
#' some of those parameters. If it has no value there, the end is that of its range, with a warning.
#'
#' Where a term is flat or kinked at the estimate, as a quantile on an atom is, `stat_se` is its
#' standard deviation over the parameters' sampling law, and `$is_sampled` is `TRUE`.
#'
#' `"auto"` is the profile, calibrated on 512 simulated records if a series spans fewer than 100 of
#' its own relaxation times. `"bootstrap"` is the bias-corrected and accelerated percentile interval
#' from 999 refits, or `options(mcerror.resamples = )`; it is far slower, and not calibrated near
#' a unit root. All but `"wald"` include the grid's bias, and keep to the functional's range.
#' [coverage_study()] measures any of them on your own model.
#'
#' @section Workers:
#' Under a `future::plan()`, bootstraps and long runs of paths are spread over the workers, each
#' with one thread. The result is the same as from one process.
#'
#' @section Time:
#' A functional's times count from the start of the paths. A model whose coefficients depend on `t`
#' goes on from the time of the fit's last observation, unless it starts at its `initial`.
#'
#' @param fit A fit, from [fit_model()] or [as_fit()]; an [mle_process()], which adds the column
#'   `time`; or a named list of fits, which adds the columns `model` and `aic`. All times or models
#'   run on the same random numbers.
#' @param functional A functional, such as [expected_value()] or one of the [options], or a named
#'   list of them.
#' @param x0 A numeric vector, or `NULL`: the start. By default the model's `initial`, else the last
#'   observation. Several values give a term for each. For several states, a named vector
#'   or a named list of vectors. For a risk model it is the capital.
#' @param level A number between 0 and 1: the interval's coverage.
#' @param interval A string: `"wald"`, `"profile"`, `"bootstrap"`, or `"auto"`, the cheapest that
#'   covers. See the section on intervals.
#' @param vcov A string: the parameters' covariance, `"information"`, `"sandwich"`, `"hac"` or
#'   `"garch"`: see [mcerror_fit]. `"auto"` takes for each term the more cautious of the model-based
#'   and the robust one.
#' @param paths,steps Whole numbers, or `NULL` to choose them. At most 2^36 paths and 1e6 steps.
#' @param scheme A string: `"exact"`, `"euler"`, `"milstein"`, or `"auto"`, which is exact where
#'   the model allows and otherwise an Euler step that solves a linear drift exactly and keeps a
#'   positive state positive. For a square-root state, `"auto"` is exact only if the functional
#'   reads the path at dates alone.
#' @param tolerance A positive number, or `NULL` for 5% of `stat_se`, or 0.1% of the estimate when
#'   the parameters are known.
#' @param sampling A string: `"plain"` for independent pseudo-random paths, `"sobol"` for 32
#'   independent scrambles of Sobol points on a Brownian bridge, or `"auto"`, the best there is.
#' @param gradient A string: `"auto"`, `"pathwise"`, `"score"` or `"difference"`. A method that
#'   would be wrong for the functional is refused.
#' @param seed A whole number, or `NULL` to draw one from R's generator.
#' @param threads A whole number, or `NULL` for every core. It never changes the result.
#' @param at Numbers or dates, or `NULL` for the last observation: the times at which an
#'   [mle_process()] is read. Each uses only the data up to it, and starts at the last of them.
#' @param solver A string: `"monte_carlo"`, `"transform"`, `"grid"`, or `"auto"`, which takes for
#'   each term the cheapest that supports it and meets `tolerance`. Giving `paths`, `steps`,
#'   `scheme`, `sampling` or `gradient` means Monte Carlo.
#' @return An answer. `as.data.frame()` gives a row for each term, with the columns `term`,
#'   `estimate`, `stat_se`, `mc_se`, `grid_bias`, `lower` and `upper`. `$gradient` and
#'   `$gradient_se` are matrices, terms by free parameters. `$paths` and `$steps` say what was run:
#'   the most, if terms needed separate paths. `$solver` names each term's solver. See [answers]
#'   for its methods.
#' @references Shimizu, Y. (2020). \doi{10.48550/arXiv.2005.02532}
#' @examples
#' fit <- fit_model(gbm_model(), EuStockMarkets[, "DAX"])
#' mc_error(fit, asian_option(strike = 5473.72, maturity = 1, rate = 0.04, fixings = 12), seed = 1)
#' @export
mc_error <- function(
  fit,
  functional,
  x0 = NULL,
  level = 0.95,
  interval = "auto",
  vcov = "auto",
  paths = NULL,
  steps = NULL,
  scheme = "auto",
  tolerance = NULL,
  sampling = "auto",
  gradient = "auto",
  seed = NULL,
  threads = NULL,
  at = NULL,
  solver = "auto"
) {
  if (!inherits(fit, "mcerror_fit") || !is.null(at)) {
    return(mc_error_each(fit, at, mget(setdiff(names(formals(mc_error)), c("fit", "at")))))
  }
  fit <- current_fit(fit)
  check_choice(solver, solver_names)
  check_number(level, above = 0, below = 1)
  check_choice(interval, interval_kinds)
  check_choice(vcov, covariance_kinds)
  check_number(paths, from = 2, to = max_paths, whole = TRUE, null = TRUE)
  check_number(steps, from = 1, to = max_steps, whole = TRUE, null = TRUE)
  check_choice(scheme, c("auto", "exact", "euler", "milstein"))
  check_number(tolerance, above = 0, null = TRUE)
  check_choice(sampling, c("auto", "plain", "sobol"))
  check_choice(gradient, c("auto", "pathwise", "score", "difference"))
  options <- list(
    paths = paths,
    steps = steps,
    scheme = scheme,
    tolerance = tolerance,
    gradient = gradient,
    sampling = sampling,
    seed = as_seed(seed),
    settings = engine_settings(threads)
  )
  options$solver <- solver_for(solver, options)
  goal <- new_goal(
    as.character(names(fit$coef)),
    options$settings,
    candidate_covariances(fit, vcov),
    tolerance,
    paths,
    progress_bar()
  )
  clock <- if (is.null(x0) && !is.null(fit$model$initial)) 0 else fit$end
  problems <- pose_problems(fit, resolve_terms(functional, fit$model, clock), x0)
  for (problem in problems) {
    check_problem(problem, fit, x0)
  }
  jobs <- unlist(lapply(problems, choose_jobs, options), recursive = FALSE)
  found <- join_results(lapply(jobs, run_job, fit$coef, goal, options))
  answer <- new_answer(fit, found$jobs, found$estimates, goal, options, x0)
  without_plans(with_interval(answer, interval, level, options$settings))
}

# An argument that only Monte Carlo has a use for chooses it.
solver_for <- function(solver, options) {
  own <- options[c("paths", "steps", "scheme", "sampling", "gradient")]
  given <- names(own)[lengths(own) > 0 & own != "auto"]
  if (length(given) == 0) {
    return(solver)
  }
  if (!solver %in% c("auto", "monte_carlo")) {
    abort_mcerror(
      c(
        "{.arg {given}} {?is/are} for Monte Carlo, not for the {solver} solver.",
        i = "Leave {cli::qty(given)}{?it/them} out, or set the precision with {.arg tolerance}."
      ),
      "bad_argument"
    )
  }
  "monte_carlo"
}

# A function of the share done. The bar appears only once a run has proved long, and goes with
# `envir`.
progress_bar <- function(envir = parent.frame()) {
  force(envir)
  id <- NULL
  function(share) {
    id <<- id %||%
      cli::cli_progress_bar("Simulating", total = 1000, auto_terminate = FALSE, .envir = envir)
    cli::cli_progress_update(set = floor(1000 * share), id = id, .envir = envir)
  }
}

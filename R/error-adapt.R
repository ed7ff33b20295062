# Chooses paths and steps: adds paths, or refines the grid, until the answer meets its goals.

first_paths <- 4096
max_paths <- 2^36

# Refining stops here. A grid that the user gives may have `max_steps`.
most_automatic_steps <- 2^15

# The instructions, summed over paths, that a run may spend unless `paths` is given.
work_budget <- function() {
  budget <- getOption("mcerror.budget", 5e10)
  check_number(budget, above = 0, name = "mcerror.budget")
  budget
}

# The grid's times after `refinements` halvings.
grid_times <- function(run, steps, refinements) {
  plan <- run$plan
  if (!is.null(steps)) {
    return(given_times(plan$dates, steps))
  }
  if (all(is.infinite(plan$orders))) {
    return(merge_times(plan$dates))
  }
  # Three grids that all step over a feature would agree with each other. So the coarsest must
  # resolve the drift's own time scale, and has a prime number of steps where time matters.
  coarsest <- max(if (plan$varies_in_time) 61 else 8, min(ceiling(run$stiffness * max(plan$horizons)), 2048))
  divided_times(plan$dates, plan$horizons, coarsest, 4 * 2^refinements)
}

# Returns the last `reading`, with the `paths` and `steps` that were run and the goals `missed`.
# `judge(reading)` gives the goals. `replan()` gives the run without windows.
adapt_run <- function(run, paths, steps, judge, replan) {
  ladder <- is.null(steps) && any(is.finite(run$plan$orders))
  refinements <- 0
  spent <- 0
  tally <- NULL
  repeat {
    if (is.null(tally)) {
      tally <- new_tally(run, grid_times(run, steps, refinements), ladder)
      cost <- sum(vapply(tally$grids, grid_cost, 0, plan = run$plan))
      wanted <- if (ladder) min(first_paths, paths) else paths %||% first_paths
    }
    tuned <- tune_run(run, tally$times, max(wanted, paths))
    if (!is.null(tuned)) {
      run <- tuned
      spent <- spent + cost * (wanted - tally$paths)
      tally <- extend_tally(tally, run, wanted)
      reading <- read_tally(tally, run)
    }
    if (is.null(tuned) || windows_failed(run, reading)) {
      run <- replan()
      tally <- NULL
      next
    }
    left <- work_budget() - spent
    can_refine <- ladder && 2 * length(tally$times) <= most_automatic_steps &&
      2 * cost * min(first_paths, paths) <= max(left, if (!is.null(paths)) Inf)
    is_finite <- !reading$exploded && all(is.finite(reading$mean + reading$se))
    if (!is_finite && !(can_refine && length(tally$times) < 4096)) abort_not_finite(reading, run, steps)
    goals <- if (is_finite) judge(reading)
    if (can_refine && (!is_finite || (goals$too_coarse && (!is.null(paths) || 2 * cost * wanted <= left)))) {
      refinements <- refinements + 1
      tally <- NULL
      next
    }
    wanted <- paths %||% next_paths(tally$paths, goals$shortfall, left / cost, run$sobol)
    if (wanted == tally$paths) break
  }
  c(reading, goals, list(paths = tally$paths, steps = length(tally$times) - 1, ladder = ladder, run = run))
}

# A window reads the formula on both sides of a comparison, and one side may be undefined there.
windows_failed <- function(run, reading) {
  !is.null(run$plan$gaps) && all(is.finite(reading$mean[, 1])) && !all(is.finite(reading$mean))
}

# Sobol points are balanced in powers of two, and their error falls faster than the square root.
next_paths <- function(paths, shortfall, affordable, sobol) {
  if (shortfall <= 1) {
    return(paths)
  }
  factor <- min(if (sobol) 2^ceiling(1.5 * log2(shortfall)) else max(1.2 * shortfall^2, 1.5), 16)
  most <- min(paths + max(affordable, 0), max_paths) / paths
  if (most < 2) {
    return(paths)
  }
  factor <- min(factor, if (sobol) 2^floor(log2(most)) else most)
  ceiling(paths * factor / the$engine$lanes) * the$engine$lanes
}

abort_not_finite <- function(reading, run, steps) {
  if (reading$exploded) {
    abort_mcerror(
      c(
        "A simulated path explodes: it is no longer finite by time {max(run$plan$horizons)}.",
        i = "Check that the drift pulls large values back, or shorten the horizon.",
        i = if (!is.null(steps)) "The grid may be too coarse: raise {.arg steps}, or leave it out."
      ),
      "explosion"
    )
  }
  broken <- !is.finite(reading$mean + reading$se)
  term <- which(rowSums(broken) > 0)[[1]]
  part <- c("value", paste("derivative in", run$plan$parameters))[broken[term, ]][[1]]
  abort_mcerror(
    c(
      "The {part} of {.val {run$labels[[term]]}} is not finite on some paths.",
      i = "Look for a logarithm or root of a negative number, a division by zero, or a value that
           explodes."
    ),
    "not_finite"
  )
}

# Chooses paths and steps: adds paths, or refines the grid, until the answer meets its goals.

fewest_paths <- 4096
max_paths <- 2^36

# Refining stops here. A grid that the user gives may have `max_steps`.
most_automatic_steps <- 2^15

# The instructions, summed over paths, that a run may spend unless `paths` is given.
work_budget <- function() {
  budget <- getOption("mcerror.budget", 1.5e11)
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
  coarsest <- max(
    if (plan$varies_in_time) 61 else 8,
    min(ceiling(run$stiffness * max(plan$horizons)), 2048)
  )
  divided_times(plan$dates, plan$horizons, coarsest, 4 * 2^refinements)
}

# Stopping as soon as the error looks small favours runs that understate it. So a cheap run starts
# with as many paths as a millisecond or two allow, which is most often enough.
opening_paths <- function(cost) min(max(2^floor(log2(2e7 / cost)), fewest_paths), 2^17)

# Returns the last estimate and its goals, with the `paths` and `steps` that were run.
# `judge(estimate)` gives the goals.
adapt_run <- function(run, paths, steps, judge) {
  ladder <- is.null(steps) && any(is.finite(run$plan$orders))
  left <- if (is.null(paths)) work_budget() else Inf
  refinements <- 0
  repeat {
    times <- grid_times(run, steps, refinements)
    can_refine <- ladder && 2 * length(times) <= most_automatic_steps
    result <- fill_grid(run, new_accumulator(run, times, ladder), paths, judge, left, can_refine)
    left <- result$left
    run <- result$run
    if (result$outcome == "done") {
      break
    }
    if (result$outcome == "refine") {
      refinements <- refinements + 1
    } else {
      run <- replan(run, how = result$outcome)
    }
  }
  c(result$estimate, list(steps = length(times) - 1, ladder = ladder, run = run))
}

# Adds paths on one grid. The `outcome` is "done", "refine", or the kind of gradient to change to.
fill_grid <- function(run, accumulator, paths, judge, left, can_refine) {
  cost <- sum(level_costs(accumulator, run))
  finish <- function(outcome, estimate = NULL) {
    list(outcome = outcome, estimate = estimate, left = left, run = run)
  }
  afresh <- accumulator
  # Even given paths start with a trial, if that may show the grid or the level to be wrong.
  is_trial <- can_refine || !is.null(run$level)
  wanted <- if (is.null(paths)) opening_paths(cost) else min(paths, if (is_trial) fewest_paths)
  while (wanted > accumulator$paths) {
    tuned <- tune_run(run, accumulator$times, max(wanted, paths))
    if (is.null(tuned)) {
      return(finish("no kernel"))
    }
    run <- tuned
    left <- left - cost * (wanted - accumulator$paths)
    accumulator <- extend_accumulator(accumulator, run, wanted)
    estimate <- accumulated_estimate(accumulator, run)
    remedy <- sounder_gradient(run, estimate) %||%
      check_finite(estimate, run, can_refine && length(accumulator$times) <= 4096)
    if (!is.null(remedy)) {
      return(finish(remedy))
    }
    if (!is.null(run$level)) {
      step <- step_level(run, estimate, accumulator$times)
      run <- step$run
      estimate <- step$estimate
    }
    if (!is.null(estimate)) {
      goals <- judge(estimate)
      if (all(can_refine, goals$too_coarse, 2 * cost * wanted <= left)) {
        return(finish("refine"))
      }
      wanted <- paths %||%
        next_paths(wanted, goals$shortfall, left / cost, work_budget() / cost, run$sobol)
    }
    # Paths run at an earlier level do not count towards the new one.
    if (!is.null(run$level) && (is.null(estimate) || wanted > accumulator$paths)) {
      accumulator <- afresh
    }
  }
  finish("done", c(estimate, goals, list(paths = accumulator$paths)))
}

# The kind of gradient to change to, if the automatic choice has proved unsound.
sounder_gradient <- function(run, estimate) {
  if (!run$request$how %in% c("auto", "no kernel") || !all(is.finite(estimate$mean[, 1]))) {
    return(NULL)
  }
  # A kernel reads the formula on both sides of a comparison, and one side may be undefined there.
  # A score is infinite where a mark has rounded to the end of its range.
  if (!all(is.finite(estimate$mean))) {
    return(if (is.null(run$plan$gaps)) "difference" else "no kernel")
  }
  if (!run$plan$has_floor) {
    return(NULL)
  }
  # Where paths reach a floor at which the diffusion's slope is infinite, as in sqrt(x), the
  # derivative process can have no variance, and its standard error means nothing.
  sizes <- rep(abs(run$values[run$plan$parameters]), each = nrow(estimate$mean))
  ratio <- estimate$spread[, -1] * sizes / estimate$spread[, 1]
  # A kernel alone makes a derivative some ten times noisier, but leaves the groups' means normal.
  share <- largest_share(estimate$deviations[, -seq_len(nrow(estimate$mean)), drop = FALSE])
  is_even <- !is.null(run$plan$gaps) & (share < 0.35) %in% TRUE
  wild <- ratio > ifelse(is_even, 250, 25)
  if (any(wild & estimate$spread[, 1] > 0, na.rm = TRUE)) "difference"
}

# Sobol points are balanced in powers of two, and their error falls faster than the square root.
next_paths <- function(paths, shortfall, affordable, budget, sobol) {
  if (shortfall <= 1) {
    return(paths)
  }
  # A goal that the whole budget could not reach gets a fifth of it.
  if (paths * shortfall^(if (sobol) 1.5 else 2) > budget) {
    affordable <- affordable - 0.8 * budget
  }
  factor <- min(
    if (sobol) 2^ceiling(1.5 * log2(1.2 * shortfall)) else max(1.2 * shortfall^2, 1.5),
    16
  )
  most <- min(paths + max(affordable, 0), max_paths) / paths
  if (most < 2) {
    return(paths)
  }
  factor <- min(factor, if (sobol) 2^floor(log2(most)) else most)
  ceiling(paths * factor / the$engine$lanes) * the$engine$lanes
}

# NULL if all is finite. A coarse grid can explode where the process does not, so it is refined
# while it `can_refine`.
check_finite <- function(estimate, run, can_refine) {
  if (!estimate$exploded && all(is.finite(estimate$mean + estimate$se))) {
    return(NULL)
  }
  if (can_refine) {
    return("refine")
  }
  if (estimate$exploded) {
    abort_explosion(max(run$plan$horizons))
  }
  broken <- !is.finite(estimate$mean + estimate$se)
  term <- which(rowSums(broken) > 0)[[1]]
  parts <- c("value", paste("derivative in", run$plan$parameters))
  abort_not_finite(parts[broken[term, ]][[1]], run$labels[[min(term, length(run$labels))]])
}

abort_not_finite <- function(part, label) {
  abort_mcerror(
    c(
      "The {part} of {.val {label}} is not finite on some paths.",
      i = "Look for a logarithm or root of a negative number, a division by zero, or a value that
           explodes."
    ),
    "not_finite"
  )
}

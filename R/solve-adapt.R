# The one adaptive driver: adds paths, or refines the grid, until each term meets its goals.

fewest_paths <- 4096
max_paths <- 2^36

# In a run of more terms than this, each leaves as soon as it has met its goals. Fewer stay together
# on the same paths, so that their differences are as precise as can be.
most_terms_together <- 16

# The instructions, summed over paths, that a run may spend unless `paths` is given.
work_budget <- function() {
  budget <- getOption("mcerror.budget", 1.5e11)
  check_number(budget, above = 0, name = "mcerror.budget")
  budget
}

# How the driver works a run. A run has at least the `paths` that count so far, whether they are
# `sobol` points, and its latest `sample`.
#   cost      (run) the instructions that one path takes
#   opening   (run, goal) how many paths to start with
#   draw      (run, paths) the run with that many paths in all. Its sample is NULL if it has changed
#             its method instead, and must be drawn again.
#   describe  (run) the `steps`, `sampling` and `scheme`, for the estimate
#   refine    (run) the run on a finer grid, or NULL
#   defers    (run, verdict, goal) which terms need a run of their own
#   keep      (run, which) the run with only those terms, or NULL if they can't be parted
#   most      the most paths that it can draw
new_sampler <- function(
  cost,
  opening,
  draw,
  describe,
  refine = function(run) NULL,
  defers = function(run, verdict, goal) FALSE,
  keep = NULL,
  most = max_paths
) {
  mget(names(formals()))
}

# Returns the `estimates` with their `rows`, the samples of the terms that were `deferred`, and the
# last `run`. The goal's tolerance, if it has one, is indexed by row.
adapt <- function(run, sampler, theta, goal) {
  budget <- work_budget()
  left <- if (is.null(goal$paths)) budget else Inf
  tolerance <- goal$tolerance
  found <- list()
  # Among very many terms a few always have next to no stat_se, and would set the cost of all.
  is_crowd <- length(run$terms$row) > 8 * most_terms_together
  wanted <- sampler$opening(run, goal)
  repeat {
    cost <- sampler$cost(run)
    left <- left - cost * (wanted - run$paths)
    run <- sampler$draw(run, wanted)
    if (is.null(run$sample)) {
      next
    }
    goal["tolerance"] <- list(tolerance[run$sample$rows])
    verdict <- judge_sample(run$sample, theta, goal, max(cost * wanted / budget, is_crowd))
    stays <- !rep_len(sampler$defers(run, verdict, goal), length(verdict$shortfall))
    run$has_gradient <- is.null(goal$paths) && all(verdict$excess[stays, "gradient"] <= 1)
    finer <- if (any(verdict$too_coarse[stays]) && 2 * cost * wanted <= left) sampler$refine(run)
    more <- goal$paths %||%
      next_paths(wanted, verdict$shortfall[stays], left / cost, budget / cost, run$sobol)
    more <- min(more, sampler$most)
    is_over <- is.null(finer) && more <= wanted
    is_done <- stays & (is_over | may_leave(sampler, verdict, goal))
    found <- with_leavers(found, run, sampler, verdict, goal, is_done, !stays)
    stays <- stays & !is_done
    if (!any(stays)) {
      return(c(found, list(run = run)))
    }
    run <- finer %||% run
    if (!all(stays)) {
      run <- sampler$keep(run, which(stays))
    }
    wanted <- if (is.null(finer)) more else sampler$opening(run, goal)
  }
}

may_leave <- function(sampler, verdict, goal) {
  is_free <- is.null(goal$paths) && !is.null(sampler$keep)
  is_free &
    length(verdict$shortfall) > most_terms_together &
    verdict$shortfall <= 1 &
    !verdict$too_coarse
}

# `found`, with the terms of the run that are done or deferred.
with_leavers <- function(found, run, sampler, verdict, goal, is_done, is_deferred) {
  sample <- run$sample
  if (any(is_done)) {
    estimate <- sample_estimate(sample, verdict, goal, run$paths, sampler$describe(run))
    found$estimates <- c(found$estimates, list(pick_estimate(estimate, which(is_done))))
    found$rows <- c(found$rows, list(sample$rows[is_done]))
  }
  found$deferred$rows <- c(found$deferred$rows, sample$rows[is_deferred])
  found$deferred$baseline <- c(found$deferred$baseline, sample$baseline[is_deferred])
  found
}

# A user who gives `paths` has chosen the noise, and hears only of a bias that stands out from it.
sample_estimate <- function(sample, verdict, goal, paths, description) {
  missed <- verdict$excess > 1
  if (!is.null(goal$paths)) {
    missed[, c("mc_se", "gradient")] <- FALSE
    missed[, "grid_bias"] <- missed[, "grid_bias"] & abs(sample$bias[, 1]) > 3 * sample$se[, 1]
  }
  new_estimate(
    value = sample$mean[, 1],
    gradient = sample$mean[, -1, drop = FALSE],
    bias = sample$bias[, 1],
    tolerance = verdict$tolerance,
    cost = list(paths = paths, steps = description$steps),
    method = description[c("sampling", "scheme")],
    mc_se = sample$se[, 1],
    gradient_se = sample$se[, -1],
    missed = missed,
    is_unseen = verdict$is_unseen,
    is_flat = sample$is_flat,
    deviations = all_groups(sample$deviations[, seq_along(sample$rows), drop = FALSE])
  )
}

all_groups <- function(deviations) {
  rbind(deviations, matrix(0, the$engine$groups - nrow(deviations), ncol(deviations)))
}

# Sobol points are balanced in powers of two, and their error falls faster than the square root.
next_paths <- function(paths, shortfalls, affordable, budget, sobol) {
  shortfall <- max(shortfalls, 0)
  if (shortfall <= 1) {
    return(paths)
  }
  # A goal that the whole budget could not reach gets a fifth of it.
  if (paths * min(shortfalls[shortfalls > 1])^(if (sobol) 1.5 else 2) > budget) {
    affordable <- affordable - 0.8 * budget
  }
  factor <- min(
    if (sobol) 2^ceiling(1.5 * log2(1.2 * shortfall)) else max(1.2 * shortfall^2, 1.5),
    if (length(shortfalls) > most_terms_together) 4 else 16
  )
  most <- min(paths + max(affordable, 0), max_paths) / paths
  if (most < 2) {
    return(paths)
  }
  factor <- min(factor, if (sobol) 2^floor(log2(most)) else most)
  ceiling(paths * factor / the$engine$lanes) * the$engine$lanes
}

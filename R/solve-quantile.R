# Quantiles and shortfalls by Monte Carlo. Sorted pilot paths locate the quantile, under a tilt if
# it lies beyond their reach. Newton's method (R/solve-root.R) then finds it, unless it is on an
# atom, where the probability has no derivative and the sorted paths themselves are the estimate.

most_sorted_paths <- 2^22

estimate_quantile <- function(problem, theta, goal, options) {
  search <- root_search(problem)
  run <- root_run(search, theta, goal, options)
  heaviness <- term_heaviness(problem, theta)
  check_variance(heaviness, problem, options$sampling)
  plain <- problem
  plain$families[[1]][c("kind", "prob")] <- list("value", NULL)
  sorted <- new_run(
    plain,
    theta,
    replace(goal, "parameters", list(character())),
    options,
    how = "local"
  )
  sorted$search <- search
  sorted <- locate_quantile(sorted, run)
  if (sorted$tail$is_near_atom) {
    found <- adapt(sorted, sorted_sampler(), theta, atom_goal(goal))
    sorted <- found$run
    if (sorted$tail$ties > 2) {
      return(estimate_on_atom(found$estimates[[1]], sorted, problem, theta, goal))
    }
  }
  run <- with_root_tilt(at_root(run, search$sign * sorted$tail$start), heaviness)
  adapt(run, root_sampler(), theta, goal)$estimates[[1]]
}

atom_goal <- function(goal) replace(goal, c("parameters", "covariances"), list(character(), list()))

# The run with the `tail` of `paths` sorted paths, on the side of the search's sign.
with_tail <- function(run, paths, span = 1L, is_pilot = TRUE) {
  part <- run$plan$main
  draw <- path_draw_of(run, paths, is_pilot = is_pilot)
  kept <- keep_paths(part$program, run$values, part_grid(run, part, span), draw, run$settings)
  check_faults(kept[, part$width + seq_along(part$faults), drop = FALSE], part$faults)
  if (!is.finite(sum(kept[, ncol(kept)]))) {
    abort_explosion(max(run$times))
  }
  if (!all(is.finite(kept[, 1]))) {
    abort_not_finite("value", run$terms$label)
  }
  run$tail <- read_tail(run$search$sign * kept[, 1], run$search$target, kept[, 2])
  run$tail$start <- min(run$tail$quantile, run$tail$reachable)
  run
}

# The `sorted` run with a tail that enough of its paths reach. While too few do, the root `run`
# fits a tilt to the event beyond the highest value that they have reached (Rubinstein and Kroese
# 2004, chapter 3).
locate_quantile <- function(sorted, run) {
  target <- sorted$search$target
  paths <- 2^min(
    max(ceiling(log2(100 / target)), 12),
    if (run$rate * max(run$times) > 50) 13 else 16
  )
  run$terms <- pick_run_terms(run$terms, 1)
  run$narrowing <- 1
  run$want <- list(focus = 1, baseline = 0)
  for (round in 1:12) {
    sorted <- with_tail(sorted, paths)
    tail <- sorted$tail
    if (tail$rank - tail$ties >= 30 || paths * target >= 30 || run$options$sampling != "auto") {
      break
    }
    if (round > 1 && tail$rank >= 30) {
      break
    }
    if (run$request$may_invert) {
      run <- replan(run, may_invert = FALSE)
      sorted <- replan(sorted, may_invert = FALSE)
    }
    run$values$phase <- sorted$values$phase <- phase_edges(run$times)
    tilts <- rare_tilts(at_root(run, sorted$search$sign * tail$reachable))
    if (is.null(tilts)) {
      break
    }
    sorted <- with_tilts(sorted, tilts)
  }
  sorted
}

# A quantile's grid bias is its change from a grid with half the steps.
sorted_sampler <- function() {
  draw <- function(run, paths) {
    run <- with_tail(run, paths, is_pilot = FALSE)
    tail <- run$tail
    bias <- if (is_extrapolated(run)) {
      with_tail(run, paths, 2L, FALSE)$tail$quantile - tail$quantile
    } else if (is.finite(run$plan$orders)) {
      NA
    } else {
      0
    }
    sign <- run$search$sign
    deviations <- cbind(c(1, numeric(the$engine$groups - 1)) * tail$se)
    summary <- list(
      mean = sign * tail$quantile,
      se = tail$se,
      sd = tail$se * sqrt(paths),
      bias = sign * bias,
      bias_se = tail$se,
      correction = 0,
      reach = 0,
      deviations = deviations
    )
    # Once the quantile is surely off the atoms, Newton's method will do the rest.
    if (!tail$is_near_atom) {
      summary[c("se", "bias")] <- 0
    }
    run$sample <- new_sample(summary, run$search$row, can_vary = FALSE, is_flat = TRUE)
    run$paths <- paths
    run
  }
  new_sampler(
    cost = function(run) sum(grid_costs(run)) + 500,
    opening = function(run, goal) min(goal$paths %||% 2^16, most_sorted_paths),
    draw = draw,
    describe = describe_run,
    refine = refine_run,
    most = most_sorted_paths
  )
}

# The estimate of the problem's term, given that of its `quantile`, which is on an atom. The atom
# may move with the parameters, as a limit that is one of them does.
estimate_on_atom <- function(quantile, sorted, problem, theta, goal) {
  family <- problem$families[[1]]
  atom <- quantile$value
  slopes <- atom_derivatives(sorted, atom, goal$parameters)
  if (family$kind == "quantile") {
    quantile[c("gradient", "gradient_se")] <- list(t(slopes), t(0 * slopes))
    return(quantile)
  }
  # The shortfall is the least value of a + E[max(x - a, 0)] / (1 - prob), which the atom attains.
  names <- make.unique(c(names(family$numbers), rep("atom", 1 + 2 * length(slopes))))
  number <- function(value) {
    family$numbers[[names[[length(family$numbers) + 1]]]] <<- value
    call("$", quote(.env), as.name(names[[length(family$numbers)]]))
  }
  moving <- number(atom)
  for (name in goal$parameters[slopes != 0]) {
    moving <- bquote(
      .(moving) + .(number(slopes[[name]])) * (.(as.name(name)) - .(number(theta[[name]])))
    )
  }
  expr <- bquote(.(moving) + pmax(.(family$expr) - .(moving), 0) / .(1 - family$prob))
  problem$families <- list(replace(family, c("kind", "expr", "prob"), list("value", expr, NULL)))
  shortfall <- estimate_means(problem, theta, goal, sorted$options)
  # Where no path passes the atom, even under a tilt, it is the top of the range.
  shortfall$is_flat <- shortfall$is_unseen
  shortfall$missed[shortfall$is_unseen, ] <- FALSE
  shortfall$is_unseen <- FALSE
  shortfall
}

# The derivatives of the value, in the names `parameters`, on the paths that end on the `atom`.
atom_derivatives <- function(sorted, atom, parameters) {
  along <- lapply(parameters, function(name) c("named", name))
  run <- replan(sorted, along = along, differenced = logical(length(along)))
  part <- run$plan$main
  draw <- path_draw_of(run, min(sorted$paths, 2^16))
  kept <- keep_paths(part$program, run$values, part_grid(run, part), draw, run$settings)
  nearest <- kept[which.min(abs(kept[, 1] - atom)), ]
  slopes <- nearest[run$plan$slots[-1] + 0L]
  stats::setNames(replace(slopes, is.na(slopes), 0), parameters)
}

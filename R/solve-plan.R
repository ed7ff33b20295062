# Compiles all that a run needs for one group of terms that share their paths.

# `request` has the `setting`, the `terms`, the `scheme`, the survey's `shape`, the `parameters` to
# differentiate in and `how`, the number of `tilts`, and what jump_choices() adds.
#
# The plan's `main` program gives the terms, their derivatives, any faults and the paths' health.
# `outputs` has the place in it of each term's value and derivatives (NA if zero or differenced).
# The other programs are there if the run needs them: `values_alone` for differences, `gaps` for
# kernels, and `sums` for fitting a tilt.
plan_run <- function(request) {
  request$terms <- unname(request$terms)
  remember(list("plan", request), {
    dynamics <- path_dynamics(request$setting, request$scheme, request$shape)
    if (is.infinite(request$terms[[1]]$horizon)) {
      plan_infinite_horizon(dynamics, request)
    } else {
      plan_path(dynamics, request)
    }
  })
}

plan_path <- function(dynamics, request) {
  path <- new_path(dynamics, request$terms, request$tilts)
  better <- better_dynamics(path, request)
  if (!is.null(better)) {
    dynamics <- better
    path <- new_path(dynamics, request$terms, request$tilts)
  }
  is_inverted <- isTRUE(dynamics$is_inverted)
  path$is_stratified <- request$may_stratify && is_read_smoothly(path)
  needs <- grid_needs(path, request$parameters)
  built <- differentiable_path(path, request$parameters, request$how, request$is_busy)
  plan <- compile_terms(built, path$horizons, request$parameters)
  dates <- c(unlist(Filter(is.numeric, plan$main$timetable)), needs$switches)
  c(
    plan,
    list(
      gaps = compile_gaps(path, built),
      sums = if (path$tilts > 0) compile_sums(path, built),
      scheme = dynamics$scheme$label,
      has_floor = any(dynamics$floored),
      orders = term_orders(path),
      is_inverted = is_inverted,
      dates = if (is_inverted) equal_dates(dates) else dates,
      varies_in_time = needs$varies_in_time,
      settled = certainty(path, built$moving$sections[[1]]),
      has_small_jumps = any(vapply(dynamics$sources, function(source) isTRUE(source$is_small), NA))
    )
  )
}

# Exact dynamics that suit what the `path` watches, or NULL.
better_dynamics <- function(path, request) {
  # On a ladder of grids a square-root step's further draws would not line up, and add much noise.
  is_dated <- !any(vapply(path$statistics, function(statistic) is.null(statistic$times), NA))
  # That step has no score and, with few degrees of freedom, no pathwise derivative.
  unfit <- c("score", if (isTRUE(request$shape$root_draws > 1)) "pathwise")
  is_free <- request$scheme == "auto" && !request$how %in% unfit
  if (is_dated && is_free && has_root_step(path$dynamics)) {
    path_dynamics(request$setting, "exact", request$shape)
  } else if (request$may_invert && has_events(path$dynamics) && is_read_smoothly(path)) {
    levy_dynamics(request$setting, request$scheme, request$shape)
  }
}

# Gives each kernel's gap, then the path's weight.
compile_gaps <- function(path, built) {
  if (length(built$kernels) == 0) {
    return(NULL)
  }
  gaps <- lapply(built$kernels, `[[`, "gap")
  names(gaps) <- bandwidth_name(seq_along(gaps))
  times <- c(path$horizons[vapply(built$kernels, `[[`, 0L, "term")], max(path$horizons))
  compile_moving(
    with_endings(built$moving, c(gaps, `<weight>` = built$weight), times),
    c(names(gaps), "<weight>")
  )
}

# Gives the last term with no weight, the two weights, and the sums of the tilt.
compile_sums <- function(path, built) {
  last <- length(path$values)
  whole <- with_endings(built$moving, list(value = built$unweighted[[last]]), path$horizons[[last]])
  sums <- c(tilt_name("weight", c(1, "rival")), tilt_sums(built$moving$motions))
  compile_moving(whole, c("value", stored_name(sums)))
}

# The times of `switches`, which every grid must have, and whether anything `varies_in_time` so
# freely that a coarse grid could step over it.
grid_needs <- function(path, parameters) {
  watched <- unlist(lapply(path$statistics, function(statistic) {
    if (is.null(statistic$times)) statistic$reads
  }))
  roots <- c(
    path$dynamics$drift,
    path$dynamics$diffusion,
    watched,
    lapply(path$dynamics$sources, `[[`, "rate")
  )
  switches <- switching_times(roots)
  timed <- Filter(function(x) x$level == 2, reachable(roots))
  moving <- intersect(
    parameters,
    leaf_names(Filter(function(x) x$op == "less", timed), "parameter")
  )
  if (length(moving) > 0) {
    abort_mcerror(
      c(
        "{.var {moving}} set{?s/} the time of a jump in a formula, and can't be differentiated.",
        i = "Give {.var {moving}} in {.arg fixed}, or use a smooth switch such as {.fn plogis}."
      ),
      "wrong_gradient"
    )
  }
  is_tame <- function(x) {
    x$op %in%
      c("column", "add", "mul", "div", "if_less") ||
      (x$op == "exp" && !is.null(affine_in(x$args[[1]], running_time())))
  }
  list(
    switches = switches[switches > 0 & switches < max(path$horizons)],
    varies_in_time = !all(vapply(timed, is_tame, NA))
  )
}

# A program that says, for each term, whether the start alone may settle it: it reads no state, or
# a barrier or a stop is already behind it. Equal values on all paths are then no surprise.
certainty <- function(path, start) {
  settled <- Map(
    function(value, statistics, is_ruin) {
      if (is_ruin) {
        return(see(
          new_view(path$readers, 0, values = stats::setNames(start, substring(names(start), 2))),
          value
        ))
      }
      weights <- start[stored_name(unlist(lapply(statistics, `[[`, "weight")))]
      read <- leaf_names(c(list(value), unlist(lapply(statistics, `[[`, "reads"))), "state")
      if (any(read %in% names(path$dynamics$states))) {
        node_sub(1, Reduce(node_mul, weights, 1))
      } else {
        1
      }
    },
    path$values,
    path$needs,
    path$is_ruin
  )
  compile_rows(settled)
}

# The grid in time of a Monte Carlo run.

# Refining stops here. A grid that the user gives may have `max_steps`.
most_automatic_steps <- 2^15

# The most steps that any one feature adds to the coarsest grid.
most_coarse_steps <- 2048

# The run's times after its refinements, or NULL if its plan can't reach all its dates.
grid_times <- function(run) {
  plan <- run$plan
  horizons <- run$horizons
  if (model_kind(run$request$setting$model)$is_discrete) {
    if (!is.null(run$options$steps) || run$options$scheme != "auto") {
      abort_mcerror("A discrete model takes no {.arg steps} or {.arg scheme}.", "bad_argument")
    }
    return(0:max(horizons) + 0)
  }
  dates <- c(plan$dates, horizons, if (plan$has_units) whole_units(max(horizons)))
  dates <- dates[dates <= max(horizons) * (1 + time_resolution)]
  values <- c(run$values, grid_values(c(0, max(horizons))))
  # A point lies just after its break, so that a step which reads its start sees the new regime.
  breaks <- breaks_in(plan$needs$breaks, values, c(0, max(horizons)), run$settings) +
    0.01 * time_resolution * max(horizons)
  dates <- c(dates, breaks[breaks < max(horizons)])
  if (!is.null(plan$increments)) {
    dates <- equal_dates(dates)
  }
  if (is.null(dates)) {
    return(NULL)
  }
  if (!is.null(run$options$steps)) {
    return(given_times(dates, run$options$steps))
  }
  if (!is_extrapolated(run)) {
    return(merge_times(dates))
  }
  # The coarsest grid resolves the drift's own time scale, and has a prime number of steps where
  # time matters.
  coarsest <- max(
    if (isTRUE(plan$needs$varies_in_time)) 61 else 8,
    min(ceiling(run$survey$stiffness * max(horizons)), most_coarse_steps)
  )
  times <- divided_times(dates, horizons, coarsest)
  times <- resolve_barriers(times, plan$needs$approach, values, breaks)
  times <- resolve_curves(times, plan$needs$curves, values)
  parts <- 4 * 2^run$refinements
  cut_steps(times, rep(parts, length(times) - 1))
}

# Halves the steps that are `too_long(from, h)` until none is, or the grid is full.
halve_steps <- function(times, too_long) {
  most <- length(times) + most_coarse_steps
  repeat {
    from <- times[-length(times)]
    h <- diff(times)
    long <- which(too_long(from, h) & h > 1e-9 * from & h > 1e-15 * max(times))
    if (length(long) == 0 || length(times) + length(long) > most) {
      return(times)
    }
    times <- sort(c(times, from[long] + h[long] / 2))
  }
}

# The first steps are too short for a path to reach a barrier with ease. Later ones may grow with
# the time, since the paths that are left by then have had more room. The first few `breaks` may
# bring a barrier into force, and start the count again.
resolve_barriers <- function(times, approach, values, breaks) {
  if (is.null(approach)) {
    return(times)
  }
  probes <- max(times) * 2^-(50:0)
  is_reached <- map_rows(approach, values, list(t = probes))[, 1] > 0
  rule <- thresholds$barrier_steps[[approach$kind]]
  first <- rule[["first"]] * min(probes[which(is_reached)], Inf)
  origins <- c(0, utils::head(breaks, 4))
  halve_steps(times, function(from, h) {
    age <- from - origins[findInterval(from + h / 2, origins)]
    h > pmax(first, rule[["growth"]] * age) * (1 + 1e-9)
  })
}

# No function of time strays far from its chord within a step. The points at which it is compared
# are in no simple ratio, so that no period fits them all.
resolve_curves <- function(times, curves, values) {
  if (is.null(curves)) {
    return(times)
  }
  halve_steps(times, function(from, h) {
    at <- function(share) {
      found <- map_rows(curves, values, list(t = from + share * h))
      replace(found, !is.finite(found), NA)
    }
    ends <- list(at(0), at(1))
    inner <- list(at(0.382), at(0.707))
    stray <- pmax(
      abs(inner[[1]] - 0.618 * ends[[1]] - 0.382 * ends[[2]]),
      abs(inner[[2]] - 0.293 * ends[[1]] - 0.707 * ends[[2]])
    )
    size <- row_max(t(pmax(abs(do.call(rbind, c(ends, inner))), 0, na.rm = TRUE)))
    rowSums(stray > thresholds$chord_share * rep(size, each = length(h)), na.rm = TRUE) > 0
  })
}

# Whether each path also runs with two and with four steps at a time, on the same Brownian motion.
is_extrapolated <- function(run) is.null(run$options$steps) && any(is.finite(run$plan$orders))

grid_spans <- function(run) if (is_extrapolated(run)) c(1L, 2L, 4L) else 1L

# The grid in time of a Monte Carlo run.

# Refining stops here. A grid that the user gives may have `max_steps`.
most_automatic_steps <- 2^15

# The run's times after its refinements, or NULL if its plan can't reach all its dates.
grid_times <- function(run) {
  plan <- run$plan
  horizons <- run$horizons
  dates <- c(plan$dates, horizons, if (plan$has_units) whole_units(max(horizons)))
  dates <- dates[dates <= max(horizons) * (1 + time_resolution)]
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
  # Three grids that all step over a feature would agree with each other. So the coarsest must
  # resolve the drift's own time scale, and has a prime number of steps where time matters.
  coarsest <- max(
    if (plan$varies_in_time) 61 else 8,
    min(ceiling(run$survey$stiffness * max(horizons)), 2048)
  )
  divided_times(dates, horizons, coarsest, 4 * 2^run$refinements)
}

# Whether each path also runs with two and with four steps at a time, on the same Brownian motion.
is_extrapolated <- function(run) is.null(run$options$steps) && any(is.finite(run$plan$orders))

grid_spans <- function(run) if (is_extrapolated(run)) c(1L, 2L, 4L) else 1L

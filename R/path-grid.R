# Time grids, and the order in which a path runs its sections on one.

# Times closer than this share of the horizon are one time.
time_resolution <- 1e-10

merge_times <- function(times) {
  times <- sort(c(0, times))
  times[c(TRUE, diff(times) > time_resolution * max(times))]
}

# `steps` equal steps, with the functional's own dates added.
given_times <- function(dates, steps) merge_times(c(dates, max(dates) * seq_len(steps) / steps))

# Cuts the gaps between dates so that each horizon has at least `steps` steps.
divided_times <- function(dates, horizons, steps) {
  dates <- merge_times(dates)
  horizons <- sort(unique(horizons))
  reach <- horizons[findInterval(dates[-1] * (1 - 1e-9), horizons) + 1]
  cut_steps(dates, ceiling(steps * diff(dates) / reach * (1 - 1e-9)))
}

# Cuts each step into its number of equal `parts`.
cut_steps <- function(times, parts) {
  within <- (sequence(parts) - 1) * rep(diff(times) / parts, parts)
  c(rep(times[-length(times)], parts) + within, max(times))
}

# The grid for the engine. It takes `span` steps of `times` at once. `timetable` says when each
# section runs: "start", "events", "step", "resume", at whole "units" of time, at the "end", or at
# the dates that it lists. With `terms`, further sections follow: the ending of each of their
# `families`, which runs at each term's `horizon` with its `columns`, and one at the end. `order`
# then lists the terms as they end.
path_grid <- function(times, timetable, span = 1L, terms = NULL) {
  ends <- times[seq.int(1, length(times), by = span)]
  count <- length(ends)
  row_at <- function(dates) findInterval(dates + time_resolution * ends[[count]], ends) - 1L
  rows <- lapply(timetable, function(when) {
    if (is.numeric(when)) {
      return(row_at(when))
    }
    switch(
      when,
      start = 0L,
      end = count - 1L,
      units = row_at(whole_units(ends[[count]])),
      seq_len(count - 1)
    )
  })
  section <- rep.int(seq_along(rows), lengths(rows))
  moment <- row <- unlist(rows, use.names = FALSE)
  h <- c(0, diff(ends))
  table <- list(
    to = ends,
    from = c(0, ends[-count]),
    h = h,
    earlier_h = c(0, h[-count]),
    index = seq_len(count) + 0
  )
  if (!is.null(terms)) {
    # Each term has a row of its own, which repeats the grid's at its horizon.
    ending <- row_at(terms$horizon)
    section <- c(section, length(rows) + c(terms$family, terms$families + 1L))
    moment <- c(moment, ending, count - 1L)
    row <- c(row, count - 1L + seq_along(ending), count - 1L)
    table <- c(
      lapply(table, `[`, c(seq_len(count), ending + 1L)),
      lapply(terms$columns, lapply, function(column) c(numeric(count), column))
    )
  }
  place <- function(when) Position(function(x) identical(x, when), timetable, nomatch = 0L)
  # Events within a step take their share of its Brownian increments, so those are drawn first.
  draws <- section == if (place("events") > 0) place("events") else place("step")
  lanes <- match(section, c(place("events"), place("resume")), nomatch = 0L)
  sorted <- order(moment, section)
  row <- row[sorted]
  list(
    schedule = rbind(section[sorted] - 1L, row, draws[sorted] * as.integer(span), lanes[sorted]),
    order = row[row >= count] - count + 1L,
    steps = diff(times),
    values = grid_values(times, span),
    times = table
  )
}

# The whole times before `horizon`, at which counts that are not Poisson draw a new intensity.
whole_units <- function(horizon) {
  if (horizon > max_steps) {
    abort_mcerror(
      "With negative binomial counts a horizon may be {max_steps} units of time.",
      "too_large"
    )
  }
  seq_len(ceiling(horizon) - 1)
}

# What a program may read of its grid: the finest one's steps per unit of time, the `span`, and
# the length of a step if all are equal.
grid_values <- function(times, span = 1) {
  step <- max(times) / (length(times) - 1)
  is_even <- all(abs(diff(times) - step) < 1e-6 * step)
  list(
    grid = c(
      resolution = (length(times) - 1) / max(times),
      span = span,
      step = if (is_even) span * step else NaN
    )
  )
}

grid_leaf <- function(name) leaf("parameter", name, "grid")

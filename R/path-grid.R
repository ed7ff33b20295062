# Time grids, and the order in which a path runs its sections on one.

# Times closer than this share of the horizon are one time.
time_resolution <- 1e-10

merge_times <- function(times) {
  times <- sort(c(0, times))
  times[c(TRUE, diff(times) > time_resolution * max(times))]
}

# `steps` equal steps, with the functional's own dates added.
given_times <- function(dates, steps) merge_times(c(dates, max(dates) * seq_len(steps) / steps))

# Cuts the gaps between dates so that each horizon has at least `steps` steps, then cuts each of
# those into `parts`.
divided_times <- function(dates, horizons, steps, parts) {
  dates <- merge_times(dates)
  gaps <- diff(dates)
  horizons <- sort(unique(horizons))
  reach <- horizons[findInterval(dates[-1] * (1 - 1e-9), horizons) + 1]
  counts <- parts * ceiling(steps * gaps / reach * (1 - 1e-9))
  within <- (sequence(counts) - 1) * rep(gaps / counts, counts)
  c(rep(dates[-length(dates)], counts) + within, max(dates))
}

# The grid for the engine. It takes `span` steps of `times` at once. `timetable` says when each
# section runs: "start", "events", "step", "resume", "end", or the dates at which it looks at the
# path.
path_grid <- function(times, timetable, span = 1L) {
  ends <- times[seq(1, length(times), by = span)]
  h <- c(0, diff(ends))
  rows <- lapply(timetable, function(when) {
    if (is.character(when)) {
      switch(when, start = 0L, end = length(ends) - 1L, seq_len(length(ends) - 1))
    } else {
      findInterval(when + time_resolution * max(ends), ends) - 1L
    }
  })
  section <- rep(seq_along(rows), lengths(rows))
  row <- unlist(rows, use.names = FALSE)
  place <- function(when) Position(function(x) identical(x, when), timetable, nomatch = 0L)
  # Events within a step take their share of its Brownian increments, so those are drawn first.
  draws <- section == if (place("events") > 0) place("events") else place("step")
  lanes <- match(section, c(place("events"), place("resume")), nomatch = 0L)
  schedule <- rbind(section - 1L, row, draws * as.integer(span), lanes)
  schedule <- schedule[, order(row, section), drop = FALSE]
  list(
    schedule = schedule,
    steps = diff(times),
    values = grid_values(times, span),
    times = list(
      to = ends,
      from = c(0, ends[-length(ends)]),
      h = h,
      earlier_h = c(0, h[-length(h)]),
      index = seq_along(h) + 0
    )
  )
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

# From columns to a series on the model's clock.

# A list of `series` (`time`, and `values` with a column for each state), the `rows` of `data` that
# they came from, `notes` on how they were read, and the `clock`, whose `time` and `stamps` count
# the rows with no value too.
read_series <- function(data, states, value, time, dt, has_jumps = FALSE) {
  check_number(dt, above = 0, null = TRUE)
  given <- read_observations(data, states, value, time, has_step = !is.null(dt))
  values <- given$values
  present <- given$present
  rows <- given$rows
  if (sum(present) < 2) {
    abort_mcerror(
      "A series needs at least 2 observations, and {.arg data} has {sum(present)}.",
      "too_little_data"
    )
  }
  missing <- length(rows) - sum(present)
  gaps <- if (missing > 0) {
    cli::pluralize("{missing} value{?s} {?was/were} missing; the step over a gap is longer.")
  }
  if (missing > 0 && given$text) {
    cli::cli_inform("{gaps}", class = "mcerror_missing")
  }
  step <- dt %||% given$step
  rule <- if (is.null(step) && is.object(given$stamps)) calendar_rule(given)
  rows <- rows_on_clock(given, rule)
  clock <- read_clock(given$stamps[rows], length(rows), step, rule)
  clock$stamps <- given$stamps[rows]
  time <- clock$time
  if (length(rows) > sum(present)) {
    clock$present <- present[rows]
    time <- time[present[rows]]
    if (!isTRUE(clock$absolute)) {
      time <- time - time[[1]]
    }
    rows <- rows[present[rows]]
  }
  if (length(rows) < nrow(values) || is.unsorted(rows)) {
    values <- values[rows, , drop = FALSE]
  }
  series <- list(time = time, values = values)
  warn_if_broken(series, rows, given$labels, has_jumps)
  list(series = series, rows = rows, notes = as.character(c(clock$note, gaps)), clock = clock)
}

# The `values` and `stamps` of the rows as given, which are `present`, and their order in time. If
# the series `has_step` from elsewhere, its times serve only to order it.
read_observations <- function(data, states, value, time, has_step) {
  source <- as_columns(data)
  columns <- value_columns(source$columns, value, states, list(time = time))
  values <- do.call(cbind, stats::setNames(Map(as_numbers, columns, names(columns)), states))
  present <- if (anyNA(values)) stats::complete.cases(values) else rep(TRUE, nrow(values))
  stamps <- time_stamps(source, time, present, has_step)
  list(
    values = values,
    labels = names(columns),
    present = present,
    stamps = stamps,
    rows = if (is.null(stamps)) seq_along(present) else rows_in_order(stamps),
    step = if (is.null(time)) source$step,
    text = any(vapply(columns, is_text, NA))
  )
}

rows_in_order <- function(stamps) {
  numbers <- as.numeric(stamps)
  rows <- order(numbers, na.last = NA)
  if (is.unsorted(numbers[rows], strictly = TRUE)) {
    abort_mcerror(
      c(
        "The time {format(stamps[anyDuplicated(numbers, incomparables = NA)])} is repeated.",
        i = "A series has one value at each time. Drop or combine the rows that share one."
      ),
      "repeated_time"
    )
  }
  rows
}

# The `time` of each of `count` ordered rows, whether it is `absolute`, and perhaps a `note`.
# The `step` or the `rule` is what gives later rows their times.
read_clock <- function(stamps, count, step, rule) {
  if (!is.null(step)) {
    list(time = 0:(count - 1) * step, step = step)
  } else if (is.numeric(stamps)) {
    list(time = stamps, absolute = TRUE)
  } else if (!is.null(stamps)) {
    list(time = years_elapsed(stamps, rule), rule = rule, note = rule$note)
  } else {
    abort_mcerror(
      c(
        "The data do not say how far apart the observations are.",
        i = "Give {.arg dt}, such as {.code dt = 1 / 252} for trading days in years, or name a
             column in {.arg time}."
      ),
      "missing_dt"
    )
  }
}

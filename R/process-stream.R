# Observations that follow a record, read as the record was and put on its clock.

# The columns and the clock of `record`, and where its last row stands, whether or not it had a
# value: its `stamp`, and its `place`, which counts rows if there is a `step` and is else its time.
new_reader <- function(record, data, value, time) {
  clock <- record$clock
  last <- length(clock$time)
  first <- if (is.null(clock$present) || isTRUE(clock$absolute)) 1 else which.max(clock$present)
  origin <- if (isTRUE(clock$absolute)) 0 else clock$time[[first]]
  list(
    value = value,
    time = if (rlang::is_string(time)) time,
    step = clock$step,
    rule = clock$rule,
    stamp = clock$stamps[last],
    place = if (is.null(clock$step)) clock$time[[last]] - origin else last - first,
    tsp = if (stats::is.ts(data) && is.null(time)) stats::tsp(data)
  )
}

# The new `series`, the `rows` of `data` that it came from, and the `reader` for what follows.
read_more <- function(reader, states, data, value, time) {
  has_times <- !is.null(reader$time) && length(matching_places(reader$time, colnames(data))) > 0
  given <- read_observations(
    data,
    states,
    value %||% if (!is.null(colnames(data))) reader$value,
    time %||% if (has_times) reader$time,
    # The record has settled what the times mean, and later ones are checked against its end.
    has_step = TRUE
  )
  rows <- rows_on_clock(given, reader$rule)
  if (length(rows) == 0) {
    return(list(rows = rows, reader = reader))
  }
  stamps <- later_stamps(reader, given$stamps[rows])
  places <- if (!is.null(reader$step)) {
    reader$place + rows_skipped(reader$tsp, data) + seq_along(rows)
  } else if (is.null(reader$rule)) {
    stamps
  } else {
    reader$place + years_elapsed(c(reader$stamp, stamps), reader$rule)[-1]
  }
  if (is.unsorted(c(reader$place, places), strictly = TRUE)) {
    abort_mcerror(
      c(
        "The new data do not move on in time: two dates fall in one {reader$rule$unit}.",
        i = "The record has one value a {reader$rule$unit}. Drop one, or start a new process."
      ),
      "time_goes_back"
    )
  }
  last <- length(rows)
  if (!is.null(reader$tsp)) {
    reader$tsp[[2]] <- reader$tsp[[2]] + (places[[last]] - reader$place) / reader$tsp[[3]]
  }
  reader$place <- places[[last]]
  reader$stamp <- stamps[last]
  present <- given$present[rows]
  series <- list(
    time = places[present] * (reader$step %||% 1),
    values = given$values[rows[present], , drop = FALSE]
  )
  list(series = with_dates(series, stamps, present), rows = rows[present], reader = reader)
}

# `stamps`, of the same kind as the record's, and checked to come after them.
later_stamps <- function(reader, stamps) {
  last <- reader$stamp
  if (is.null(last)) {
    return(NULL)
  }
  if (is.null(stamps) || is.numeric(stamps) != is.numeric(last)) {
    abort_mcerror(
      c(
        "The record's times are {if (is.object(last)) 'dates' else 'numbers'}, and the new data
         have none such.",
        i = "Give the new data in the form of the old, or their times in {.arg time}."
      ),
      "missing_time"
    )
  }
  if (inherits(last, "Date")) {
    stamps <- as.Date(as.POSIXlt(stamps))
  } else if (inherits(stamps, "Date")) {
    stamps <- as.POSIXct(format(stamps), tz = attr(last, "tzone")[1] %||% "")
  } else if (is.object(last)) {
    attr(stamps, "tzone") <- attr(last, "tzone")
  }
  if (stamps[[1]] <= last) {
    abort_going_back(stamps[[1]], last)
  }
  stamps
}

# The rows that are missing between a `ts` and the next.
rows_skipped <- function(tsp, data) {
  if (is.null(tsp) || !stats::is.ts(data)) {
    return(0)
  }
  if (!isTRUE(all.equal(stats::frequency(data), tsp[[3]]))) {
    abort_argument(stats::frequency(data), "frequency(new_data)", format(tsp[[3]]))
  }
  start <- stats::tsp(data)[[1]]
  skipped <- round((start - tsp[[2]]) * tsp[[3]]) - 1
  if (skipped < 0) {
    abort_going_back(start, tsp[[2]])
  }
  skipped
}

abort_going_back <- function(start, last) {
  abort_mcerror(
    c(
      "The new data go back in time: they start at {format(start)}, and the record ends at
       {format(last)}.",
      i = "Pass only the observations after the last one."
    ),
    "time_goes_back"
  )
}

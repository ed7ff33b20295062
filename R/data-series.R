# From columns to a series on the model's clock.

days_a_year <- 365.25

# A list of `series` (`time`, and `values` with a column for each state), the `rows` of `data` that
# they came from, `notes` on how they were read, and the `clock`, whose `time` and `stamps` count
# the rows with no value too.
read_series <- function(data, states, value, time, dt) {
  check_number(dt, above = 0, null = TRUE)
  given <- read_observations(data, states, value, time)
  values <- given$values
  present <- given$present
  rows <- given$rows
  if (sum(present) < 2) {
    abort_mcerror(
      "A series needs at least 2 observations, and {.arg data} has {sum(present)}.",
      "too_little_data"
    )
  }
  clock <- read_clock(given$stamps[rows], length(rows), dt %||% given$step)
  clock$stamps <- given$stamps[rows]
  time <- clock$time
  gaps <- NULL
  if (length(rows) > sum(present)) {
    gaps <- cli::pluralize(
      "{length(rows) - sum(present)} value{?s} {?was/were} missing; the step over a gap is longer."
    )
    if (given$text) {
      cli::cli_inform("{gaps}", class = "mcerror_missing")
    }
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
  list(
    series = list(time = time, values = values),
    rows = rows,
    notes = as.character(c(clock$note, gaps)),
    clock = clock
  )
}

# The `values` and `stamps` of the rows as given, which are `present`, and their order in time.
read_observations <- function(data, states, value, time) {
  source <- as_columns(data)
  columns <- value_columns(source$columns, value, states, taken = if (rlang::is_string(time)) time)
  values <- do.call(cbind, stats::setNames(Map(as_numbers, columns, names(columns)), states))
  present <- if (anyNA(values)) stats::complete.cases(values) else rep(TRUE, nrow(values))
  stamps <- time_stamps(source, time, present)
  list(
    values = values,
    present = present,
    stamps = stamps,
    rows = if (is.null(stamps)) seq_along(present) else rows_in_order(stamps),
    step = source$step,
    text = any(vapply(columns, is_text, NA))
  )
}

# The time of each row, or NULL if the data have none. Only a row with no value may lack one.
time_stamps <- function(source, time, present) {
  named <- rlang::is_string(time)
  stamps <- if (named) named_column(source$columns, time, "time") else time %||% source$index
  if (is.null(stamps)) {
    return(NULL)
  }
  if (length(stamps) != length(present)) {
    abort_argument(time, "time", "the name of a column, or a time for each observation")
  }
  label <- if (named) time else "time"
  stamps <- as_times(stamps, label)
  refuse_rows(stamps, is.na(stamps) & present, label, "a time", "Give its time, or drop the row.")
  stamps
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
read_clock <- function(stamps, count, step) {
  if (!is.null(step)) {
    list(time = 0:(count - 1) * step, step = step)
  } else if (is.numeric(stamps)) {
    warn_if_coded_dates(stamps)
    list(time = stamps, absolute = TRUE)
  } else if (!is.null(stamps)) {
    calendar_clock(stamps)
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

# Dates saved as 20200403 or 202004, or as a spreadsheet's count of days from 1950 to 2050.
warn_if_coded_dates <- function(times) {
  ends <- range(times, na.rm = TRUE)
  if (ends[[1]] < 18264 || any(times != round(times), na.rm = TRUE)) {
    return()
  }
  digits <- "^(19|20)\\d\\d(0[1-9]|1[0-2])([0-3]\\d)?$"
  cure <- if (ends[[2]] < 55153) {
    "as.Date(time, origin = \"1899-12-30\")"
  } else if (ends[[2]] < 21e6 && all(grepl(digits, as.integer(times[!is.na(times)])))) {
    "as.Date(paste0(time, \"01\"), \"%Y%m%d\")"
  }
  if (!is.null(cure)) {
    warn_mcerror(
      c(
        "The times, such as {as.integer(ends[[1]])}, look like dates held as numbers.",
        i = "Numbers are used as they stand. If they are dates, convert them with {.code {cure}}."
      ),
      "coded_dates"
    )
  }
}

calendar_clock <- function(dates) {
  rule <- calendar_rule(dates)
  list(
    time = years_elapsed(dates, rule),
    rule = rule,
    note = if (rule$unit == "row") {
      sprintf("The dates skip weekends, so time is trading time: %.1f rows a year.", rule$rate)
    }
  )
}

# The `unit` in which the dates count time, and the `rate` of them in a year.
calendar_rule <- function(dates) {
  calendar <- list(unit = "instant", rate = days_a_year)
  if (stats::median(diff(days_elapsed(dates))) < 0.9) {
    return(calendar)
  }
  # Days and months are those of the data's own time zone.
  local <- as.POSIXlt(dates)
  days <- as.numeric(as.Date(local))
  if (anyDuplicated(days)) {
    return(calendar)
  }
  monthly_rule(days, months_of(local)) %||%
    trading_rule(days, local$wday) %||%
    if (all(local$hour == local$hour[[1]] & local$min == local$min[[1]])) {
      # Whole days, which a change to summer time does not shorten.
      list(unit = "day", rate = days_a_year)
    } else {
      calendar
    }
}

days_elapsed <- function(dates) as.numeric(dates) / if (inherits(dates, "Date")) 1 else 86400

months_of <- function(local) 12 * local$year + local$mon

longest_holiday <- 14

# On trading time each row is a step, but for a hole longer than any holiday, which takes the steps
# it would hold.
years_elapsed <- function(dates, rule) {
  days <- function() as.numeric(as.Date(as.POSIXlt(dates)))
  units <- switch(
    rule$unit,
    instant = days_elapsed(dates),
    day = days(),
    month = months_of(as.POSIXlt(dates)),
    row = {
      gaps <- diff(days())
      cumsum(c(0, ifelse(gaps <= longest_holiday, 1, round(gaps * rule$rate / days_a_year))))
    }
  )
  (units - units[[1]]) / rule$rate
}

# Dates are monthly if they keep their place in the month, give or take a weekend and a holiday.
monthly_rule <- function(days, months) {
  if (!anyDuplicated(months) && diff(range(days - months * days_a_year / 12)) <= 8) {
    list(unit = "month", rate = 12)
  }
}

trading_rule <- function(days, weekdays) {
  gaps <- diff(days)
  counts <- tabulate(weekdays + 1, 7)
  skips_weekends <- min(counts[c(1, 7)]) <= 0.1 * max(counts) && any(diff(weekdays) < 0 & gaps > 1)
  if (skips_weekends && stats::quantile(gaps, 0.4, type = 1) <= 1) {
    list(unit = "row", rate = days_a_year / mean(gaps[gaps <= longest_holiday]))
  }
}

# From dates to years on the model's clock.

# A rule is a list of the `unit` in which dates count time, the `rate` of them in a year, and
# perhaps a `note` for the user. The units are "instant" and "day" (days of the calendar), "month",
# "row" (trading days), and "trading hour", which comes with the market's `closures`.

# In days. A longer hole in trading time takes the steps that it would hold.
longest_holiday <- 14

# The rule for the observations `given` (see read_observations()).
calendar_rule <- function(given) {
  calendar <- list(unit = "instant", rate = days_a_year)
  dates <- given$stamps[given$rows]
  if (stats::median(diff(days_elapsed(dates))) < 0.9) {
    rows <- given$rows[given$present[given$rows]]
    return(intraday_rule(given$stamps[rows], given$values[rows, , drop = FALSE]) %||% calendar)
  }
  # Days and months are those of the data's own time zone.
  local <- as.POSIXlt(dates)
  if (anyDuplicated(as.Date(local))) {
    return(calendar)
  }
  # A change to summer time does not shorten whole days, in whichever zone they are stamped.
  minutes <- unique(60 * local$hour + local$min)
  are_whole_days <- all(minutes %in% (min(minutes) + c(0, 60)))
  daily_rule(local) %||% if (are_whole_days) list(unit = "day", rate = days_a_year) else calendar
}

# The ordered rows that the clock counts. In trading hours those with no value are not among them,
# since a regular grid may have such rows all through the night.
rows_on_clock <- function(given, rule) {
  if (is.null(rule$closures)) given$rows else given$rows[given$present[given$rows]]
}

years_elapsed <- function(dates, rule) {
  local_days <- function() as.numeric(as.Date(as.POSIXlt(dates)))
  across_holes <- function(steps, gaps) {
    holes <- which(gaps > longest_holiday)
    held <- round(gaps[holes] * rule$rate / days_a_year)
    cumsum(c(0, replace(rep_len(steps, length(gaps)), holes, held)))
  }
  days <- days_elapsed(dates)
  units <- switch(
    rule$unit,
    instant = days,
    day = round(days - days[[1]]),
    month = months_of(as.POSIXlt(dates)),
    row = across_holes(1, diff(local_days())),
    `trading hour` = across_holes(trading_hours(dates, rule$closures), diff(days))
  )
  (units - units[[1]]) / rule$rate
}

months_of <- function(local) 12 * local$year + local$mon

# The rule of months or of trading days, if the `local` dates follow one.
daily_rule <- function(local) {
  days <- as.numeric(as.Date(local))
  monthly_rule(days, months_of(local)) %||% trading_rule(days, local$wday)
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
    rate <- days_a_year / mean(gaps[gaps <= longest_holiday])
    note <- sprintf("The dates skip weekends, so time is trading time: %.1f rows a year.", rate)
    list(unit = "row", rate = rate, note = note)
  }
}

# Hours since 1970 on the wall clock of the dates' own zone. Zones change their offset on the half
# hour, so it is looked up once for each, which is far quicker than for each row.
wall_hours <- function(dates) {
  dates <- as.POSIXct(dates)
  hours <- as.numeric(dates) / 3600
  halves <- floor(2 * hours)
  distinct <- unique(halves)
  local <- as.POSIXlt(.POSIXct(1800 * distinct, attr(dates, "tzone")))
  offsets <- 24 * as.numeric(as.Date(local)) + local$hour + local$min / 60 - distinct / 2
  hours + offsets[match(halves, distinct)]
}

# The rule of trading hours, or NULL if the market never closes. The step over a closure is as long
# as the open hours in which the series moves as much. A closed market has far less variance an hour
# than an open one (French and Roll, 1986, Journal of Financial Economics 17).
intraday_rule <- function(dates, values) {
  wall <- wall_hours(dates)
  gaps <- 24 * diff(days_elapsed(dates))
  closures <- find_closures(wall, gaps, 24) %||% find_closures(wall, gaps, 7 * 24)
  if (is.null(closures)) {
    return(NULL)
  }
  crossed <- closure_crossed(wall, closures)
  open <- crossed == 0
  squares <- apply(values, 2, function(x) diff(on_even_scale(x))^2)
  hourly <- colMeans(squares[open, , drop = FALSE] / gaps[open])
  closures$hours <- vapply(seq_along(closures$middles), FUN.VALUE = 0, function(k) {
    hours <- mean(
      colMeans(squares[crossed == k & gaps <= 24 * longest_holiday, , drop = FALSE]) / hourly
    )
    if (is.finite(hours) && hours > 0) hours else stats::median(gaps[open])
  })
  # The rate comes from whole sessions, each from one opening to the next.
  openings <- which(crossed == 1) + 1
  openings <- c(if (length(openings) == 1) 1, openings)
  days <- pmax(round(diff(wall[openings]) / 24), 1)
  hours <- diff(cumsum(c(0, replace(gaps, !open, closures$hours[crossed])))[openings])
  whole <- days <= longest_holiday
  if (!any(whole)) {
    return(NULL)
  }
  # A record within one working week has met no weekend, but the year has them.
  is_one_week <- all(days == 1) && all(as.POSIXlt(dates[c(1, openings)])$wday %in% 1:5)
  rate <- days_a_year * sum(hours[whole]) / sum(days[whole]) * if (is_one_week) 5 / 7 else 1
  note <- sprintf(
    "Time is trading time: %.0f hours a year. A closure counts as %s hours.",
    rate,
    paste(signif(closures$hours, 2), collapse = " or ")
  )
  list(unit = "trading hour", rate = rate, closures = closures, note = note)
}

# The stretches of a day or a week in which nothing is ever observed, as a list of that `period` and
# their `middles`, the longest first; or NULL. There may be a night and two breaks. Each is half as
# long again as nearly all the `gaps` in open hours, so that neither regular bars nor random ticks
# make one, and lasts over 12 minutes. It is met twice, or else takes a quarter of the period, so
# that an outage is none.
find_closures <- function(wall, gaps, period) {
  places <- sort(unique(round(wall %% period, 6) %% period))
  widths <- diff(c(places, places[[1]] + period))
  for (count in rev(seq_len(min(3, length(places) - 1)))) {
    widest <- order(widths, decreasing = TRUE)[seq_len(count)]
    closures <- list(period = period, middles = places[widest] + widths[widest] / 2)
    crossed <- closure_crossed(wall, closures)
    least_met <- ifelse(widths[widest] >= period / 4, 1, 2)
    narrowest <- min(widths[widest])
    is_clear <- narrowest > 0.2 && mean(1.5 * gaps[crossed == 0] >= narrowest) <= 0.01
    if (isTRUE(is_clear) && all(tabulate(crossed, count) >= least_met)) {
      return(closures)
    }
  }
  NULL
}

# For each step, the longest of the `closures` that it crosses, or 0.
closure_crossed <- function(wall, closures) {
  crossed <- integer(length(wall) - 1)
  for (k in rev(seq_along(closures$middles))) {
    crossed[diff(floor((wall - closures$middles[[k]]) / closures$period)) > 0] <- k
  }
  crossed
}

# The length of each step.
trading_hours <- function(dates, closures) {
  crossed <- closure_crossed(wall_hours(dates), closures)
  replace(24 * diff(days_elapsed(dates)), crossed > 0, closures$hours[crossed])
}

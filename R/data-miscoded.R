# Times that would be taken for something else: dates held as numbers, and misread two-digit years.

# `times` has no NA. If the data `has_step`, they need only put the rows in order.
check_not_miscoded <- function(times, label, has_step) {
  if (is.numeric(times)) {
    conversion <- if (!has_step) coded_dates(times)
    fault <- "The times in {.var {label}}, such as {format(times[[1]], digits = 15)}, look like
              dates held as numbers."
  } else {
    days <- days_elapsed(times)
    conversion <- if (!has_step || (is.unsorted(days) && is.unsorted(-days))) misread_years(days)
    fault <- "The dates in {.var {label}} run from {format(min(times))} to {format(max(times))}, as
              if a two-digit year had been misread."
  }
  if (!is.null(conversion)) {
    abort_mcerror(
      c(
        fault,
        i = "To convert them: {.code {replacement_code(label, conversion)}}",
        i = "If they are meant as they stand: {.code {replacement_code(label, 'I(@)')}}"
      ),
      "coded_dates"
    )
  }
}

# Each of these gives the R code that converts the times, with @ for their column, or NULL.
coded_dates <- function(times) {
  ends <- range(times)
  dates_in_digits(times, ends) %||%
    months_in_decimals(times, ends) %||%
    unix_times(times, ends) %||%
    counted_days(times, ends)
}

are_years <- function(years) all(years >= 1800 & years < 2100)

# 202004, 20200403, and so on to the second.
dates_in_digits <- function(times, ends) {
  fields <- Find(function(count) are_years(ends / 100^count), 1:5)
  if (is.null(fields) || any(times != round(times))) {
    return(NULL)
  }
  format <- paste(c("%Y", "%m", "%d", "%H", "%M", "%S")[1:(max(fields, 2) + 1)], collapse = "")
  digits <- if (fields == 1) "%.0f01" else "%.0f"
  if (!anyNA(strptime(sprintf(digits, times), format, "UTC"))) {
    sprintf("as.POSIXct(sprintf(\"%s\", @), \"UTC\", \"%s\")", digits, format)
  }
}

# 1990.01 to 1990.12, or the quarters 1990.1 to 1990.4.
months_in_decimals <- function(times, ends) {
  if (!are_years(ends)) {
    return(NULL)
  }
  hundredths <- unique(round(100 * (times %% 1), 6))
  if (length(hundredths) > 1 && all(hundredths %in% 1:12)) {
    "as.Date(sprintf(\"%.2f.01\", @), \"%Y.%m.%d\")"
  } else if (setequal(hundredths, 10 * 1:4) && diff(ends) > 0.5) {
    "as.Date(ISOdate(floor(@), round(30 * (@ %% 1)), 1))"
  }
}

# Seconds since 1970, or thousandths of them and so on. The last lies between 1973 and 2100. A
# record that starts before 1973 is told from a clock that starts near 0 by its whole hours.
unix_times <- function(times, ends) {
  size <- max(abs(ends))
  unit <- Find(function(unit) size / unit >= 1e8 && size / unit < 4.1e9, 1000^(0:3))
  if (
    !is.null(unit) &&
      (ends[[1]] / unit >= 1e8 || (ends[[1]] != 0 && all((times / unit) %% 3600 == 0)))
  ) {
    sprintf(
      "as.POSIXct(@%s, \"UTC\", origin = \"1970-01-01\")",
      if (unit > 1) paste(" /", unit) else ""
    )
  }
}

# Days since the origin of spreadsheets, or of R. All numbers that a spreadsheet would show as 1950
# to 2050 are suspect. Smaller ones, from 1910, are if they make monthly or trading dates.
counted_days <- function(times, ends) {
  if (ends[[1]] < 3654 || ends[[2]] >= 55153) {
    return(NULL)
  }
  days <- sort(unique(floor(times)))
  makes_calendar <- function(origin) {
    dates <- as.Date(days, origin = origin)
    length(days) >= 12 && !is.null(daily_rule(as.POSIXlt(dates)))
  }
  origin <- Find(makes_calendar, c("1899-12-30", "1970-01-01"))
  origin <- origin %||% if (ends[[1]] >= 18264) "1899-12-30"
  if (is.null(origin)) {
    NULL
  } else if (all(times == round(times))) {
    sprintf("as.Date(@, origin = \"%s\")", origin)
  } else {
    sprintf("as.POSIXct(round(86400 * @), \"UTC\", origin = \"%s\")", origin)
  }
}

# Two digits read as the whole year give the first century. Read as the end of one, they put the
# early dates 100 years late, after 2028 under the rules of R and of spreadsheets. The record then
# has a hole, and is shorter once the dates beyond the hole are moved back.
misread_years <- function(days) {
  years <- 1970 + range(days) / days_a_year
  if (years[[1]] < 100) {
    return("as.Date(text, \"%d-%m-%y\") # the original text, with its own order and separators")
  }
  if (years[[2]] < 2029 || diff(years) > 100 || diff(years) == 0) {
    return(NULL)
  }
  days <- sort(days)
  hole <- which.max(diff(days))
  if ((days[[hole + 1]] - days[[hole]]) / days_a_year > 101 - diff(years)) {
    last <- format(.Date(days[[hole]] + 1))
    year <- sprintf('as.POSIXlt(@)$year + ifelse(@ > "%s", 1800, 1900)', last)
    sprintf('as.Date(paste0(%s, format(@, "-%%m-%%d")))', year)
  }
}

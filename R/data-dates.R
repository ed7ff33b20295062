# From a column to times: numbers or dates.

days_a_year <- 365.25

days_elapsed <- function(dates) as.numeric(dates) / if (inherits(dates, "Date")) 1 else 86400

# The time of each row, or NULL if the data have none. Only a row with no value may lack one. If the
# data `has_step` from elsewhere, the times serve only to order the rows.
time_stamps <- function(source, time, present, has_step = FALSE) {
  named <- rlang::is_string(time)
  column <- if (named) named_column(source$columns, time, "time") else time %||% source$index
  if (is.null(column)) {
    return(NULL)
  }
  if (length(column) != length(present)) {
    abort_argument(time, "time", "the name of a column, or a time for each observation")
  }
  label <- if (named) {
    names(source$columns)[[column_place(source$columns, time, "time")]]
  } else {
    I("time")
  }
  stamps <- as_times(column, label)
  refuse_rows(stamps, is.na(stamps) & present, label, "a time", "Give its time, or drop the row.")
  if (!inherits(column, "AsIs") && !inherits(time, "AsIs") && !all(is.na(stamps))) {
    check_not_miscoded(if (anyNA(stamps)) stamps[!is.na(stamps)] else stamps, label, has_step)
  }
  stamps
}

# Numbers, a `Date` or a `POSIXct`.
as_times <- function(column, label) {
  column <- from_integer64(column)
  if (inherits(column, "AsIs")) {
    oldClass(column) <- setdiff(oldClass(column), "AsIs")
  }
  if (is_text(column)) {
    return(text_to_times(as_text(column), label))
  }
  if (inherits(column, c("yearmon", "yearqtr"))) {
    return(zoo::as.Date(column))
  }
  if (inherits(column, "POSIXlt")) {
    column <- as.POSIXct(column)
  }
  is_dated <- inherits(column, c("Date", "POSIXct"))
  if (!is_dated && !is.numeric(column) && !all(is.na(column))) {
    refuse_type(column, label, "numbers or dates")
  }
  numbers <- as_numbers(unclass(column), label)
  if (is_dated) column else numbers
}

# The formats that strptime() is given: those that leave no doubt of the day and the month, and
# those with either first. Slashes have become hyphens,
# and commas spaces. A space in a format matches any number of them, or none.
date_formats <- local({
  spelled <- function(layouts) {
    unique(unlist(lapply(c("-", ".", " "), chartr, old = "_", x = layouts)))
  }
  clocks <- c(
    "",
    " %H:%M",
    " %H:%M:%OS",
    "T%H:%M",
    "T%H:%M:%OS",
    "T%H%M%S",
    " %I:%M %p",
    " %I:%M:%OS %p"
  )
  days <- function(layouts) {
    c(outer(c(spelled(layouts), paste("%a", spelled(layouts))), clocks, paste0))
  }
  # The text is ended with "|1|1", since strptime() needs a day and ignores what is left over.
  plain <- c(
    paste0(
      days(c("%Y_%m_%d", "%Y_%b_%d", "%d_%b_%Y", "%b_%d_%Y", "%d. %b %Y", "%b. %d %Y")),
      "|1|1"
    ),
    paste0(c(spelled(c("%Y_%m", "%m_%Y", "%Y_%b", "%b_%Y")), "%YM%m"), "|%d|1"),
    "%Y|%d|%m"
  )
  list(
    plain = plain,
    orders = lapply(c("%d_%m_%Y", "%m_%d_%Y"), function(layout) {
      c(plain, paste0(days(layout), "|1|1"))
    })
  )
})

# The seconds since 1970 that the wall clocks in `text` show, as far as the `formats` read them.
# Rows may differ in format, as when midnight is written with no time.
parse_dates <- function(text, formats) {
  ended <- paste0(chartr("/,", "- ", text), "|1|1")
  seconds_of <- function(text, format) {
    fields <- strptime(text, format, "UTC")
    # %Y also takes the 20 of 20-04-03 for a year.
    replace(as.numeric(as.POSIXct(fields)), which(fields$year + 1900 < 1000), NA)
  }
  seconds <- rep(NA_real_, length(text))
  unread <- which(!is.na(text))
  while (length(unread) > 0) {
    format <- formats[!is.na(seconds_of(ended[[unread[[1]]]], formats))][1]
    if (is.na(format)) {
      break
    }
    seconds[unread] <- seconds_of(ended[unread], format)
    unread <- unread[is.na(seconds[unread])]
  }
  seconds
}

# The `wall` clock of each of `text`, and its `offset` from UTC in minutes. strptime() of R 4.2
# reads none of "Z", "+01" and "+01:00".
split_offsets <- function(text) {
  zone <- "(:\\d\\d[\\d.]*(?: ?[AaPp][Mm])?) *(?:Z|UTC|GMT)? *(?:([+-])([01]\\d):?([0-5]\\d)?)?$"
  timed <- grep(zone, text, perl = TRUE)
  signed <- function(digits) {
    as.numeric(sub(paste0("^.*?", zone), paste0("\\20", digits), text[timed], perl = TRUE))
  }
  list(
    wall = replace(text, timed, sub(zone, "\\1", text[timed], perl = TRUE)),
    offset = replace(numeric(length(text)), timed, 60 * signed("\\3") + signed("\\4"))
  )
}

text_to_times <- function(text, label) {
  # A column of numbers is text if it has a mark such as "null". 2020 and 20200403 are dates.
  is_number <- !grepl("[^0-9eE.,+-]|\\d-|\\..*\\.", text, perl = TRUE)
  if (all(is_number) && !all(grepl("^[12]\\d{3}(\\d{4})?$", text[!is.na(text)]))) {
    return(as_numbers(text, label))
  }
  withr::local_locale(LC_TIME = "C")
  parts <- split_offsets(text)
  plain <- parse_dates(parts$wall, date_formats$plain)
  rest <- which(is.na(plain))
  readings <- lapply(date_formats$orders, function(formats) {
    replace(plain, rest, parse_dates(parts$wall[rest], formats))
  })
  first_unread <- vapply(readings, function(x) which.max(c(is.na(x) & !is.na(text), TRUE)), 0L)
  if (max(first_unread) <= length(text)) {
    refuse_dates(text, max(first_unread), label)
  }
  if (min(first_unread) > length(text) && !identical(readings[[1]], readings[[2]])) {
    refuse_day_or_month(text, which.max(readings[[1]] != readings[[2]]), label)
  }
  .POSIXct(readings[[which.max(first_unread)]] - 60 * parts$offset, fixed_zone(max(parts$offset)))
}

# The zone that is `minutes` ahead of UTC, whose sign POSIX reverses. With a column's greatest
# offset, every local midnight falls on its own day.
fixed_zone <- function(minutes) {
  if (minutes == 0) {
    return("UTC")
  }
  sprintf(
    "LOCAL%s%02d:%02d",
    if (minutes > 0) "-" else "+",
    abs(minutes) %/% 60,
    abs(minutes) %% 60
  )
}

# The R code that converts the column, if its dates have the `fields`, separated as in `example`.
conversion_code <- function(label, example, fields) {
  separator <- c(intersect(strsplit(example, "")[[1]], c("/", ".", "-", " ")), "")[[1]]
  clock <- c("%H", "%M", "%S")[seq_along(strsplit(example, ":", fixed = TRUE)[[1]])]
  format <- paste(fields, collapse = separator)
  if (length(clock) == 1) {
    return(replacement_code(label, sprintf('as.Date(@, "%s")', format)))
  }
  clock <- paste(clock, collapse = ":")
  if (grepl("[AP]M", toupper(example))) {
    clock <- paste(sub("%H", "%I", clock, fixed = TRUE), "%p")
  }
  replacement_code(label, sprintf('as.POSIXct(@, "UTC", "%s %s")', format, clock))
}

refuse_day_or_month <- function(text, row, label) {
  abort_mcerror(
    c(
      "The dates in {.var {label}} are ambiguous: all of them, such as {.val {text[[row]]}} in row
       {row}, read with the day first and with the month first.",
      i = "For the day: {.code {conversion_code(label, text[[row]], c('%d', '%m', '%Y'))}}",
      i = "For the month: {.code {conversion_code(label, text[[row]], c('%m', '%d', '%Y'))}}"
    ),
    "bad_data"
  )
}

refuse_dates <- function(text, row, label) {
  orders <- list(c("%d", "%b", "%y"), c("%d", "%m", "%y"), c("%m", "%d", "%y"), c("%y", "%m", "%d"))
  plain <- paste0(gsub("[/. ]", "-", text[!is.na(text)]), "-")
  reads_all <- function(fields) !anyNA(strptime(plain, paste0(fields, "-", collapse = ""), "UTC"))
  short <- vapply(
    Filter(reads_all, orders),
    conversion_code,
    "",
    label = label,
    example = text[[row]]
  )
  if (!anyNA(strptime(paste0("1-", plain), "%d-%b-%y-", "UTC"))) {
    short <- replacement_code(label, 'as.Date(paste(1, sub("\\\\W", " ", @)), "%d %b %y")')
  }
  refuse_rows(
    text,
    seq_along(text) == row,
    label,
    "a date with a four-digit year, in the order of the other rows",
    if (length(short) > 0) {
      paste("Two digits leave the century open. For 1969 to 2068:", paste(short, collapse = " or "))
    } else {
      paste(
        "Correct or drop the row. Convert another spelling by its format, as in",
        conversion_code(label, "-", c("%d", "%m", "%Y"))
      )
    }
  )
}

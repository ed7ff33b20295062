# From the user's data to columns of numbers and times, for any kind of model.

missing_marks <- c("", "NA", ".")

# `data` as a list of its `columns`, and the `index` or the `step` that it carries, if any.
as_columns <- function(data) {
  index <- NULL
  step <- if (stats::is.ts(data)) stats::deltat(data)
  if (inherits(data, "zoo")) {
    rlang::check_installed(if (inherits(data, "xts")) "xts" else "zoo", "to read this series.")
    index <- zoo::index(data)
    data <- zoo::coredata(data)
  }
  columns <- if (is.data.frame(data)) {
    check_separator(data)
    as.list(data)
  } else if (is.matrix(data)) {
    stats::setNames(lapply(seq_len(ncol(data)), function(j) data[, j]), colnames(data))
  } else if (is.atomic(data) && !is.null(data) && length(dim(data)) <= 1) {
    list(data = data)
  } else {
    abort_argument(data, "data", "a vector, a matrix, a time series or a data frame")
  }
  list(columns = columns, index = index, step = step)
}

# read.csv() leaves such a file in one column. With decimal commas that column holds only the
# decimals, and the rest of each line becomes a row name.
check_separator <- function(data) {
  top <- utils::head(data)
  if (ncol(top) == 1 && any(grepl("[;\t]", c(rownames(top), as.character(top[[1]]))))) {
    abort_mcerror(
      c(
        "{.arg data} has one column, whose rows still hold semicolons or tabs.",
        i = "Read the file with {.fn read.csv2} or {.fn read.delim}."
      ),
      "bad_data"
    )
  }
}

named_column <- function(columns, column, name) {
  if (!rlang::is_string(column)) {
    abort_argument(column, name, "the name of a column")
  }
  if (!column %in% names(columns)) {
    in_top_rows <- function(cells) column %in% trimws(utils::head(cells, 20))
    abort_mcerror(
      c(
        "{.arg {name}} is {.val {column}}, but {.arg data} has no such column.",
        i = if (length(names(columns)) > 0) "Its columns are {.val {names(columns)}}.",
        i = if (any(vapply(Filter(is_text, columns), in_top_rows, NA))) {
          "Its header was read as data. Give {.fn read.csv} the lines above it to {.arg skip}."
        }
      ),
      "unknown_name"
    )
  }
  columns[[column]]
}

# A list with a column for each of `states`, named as messages should call them. `taken` names the
# columns that have another use.
value_columns <- function(columns, value, states, taken) {
  if (is.null(value)) {
    spare <- if (is.null(names(columns))) columns else columns[!names(columns) %in% taken]
    if (length(states) > 1 && all(states %in% names(spare))) {
      return(spare[states])
    }
    check_observed(length(spare), states)
    if (length(spare) == length(states)) {
      spare <- in_state_order(spare, states)
      return(stats::setNames(spare, names(spare) %||% rep("data", length(spare))))
    }
    abort_mcerror(
      c(
        "{.arg data} has {length(spare)} column{?s} of values, and the model needs
         {length(states)}.",
        i = if (length(names(spare)) > 0) "Set {.arg value} to one of {.val {names(spare)}}.",
        i = if (is.null(names(spare))) "Pass one column, or name them and set {.arg value}."
      ),
      "bad_data"
    )
  }
  check_observed(length(value), states)
  if (!is.character(value) || length(value) != length(states) || anyDuplicated(value)) {
    abort_argument(value, "value", "the name of a different column for each state")
  }
  if (length(states) > 1 && any(nzchar(names(value)))) {
    if (!setequal(names(value), states)) {
      abort_argument(value, "value", paste("unnamed, or named by the states:", toString(states)))
    }
    value <- value[states]
  }
  lapply(stats::setNames(nm = unname(value)), named_column, columns = columns, name = "value")
}

# A column with a state's name is that state's, and the others follow in order.
in_state_order <- function(columns, states) {
  places <- match(states, names(columns))
  places[is.na(places)] <- setdiff(seq_along(columns), places)
  columns[places]
}

check_observed <- function(count, states) {
  if (length(states) > 1 && count < length(states)) {
    abort_mcerror(
      c(
        "Each of the states {.var {states}} must be observed, but there {cli::qty(count)}{?is/are}
         only {count} column{?s} of values.",
        i = "Give a column for each, or estimate the parameters elsewhere and use {.fn as_fit}."
      ),
      "unobserved_state"
    )
  }
}

as_text <- function(column) {
  text <- trimws(as.character(column))
  replace(text, text %in% missing_marks, NA)
}

is_text <- function(column) is.character(column) || is.factor(column)

# Stops at the first of the `bad` rows of `column`.
refuse_rows <- function(column, bad, label, wanted, cure) {
  if (any(bad)) {
    abort_mcerror(
      c(
        "{.var {label}} holds {.val {column[bad][1]}} in row {which(bad)[1]}, which is not
         {wanted}.",
        i = "{cure}"
      ),
      "bad_data"
    )
  }
}

refuse_type <- function(column, label, wanted) {
  abort_mcerror("{.var {label}} must hold {wanted}, not {describe_value(column)}.", "bad_data")
}

# Finite doubles, with NA for what is missing.
as_numbers <- function(column, label) {
  if (is_text(column)) {
    text <- as_text(column)
    column <- suppressWarnings(as.numeric(text))
    refuse_rows(
      text,
      is.na(column) & !is.na(text),
      label,
      "a number",
      "Write numbers with a decimal point and no other signs, and a missing value as NA or \".\"."
    )
  }
  if (NCOL(column) > 1 || !(is.numeric(column) || all(is.na(column)))) {
    refuse_type(column, label, "numbers")
  }
  column <- as.double(column)
  refuse_rows(column, is.infinite(column), label, "finite", "Correct it, or set it to NA.")
  column
}

# Numbers, a `Date` or a `POSIXct`.
as_times <- function(column, label) {
  if (is_text(column)) {
    return(text_to_dates(as_text(column), label))
  }
  if (inherits(column, c("yearmon", "yearqtr"))) {
    return(zoo::as.Date(column))
  }
  if (inherits(column, "POSIXlt")) {
    column <- as.POSIXct(column)
  }
  if (!is.numeric(column) && !inherits(column, c("Date", "POSIXct"))) {
    refuse_type(column, label, "numbers or dates")
  }
  numbers <- as_numbers(unclass(column), label)
  if (is.numeric(column)) numbers else column
}

# The fields that a date leaves out are filled in, so that one format reads them all. The pattern
# is needed because strptime() would take 03/04/2020 for a day in the year 3.
text_to_dates <- function(text, label) {
  plain <- chartr("/T", "- ", sub("Z$", "", text))
  year_first <- grepl("^\\d{4}(-\\d\\d?(-\\d\\d?( \\d\\d?:\\d\\d(:[0-9.]+)?)?)?)?$", plain)
  endings <- c("-1-1 0:0:0", "-1 0:0:0", " 0:0:0", ":0:0", ":0", "")
  whole <- paste0(plain, endings[nchar(gsub("[^-: ]", "", plain)) + 1])
  dates <- as.POSIXct(whole, tz = "UTC", format = "%Y-%m-%d %H:%M:%OS")
  refuse_rows(
    text,
    !is.na(text) & (!year_first | is.na(dates)),
    label,
    "a date that starts with the year, such as 2020-04-03",
    "Other orders are ambiguous. Convert the column with as.Date(format = ) or as.numeric()."
  )
  dates
}

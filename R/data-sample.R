# From columns to a sample of independent values, which may be truncated or censored.

# A sample, kept as a fit's `series`, is a list of
#
# values      finite numbers
# censored    NULL, or for each value whether it is only a lower bound
# truncation  NULL, one threshold, or one for each value
#
# The record that holds it also has the `rows` of `data` that it came from, and `notes`.
read_iid_data <- function(model, data, value, time, truncation, censored) {
  source <- as_columns(data)
  column <- sample_column(source, value, time, truncation, censored)
  record <- read_sample(source$columns, column, truncation, censored)
  left_out <- length(column[[1]]) - length(record$rows)
  if (left_out > 0) {
    record$notes <- cli::pluralize("{left_out} missing value{?s} {?was/were} left out.")
    cli::cli_inform("{record$notes}", class = "mcerror_missing")
  }
  record
}

# The values as numbers, in a list named as messages should call them. `...` may name other columns.
sample_column <- function(source, value, time, ...) {
  if (rlang::is_string(time)) {
    named_column(source$columns, time, "time")
  }
  taken <- unlist(Filter(rlang::is_string, list(time, ...)))
  column <- value_columns(source$columns, value, "x", taken)
  Map(as_numbers, column, names(column))
}

read_sample <- function(columns, column, truncation, censored) {
  values <- column[[1]]
  present <- !is.na(values)
  check_not_empty(sum(present))
  if (is.numeric(truncation) && length(truncation) == 1) {
    check_number(truncation)
    truncation <- as.double(truncation)
  } else {
    truncation <- row_numbers(columns, truncation, "truncation", present)
  }
  flags <- row_numbers(columns, censored, "censored", present, flags = TRUE)
  rows <- if (anyNA(values)) which(present) else seq_along(values)
  list(
    series = list(
      values = if (anyNA(values)) values[rows] else values,
      censored = if (any(flags == 1)) flags == 1,
      truncation = if (all(truncation == truncation[1])) truncation[1] else truncation
    ),
    rows = rows
  )
}

check_not_empty <- function(count) {
  if (count == 0) {
    abort_mcerror(
      c("{.arg data} is empty: it has no values to fit.", i = "Check how it was read or filtered."),
      "too_little_data"
    )
  }
}

# A number for each row that is `present`. `given`, the argument `name`, holds them or names their
# column.
row_numbers <- function(columns, given, name, present, flags = FALSE) {
  if (is.null(given)) {
    return(NULL)
  }
  label <- if (rlang::is_string(given)) given else name
  column <- if (rlang::is_string(given)) named_column(columns, given, name) else given
  if (length(column) != length(present)) {
    abort_argument(given, name, "the name of a column, or a vector as long as the data")
  }
  numbers <- as_numbers(if (flags && is.logical(column)) column + 0 else column, label)
  if (flags) {
    cure <- "Use TRUE or 1 where the value is only a lower bound, else FALSE or 0."
    refuse_rows(numbers, present & !numbers %in% 0:1, label, "0 or 1", cure)
  } else {
    cure <- "Give every row its threshold. For amounts, 0 means none."
    refuse_rows(numbers, present & is.na(numbers), label, "a threshold", cure)
  }
  numbers[present]
}

# Stops unless the `law`, whose range has the two `ends`, could have given the sample.
check_sample <- function(sample, law, ends, rows) {
  x <- sample$values
  entry <- law_table[[law$name]]
  refuse <- function(bad, wanted, cure) {
    if (any(bad)) {
      abort_mcerror(
        c(
          "Values must be {wanted}, but {sum(bad)} {?is/are} not.",
          x = "The first is {x[bad][[1]]}, at position {(rows %||% seq_along(x))[bad][[1]]}.",
          i = "{cure}"
        ),
        if (startsWith(wanted, "positive")) "not_positive" else "out_of_range"
      )
    }
  }
  under_law <- function(wanted) paste(wanted, "under the", law$name, "law")
  cure <- "Correct them, or choose a law that allows them."
  open <- isTRUE(entry$open)
  if (min(x) <= ends[[1]] || max(x) >= ends[[2]]) {
    outside <- if (open) x <= ends[[1]] | x >= ends[[2]] else x < ends[[1]] | x > ends[[2]]
    refuse(outside, under_law(describe_range(ends, open)), cure)
  }
  if (!is.null(entry$atoms)) {
    refuse(x != round(x), under_law("whole numbers"), cure)
  }
  if (!is.null(sample$truncation)) {
    refuse(
      x < sample$truncation,
      "at or above `truncation`",
      "It says that nothing below it was recorded. Lower it, or drop those rows."
    )
  }
}

describe_range <- function(ends, open) {
  if (all(is.finite(ends))) {
    paste(if (open) "strictly between" else "between", ends[[1]], "and", ends[[2]])
  } else if (is.finite(ends[[2]])) {
    paste("at most", ends[[2]])
  } else if (ends[[1]] != 0) {
    paste("at least", ends[[1]])
  } else if (open) {
    "positive (not zero or negative)"
  } else {
    "positive or zero (not negative)"
  }
}

# Stops if the sample plainly cannot settle `count` parameters. Its law's range starts at `least`.
check_informative <- function(sample, count, least) {
  x <- sample$values
  if (count > 0 && !is.null(sample$censored) && all(sample$censored)) {
    abort_mcerror(
      c(
        "Every value is censored, so the likelihood has no maximum.",
        i = "{.arg censored} should be TRUE only where a value is a lower bound."
      ),
      "no_maximum"
    )
  }
  at_edge <- x[[1]] <= max(least, sample$truncation)
  if (count > !at_edge && length(x) > count && min(x) == max(x)) {
    abort_mcerror(
      c(
        "Every value is {x[[1]]}, so there is no spread to estimate.",
        i = "Check that {.arg data} and {.arg value} pick the right column."
      ),
      "constant_series"
    )
  }
}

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
  given <- sample_columns(source, value, time, truncation, censored)
  missing <- which(is.na(given$values))
  left_out <- if (length(source$columns) > 1) sum(!are_empty(source$columns, missing))
  left_out <- left_out %||% length(missing)
  record <- read_sample(source$columns, given)
  if (left_out > 0) {
    record <- with_note(
      record,
      cli::pluralize("{left_out} missing value{?s} {?was/were} left out.")
    )
  }
  # A law with a threshold is one for the peaks over it. Under another, a value below `truncation`
  # contradicts it, and check_sample() says so.
  if (is.null(law_table[[model$law$name]]$threshold)) record else above_truncation(record, "value")
}

# `record` with a `note` on rows that were left out, which is also a message.
with_note <- function(record, note, code = "missing") {
  cli::cli_inform("{note}", class = paste0("mcerror_", code))
  record$notes <- c(record$notes, as.character(note))
  record
}

# The `values` as numbers, their `label` for messages, and `truncation` and `censored`, which are as
# fit_model() takes them.
sample_columns <- function(source, value, time, truncation, censored) {
  given <- list(time = time, truncation = truncation, censored = censored)
  if (rlang::is_string(time)) {
    column_place(source$columns, time, "time")
  }
  column <- value_columns(source$columns, value, "x", given)
  given$label <- names(column)
  if (inherits(column[[1]], "Surv")) {
    return(read_survival(column[[1]], given))
  }
  c(given, list(values = as_numbers(column[[1]], given$label)))
}

# A Surv object is a matrix whose last column is 1 for an exact value and 0 for a lower bound. Its
# other codes, and 0 in the type "left", are for upper bounds and intervals.
read_survival <- function(column, given) {
  type <- attr(column, "type")
  cells <- unclass(column)
  status <- cells[, ncol(cells)]
  has_entry <- type == "counting"
  if (!is.null(given$censored) || (has_entry && !is.null(given$truncation))) {
    abort_mcerror(
      c(
        "{.var {given$label}} is a {.cls Surv} object, which has its own censoring.",
        i = "Leave out {.arg censored}, and {.arg truncation} if it has entry times."
      ),
      "bad_argument"
    )
  }
  known <- list(right = 0:1, counting = 0:1, interval = 0:1, left = 1)[[type]]
  refuse_rows(
    format(column),
    !is.na(status) & !status %in% known,
    given$label,
    "an exact value or a lower bound",
    "Only censoring on the right is fitted, with one kind of event."
  )
  given$values <- as_numbers(
    replace(cells[, 1 + has_entry], is.na(rowSums(cells)), NA),
    given$label
  )
  given$censored <- status == 0
  if (has_entry) {
    given$truncation <- cells[, 1]
  }
  given
}

read_sample <- function(columns, given) {
  values <- given$values
  truncation <- given$truncation
  present <- !is.na(values)
  check_not_empty(sum(present))
  if (is.numeric(truncation) && length(truncation) == 1) {
    check_number(truncation)
    truncation <- as.double(truncation)
  } else {
    truncation <- row_numbers(columns, truncation, "truncation", present)
  }
  flags <- row_numbers(columns, given$censored, "censored", present, flags = TRUE)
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

# `record` without the values below a truncation that all rows share. `noun` is what a row holds.
above_truncation <- function(record, noun) {
  sample <- record$series
  if (length(sample$truncation) != 1 || min(sample$values) >= sample$truncation) {
    return(record)
  }
  kept <- sample$values >= sample$truncation
  if (!any(kept)) {
    abort_mcerror(
      c(
        "Every {noun} is below {.arg truncation}, which is {sample$truncation}.",
        i = "The largest is {max(sample$values)}. Check that both are in the same units."
      ),
      "out_of_range"
    )
  }
  if (any(sample$censored[!kept])) {
    abort_mcerror(
      c(
        "Row {record$rows[!kept & sample$censored][[1]]} is censored below {.arg truncation}, so
         its {noun} may lie on either side.",
        i = "Lower {.arg truncation}, or drop such rows."
      ),
      "out_of_range"
    )
  }
  record$series[c("values", "censored")] <- list(sample$values[kept], sample$censored[kept])
  record$rows <- record$rows[kept]
  note <- cli::pluralize(
    "{sum(!kept)} {noun}{cli::qty(sum(!kept))}{?s} below the truncation {?was/were} left out."
  )
  with_note(record, note, "below_truncation")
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
  numbers <- as_numbers(if (flags) as_flags(column) else column, label)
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
  refuse <- function(bad, wanted, cure, code = "out_of_range") {
    if (any(bad)) {
      abort_mcerror(
        c(
          "Values must be {wanted}, but {sum(bad)} {?is/are} not.",
          x = "The first is {x[bad][[1]]}, at position {(rows %||% seq_along(x))[bad][[1]]}.",
          i = "{cure}"
        ),
        code
      )
    }
  }
  under_law <- function(wanted) paste(wanted, "under the", law$name, "law")
  cure <- "Correct them, or choose a law that allows them."
  open <- isTRUE(entry$open)
  if (min(x) <= ends[[1]] || max(x) >= ends[[2]]) {
    outside <- if (open) x <= ends[[1]] | x >= ends[[2]] else x < ends[[1]] | x > ends[[2]]
    code <- if (ends[[1]] == 0 && ends[[2]] == Inf) "not_positive" else "out_of_range"
    refuse(outside, under_law(describe_range(ends, open)), cure, code)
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

# From the user's data to its columns, for any kind of model.

# `data` as a list of its `columns`, and the `index` or the `step` that it carries, if any.
as_columns <- function(data) {
  index <- NULL
  step <- if (stats::is.ts(data)) stats::deltat(data)
  if (inherits(data, "zoo")) {
    rlang::check_installed(if (inherits(data, "xts")) "xts" else "zoo", "to read this series.")
    index <- zoo::index(data)
    data <- zoo::coredata(data)
  }
  data <- from_integer64(data)
  columns <- if (is.data.frame(data)) {
    check_separator(data)
    lapply(data, from_integer64)
  } else if (inherits(data, "Surv")) {
    list(time = data)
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

# The places in `names` that `name` may mean: the exact ones, or else those that differ only in
# letter case, or as read.csv() respells a header.
matching_places <- function(name, names) {
  exact <- which(names == name)
  spelling <- function(x) tolower(make.names(trimws(x)))
  if (length(exact) > 0) exact else which(spelling(as_utf8(names)) == spelling(name))
}

# The place of `column`, which is the argument `name`.
column_place <- function(columns, column, name) {
  if (!rlang::is_string(column)) {
    abort_argument(column, name, "the name of a column")
  }
  place <- matching_places(column, names(columns))
  if (length(place) > 1) {
    abort_mcerror(
      c(
        "{.arg {name}} is {.val {column}}, which matches the columns
         {.val {names(columns)[place]}}.",
        i = "Give the exact name of one, after {.code names(data) <- make.unique(names(data))} if
             they are the same."
      ),
      "unknown_name"
    )
  }
  if (length(place) == 0) {
    in_top_rows <- function(cells) {
      length(matching_places(column, as.character(utils::head(cells, 20)))) > 0
    }
    abort_mcerror(
      c(
        "{.arg {name}} is {.val {column}}, but {.arg data} has no such column.",
        i = if (length(names(columns)) > 0) "Its columns are {.val {as_utf8(names(columns))}}.",
        i = if (any(vapply(Filter(is_text, columns), in_top_rows, NA))) {
          "Its header was read as data. Give {.fn read.csv} the lines above it to {.arg skip}."
        }
      ),
      "unknown_name"
    )
  }
  place
}

named_column <- function(columns, column, name) columns[[column_place(columns, column, name)]]

# A list with a column for each of `states`, named as messages should call them. `taken` is a list
# of other arguments, whose strings name columns that have another use.
value_columns <- function(columns, value, states, taken) {
  if (is.null(value)) {
    spare <- spare_columns(columns, taken, length(states))
    places <- state_places(spare, states)
    if (length(states) > 1 && !anyNA(places)) {
      return(spare[places])
    }
    check_observed(length(spare), states)
    if (length(spare) == length(states)) {
      # A column with a state's name is that state's, and the others follow in order.
      spare <- spare[replace(places, is.na(places), setdiff(seq_along(spare), places))]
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
  places <- if (is.character(value)) vapply(value, column_place, 0L, columns = columns, "value")
  if (length(places) != length(states) || anyDuplicated(places)) {
    abort_argument(value, "value", "the name of a different column for each state")
  }
  if (length(states) > 1 && any(nzchar(names(value)))) {
    if (!setequal(names(value), states)) {
      abort_argument(value, "value", paste("unnamed, or named by the states:", toString(states)))
    }
    places <- places[states]
  }
  columns[places]
}

# The columns that may hold values. While there are more than are `needed`, those that saving a file
# adds are passed over: empty ones, and the row numbers of write.csv().
spare_columns <- function(columns, taken, needed) {
  taken <- Filter(rlang::is_string, taken)
  used <- vapply(names(taken), function(name) column_place(columns, taken[[name]], name), 0L)
  spare <- columns[setdiff(seq_along(columns), used)]
  if (length(spare) <= needed) {
    return(spare)
  }
  is_filler <- function(column, name) {
    is_row_number <- name == "X" && is.integer(column) && identical(column, seq_along(column))
    is_row_number || (is.logical(column) && all(is.na(column)))
  }
  spare[!mapply(is_filler, spare, rlang::names2(spare))]
}

# The place of the column that has each state's name, or NA.
state_places <- function(columns, states) {
  places <- lapply(states, matching_places, names(columns))
  places <- vapply(places, function(place) if (length(place) == 1) place else NA_integer_, 0L)
  is_shared <- duplicated(places) | duplicated(places, fromLast = TRUE)
  replace(places, is_shared & !states %in% names(columns), NA)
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

# Whether each of the `rows` has nothing in any of the `columns`.
are_empty <- function(columns, rows) {
  is_blank <- function(column) {
    cells <- if (is.null(dim(column))) column[rows] else column[rows, 1]
    is.na(if (is_text(cells)) as_text(cells) else cells)
  }
  Reduce(`&`, lapply(columns, is_blank))
}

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

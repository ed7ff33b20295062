# The data of a model that is fitted by a filter. Its series `is_filtered`, and has a column of
# `values` for each draw or state that is observed.

read_discrete_data <- function(model, data, value, time) {
  draws <- draws_of(model$steps)
  chosen <- observed_columns(data, value, time, draws, default_column(model), model$states)
  given <- read_observations(data, chosen$observed, chosen$value, time, has_step = FALSE)
  rows <- given$rows
  seen <- which(rowSums(!is.na(given$values[rows, , drop = FALSE])) > 0)
  if (length(seen) < 2) {
    abort_mcerror(
      "A series needs at least 2 observations, and {.arg data} has {length(seen)}.",
      "too_little_data"
    )
  }
  rows <- rows[seen[[1]]:length(rows)]
  stamps <- given$stamps[rows] %||% if (stats::is.ts(data)) as.numeric(stats::time(data))[rows]
  if (is.numeric(given$stamps)) {
    places <- whole_steps(stamps)
    rows <- rows[match(seq_len(max(places)), places)]
    stamps <- seq(stamps[[1]], max(stamps), length.out = length(rows))
  }
  values <- given$values[rows, , drop = FALSE]
  if (!inherits(data, "AsIs")) {
    check_not_prices(model, values)
  }
  count <- nrow(values)
  last <- stats::setNames(values[count, ], colnames(values))
  missing <- sum(is.na(values))
  list(
    series = list(time = seq_len(count) + 0, values = values, stamps = stamps, is_filtered = TRUE),
    rows = rows,
    notes = as.character(
      if (missing > 0) {
        cli::pluralize("{missing} value{?s} {?was/were} missing, and {?is/are} taken as hidden.")
      }
    ),
    last = last[!is.na(last) & names(last) %in% model$carried],
    end = count
  )
}

# The step of each of the increasing `times`, from 1.
whole_steps <- function(times) {
  places <- (times - times[[1]]) / min(diff(times))
  if (any(abs(diff(places) - round(diff(places))) > 0.05) || max(places) > 100 * length(times)) {
    abort_mcerror(
      c(
        "A discrete model needs times that are whole steps apart.",
        i = "Leave out {.arg time} to take each row as a step, or use {.fn sde_model}."
      ),
      "bad_data"
    )
  }
  cumsum(c(1, round(diff(places))))
}

# The columns that `value` names, or else all that may hold values.
offered_columns <- function(data, value, time) {
  columns <- as_columns(data)$columns
  if (is.null(value)) {
    return(spare_columns(columns, list(time = time), 1))
  }
  if (!is.character(value) || length(value) == 0) {
    abort_argument(value, "value", "the names of columns")
  }
  columns[vapply(value, column_place, 0L, columns = columns, "value")]
}

# Which of the `candidates` are `observed`, and the `value` that picks their columns. One column
# with none of their names is the `default`'s.
observed_columns <- function(data, value, time, candidates, default, states = candidates) {
  spare <- offered_columns(data, value, time)
  if (rlang::is_named(value) && all(names(value) %in% candidates)) {
    return(list(observed = names(value), value = value))
  }
  places <- state_places(spare, candidates)
  is_update <- is.data.frame(data) & rlang::names2(spare) %in% setdiff(states, candidates)
  if (length(spare) == 1 && all(is.na(places)) && length(default) == 1 && !is_update) {
    return(list(observed = default, value = value))
  }
  others <- rlang::names2(spare)[setdiff(seq_along(spare), places)]
  # A misspelt column would otherwise leave its draw hidden without a word.
  if (length(others) > 0 && (anyNA(places) || !is.null(value)) || length(spare) == 0) {
    abort_mcerror(
      c(
        "The column{?s} {.val {others}} match{?es/} nothing that the model draws.",
        i = "It can observe {.var {candidates}}. Name the columns so, or pick them with {.arg value}
             and {.arg time}, as in {.code value = c({rev(candidates)[[1]]} = \"name\")}."
      ),
      "unknown_name"
    )
  }
  found <- !is.na(places)
  list(observed = candidates[found], value = names(spare)[places[found]])
}

# A draw about a constant mean has no memory of its level, and a price is nearly all memory.
check_not_prices <- function(model, values) {
  for (state in colnames(values)) {
    mean <- model$steps[[state]]$law$args[["mean"]]
    x <- values[!is.na(values[, state]), state]
    is_return <- !is.null(mean) && !any(all.vars(mean) %in% c(model$states, "t"))
    if (length(x) > 1 && all(x == x[[1]])) {
      abort_mcerror("{.var {state}} is constant, so there is nothing to fit.", "constant_series")
    }
    if (is_return && length(x) >= 20 && all(x > 0) && stats::var(diff(x)) < 0.4 * stats::var(x)) {
      abort_mcerror(
        c(
          "The data look like prices, but {.var {state}} is drawn about a constant mean, as a
           return is.",
          i = "Give {.code 100 * diff(log(prices))}. If the data are right, wrap them in {.fn I}."
        ),
        "prices"
      )
    }
  }
}

# As read_sde_data(), or NULL if the data have a column for every state.
read_hidden_data <- function(model, data, value, time, dt) {
  states <- model$states
  if (is.null(model$observe)) {
    count <- length(value %||% spare_columns(as_columns(data)$columns, list(time = time), 1))
    if (count == 0 || count >= length(states)) {
      return(NULL)
    }
  }
  candidates <- names(model$observe) %||% states
  chosen <- observed_columns(data, value, time, candidates, default_column(model))
  record <- read_series(data, chosen$observed, chosen$value, time, dt)
  series <- record$series
  count <- length(series$time)
  stamps <- record$clock$stamps %||% if (stats::is.ts(data)) as.numeric(stats::time(data))
  record$series$stamps <- stamps[record$clock$present %||% TRUE]
  record$series$is_filtered <- TRUE
  last <- stats::setNames(series$values[count, ], chosen$observed)
  c(
    record,
    list(
      last = last[names(last) %in% states],
      end = series$time[[count]],
      dt = stats::median(diff(series$time))
    )
  )
}

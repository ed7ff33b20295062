#' Expectations and probabilities along a path
#'
#' A functional says what [mc_error()] should measure.
#'
#' @section Formulas:
#' A formula takes the states, the model's parameters, and numbers from its own environment, looked
#' up in that order; [mcerror_formulas] lists its functions. A bare state is its value at `horizon`,
#' and `t` is the time since the start. Five more calls look along the path:
#'
#' | call | value |
#' | --- | --- |
#' | `at(expr, s)` | `expr` at time `s` |
#' | `integral(expr)` | its integral over time |
#' | `average(expr, times = NULL)` | its average |
#' | `maximum(expr, times = NULL)`, `minimum(expr, times = NULL)` | its extremes |
#'
#' They watch in continuous time unless `times` is given. Inside them `t` and the states are the
#' running values, and they nest: `average(maximum(x))` averages the running maximum. An inner call
#' may not look ahead of the outer one.
#'
#' A vector of horizons, or a vector from the environment, gives several terms from the same paths.
#'
#' @section Stopping:
#' `until` is a condition made of `<`, `<=`, `>`, `>=`, `&`, `|` and `!`, watched in continuous
#' time. The formula is read when it first holds, or at `horizon` if it never does, and `t` is that
#' time. Dates after the stop see the stopped path.
#'
#' @param formula A one-sided formula. For `probability()`, a condition.
#' @param horizon A numeric vector of positive times, in the model's unit. An [iid_model()] needs
#'   none. For ruin it may be `Inf`, in Brownian motion or a [risk_model()] with Poisson counts and
#'   no interest.
#' @param until A one-sided formula, or `NULL`: a condition that stops the path early.
#' @param barrier A numeric vector: ruin is `x` falling below it.
#' @param rate A numeric vector: the continuously compounded discount rate, as a decimal.
#' @return A functional, for [mc_error()].
#' @seealso [options], [bond_price()]
#' @examples
#' fit <- as_fit(brownian_model(), c(mu = 0.5, sigma = 1))
#' mc_error(fit, ruin_probability(horizon = c(1, 5)), x0 = 2, seed = 1)
#' mc_error(fit, x0 = 2, seed = 1, list(
#'   drawdown = expected_value(~ maximum(x) - x, horizon = 1),
#'   high = probability(~ average(x, times = 1:4 / 4) > 2.5, horizon = 1),
#'   exit = expected_value(~t, horizon = 1, until = ~ x < 1),
#'   cost = discounted_cost(~ x^2, rate = 0.05, horizon = 1)
#' ))
#' @export
expected_value <- function(formula, horizon = NULL, until = NULL) {
  check_numbers(horizon, above = 0, null = TRUE)
  body <- read_functional(formula, "formula")
  stop <- if (!is.null(until)) read_functional(until, "until")
  label <- sprintf("E[%s]", formula_label(formula))
  new_functional(label, list(horizon = horizon), function(horizon = NULL) {
    new_term(body$expr, horizon, numbers = body$numbers, until = stop)
  })
}

#' @rdname expected_value
#' @export
probability <- function(formula, horizon = NULL) {
  check_numbers(horizon, above = 0, null = TRUE)
  body <- read_functional(formula, "formula")
  label <- sprintf("P(%s)", formula_label(formula))
  new_functional(label, list(horizon = horizon), function(horizon = NULL) {
    new_term(body$expr, horizon, numbers = body$numbers, range = c(0, 1), kind = "probability")
  })
}

#' @rdname expected_value
#' @export
ruin_probability <- function(horizon, barrier = 0) {
  check_horizon(horizon)
  check_numbers(barrier)
  new_functional("ruin", list(horizon = horizon, barrier = barrier), function(horizon, barrier) {
    ruin_term(horizon, barrier)
  })
}

ruin_term <- function(horizon, barrier) {
  term <- new_term(bquote(minimum(x) < .(barrier)), horizon, range = c(0, 1), kind = "ruin")
  c(term, list(barrier = barrier))
}

# Positive numbers, which may be infinite.
check_horizon <- function(horizon) {
  if (!missing(horizon) && is.numeric(horizon)) {
    horizon <- pmin(horizon, .Machine$double.xmax)
  }
  check_numbers(horizon, above = 0)
}

#' @rdname expected_value
#' @export
discounted_cost <- function(formula, rate, horizon) {
  body <- read_functional(formula, "formula")
  check_rate(rate)
  check_numbers(horizon, above = 0)
  label <- sprintf("cost of %s", formula_label(formula))
  new_functional(label, list(rate = rate, horizon = horizon), function(rate, horizon) {
    new_term(bquote(integral(exp(.(-rate) * t) * .(body$expr))), horizon, numbers = body$numbers)
  })
}

max_terms <- 2000L

# One number to estimate. `numbers` are those that the formula's environment held. `measure`
# changes the model's drift. `range` holds every value that the term can take.
new_term <- function(
  expr,
  horizon,
  numbers = list(),
  until = NULL,
  measure = NULL,
  range = c(-Inf, Inf),
  kind = "value"
) {
  list(
    expr = expr,
    horizon = horizon,
    numbers = numbers,
    until = until,
    measure = measure,
    range = range,
    kind = kind
  )
}

# Calls `make` on each set of `arguments`, and names the terms after those that vary.
new_functional <- function(label, arguments, make) {
  cases <- side_by_side(Filter(Negate(is.null), arguments))
  terms <- lapply(cases, do.call, what = make)
  as_functional(stats::setNames(terms, paste0(label, names(cases))))
}

as_functional <- function(terms) {
  structure(list(terms = terms, format = format_version), class = "mcerror_functional")
}

# A list with the i-th element of each vector, for each i, named as in ", strike = 90".
side_by_side <- function(vectors) {
  sizes <- lengths(vectors)
  count <- max(sizes, 1)
  if (any(sizes != 1 & sizes != count)) {
    abort_mcerror(
      c(
        "{.arg {names(sizes)[sizes > 1]}} have different lengths: {sizes[sizes > 1]}.",
        i = "Vectors are taken side by side. For every combination, use {.fn expand.grid}."
      ),
      "bad_argument"
    )
  }
  check_term_count(count)
  cases <- lapply(seq_len(count), function(i) {
    lapply(vectors, function(values) as.double(values[[min(i, length(values))]]))
  })
  stats::setNames(
    cases,
    vapply(
      cases,
      function(case) {
        varying <- case[sizes > 1]
        paste(sprintf(", %s = %s", names(varying), vapply(varying, format, "")), collapse = "")
      },
      ""
    )
  )
}

check_term_count <- function(count) {
  if (count > max_terms) {
    abort_mcerror("A call may have {max_terms} terms, not {count}.", "too_large")
  }
}

formula_label <- function(formula) {
  text <- deparse1(if (is.numeric(formula)) formula else formula[[2]])
  if (nchar(text) > 40) paste0(substr(text, 1, 37), "...") else text
}

max_steps <- 1000000L

#' Expectations and probabilities along a path
#'
#' A functional says what [mc_error()] should measure.
#'
#' @section Formulas:
#' A formula takes the states, the model's parameters, and numbers from its own environment;
#' [mcerror_formulas] lists its functions. A bare name that is both a parameter and a single number
#' of yours is refused: write `.model$rate` for the parameter, or `.env$rate` for your variable. A
#' bare state is its value at `horizon`. `t` is the time since the start, and `.model$t` the model's
#' own clock. Five more calls look along the path:
#'
#' | call | value |
#' | --- | --- |
#' | `at(expr, s)` | `expr` at time `s` |
#' | `integral(expr)` | its integral over time |
#' | `average(expr, times = NULL)` | its average |
#' | `total(expr, times)` | its sum over `times`; in a [discrete_model()], by default every step |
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
  scope <- list(expr = body$scope, until = stop$scope)
  stem <- sprintf("E[%s]", formula_label(formula))
  new_functional(stem, list(horizon = horizon), function(given, ...) {
    new_family("value", body$expr, until = stop$expr, horizon = given$horizon, scope = scope, ...)
  })
}

#' @rdname expected_value
#' @export
probability <- function(formula, horizon = NULL) {
  check_numbers(horizon, above = 0, null = TRUE)
  body <- read_functional(formula, "formula")
  stem <- sprintf("P(%s)", formula_label(formula))
  new_functional(stem, list(horizon = horizon), function(given, ...) {
    new_family(
      "probability",
      body$expr,
      horizon = given$horizon,
      lower = 0,
      upper = 1,
      scope = list(expr = body$scope),
      ...
    )
  })
}

#' @rdname expected_value
#' @export
ruin_probability <- function(horizon, barrier = 0) {
  check_horizon(horizon)
  check_numbers(barrier)
  new_functional("ruin", list(horizon = horizon, barrier = barrier), function(given, ...) {
    new_family(
      "ruin",
      ruin_formula(quote(.term)),
      horizon = given$horizon,
      lower = 0,
      upper = 1,
      numbers = given["barrier"],
      ...
    )
  })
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
  rate <- check_rate(rate)
  check_numbers(horizon, above = 0)
  stem <- sprintf("cost of %s", formula_label(formula))
  expr <- bquote(integral(exp(-.term$rate * t) * .(body$expr)))
  new_functional(stem, list(rate = rate, horizon = horizon), function(given, ...) {
    new_family(
      "value",
      expr,
      horizon = given$horizon,
      numbers = given["rate"],
      scope = list(expr = body$scope),
      ...
    )
  })
}

formula_label <- function(formula) {
  text <- deparse1(if (is.numeric(formula)) formula else formula[[2]])
  if (nchar(text) > 40) paste0(substr(text, 1, 37), "...") else text
}

max_steps <- 1000000L

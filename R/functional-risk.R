#' Quantiles, shortfall and capital
#'
#' `value_at_risk()` is the `prob` quantile of `formula`, and `expected_shortfall()` the mean of the
#' quantiles above it. `required_capital()` is the start `x0` at which the probability of ruin by
#' `horizon` is `ruin_prob`.
#'
#' A quantile that falls on an atom, as of a count or at a layer's limit, stays put while the
#' parameters move a little. Its `stat_se` is then the standard deviation of the quantile over the
#' parameters' sampling law. By Monte Carlo such a quantile is read from up to 2^22 sorted paths;
#' any other is found by Newton's method on a simulated probability, in constant memory.
#'
#' @inheritParams expected_value
#' @param formula A one-sided formula, as for [expected_value()].
#' @param prob,ruin_prob Numeric vectors of probabilities, strictly between 0 and 1.
#' @return A functional, for [mc_error()].
#' @examples
#' fit <- as_fit(risk_model("gamma", premium = 48), c(lambda = 10, shape = 2, rate = 0.5))
#' mc_error(fit, tolerance = 0.5, seed = 1, list(
#'   var = value_at_risk(~loss, 0.995, horizon = 1),
#'   shortfall = expected_shortfall(~loss, 0.99, horizon = 1),
#'   capital = required_capital(0.005, horizon = 1)
#' ))
#' @export
value_at_risk <- function(formula, prob, horizon = NULL) {
  tail_functional("VaR", "quantile", formula, prob, horizon)
}

#' @rdname value_at_risk
#' @export
expected_shortfall <- function(formula, prob, horizon = NULL) {
  tail_functional("ES", "shortfall", formula, prob, horizon)
}

tail_functional <- function(name, kind, formula, prob, horizon) {
  body <- read_functional(formula, "formula")
  check_numbers(prob, above = 0, below = 1)
  check_numbers(horizon, above = 0, null = TRUE)
  stem <- sprintf("%s[%s]", name, formula_label(formula))
  new_functional(stem, list(prob = prob, horizon = horizon), function(given, ...) {
    new_family(
      kind,
      body$expr,
      horizon = given$horizon,
      prob = given$prob,
      scope = list(expr = body$scope),
      ...
    )
  })
}

#' @rdname value_at_risk
#' @export
required_capital <- function(ruin_prob, horizon, barrier = 0) {
  check_numbers(ruin_prob, above = 0, below = 1)
  check_horizon(horizon)
  check_numbers(barrier)
  arguments <- list(ruin_prob = ruin_prob, horizon = horizon, barrier = barrier)
  new_functional("capital", arguments, function(given, ...) {
    new_family(
      "capital",
      ruin_formula(quote(.term)),
      horizon = given$horizon,
      prob = given$ruin_prob,
      lower = given$barrier,
      numbers = given["barrier"],
      ...
    )
  })
}

#' A model in discrete time
#'
#' Formulas that run in order, once a step. One whose right side is one of the [laws] is a draw, and
#' any other is an update. A name on a left side is a state: it has this step's value below its
#' formula, and the last step's above it and in it. `t` counts the steps, and every other name is a
#' parameter. Write `I(exp(h))` for an update by a function that is also a law's name.
#'
#' @section Data:
#' The data's columns are draws, by name, and a single other column is the last draw. Each row is a
#' step. Draws with no column are hidden, and so are missing values. The likelihood is found by
#' * a recursion if nothing is hidden,
#' * Kalman's filter if the model is linear and Gaussian in what is hidden, or in its logarithm, or
#' * a filter on a grid if one draw is hidden, and no update is carried from step to step.
#'
#' Any other model is refused, and so is a missing value that a nonlinear model reads.
#'
#' Without `initial`, the likelihood is conditional on the first rows of the lags that it reads. A
#' hidden draw starts from its stationary law, or from a diffuse one if it is a random walk. An
#' update that is linear in its own past starts where the data's averages would hold it still.
#'
#' @section Paths:
#' Paths go on from the last row: from the hidden draws' filtered law and the updates' values,
#' unless `x0` names them. The way that these move with the parameters is part of `stat_se`.
#' `horizon` and `t` count steps. With no `times`, `total()`, `average()`, `maximum()` and
#' `minimum()` run over the steps from 1 to `horizon`, and `until` is tested at those steps.
#'
#' @param ... Two-sided formulas: at most 32, each with a different name on its left.
#' @param initial A two-sided formula, a list of them, or `NULL`: values or laws of states before
#'   the data's first row. They may use the parameters, and `mean(expr)` over the data.
#' @param lower,upper Named numeric vectors, or `NULL`: bounds on parameters.
#' @return A model, for [fit_model()] or [as_fit()].
#' @seealso [garch_model()] and the other presets, and [hidden_states()].
#' @examples
#' level <- discrete_model(level ~ norm(level, eta), flow ~ norm(level, tau))
#' fit <- fit_model(level, Nile)
#' mc_error(fit, probability(~ minimum(flow) < 600, horizon = 10), seed = 1)
#' @export
discrete_model <- function(..., initial = NULL, lower = NULL, upper = NULL) {
  steps <- read_steps(unname(list(...)), "...")
  states <- names(steps)
  if (length(draws_of(steps)) == 0) {
    abort_mcerror(
      c("The model has no draw.", i = "Give a formula such as {.code y ~ norm(mu, sigma)}."),
      "bad_formula"
    )
  }
  first <- if (!is.null(initial)) read_steps(initial, "initial", list(mean = function(x) NULL))
  carried <- carried_states(steps)
  idle <- setdiff(names(first), carried)
  if (length(idle) > 0) {
    abort_mcerror(
      c(
        "{.arg initial} gives {.var {idle}}, whose earlier value no formula reads.",
        i = "The states that go from step to step are {.var {carried}}."
      ),
      "bad_formula"
    )
  }
  for (step in first) {
    check_parameters_only(lapply(step_exprs(step), without_means), c(states, "t"), "initial")
  }
  parameters <- setdiff(step_names(c(steps, first)), c(states, "t"))
  natural <- step_bounds(c(steps, first), parameters)
  new_model(
    "discrete",
    "Discrete-time model",
    list(states = states, steps = steps, first = first, carried = carried),
    parameters,
    merged_bounds(lower, natural$lower, parameters, "lower"),
    merged_bounds(upper, natural$upper, parameters, "upper")
  )
}

# The states that a step reads before it has set them.
carried_states <- function(steps) {
  states <- names(steps)
  is_read <- function(k) states[[k]] %in% step_names(steps[seq_len(k)])
  states[vapply(seq_along(states), is_read, NA)]
}

without_means <- function(expr) {
  if (rlang::is_call(expr, "mean")) {
    return(0)
  }
  if (is.call(expr)) as.call(c(expr[[1]], lapply(as.list(expr)[-1], without_means))) else expr
}

# The bounds of the `parameters` that are themselves arguments of the steps' laws.
step_bounds <- function(steps, parameters) {
  laws <- lapply(steps[draws_of(steps)], `[[`, "law")
  own <- function(bounds) bounds[names(bounds) %in% parameters]
  list(lower = own(law_bounds(laws)), upper = own(law_bounds(laws, "upper")))
}

discrete_equations <- function(model) {
  c(format_steps(model$steps), sprintf("initial: %s", format_steps(model$first)))
}

#' Standard models of returns
#'
#' Each is a [discrete_model()] with bounds on its parameters. The data are returns `r`, such as
#' `100 * diff(log(prices))`.
#'
#' | preset | steps |
#' | --- | --- |
#' | `garch_model()` | \code{r ~ norm(mu, sqrt(h))}; `h ~ omega + alpha * (r - mu)^2 + beta * h` |
#' | `sv_model()` | `h ~ norm(phi * h, eta)`; \code{r ~ norm(mu, sigma * exp(h / 2))} |
#' | `regime_model()` | `s ~ binom(1, ifelse(s == 1, stay2, 1 - stay1))`; `r` is normal |
#'
#' GARCH starts from `h ~ omega + (alpha + gamma / 2 + beta) * mean((r - mu)^2)`, and need not be
#' stationary. After a step, its `h` is the variance of the next return. In `regime_model()` the
#' return has `mu1` and `sigma1` where `s` is 0, and `mu2` and `sigma2` where it is 1. A fit with
#' nothing in `fixed` has `sigma1 < sigma2`.
#'
#' @param law A string: `"norm"`, or `"student"`, which adds the parameter `df`.
#' @param asymmetric `TRUE` or `FALSE`: whether `h` also gains `gamma * (r < mu) * (r - mu)^2`.
#' @return A model, for [fit_model()] or [as_fit()].
#' @examples
#' returns <- 100 * diff(log(EuStockMarkets[, "DAX"]))
#' fit <- fit_model(garch_model("student"), returns)
#' mc_error(fit, value_at_risk(~ -total(r), 0.99, horizon = 10), seed = 1)
#' sv_model()
#' regime_model()
#' @export
garch_model <- function(law = "norm", asymmetric = FALSE) {
  check_choice(law, c("norm", "student"))
  if (!rlang::is_bool(asymmetric)) {
    abort_argument(asymmetric, "asymmetric", "TRUE or FALSE")
  }
  model <- discrete_model(
    if (law == "norm") r ~ norm(mu, sqrt(h)) else r ~ student(mu, sqrt(h), df),
    if (asymmetric) {
      h ~ omega + alpha * (r - mu)^2 + beta * h + gamma * (r < mu) * (r - mu)^2
    } else {
      h ~ omega + alpha * (r - mu)^2 + beta * h
    },
    initial = if (asymmetric) {
      h ~ omega + (alpha + gamma / 2 + beta) * mean((r - mu)^2)
    } else {
      h ~ omega + (alpha + beta) * mean((r - mu)^2)
    },
    lower = c(omega = 0, alpha = 0, beta = 0)
  )
  order <- c("mu", "omega", "alpha", "beta", "gamma", "df")
  discrete_preset(model, if (asymmetric) "GJR-GARCH(1, 1)" else "GARCH(1, 1)", order)
}

#' @rdname garch_model
#' @export
sv_model <- function() {
  model <- discrete_model(
    h ~ norm(phi * h, eta),
    r ~ norm(mu, sigma * exp(h / 2)),
    lower = c(sigma = 0)
  )
  discrete_preset(model, "Stochastic volatility", c("mu", "sigma", "phi", "eta"))
}

#' @rdname garch_model
#' @export
regime_model <- function() {
  model <- discrete_model(
    s ~ binom(1, ifelse(s == 1, stay2, 1 - stay1)),
    r ~ norm(ifelse(s == 1, mu2, mu1), ifelse(s == 1, sigma2, sigma1)),
    lower = c(sigma1 = 0, sigma2 = 0, stay1 = 0, stay2 = 0),
    upper = c(stay1 = 1, stay2 = 1)
  )
  # Swapping the columns leaves the likelihood as it is. The first row is put in increasing order.
  model$twins <- rbind(c("sigma1", "sigma2"), c("mu1", "mu2"), c("stay1", "stay2"))
  discrete_preset(model, "Two regimes", c("mu1", "mu2", "sigma1", "sigma2", "stay1", "stay2"))
}

discrete_preset <- function(model, name, order) {
  order <- intersect(order, model$parameters)
  fields <- list(name, order, model$lower[order], model$upper[order])
  replace(model, c("name", "parameters", "lower", "upper"), fields)
}

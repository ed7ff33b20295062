#' A stochastic differential equation
#'
#' Specifies \eqn{dX = a(X, t) dt + b(X, t) dW} plus jumps. In the formulas `x` (or each named
#' state) is the state, `t` is time, and every other name is a parameter: see [mcerror_formulas].
#'
#' A drift that is linear in `x` with a constant diffusion, or the same in `log(x)`, is simulated
#' and fitted exactly. So is one state with a linear drift and a multiple of `sqrt(x)` as its
#' diffusion. A state that a coefficient needs to be positive is kept so.
#'
#' A model may have 32 states and 500 parameters.
#'
#' @section Hidden states:
#' A state with no column in the data is hidden, and a single column is `x`. Before the data a
#' hidden state has its stationary law, or a diffuse one if it has none, and paths go on from its
#' filtered law. See [hidden_states()].
#'
#' Any number may be hidden if the model is linear and Gaussian in the states or their logarithms.
#' Otherwise one may be, whose diffusion is constant or proportional to it or, with a linear drift,
#' to its square root. It is seen through `observe`, or through one other state whose changes or log
#' changes depend on it alone, as in [heston_model()]. Jumps and coefficients in `t` are refused.
#'
#' @param drift,diffusion The coefficients of `dt` and `dW`. For one state, one-sided formulas. For
#'   several, lists of two-sided formulas, `list(x ~ mu * x, v ~ kappa * (theta - v))`. Each state
#'   has a Brownian motion of its own.
#' @param jumps A source from [compound_poisson()] or [levy_jumps()], a list of them, or `NULL`.
#' @param correlation That of the Brownian motions, or `NULL` if they are independent. For two
#'   states, a number or a one-sided formula in the parameters. For more, a matrix: numeric, or
#'   character with numbers and parameters' names, or a list matrix of numbers and formulas.
#' @param initial The start of simulated paths, in the parameters: formulas as for `drift`, or
#'   `NULL`.
#' @param lower,upper Named numeric vectors, or `NULL`: bounds on parameters.
#' @param observe A two-sided formula such as `y ~ lnorm(log(x), tau)`, a list of them, or `NULL`:
#'   the [laws] of the data's columns given the states, which are then all hidden.
#' @return A model, for [fit_model()] or [as_fit()].
#' @seealso [gbm_model()] and the other presets.
#' @examples
#' sde_model(drift = ~ kappa * (mu - x), diffusion = ~sigma, initial = ~mu, lower = c(sigma = 0))
#' sde_model(list(x ~ k1 * (mu - x), y ~ -k2 * y), list(x ~ s1, y ~ s2), correlation = ~rho)
#' @export
sde_model <- function(
  drift,
  diffusion,
  jumps = NULL,
  correlation = NULL,
  initial = NULL,
  lower = NULL,
  upper = NULL,
  observe = NULL
) {
  drift <- read_equations(drift, "drift")
  states <- names(drift) %||% "x"
  complete <- function(equations, name) by_state(equations, states, name, complete = TRUE)
  parts <- list(
    states = states,
    drift = complete(drift, "drift"),
    diffusion = complete(read_equations(diffusion, "diffusion"), "diffusion"),
    jumps = read_jumps(jumps, states),
    correlation = read_correlation(correlation, states),
    initial = if (!is.null(initial)) complete(read_equations(initial, "initial"), "initial")
  )
  parts$observe <- read_observe(observe, states)
  check_parameters_only(parts$initial, c(states, "t"), "initial")
  check_parameters_only(parts$correlation, c(states, "t"), "correlation")
  used <- c(
    list(`the drift or diffusion` = names_in(c(parts$drift, parts$diffusion))),
    stats::setNames(
      lapply(parts$jumps, jump_names),
      sprintf("jump source %d", seq_along(parts$jumps))
    ),
    list(
      `the correlation, start or observations` = c(
        names_in(c(parts$correlation, parts$initial)),
        step_names(parts$observe)
      )
    )
  )
  if (length(parts$jumps) > 0 && "z" %in% c(states, used[[1]], used[[length(used)]])) {
    abort_mcerror(
      "In a model with jumps, {.var z} is the mark. Rename the other {.var z}.",
      "name_clash"
    )
  }
  laws <- lapply(parts$jumps, `[[`, "law")
  check_no_clash(used, c(list(NULL), lapply(laws, `[[`, "implicit"), list(NULL)))
  parameters <- setdiff(unlist(used), c(states, "t"))
  bare <- function(exprs) intersect(names_in(Filter(is.symbol, exprs)), parameters)
  correlations <- bare(parts$correlation)
  drawn <- model_laws(parts)
  of_laws <- function(side) {
    bounds <- law_bounds(drawn, side)
    bounds[names(bounds) %in% parameters]
  }
  natural <- c(
    of_laws("lower"),
    rlang::rep_named(bare(lapply(parts$jumps, `[[`, "rate")), 0),
    rlang::rep_named(correlations, -1)
  )
  new_model(
    "sde",
    if (length(parts$jumps) > 0) "Jump diffusion" else "Diffusion",
    parts,
    parameters,
    merged_bounds(lower, natural, parameters, "lower"),
    merged_bounds(
      upper,
      c(of_laws("upper"), rlang::rep_named(correlations, 1)),
      parameters,
      "upper"
    )
  )
}

# A list of expressions: named by state from two-sided formulas, or one unnamed from a one-sided.
read_equations <- function(formulas, name) {
  if (!is.list(formulas)) {
    formulas <- list(formulas)
  }
  if (length(formulas) > max_states) {
    abort_mcerror("A model may have {max_states} states.", "too_large")
  }
  if (length(formulas) == 1 && !rlang::is_formula(formulas[[1]], lhs = TRUE)) {
    return(list(read_formula(formulas[[1]], name)))
  }
  states <- vapply(formulas, left_side, "")
  if (length(states) == 0 || any(states %in% c("", "t", "pi")) || anyDuplicated(states)) {
    abort_mcerror(
      c(
        "{.arg {name}} must be a list of formulas with a different state on the left of each.",
        i = "For example, {.code list(x ~ mu * x, v ~ -v)}. No state may be called t or pi."
      ),
      "bad_formula"
    )
  }
  stats::setNames(lapply(formulas, function(f) read_formula(f[-2], name)), states)
}

by_state <- function(equations, states, name, complete = FALSE) {
  names(equations) <- names(equations) %||% states[[1]]
  unknown <- setdiff(names(equations), states)
  absent <- if (complete) setdiff(states, names(equations))
  if (length(c(unknown, absent)) > 0) {
    abort_mcerror(
      c(
        if (length(unknown) > 0) {
          "{.arg {name}} has a formula for {.var {unknown}}, which has no drift."
        },
        if (length(absent) > 0) "{.arg {name}} has no formula for {.var {absent}}.",
        i = "The states are {.var {states}}."
      ),
      "bad_formula"
    )
  }
  equations[intersect(states, names(equations))]
}

# The model's equations in the current graph. By state: the `states` themselves, `drift`,
# `diffusion` and `initial`. `loadings` has, for each state, its Brownian motion's weights on
# independent ones. `parameters` comes from parameter_values(), and `time` is a node.
sde_graph <- function(model, parameters, time) {
  states <- leaves("state", model$states)
  values <- c(states, list(t = time), parameters)
  equations <- lapply(model[c("drift", "diffusion", "initial")], lapply, parse_expr, values)
  loadings <- correlation_loadings(model$correlation, length(states), parameters)
  c(list(states = states, time = time, loadings = loadings), equations)
}

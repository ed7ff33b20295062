#' A stochastic differential equation
#'
#' Specifies \eqn{dX = a(X, t) dt + b(X, t) dW}. In the formulas `x` is the state, `t` is time, and
#' every other name is a parameter: see [mcerror_formulas].
#'
#' A drift that is linear in `x` with a constant diffusion, or the same in `log(x)`, is simulated
#' and fitted exactly. A state that a coefficient needs to be positive, as in `sqrt(x)`, is kept so.
#'
#' @param drift,diffusion One-sided formulas: the coefficients of `dt` and `dW`.
#' @param initial A one-sided formula in the parameters, or `NULL`: the start of simulated paths.
#' @param lower,upper Named numeric vectors, or `NULL`: bounds on parameters.
#' @return A model, for [fit_model()] or [as_fit()].
#' @seealso [gbm_model()] and the other presets.
#' @examples
#' sde_model(drift = ~ kappa * (mu - x), diffusion = ~sigma, initial = ~mu, lower = c(sigma = 0))
#' @export
sde_model <- function(drift, diffusion, initial = NULL, lower = NULL, upper = NULL) {
  parts <- list(
    states = "x",
    drift = list(x = read_formula(drift, "drift")),
    diffusion = list(x = read_formula(diffusion, "diffusion")),
    initial = if (!is.null(initial)) list(x = read_formula(initial, "initial"))
  )
  moving <- intersect(names_in(parts$initial), c(parts$states, "t"))
  if (length(moving) > 0) {
    abort_mcerror("{.arg initial} may use parameters only, not {.var {moving}}.", "bad_formula")
  }
  used <- names_in(c(parts$drift, parts$diffusion, parts$initial))
  new_model("sde", "Diffusion", parts, setdiff(used, c(parts$states, "t")), lower, upper)
}

# The model's equations in the current graph, each a list by state: the `states` themselves, `drift`,
# `diffusion` and `initial`. `parameters` comes from parameter_values(), and `time` is a leaf.
sde_graph <- function(model, parameters, time) {
  states <- leaves("state", model$states)
  values <- c(states, list(t = time), parameters)
  equations <- lapply(model[c("drift", "diffusion", "initial")], lapply, parse_expr, values)
  c(list(states = states, time = time), equations)
}

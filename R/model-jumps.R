#' Jumps in a diffusion
#'
#' Sources of jumps for [sde_model()]. In their formulas `z` is a jump's mark, and the states have
#' the values that they had just before it.
#'
#' `compound_poisson()` jumps at the intensity `rate`. Jumps fall at their exact times between
#' diffusion steps. A rate that depends on `t` or on the states is held still over each step, and
#' what that costs is counted in `grid_bias`.
#'
#' `levy_jumps()` has jumps with marks in `dz` at the intensity `density dz`, and is always
#' compensated, so its effect needs a mean. With infinite activity the largest jumps are simulated
#' one by one, about as many as the grid has steps. The rest are replaced by as many jumps of equal
#' size with the same total variance, and that approximation is counted in `grid_bias`.
#'
#' Where a model with one state is a Levy process, or the exponential of one, and the functional
#' has no barrier, extreme or stop in continuous time, [mc_error()] draws each step's sum of jumps
#' at once from its exact law. That needs a diffusion or enough small jumps to smooth a step.
#'
#' A path may have 2e6 jumps.
#'
#' @param rate A one-sided formula: the intensity.
#' @param size A string or a one-sided formula: the law of `z`, one of the [laws].
#' @param effect A one-sided formula, by which the first state moves, or a list of two-sided
#'   formulas such as `list(x ~ x * z, v ~ z^2)`.
#' @param compensated `TRUE` or `FALSE`: whether to take the jumps' mean from the drift.
#' @param density A one-sided formula in `z` and parameters: the Levy density. It may compare `z`
#'   only with 0: a cut-off belongs in `support`.
#' @param support A numeric vector: the two ends of the range of `z`, which may be infinite.
#' @return A source of jumps.
#' @examples
#' shocks <- compound_poisson(rate = ~lambda, size = ~ norm(eta, 1))
#' model <- sde_model(~ -mu * x, ~sigma, shocks)
#' fit <- as_fit(model, c(mu = 0.5, sigma = 0.3, lambda = 2, eta = 0.4))
#' mc_error(fit, discounted_cost(~x, rate = 0.05, horizon = 5), x0 = 1, tolerance = 0.05, seed = 1)
#'
#' sde_model(~mu, ~sigma, levy_jumps(~ a * exp(-b * z) / z, support = c(0, Inf)))
#' @export
compound_poisson <- function(rate, size, effect = ~z, compensated = FALSE) {
  check_flag(compensated)
  rate <- read_formula(rate, "rate")
  if ("z" %in% all.vars(rate)) {
    abort_mcerror("{.arg rate} can't use the mark {.var z}: see {.fn levy_jumps}.", "bad_formula")
  }
  new_jumps(rate = rate, law = read_law(size, "size"), effect = effect, compensated = compensated)
}

#' @rdname compound_poisson
#' @export
levy_jumps <- function(density, support, effect = ~z) {
  if (
    missing(support) ||
      !is.numeric(support) ||
      length(support) != 2 ||
      !isTRUE(support[[1]] < support[[2]])
  ) {
    abort_mcerror(
      "{.arg support} must be two increasing numbers, such as c(0, Inf).",
      "bad_argument"
    )
  }
  density <- read_formula(density, "density")
  check_no_cut(density)
  new_jumps(density = density, support = as.double(support), effect = effect, compensated = TRUE)
}

# A density is integrated on fixed nodes, which would miss a cut in it and how that moves.
check_no_cut <- function(density) {
  if (!is.call(density) || !"z" %in% all.vars(density)) {
    return(invisible())
  }
  sides <- as.list(density)[-1]
  is_comparison <- as.character(density[[1]]) %in% c("<", "<=", ">", ">=")
  if (is_comparison && !setequal(vapply(sides, deparse1, ""), c("z", "0"))) {
    abort_mcerror(
      c(
        "{.arg density} may compare {.var z} only with 0, not as in {.code {deparse1(density)}}.",
        i = "Put a cut-off in {.arg support}, and give a source of jumps for each piece.",
        i = "To estimate one, fix the support and scale the jumps, as in {.code effect = ~ b * z}."
      ),
      "bad_formula"
    )
  }
  lapply(sides, check_no_cut)
}

# `effect` becomes a list of expressions by state. An unnamed one is for the first state.
new_jumps <- function(..., effect) {
  structure(list(..., effect = read_equations(effect, "effect")), class = "mcerror_jumps")
}

# A list of sources, each with its effects named by state.
read_jumps <- function(jumps, states) {
  if (inherits(jumps, "mcerror_jumps")) {
    jumps <- list(jumps)
  }
  if (!is.null(jumps) && !(is.list(jumps) && all(vapply(jumps, inherits, NA, "mcerror_jumps")))) {
    abort_argument(jumps, "jumps", "from compound_poisson() or levy_jumps(), or a list of those")
  }
  if (length(jumps) > max_states) {
    abort_mcerror("A model may have {max_states} sources of jumps.", "too_large")
  }
  lapply(unname(jumps), function(source) {
    source$effect <- by_state(source$effect, states, "effect")
    check_parameters_only(source$law$args, c(states, "t", "z"), "size")
    check_parameters_only(list(source$density), c(states, "t"), "density")
    unclass(source)
  })
}

jump_names <- function(source) {
  setdiff(names_in(c(list(source$rate, source$density), source$law$args, source$effect)), "z")
}

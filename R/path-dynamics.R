# A model as the path builder sees it: states in the coordinates that are simulated.

# What the start alone shows: each state's `value`, the `stiffness` (the steepest slope of a drift),
# the `rates` of the sources and which of them are `endless`, and the `shape` that a scheme must
# suit: which states are `inward` (they cannot leave the positive side), which are square-root
# states (`is_root`), which of those have too few degrees of freedom for a pathwise derivative
# (`is_rough`), which are `absorbed` at zero, and root_draws().
survey_start <- function(setting, theta, start) {
  program <- remember(list("start", setting), {
    sde <- measured_equations(setting)
    outputs <- c(
      unlist(lapply(names(sde$states), start_quantities, sde), use.names = FALSE),
      lapply(names(sde$states), root_freedom, sde = sde),
      lapply(sde$sources, `[[`, "rate")
    )
    known <- c(sde$states, list(running_time()))
    c(
      compile_rows(lapply(outputs, replace_nodes, known, c(sde$initial[names(sde$states)], 0))),
      list(states = names(sde$states), endless = vapply(sde$sources, `[[`, NA, "is_endless"))
    )
  })
  found <- map_rows(program, c(list(named = theta, start = start), grid_values(0:1)))[1, ]
  figures <- c("value", "positive", "coefficients", "stiffness", "inward", "is_root", "absorbed")
  by_state <- seq_len(length(figures) * length(program$states))
  survey <- matrix(found[by_state], length(figures), dimnames = list(figures, program$states))
  outside <- !is.finite(survey["value", ] + survey["coefficients", ]) |
    (survey["positive", ] > 0 & survey["value", ] <= 0)
  if (any(outside)) {
    state <- program$states[outside][[1]]
    abort_bad_start(state, survey["value", state])
  }
  freedoms <- length(by_state) + seq_along(program$states)
  rates <- found[-c(by_state, freedoms)]
  if (!isTRUE(all(rates >= 0))) {
    abort_fault("negative_rate")
  }
  list(
    value = stats::setNames(survey["value", ], program$states)[started_states(setting$model)],
    shape = list(
      inward = survey["inward", ] %in% 1,
      is_root = survey["is_root", ] %in% 1,
      is_rough = (found[freedoms] >= 0 & found[freedoms] < thresholds$rough_freedom) %in% TRUE,
      absorbed = survey["absorbed", ] %in% 1,
      root_draws = root_draws(found[freedoms]) * (survey["is_root", ] %in% 1)
    ),
    stiffness = max(0, Filter(is.finite, abs(survey["stiffness", ]))),
    rates = rates,
    endless = program$endless
  )
}

abort_bad_start <- function(state, value) {
  abort_mcerror(
    c(
      "The model is not defined at the start {state} = {value}.",
      i = if (isTRUE(value <= 0)) {
        "Give a positive {.arg x0}."
      } else {
        "Check the parameters and {.arg x0}."
      }
    ),
    "bad_start"
  )
}

effects_on <- function(sde, state) {
  Filter(Negate(is.null), lapply(sde$sources, function(source) source$effect[[state]]))
}

start_quantities <- function(state, sde) {
  x <- sde$states[[state]]
  drift <- sde$drift[[state]]
  diffusion <- sde$diffusion[[state]]
  in_logs <- logarithmic(state, sde)
  slope <- derivative_of(in_logs$drift %||% drift, x)
  at_zero <- replace_nodes(drift, list(x), list(0))
  vanishes <- !is_number(diffusion, 0) && all_proportional(c(diffusion, effects_on(sde, state)), x)
  c(
    x,
    list(as.double(!is.null(in_logs))),
    node_add(drift, diffusion),
    if (is.null(in_logs)) slope else replace_nodes(slope, list(x), list(node(log(x)))),
    if (vanishes && level_of(at_zero) <= 1) node(at_zero >= 0 & x > 0) else 0,
    if (is.null(in_logs) && depends_on(diffusion, list(x))) {
      boundary_at_zero(state, sde)
    } else {
      list(0, 0)
    }
  )
}

# Whether a state is a square-root state, and whether zero absorbs it: it can reach zero, since its
# noise vanishes more slowly than itself, and there no drift lifts it.
boundary_at_zero <- function(state, sde) {
  x <- sde$states[[state]]
  at <- function(part, value) replace_nodes(sde[[part]][[state]], list(x), list(value))
  # With a guard, as in sqrt(pmax(x, 0)), a drift or a jump may take the state below zero.
  stays <- if (needs_positive(unname(c(sde$drift, sde$diffusion)), x)) {
    1
  } else if (length(effects_on(sde, state)) == 0 && level_of(at("drift", 0)) <= 1) {
    node(x >= 0 & at("drift", 0) >= 0)
  } else {
    0
  }
  form <- root_form(sde, state)
  is_root <- if (is.null(form)) 0 else node(stays & form$variance > 0 & form$intercept >= 0)
  near <- c(1e-60, 1e-80)
  drift <- at("drift", near[[2]])
  noise <- node(abs(at("diffusion", near[[2]])))
  power <- node(log(abs(at("diffusion", near[[1]])) / noise) / log(near[[1]] / near[[2]]))
  is_held <- node(drift <= 0.5 * abs(at("drift", near[[1]])) & drift * near[[2]] < 1e-3 * noise^2)
  list(is_root, node(stays & power > 0.01 & power < 0.999 & is_held))
}

all_proportional <- function(values, x) {
  !any(vapply(values, function(v) is.null(divide_out(v, x)), NA))
}

# The equation of a state's logarithm, if it has one. A state with no noise is left as it is.
logarithmic <- function(state, sde) {
  x <- sde$states[[state]]
  effects <- effects_on(sde, state)
  if (
    (length(effects) > 0 || !is_number(sde$diffusion[[state]], 0)) && all_proportional(effects, x)
  ) {
    log_equation(sde$drift[[state]], sde$diffusion[[state]], x)
  }
}

# As measured_equations(), but `states` are the simulated coordinates, and `drift`, `diffusion`,
# `start` and the sources' rates are in those. A state is `in_logs` or `floored` or neither; the
# effect on one in logs is relative. A floored one may be a square-root state (`is_root`), and may
# be `absorbed` at zero. `natural` has the states on their own scale, and `names` says
# what each name means in a functional.
path_dynamics <- function(setting, scheme, shape) {
  sde <- measured_equations(setting)
  states <- sde$states
  coefficients <- unname(c(sde$drift, sde$diffusion))
  logs <- sapply(names(states), logarithmic, sde, simplify = FALSE)
  has_logs <- !vapply(logs, is.null, NA)
  in_logs <- has_logs & scheme %in% c("auto", "exact")
  is_own <- stats::setNames(!in_logs & scheme %in% c("auto", "exact"), names(states))
  is_root <- is_own & shape$is_root
  absorbed <- is_own & shape$absorbed
  floored <- !in_logs &
    (has_logs |
      shape$inward |
      is_root |
      absorbed |
      vapply(states, needs_positive, NA, coefficients = coefficients))
  natural <- Map(function(x, logged) if (logged) node(exp(x)) else x, states, in_logs)

  # `own` names a state in whose logarithm the formula is written already.
  in_coordinates <- function(formula, own = "") {
    changed <- in_logs & names(states) != own
    inside_domain(replace_nodes(formula, states[changed], natural[changed]), states[floored])
  }
  coefficient <- function(state, part) {
    if (in_logs[[state]]) {
      in_coordinates(logs[[state]][[part]], state)
    } else {
      in_coordinates(sde[[part]][[state]])
    }
  }
  sources <- lapply(sde$sources, function(source) {
    source$rate <- in_coordinates(source$rate)
    source$effect <- Map(
      function(effect, state) {
        in_coordinates(if (in_logs[[state]]) divide_out(effect, states[[state]]) else effect)
      },
      source$effect,
      names(source$effect)
    )
    source
  })
  # Square-root states take the first motions. No correlation then moves their paths, and fewer
  # Sobol coordinates decide them.
  if (is.unsorted(!is_root) && !is.null(setting$model$correlation)) {
    first <- order(!is_root)
    correlation <- setting$model$correlation[first, first]
    sde$loadings[first] <- correlation_loadings(correlation, length(states), sde$parameters)
  }
  # Only the motions that some state feels are drawn.
  noisy <- !vapply(sde$diffusion, is_number, NA, 0) | !is.null(c(sde$draw, sde$updates))
  felt <- Reduce(
    `|`,
    lapply(sde$loadings[noisy], function(row) !vapply(row, is_number, NA, 0)),
    FALSE
  )
  dynamics <- list(
    states = states,
    in_logs = in_logs,
    floored = floored,
    is_root = is_root,
    absorbed = absorbed,
    sources = sources,
    draw = sde$draw,
    root_draws = stats::setNames(shape$root_draws, names(states)),
    renewal = sde$renewal,
    loadings = stats::setNames(lapply(sde$loadings, `[`, felt), names(states)),
    drift = sapply(names(states), coefficient, "drift", simplify = FALSE),
    diffusion = sapply(names(states), coefficient, "diffusion", simplify = FALSE),
    start = Map(
      function(x, logged) if (logged) node(log(x)) else x,
      sde$initial[names(states)],
      in_logs
    ),
    natural = natural,
    names = c(natural[setting$model$states], list(t = running_time()), sde$parameters)
  )
  shared <- intersect(c("updates", "shocks", "step_score", "formulas", "random_start"), names(sde))
  dynamics[shared] <- sde[shared]
  dynamics$scheme <- choose_scheme(dynamics, scheme)
  if (scheme == "exact" && has_root_step(dynamics)) {
    dynamics <- with_exact_roots(dynamics, names(states))
  }
  dynamics
}

# A discrete step can overshoot the edge of a coefficient's domain, as with sqrt(1 - x). The
# coefficient then takes its value at the edge.
inside_domain <- function(coefficient, floored) {
  at_risk <- Filter(function(y) y$level == 3, radicands(list(coefficient)))
  at_risk <- setdiff(ids_of(at_risk), ids_of(floored))
  clamp <- function(old, args) {
    if (any(ids_of(old$args[1]) %in% at_risk)) {
      apply_op(old$op, c(list(node(pmax(args[[1]], smallest_state))), args[-1]))
    }
  }
  rewrite(list(coefficient), clamp, c("sqrt", "log", "pow"))[[1]]
}

# A model as the path builder sees it: states in the coordinates that are simulated, under the
# measure that a functional asks for.

# A positive state is read as no less than this, so that its logarithm and powers are finite.
smallest_state <- 1e-100

# The time since the start of a path, before it is tied to a grid.
running_time <- function() leaf("column", "<t>")

start_name <- function(state) paste("<start>", state, recycle0 = TRUE)

# The model's equations under `setting$measure`, on the path's own clock. `setting` also has the
# `model`, its `fixed` parameters, the model's time at the start (`clock`), and `from_initial`.
measured_equations <- function(setting) {
  model <- setting$model
  parameters <- parameter_values(model, setting$fixed)
  sde <- sde_graph(model, parameters, node_add(running_time(), setting$clock))
  measure <- setting$measure
  if (!is.null(measure$growth)) {
    sde$drift$x <- node_mul(measure$growth, sde$states$x)
  }
  if (!is.null(measure$premium)) {
    sde$drift$x <- node(sde$drift$x - measure$premium * sde$diffusion$x)
  }
  if (!setting$from_initial) {
    sde$initial <- lapply(stats::setNames(nm = model$states), function(state) {
      leaf("parameter", start_name(state))
    })
  }
  c(sde, list(parameters = parameters))
}

# What the start alone shows: each state's `value`, whether it is `inward` (it cannot leave the
# positive side), and the `stiffness`, the steepest slope of a drift.
survey_start <- function(setting, values) {
  program <- remember(list("start", setting), {
    sde <- measured_equations(setting)
    outputs <- unlist(lapply(names(sde$states), start_quantities, sde), use.names = FALSE)
    known <- c(sde$states, list(running_time()))
    compile_rows(lapply(outputs, replace_nodes, known, c(sde$initial, 0)))
  })
  survey <- matrix(
    map_rows(program, values),
    nrow = 5,
    dimnames = list(
      c("value", "positive", "coefficients", "stiffness", "inward"),
      setting$model$states
    )
  )
  undefined <- !is.finite(survey["value", ] + survey["coefficients", ])
  outside <- undefined | (survey["positive", ] > 0 & survey["value", ] <= 0)
  if (any(outside)) {
    state <- colnames(survey)[outside][[1]]
    value <- survey["value", state]
    cure <- if (isTRUE(value <= 0)) "Give a positive {.arg x0}." else "Check the parameters."
    abort_mcerror(
      c("The model is not defined at the start {state} = {value}.", i = cure),
      "bad_start"
    )
  }
  list(
    value = stats::setNames(survey["value", ], colnames(survey)),
    inward = survey["inward", ] %in% 1,
    stiffness = max(0, Filter(is.finite, abs(survey["stiffness", ])))
  )
}

start_quantities <- function(state, sde) {
  x <- sde$states[[state]]
  drift <- sde$drift[[state]]
  diffusion <- sde$diffusion[[state]]
  in_logs <- logarithmic(drift, diffusion, x)
  slope <- derivative_of(in_logs$drift %||% drift, x)
  at_zero <- replace_nodes(drift, list(x), list(0))
  vanishes <- !is_number(diffusion, 0) && !is.null(divide_out(diffusion, x))
  list(
    x,
    as.double(!is.null(in_logs)),
    node_add(drift, diffusion),
    if (is.null(in_logs)) slope else replace_nodes(slope, list(x), list(node(log(x)))),
    if (vanishes && level_of(at_zero) <= 1) node(at_zero >= 0 & x > 0) else 0
  )
}

# The equation of log(x) for a state that has one. A state with no noise is left as it is.
logarithmic <- function(drift, diffusion, x) {
  if (!is_number(diffusion, 0)) log_equation(drift, diffusion, x)
}

# A list with, by state: `states` (leaves for the simulated coordinates), `drift` and `diffusion`
# in them, `start`, and whether each is `in_logs` or `floored`; `names`, what each name means in a
# functional; `loadings`, each state's weights on the independent Brownian motions.
path_dynamics <- function(setting, scheme, inward) {
  sde <- measured_equations(setting)
  states <- sde$states
  coefficients <- unname(c(sde$drift, sde$diffusion))
  logs <- Map(logarithmic, sde$drift, sde$diffusion, states)
  has_logs <- !vapply(logs, is.null, NA)
  in_logs <- has_logs & scheme %in% c("auto", "exact")
  floored <- !in_logs &
    (has_logs | inward | vapply(states, needs_positive, NA, coefficients = coefficients))
  natural <- Map(function(x, logged) if (logged) node(exp(x)) else x, states, in_logs)

  in_coordinates <- function(state, part) {
    own <- in_logs[[state]]
    others <- in_logs & !(own & names(states) == state)
    formula <- if (own) logs[[state]][[part]] else sde[[part]][[state]]
    inside_domain(replace_nodes(formula, states[others], natural[others]), states[floored])
  }
  dynamics <- list(
    states = states,
    in_logs = in_logs,
    floored = floored,
    drift = sapply(names(states), in_coordinates, "drift", simplify = FALSE),
    diffusion = sapply(names(states), in_coordinates, "diffusion", simplify = FALSE),
    start = Map(function(x, logged) if (logged) node(log(x)) else x, sde$initial, in_logs),
    names = c(natural, list(t = running_time()), sde$parameters),
    loadings = list(list(1))
  )
  c(dynamics, list(scheme = choose_scheme(dynamics, scheme)))
}

# A discrete step can overshoot the edge of a coefficient's domain, as with sqrt(1 - x). The
# coefficient then takes its value at the edge.
inside_domain <- function(coefficient, floored) {
  at_risk <- Filter(function(y) y$level == 3, radicands(list(coefficient)))
  at_risk <- setdiff(ids_of(at_risk), ids_of(floored))
  rewrite(list(coefficient), function(old, args) {
    if (old$op %in% c("sqrt", "log", "pow") && any(ids_of(old$args[1]) %in% at_risk)) {
      apply_op(old$op, c(list(node(pmax(args[[1]], smallest_state))), args[-1]))
    }
  })[[1]]
}

motion_count <- function(dynamics) length(dynamics$loadings[[1]])

# The weight on each independent Brownian motion of a function with these `slopes` in the states.
exposures <- function(dynamics, slopes) {
  sizes <- Map(node_mul, slopes, dynamics$diffusion)
  lapply(seq_len(motion_count(dynamics)), function(motion) {
    sum_of_products(sizes, lapply(dynamics$loadings, `[[`, motion))
  })
}

# The variance of `x` per unit of time.
variance_rate <- function(dynamics, x) {
  Reduce(node_add, lapply(exposures(dynamics, gradient_of(x, dynamics$states)), square_of), 0)
}

# The states' covariance per unit of time, times the vector `slopes`.
covariance_times <- function(dynamics, slopes) {
  weights <- exposures(dynamics, slopes)
  Map(
    function(size, loading) node_mul(size, sum_of_products(loading, weights)),
    dynamics$diffusion,
    dynamics$loadings
  )
}

# Every kind of model as one system of equations, under the measure that a functional asks for.

# All that a model's equations depend on: the `model`, its `fixed` parameters, its claims'
# `truncation`, the `measure`, whether paths start `from_initial`, the model's time at their start
# (`clock`), and the `activity` of each Levy density. A setting that also `keeps_densities` leaves
# those to be summed and compensated in Levy increments. Where a start may be drawn, it also has
# the states that are `given`, and the `series` that the others are filtered from.
path_setting <- function(fit, start, measure = NULL) {
  model <- fit$model
  is_drawn <- has_start_law(fit) && (length(start) > 0 || is.null(model$initial))
  from_initial <- length(start) == 0 && !is_drawn
  used <- c(names_in(c(model$drift, model$diffusion)), unlist(lapply(model$jumps, jump_names)))
  used <- c(used, step_names(model$steps))
  setting <- list(
    model = model,
    fixed = fit$fixed,
    truncation = if (model_kind(model)$has_claims) fit$truncation,
    measure = measure,
    from_initial = from_initial,
    clock = if ("t" %in% used && !from_initial) fit$end else 0,
    activity = jump_activity(model, fit$fixed, fit$coef)
  )
  if (is_drawn) {
    setting$given <- as.character(names(start))
    setting$series <- if (!all(started_states(model) %in% names(start))) fit$series
  }
  setting
}

# As sde_graph(), with the `parameters`, and the `sources` of jumps. Each source has a `rate`, a
# `mark`, and an `effect` by state. The drift includes their compensators.
measured_equations <- function(setting) {
  model <- setting$model
  parameters <- parameter_values(model, setting$fixed)
  sde <- model_kind(model)$dynamics(model, parameters, setting)
  measure <- setting$measure
  if (!is.null(measure$growth)) {
    sde$drift$x <- node_mul(measure$growth, sde$states$x)
  }
  if (!is.null(measure$premium)) {
    sde$drift$x <- node(sde$drift$x - measure$premium * sde$diffusion$x)
  }
  for (source in Filter(function(source) !is.null(source$mark), sde$sources)) {
    compensated <- if (source$compensated) {
      names(sde$states)
    } else if (!is.null(measure$growth)) {
      "x"
    }
    for (state in intersect(names(source$effect), compensated)) {
      mean <- mean_effect(
        source$mark,
        source$effect[[state]],
        "The drift must compensate the jumps"
      )
      sde$drift[[state]] <- node(sde$drift[[state]] - source$rate * mean)
    }
  }
  if (!is.null(setting$given)) {
    sde$initial <- sde$initial[setdiff(names(sde$initial), started_states(model))]
    sde <- with_drawn_start(sde, setting, parameters)
  } else if (!setting$from_initial) {
    given <- started_states(model)
    sde$initial[given] <- leaves("parameter", given, "start")
  }
  c(sde, list(parameters = parameters))
}

sde_system <- function(model, parameters, setting) {
  sde <- sde_graph(model, parameters, node_add(running_time(), setting$clock))
  values <- c(sde$states, list(t = sde$time, z = mark_leaf()), parameters)
  sources <- Map(
    function(source, activity) {
      effect <- lapply(source$effect, parse_expr, values)
      parts <- if (is.null(source$density)) {
        list(list(rate = parse_expr(source$rate, values), mark = law_mark(source$law, parameters)))
      } else {
        levy_sources(source, parameters, activity, isTRUE(setting$keeps_densities))
      }
      vanishes <- function(e) is_number(replace_nodes(e, list(mark_leaf()), list(0)), 0)
      if ("infinite" %in% activity && !all(vapply(effect, vanishes, NA))) {
        abort_mcerror("With infinitely many jumps, {.arg effect} must be 0 at z = 0.", "not_levy")
      }
      lapply(
        parts,
        c,
        list(
          effect = effect,
          compensated = source$compensated,
          is_endless = "infinite" %in% activity
        )
      )
    },
    model$jumps,
    setting$activity
  )
  c(sde, list(sources = unlist(sources, recursive = FALSE)))
}

# levy_activity() of each side of each source.
jump_activity <- function(model, fixed, values) {
  lapply(model$jumps, function(source) {
    if (!is.null(source$density)) {
      specs <- remember(list("levy", source, model$parameters, fixed), {
        lapply(levy_sides(source$support), function(side) {
          levy_side(side, source, parameter_values(model, fixed))$spec
        })
      })
      vapply(specs, levy_activity, "", values)
    }
  })
}

# With negative binomial counts a third state multiplies the intensity, and `renewal(u)` draws it.
risk_system <- function(model, parameters, setting) {
  mixed <- model$counts == "nbinom"
  states <- leaves("state", c(model$states, if (mixed) "mixing"))
  mark <- law_mark(model$law, parameters, setting$truncation)
  retained <- parse_expr(model$retained, c(list(z = mark_leaf()), parameters))
  premium <- model$premium %||% 0
  if (!is.null(model$loading)) {
    mean <- mean_effect(mark, retained, "A premium set by `loading` needs the mean of the claims")
    premium <- node((1 + model$loading) * parameters$lambda * mean)
  }
  none <- lapply(states, function(state) 0)
  list(
    states = states,
    initial = replace(none, names(none) == "mixing", list(1)),
    drift = replace(none, "x", list(node(premium + model$interest * states$x))),
    diffusion = replace(none, "x", list(if (model$diffuses) parameters$sigma else 0)),
    loadings = correlation_loadings(NULL, length(states), parameters),
    sources = list(list(
      rate = node_mul(parameters$lambda, states$mixing %||% 1),
      mark = mark,
      effect = list(x = node_sub(retained), loss = retained),
      compensated = FALSE,
      is_endless = FALSE
    )),
    renewal = if (mixed) {
      function(u) list(mixing = gamma_quantile(u, parameters$size, parameters$size))
    }
  )
}

# A path of one step, whose Brownian increment is turned into the `draw`.
iid_system <- function(model, parameters, setting) {
  zero <- list(x = 0)
  list(
    states = leaves("state", "x"),
    initial = zero,
    drift = zero,
    diffusion = zero,
    loadings = list(list(1)),
    draw = law_mark(model$law, parameters)
  )
}

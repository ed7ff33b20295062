# One step of any number of states between jumps, and the likelihood of several without jumps.

state_column <- function(kind, state) leaf("column", paste(kind, state))

# Every column that step_graph() may read, with a row for each step.
step_table <- function(series) {
  count <- length(series$time)
  steps <- common_step(series) %||% diff(series$time)
  table <- list(time = series$time[-count], step = rep_len(unname(steps), count - 1))
  for (state in colnames(series$values)) {
    x <- series$values[, state]
    logs <- log(pmax(x, 0))
    columns <- paste(c("from", "to", "log_from", "log_to"), state)
    table[columns] <- list(x[-count], x[-1], logs[-count], logs[-1])
  }
  table
}

table_rows <- function(table, rows) lapply(table, `[`, rows)

# The `moves` of the states (see state_move()), the `covariance` of their deviations as a list
# matrix, the `log_slope` of the change to their scales, and the `values` of the formulas' names.
# If `solve` is FALSE this is Euler's step.
step_graph <- function(model, fixed, solve = TRUE) {
  parameters <- parameter_values(model, fixed)
  sde <- sde_graph(model, parameters, leaf("column", "time"))
  step <- leaf("column", "step")
  moves <- lapply(stats::setNames(nm = model$states), state_move, model, sde, parameters, solve)
  covariance <- matrix(list(0), length(moves), length(moves))
  for (i in seq_along(moves)) {
    for (j in seq_len(i)) {
      a <- moves[[i]]
      b <- moves[[j]]
      together <- if (i == j) 1 else parse_expr(model$correlation[[i, j]] %||% 0, parameters)
      covariance[[i, j]] <- covariance[[j, i]] <- node(
        together * a$diffusion * b$diffusion * step * exprel(a$growth + b$growth)
      )
    }
  }
  starts <- lapply(stats::setNames(nm = model$states), state_column, kind = "from")
  list(
    moves = moves,
    deviations = lapply(moves, `[[`, "deviation"),
    covariance = covariance,
    log_slope = Reduce(node_add, lapply(moves, `[[`, "log_slope")),
    step = step,
    values = c(starts, list(t = sde$time), parameters)
  )
}

# A state moves on the scale of its logarithm if it is `logged`. There its `deviation` is what the
# drift leaves unexplained, and a shock grows by the factor exp(`growth`) in a step. A drift that
# is linear in the state is solved, and any other held still. The move is `exact` if nothing is.
state_move <- function(state, model, sde, parameters, solve) {
  x <- sde$states[[state]]
  equation <- list(drift = sde$drift[[state]], diffusion = sde$diffusion[[state]])
  values <- c(sde$states, list(t = sde$time, z = leaf("column", "mark"))[c(TRUE, has_jumps(model))])
  proportional <- vapply(
    model$jumps,
    function(source) {
      !is.null(divide_out(parse_expr(source$effect[[state]] %||% 0, c(values, parameters)), x))
    },
    NA
  )
  in_logs <- if (all(proportional)) log_equation(equation$drift, equation$diffusion, x)
  positive <- !is.null(in_logs) || needs_positive(c(sde$drift, sde$diffusion), x)
  logged <- solve && !is.null(in_logs)
  if (logged) {
    equation <- in_logs
  }
  from <- state_column(if (logged) "log_from" else "from", state)
  to <- state_column(if (logged) "log_to" else "to", state)
  moving <- c(sde$states, list(sde$time))
  line <- if (solve && !depends_on(equation$diffusion, moving)) affine_in(equation$drift, x)
  exact <- !is.null(line) && !any(vapply(line, depends_on, NA, moving))
  starts <- lapply(stats::setNames(nm = model$states), state_column, kind = "from")
  starts[[state]] <- from
  at_start <- function(value) replace_nodes(value, sde$states, starts)
  step <- leaf("column", "step")
  growth <- node_mul(at_start(line$slope %||% 0), step)
  list(
    deviation = node(to - from - at_start(equation$drift) * step * exprel(growth)),
    diffusion = at_start(equation$diffusion),
    growth = growth,
    log_slope = if (logged) node_sub(to) else 0,
    logged = logged,
    positive = positive,
    exact = exact
  )
}

has_jumps <- function(model) length(model$jumps) > 0

# The flag `name` of each state's move.
move_flags <- function(graph, name) vapply(graph$moves, `[[`, NA, name)

# The log-density of a centred normal vector, each element in turn given those before it.
joint_normal <- function(deviations, covariance) {
  density <- 0
  for (k in seq_along(deviations)) {
    variance <- covariance[[k, k]]
    density <- node(density - 0.5 * (deviations[[k]]^2 / variance + log(2 * pi * variance)))
    for (i in seq_along(deviations)[-seq_len(k)]) {
      share <- node(covariance[[i, k]] / variance)
      deviations[[i]] <- node(deviations[[i]] - share * deviations[[k]])
      for (j in (k + 1):i) {
        covariance[[i, j]] <- node(covariance[[i, j]] - share * covariance[[j, k]])
      }
    }
  }
  density
}

# The part of a likelihood that is particular to several states without jumps.
states_likelihood <- function(model, series, fixed, method, hints, rows) {
  compiled <- remember(list("states", model, fixed, method), {
    graph <- step_graph(model, fixed)
    exact <- method != "euler" && all(move_flags(graph, "exact"))
    if (method == "exact" && !exact) {
      abort_mcerror(
        c(
          "This model has no exact likelihood.",
          i = "That needs each state, or its logarithm, to have a constant diffusion and a drift
               that is linear in that state alone. Use {.code method = \"auto\"}."
        ),
        "no_exact_likelihood"
      )
    }
    if (!exact) {
      graph <- step_graph(model, fixed, solve = FALSE)
    }
    density <- node_add(joint_normal(graph$deviations, graph$covariance), graph$log_slope)
    c(
      compile_density(density, setdiff(model$parameters, names(fixed))),
      list(method = if (exact) "exact" else "euler", positive = move_flags(graph, "positive"))
    )
  })
  check_positive_states(model, series, compiled$positive, rows)
  c(compiled, list(table = step_table(series), hints = hints %||% sde_hints(model, series, fixed)))
}

# Each state's deviation over its standard deviation between jumps.
step_residuals <- function(fit) {
  solve <- fit$method != "euler"
  program <- remember(list("step residuals", fit$model, fit$fixed, solve), {
    graph <- step_graph(fit$model, fit$fixed, solve)
    standard <- function(deviation, variance) node(deviation / sqrt(variance))
    compile_rows(Map(standard, graph$deviations, diag(graph$covariance)))
  })
  residuals <- map_rows(program, fit$coef, step_table(fit$series))
  colnames(residuals) <- fit$model$states
  drop(residuals)
}

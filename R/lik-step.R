# One step of a series of any number of states: its table, and its graph between jumps.

# A column with a value for each state. `field` is "from" or "to", the state at either end of a
# step; "log_from" or "log_to", their logarithms; or "limit" (see observed_moves()).
state_column <- function(field, state) leaf("column", state, field)

step_fields <- c("time", "step", "from", "to", "log_from", "log_to")

# The columns and the fields of columns that `program` reads.
fields_read <- function(program) c(program$columns, names(program$fields$column))

# A table of the `fields`, with a row for each step. The logarithms of a state that is not positive
# are never read.
step_table <- function(series, fields = step_fields) {
  count <- length(series$time)
  logs <- if (any(c("log_from", "log_to") %in% fields)) log(abs(series$values))
  # Each column of `values`, from its `first` row or from the next.
  by_state <- function(values, first) {
    skipped <- stats::setNames(count * (seq_len(ncol(values)) - 1) + !first, colnames(values))
    lapply(skipped, cpp_slice, values = values, count = count - 1)
  }
  lapply(
    stats::setNames(nm = fields),
    switch,
    time = cpp_slice(series$time, 0, count - 1),
    step = cpp_slice(series$time, 1, count - 1) - cpp_slice(series$time, 0, count - 1),
    from = by_state(series$values, TRUE),
    to = by_state(series$values, FALSE),
    log_from = by_state(logs, TRUE),
    log_to = by_state(logs, FALSE)
  )
}

# The length of every step if they are equal but for rounding, and otherwise NULL.
common_step <- function(series) {
  count <- length(series$time)
  step <- (series$time[[count]] - series$time[[1]]) / (count - 1)
  if (cpp_step_variation(series$time) <= 1e-8 * step) step
}

# A step that is `even` is a constant, so that whatever depends on it and on the parameters alone is
# computed once.
step_leaf <- function(even) {
  if (even) leaf("parameter", "step", "record") else leaf("column", "step")
}

step_constants <- function(step) if (!is.null(step)) list(record = c(step = step))

# The `moves` of the states (see state_move()), the `covariance` of their deviations as a list
# matrix, the `log_jacobian` of the change to their scales, the model's equations (`sde`), and the
# `values` of the formulas' names. If `solve` is FALSE this is Euler's step. For `centred`, see
# centred_move().
step_graph <- function(model, fixed, solve = TRUE, even = FALSE, centred = FALSE) {
  parameters <- parameter_values(model, fixed)
  sde <- sde_graph(model, parameters, leaf("column", "time"))
  step <- step_leaf(even)
  states <- stats::setNames(nm = model$states)
  moves <- lapply(states, state_move, model, sde, parameters, step, solve, centred)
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
  starts <- lapply(states, state_column, field = "from")
  list(
    moves = moves,
    deviations = lapply(moves, `[[`, "deviation"),
    covariance = covariance,
    log_jacobian = Reduce(node_add, lapply(moves, `[[`, "log_jacobian")),
    step = step,
    sde = sde,
    values = c(starts, list(t = sde$time), parameters)
  )
}

# A state moves on the scale of its logarithm if it is `logged`. There its `deviation` is what the
# drift leaves unexplained, and a shock grows by the factor exp(`growth`) in a step. A drift that
# is linear in the state is solved, and any other is frozen at the start of the step. The move is
# `exact` if nothing is frozen.
state_move <- function(state, model, sde, parameters, step, solve, centred) {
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
  exact <- !is.null(line) && !any(each_depends_on(line, moving))
  starts <- lapply(stats::setNames(nm = model$states), state_column, field = "from")
  starts[[state]] <- from
  at_start <- function(value) replace_nodes(value, sde$states, starts)
  growth <- node_mul(at_start(line$slope %||% 0), step)
  move <- list(
    deviation = node(to - from - at_start(equation$drift) * step * exprel(growth)),
    diffusion = at_start(equation$diffusion),
    growth = growth,
    log_jacobian = if (logged) node_sub(to) else 0,
    logged = logged,
    positive = positive,
    exact = exact
  )
  if (centred && !exact && length(sde$states) == 1) {
    move <- centred_move(move, equation$drift, line, sde, from, to, step)
  }
  move
}

# The `move` of a single state, with its drift taken over the whole step. A linear drift with a
# constant slope is solved, by Gauss's rule in time. Any other takes the implicit trapezoid rule,
# whose error is of second order in the step, unless it is discontinuous in the state.
centred_move <- function(move, drift, line, sde, from, to, step) {
  x <- sde$states[[1]]
  at <- function(f, value, part) {
    replace_nodes(f, list(x, sde$time), list(value, node(sde$time + part * step)))
  }
  if (!is.null(line) && !depends_on(line$slope, list(sde$time))) {
    rule <- cpp_gauss_rule(c(0, 1))
    pushes <- lapply(rule$nodes, function(part) {
      node(at(line$intercept, 0, part) * exp(move$growth * (1 - part)))
    })
    push <- sum_of_products(as.list(rule$weights), pushes)
    move$deviation <- node(to - from * exp(move$growth) - step * push)
    move$exact <- TRUE
  } else if (length(state_switches(list(drift), sde, kink_ops)) == 0) {
    stretch <- node(1 - at(derivative_of(drift, x), to, 0.5) * step / 2)
    move$deviation <- node(to - from - (at(drift, from, 0.5) + at(drift, to, 0.5)) * step / 2)
    move$diffusion <- replace_nodes(move$diffusion, list(sde$time), list(node(sde$time + step / 2)))
    move$growth <- 0
    move$log_jacobian <- node(move$log_jacobian + log(stretch))
  }
  move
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

check_positive <- function(model, values, rows) {
  bad <- if (min(values) <= 0) (rows %||% seq_along(values))[values <= 0]
  if (length(bad) > 0) {
    abort_mcerror(
      c(
        "Values must be positive under this model ({model$name}), but {length(bad)} {?is/are} not.",
        x = "The first is at position {min(bad)}.",
        i = "Correct them, or use a model whose state may reach zero, such as {.fn ou_model}."
      ),
      "not_positive"
    )
  }
}

check_positive_states <- function(model, series, positive, rows) {
  for (state in model$states[positive]) {
    check_positive(model, series$values[, state], rows)
  }
}

# The mean and covariance of a step, from their differential equations (Sarkka and Solin 2019,
# sections 6.1 and 9.1). If the drift is linear in the states or their logarithms, and the diffusion
# is free of them, the step is normal and these give its exact law. Otherwise they are those of the
# equation linearised about its mean.

# The model's `drift` and `diffusion` with the states that are `logged` (see state_move()) replaced
# by their logarithms, and whether it is then `linear`.
scaled_equations <- function(graph) {
  sde <- graph$sde
  logged <- move_flags(graph, "logged")
  scaled <- function(x, drift, diffusion, is_logged) {
    equation <- if (is_logged) log_equation(drift, diffusion, x) else list(drift, diffusion)
    others <- Filter(function(y) !same(x, y), sde$states[logged])
    replace_in(unname(equation), others, lapply(others, function(y) node(exp(y))))
  }
  equations <- Map(scaled, sde$states, sde$drift, sde$diffusion, logged)
  drift <- lapply(equations, `[[`, 1)
  diffusion <- lapply(equations, `[[`, 2)
  slopes <- do.call(c, unname(gradients_of(drift, sde$states)))
  steady <- c(slopes, diffusion, find_nodes(drift, c("less", "equal")))
  list(
    drift = drift,
    diffusion = diffusion,
    logged = logged,
    linear = !any(each_depends_on(steady, sde$states))
  )
}

# The correlations of the Brownian motions, as a list matrix.
correlation_matrix <- function(loadings) {
  count <- length(loadings)
  entry <- function(i, j) if (i == j) 1 else sum_of_products(loadings[[i]], loadings[[j]])
  matrix(Map(entry, rep(seq_len(count), count), rep(seq_len(count), each = count)), count)
}

# The means are carried, and then the lower triangle of the covariance. `advance` takes them over a
# substep. At the end, `density` gives the row's scores and log-density, and `margins` each state's
# mean and then its standard deviation.
compile_moments <- function(graph, parameters) {
  sde <- graph$sde
  equations <- scaled_equations(graph)
  count <- length(sde$states)
  lower <- which(lower.tri(diag(count), diag = TRUE), arr.ind = TRUE)
  carried <- carried_leaves(count + nrow(lower), parameters)
  means <- carried[seq_len(count)]
  covariance <- matrix(list(), count, count)
  covariance[lower] <- covariance[lower[, 2:1, drop = FALSE]] <- carried[-seq_len(count)]
  slopes <- gradients_of(equations$drift, sde$states)
  correlation <- correlation_matrix(sde$loadings)
  growth <- function(i, j) {
    node(
      sum_of_products(slopes[[i]], covariance[, j]) +
        sum_of_products(slopes[[j]], covariance[, i]) +
        correlation[[i, j]] * equations$diffusion[[i]] * equations$diffusion[[j]]
    )
  }
  rates <- replace_in(c(equations$drift, Map(growth, lower[, 1], lower[, 2])), sde$states, means)
  ends <- Map(state_column, ifelse(equations$logged, "log_to", "to"), names(sde$states))
  density <- node_sub(
    joint_normal(Map(node_sub, ends, means), covariance),
    Reduce(node_add, ends[equations$logged], 0)
  )
  sds <- lapply(diag(covariance), function(variance) node(sqrt(variance)))
  list(
    advance = compile_carried(runge_kutta(rates, carried, graph), carried, parameters),
    density = compile_carried(list(density), carried, parameters),
    margins = compile_rows(c(means, sds)),
    logged = equations$logged,
    positive = move_flags(graph, "positive"),
    parameters = parameters
  )
}

# The `carried` values after a substep of the classical fourth-order rule. Times are taken just
# inside the substep, since a coefficient may change its value at an observation.
runge_kutta <- function(rates, carried, graph) {
  substep <- substep_leaves()
  time <- graph$sde$time
  span <- node_mul(substep$share, graph$step)
  rates_at <- function(values, part) {
    now <- node(time + (substep$before + (1e-6 + part * (1 - 2e-6)) * substep$share) * graph$step)
    replace_in(rates, c(carried, list(time)), c(values, list(now)))
  }
  runge_kutta_step(rates_at, carried, span)
}

# `rates_at(values, part)` gives the derivatives of the list `values` after that part of the `span`.
runge_kutta_step <- function(rates_at, values, span) {
  ahead <- function(rates, part) {
    rates_at(Map(function(x, rate) node(x + part * span * rate), values, rates), part)
  }
  first <- rates_at(values, 0)
  second <- ahead(first, 0.5)
  third <- ahead(second, 0.5)
  combine <- function(x, a, b, c, d) node(x + span / 6 * (a + 2 * (b + c) + d))
  Map(combine, values, first, second, third, ahead(third, 1))
}

on_scales <- function(columns, logged) Map(function(x, is) if (is) log(x) else x, columns, logged)

# The `outputs` (a program of `moments`) for each row of the `table`, after `count` substeps.
run_moments <- function(moments, outputs, values, table, count, settings) {
  states <- length(moments$logged)
  starts <- on_scales(table$from, moments$logged)
  zeros <- rep(list(0), states * (states + 1) / 2)
  start <- constant_duals(c(starts, zeros), moments$parameters, table_length(table))
  ends <- carry_rows(moments$advance, values, equal_substeps(count), start, table, settings)
  map_rows(moments[[outputs]], values, c(table, list(carried = supplied_columns(ends))), settings)
}

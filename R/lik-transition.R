# The transition density of a diffusion without jumps, for any number of states, in closed form:
# the exact one if it has such a form, and otherwise Euler's.

# The graphs of one step's log-`density` and of each state's standardised `residuals`; the `method`
# that gave them; whether each state is `positive`; and whether the likelihood is `unimodal`. For
# one state, `normal` or `skewed` holds the law's first two moments.
transition_law <- function(model, fixed, method, even) {
  graph <- step_graph(model, fixed, solve = method != "euler", even)
  equation <- one_steady_state(graph$sde)
  exact <- if (method == "euler") {
    NULL
  } else if (all(move_flags(graph, "exact"))) {
    normal_law(graph)
  } else if (!is.null(equation)) {
    square_root_law(equation, graph$step)
  }
  if (is.null(exact) && method != "euler") {
    graph <- step_graph(model, fixed, solve = FALSE, even)
  }
  c(
    exact %||% normal_law(graph),
    list(
      method = if (is.null(exact)) "euler" else "exact",
      positive = move_flags(graph, "positive"),
      unimodal = !is.null(equation) && is_regression(equation)
    )
  )
}

# The `drift` and `diffusion` in the leaf `x` of a model with one `state`, if they are free of time.
one_steady_state <- function(sde) {
  coefficients <- c(sde$drift, sde$diffusion)
  if (length(sde$states) == 1 && !any(each_depends_on(coefficients, list(sde$time)))) {
    list(
      state = names(sde$states),
      x = sde$states[[1]],
      drift = sde$drift[[1]],
      diffusion = sde$diffusion[[1]]
    )
  }
}

# A linear drift with a power of x for its diffusion is a weighted regression on x.
is_regression <- function(equation) {
  ops <- ops_of(reachable(list(equation$diffusion)))
  !is.null(affine_in(equation$drift, equation$x)) &&
    all(ops %in% c("parameter", "state", "mul", "pow", "sqrt"))
}

# log(abs(x)), taken factor by factor so that those free of the data are computed once.
log_size <- function(x) {
  switch(
    if (is_node(x)) x$op else "number",
    mul = node_add(log_size(x$args[[1]]), log_size(x$args[[2]])),
    div = node_sub(log_size(x$args[[1]]), log_size(x$args[[2]])),
    exp = x$args[[1]],
    sqrt = node(0.5 * log(x$args[[1]])),
    node(log(if_less(x, 0, -x, x)))
  )
}

# The normal law of the deviations in a step_graph(): each is standardised, and the residuals then
# have the density of their correlations.
normal_law <- function(graph) {
  margins <- lapply(graph$moves, function(move) {
    sd <- node(move$diffusion * sqrt(graph$step * exprel(2 * move$growth)))
    parts <- from_log_columns(list(move$deviation, sd), graph)
    list(deviation = parts[[1]], log_sd = log_size(parts[[2]]))
  })
  precisions <- lapply(margins, function(margin) node(exp(-margin$log_sd)))
  residuals <- Map(function(margin, by) node(margin$deviation * by), margins, precisions)
  correlation <- matrix(list(1), length(margins), length(margins))
  for (k in which(lower.tri(correlation))) {
    pair <- precisions[arrayInd(k, dim(correlation))]
    correlation[[k]] <- node(graph$covariance[[k]] * pair[[1]] * pair[[2]])
  }
  log_sds <- Reduce(node_add, lapply(margins, `[[`, "log_sd"))
  list(
    density = node(joint_normal(residuals, correlation) - log_sds + graph$log_jacobian),
    residuals = residuals,
    normal = if (length(margins) == 1) margins[[1]]
  )
}

# The logarithm of a positive state is a column, so its powers and roots are taken from that.
from_log_columns <- function(roots, graph) {
  states <- names(which(move_flags(graph, "positive")))
  if (length(states) == 0) {
    return(roots)
  }
  starts <- keys_of(lapply(states, state_column, field = "from"))
  from_log <- function(old, args) {
    k <- match(key_of(args[[1]]), starts)
    if (!is.na(k)) {
      log_from <- state_column("log_from", states[[k]])
      switch(
        old$op,
        log = log_from,
        sqrt = node(exp(0.5 * log_from)),
        pow = node(exp(args[[2]] * log_from))
      )
    }
  }
  rewrite(roots, from_log, c("log", "sqrt", "pow"))
}

# The noncentral chi-squared law of Cox, Ingersoll and Ross (1985), equation 18. A drift that is
# negative at zero makes zero absorbing, and a path that has not reached it then has the same
# density with the order's sign changed.
square_root_law <- function(equation, step) {
  line <- square_root_form(equation$drift, equation$diffusion, equation$x)
  if (is.null(line)) {
    return(NULL)
  }
  ends <- stats::setNames(nm = c("from", "to", "log_from", "log_to"))
  square_root_step(line, step, lapply(ends, state_column, equation$state))
}

# That law, for a `line` from square_root_form(), between the ends that are in `row`.
square_root_step <- function(line, step, row) {
  node({
    growth <- line$slope * step
    span <- step * exprel(growth)
    rate <- 2 / (line$variance * span)
    order <- 2 * line$intercept / line$variance - 1
    root_from <- exp(growth / 2) * sqrt(row$from)
    root_to <- sqrt(row$to)
    bessel <- apply_op(
      "log_bessel",
      list(if_less(order, -1, -order, order), 2 * rate * root_from * root_to)
    )
    centre <- root_from^2 + line$intercept * span
    variance <- (2 * root_from^2 + abs(line$intercept) * span) / rate
    list(
      density = log(rate) -
        rate * (root_to - root_from)^2 +
        bessel +
        order / 2 * (row$log_to - row$log_from - growth),
      residuals = list((row$to - centre) / sqrt(variance)),
      skewed = list(mean = centre, variance = variance)
    )
  })
}

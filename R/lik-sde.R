# The likelihood of a series given its first observation, and that of one state without jumps.

# No formula can hold this name without quoting it, so it is not a parameter's.
step_name <- "(step)"

read_sde_data <- function(model, data, value, time, dt) {
  record <- read_series(data, model$states, value, time, dt)
  series <- record$series
  count <- length(series$time)
  sample <- even_rows(count - 1, 1001)
  is_steady <- function(k) {
    moves <- series$values[sample + 1, k] - series$values[sample, k]
    all(moves == moves[[1]]) && all(diff(series$values[, k]) == moves[[1]])
  }
  if (count > 2 && any(vapply(seq_along(model$states), is_steady, NA))) {
    abort_mcerror(
      c(
        "The series is constant, or changes by a constant, so it shows no diffusion to estimate.",
        i = "Check that {.arg data} and {.arg value} pick the right column."
      ),
      "constant_series"
    )
  }
  c(
    record,
    list(
      last = stats::setNames(series$values[count, ], model$states),
      end = series$time[[count]],
      dt = stats::median(series$time[sample + 1] - series$time[sample])
    )
  )
}

# `rows` are the series' positions in the user's data, for messages.
sde_likelihood <- function(model, series, fixed, method, hints = NULL, rows = NULL) {
  free <- setdiff(model$parameters, names(fixed))
  check_estimable(model, free)
  if (!has_jumps(model) && method %in% jump_methods) {
    abort_mcerror(
      c(
        "The {.val {method}} likelihood is for jumps, and the model has none.",
        i = "Use {.code method = \"auto\"}."
      ),
      "bad_argument"
    )
  }
  build <- if (has_jumps(model)) {
    jump_likelihood
  } else if (length(model$states) > 1) {
    states_likelihood
  } else {
    diffusion_likelihood
  }
  c(
    build(model, series, fixed, method, hints, rows),
    list(lower = model$lower[free], upper = model$upper[free], dependent = TRUE)
  )
}

diffusion_likelihood <- function(model, series, fixed, method, hints, rows) {
  constants <- common_step(series)
  compiled <- remember(list("likelihood", model, fixed, method, names(constants)), {
    law <- transition_law(model, fixed, method, constants)
    free <- setdiff(model$parameters, names(fixed))
    c(compile_density(law$density, free), law[c("method", "positive", "unimodal")])
  })
  if (compiled$positive) {
    check_positive(model, series$values, rows)
  }
  c(
    compiled,
    list(
      table = transition_table(series, compiled$program),
      constants = constants,
      hints = hints %||% sde_hints(model, series, fixed)
    )
  )
}

# Each step's surprise, in standard deviations of the transition law.
sde_residuals <- function(fit) {
  if (has_jumps(fit$model) || length(fit$model$states) > 1) {
    return(step_residuals(fit))
  }
  constants <- common_step(fit$series)
  program <- remember(list("residuals", fit$model, fit$fixed, fit$method, names(constants)), {
    law <- transition_law(fit$model, fit$fixed, fit$method, constants)
    compile_rows(list(law$residual))
  })
  map_rows(program, c(fit$coef, constants), transition_table(fit$series, program))[, 1]
}

check_estimable <- function(model, free) {
  used <- names_in(c(model$drift, model$diffusion, model$correlation))
  idle <- setdiff(free, c(used, unlist(lapply(model$jumps, jump_names))))
  if (length(idle) > 0) {
    abort_mcerror(
      c(
        "{.var {idle}} appear{?s/} only in {.arg initial}, and cannot be estimated.",
        i = "The likelihood takes the first observation as given. Set a value in {.arg fixed}."
      ),
      "not_identified"
    )
  }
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

# Steps that are equal but for rounding become a constant, so that whatever depends on the step and
# the parameters alone is computed once.
common_step <- function(series) {
  count <- length(series$time)
  steps <- series$time[2:count] - series$time[seq_len(count - 1)]
  step <- (series$time[[count]] - series$time[[1]]) / (count - 1)
  if (max(steps) - min(steps) <= 1e-8 * step) stats::setNames(step, step_name)
}

# The columns that `program` reads, with a row for each step from `before` to `after`.
transition_table <- function(
  series,
  program,
  before = seq_len(length(series$time) - 1),
  after = 2:length(series$time)
) {
  lapply(
    stats::setNames(nm = program$columns),
    switch,
    from = series$values[before],
    log_from = log(series$values[before]),
    to = series$values[after],
    log_to = log(series$values[after]),
    time = series$time[before],
    step = series$time[after] - series$time[before]
  )
}

# The graphs of one step's log-`density` and `residual`, the `method` that gave them, and whether
# the state is `positive`. `normal` or `skewed` holds the law's first two moments.
transition_law <- function(model, fixed, method, constants) {
  sde <- sde_graph(model, parameter_values(model, fixed), leaf("column", "time"))
  x <- sde$states[[1]]
  drift <- sde$drift[[1]]
  diffusion <- sde$diffusion[[1]]
  row <- leaves("column", c("from", "to", "log_from", "log_to"))
  row$step <- if (is.null(constants)) leaf("column", "step") else leaf("parameter", step_name)
  logged <- log_equation(drift, diffusion, x)
  positive <- !is.null(logged) || needs_positive(list(drift, diffusion), x)
  steady <- !any(vapply(list(drift, diffusion), depends_on, NA, list(sde$time)))
  exact <- if (method != "euler" && steady) {
    gaussian_law(drift, diffusion, x, row$from, row$to, row$step) %||%
      lognormal_law(logged, x, row) %||%
      square_root_law(drift, diffusion, x, row)
  }
  if (method == "exact" && is.null(exact)) {
    abort_mcerror(
      c(
        "This model has no exact likelihood.",
        i = "That needs coefficients free of {.var t}, and a linear drift with a diffusion that is
             constant or proportional to {.code sqrt(x)}, or a constant one in {.code log(x)}.",
        i = "Use {.code method = \"euler\"} or {.code method = \"auto\"}."
      ),
      "no_exact_likelihood"
    )
  }
  c(
    exact %||% euler_law(drift, diffusion, x, row, positive),
    list(
      method = if (is.null(exact)) "euler" else "exact",
      positive = positive,
      unimodal = steady && is_regression(drift, diffusion, x)
    )
  )
}

# A linear drift with a power of x for its diffusion is a weighted regression on x.
is_regression <- function(drift, diffusion, x) {
  ops <- vapply(reachable(list(diffusion)), `[[`, "", "op")
  !is.null(affine_in(drift, x)) && all(ops %in% c("parameter", "state", "mul", "pow", "sqrt"))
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

normal_law <- function(deviation, sd) {
  log_sd <- log_size(sd)
  residual <- node(deviation * exp(-log_sd))
  list(
    density = node(-0.5 * residual^2 - (log_sd + log(2 * pi) / 2)),
    residual = residual,
    normal = list(deviation = deviation, log_sd = log_sd)
  )
}

euler_law <- function(drift, diffusion, x, row, positive) {
  # The logarithm of a positive state is a column, and powers and roots are taken from it.
  at <- rewrite(list(drift = drift, diffusion = diffusion), function(old, args) {
    if (same(old, x)) {
      row$from
    } else if (positive && length(args) > 0 && same(args[[1]], row$from)) {
      switch(
        old$op,
        log = row$log_from,
        sqrt = node(exp(0.5 * row$log_from)),
        pow = node(exp(args[[2]] * row$log_from))
      )
    }
  })
  node(normal_law(row$to - row$from - at$drift * row$step, at$diffusion * sqrt(row$step)))
}

gaussian_law <- function(drift, diffusion, x, from, to, step) {
  line <- if (!depends_on(diffusion, list(x))) affine_in(drift, x)
  if (!is.null(line)) {
    law <- gaussian_transition(from, step, line$intercept, line$slope, diffusion)
    normal_law(node(to - law$mean), law$sd)
  }
}

lognormal_law <- function(logged, x, row) {
  law <- if (!is.null(logged)) {
    gaussian_law(logged$drift, logged$diffusion, x, row$log_from, row$log_to, row$step)
  }
  if (!is.null(law)) replace(law, "density", list(node(law$density - row$log_to)))
}

# The noncentral chi-squared law of Cox, Ingersoll and Ross (1985), equation 18. A drift that is
# negative at zero makes zero absorbing, and a path that has not reached it then has the same
# density with the order's sign changed.
square_root_law <- function(drift, diffusion, x, row) {
  line <- square_root_form(drift, diffusion, x)
  if (is.null(line)) {
    return(NULL)
  }
  node({
    growth <- line$slope * row$step
    span <- row$step * exprel(growth)
    rate <- 2 / (line$variance * span)
    order <- 2 * line$intercept / line$variance - 1
    root_from <- exp(growth / 2) * sqrt(row$from)
    root_to <- sqrt(row$to)
    bessel <- apply_op(
      "log_bessel",
      list(if_less(order, -1, -order, order), 2 * rate * root_from * root_to)
    )
    centre <- root_from^2 + line$intercept * span
    spread <- (2 * root_from^2 + abs(line$intercept) * span) / rate
    list(
      density = log(rate) -
        rate * (root_to - root_from)^2 +
        bessel +
        order / 2 * (row$log_to - row$log_from - growth),
      residual = (row$to - centre) / sqrt(spread),
      skewed = list(mean = centre, variance = spread)
    )
  })
}

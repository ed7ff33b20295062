# The likelihood of a series given its first observation.

read_sde_data <- function(model, data, value, time, dt) {
  record <- read_series(data, model$states, value, time, dt, has_jumps(model))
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
  build <- if (has_jumps(model)) jump_likelihood else diffusion_likelihood
  build(model, series, fixed, method, hints, rows)
}

diffusion_likelihood <- function(model, series, fixed, method, hints, rows) {
  step <- common_step(series)
  compiled <- remember(list("likelihood", model, fixed, method, is.null(step)), {
    law <- transition_law(model, fixed, method, !is.null(step))
    free <- setdiff(model$parameters, names(fixed))
    c(compile_density(law$density, free), law[c("method", "positive", "unimodal")])
  })
  if (compiled$method == "exact") {
    # A fit asks for its likelihood again by the method's name.
    cached("compiled", list("likelihood", model, fixed, "exact", is.null(step)), compiled)
  }
  check_positive_states(model, series, compiled$positive, rows)
  table <- step_table(series, fields_read(compiled$program))
  objective <- row_objective(
    c(compiled, list(table = table, constants = step_constants(step))),
    model,
    dependent = TRUE,
    method = compiled$method,
    hints = hints %||% sde_hints(model, series, fixed),
    search = search_plan(agreeing = 2L + compiled$kinked - compiled$unimodal)
  )
  if (compiled$method == "exact" || method == "euler") {
    objective
  } else {
    with_substeps(objective, model, series, fixed, method)
  }
}

# Several states have a column each.
sde_residuals <- function(fit) {
  check_format(fit, "fit")
  residuals <- if (fit$method %in% c("mixture", "fourier")) {
    cbind(jump_residuals(fit))
  } else if (is.null(fit$hints$transition)) {
    plain_residuals(fit)
  } else {
    substep_residuals(fit)
  }
  colnames(residuals) <- fit$model$states
  if (ncol(residuals) == 1) as.vector(residuals) else residuals
}

# Residuals whose squares follow the variance. Normal scores would shrink the jumps.
variance_residuals <- function(fit) {
  if (!is.null(fit$hints$transition)) {
    return(substep_residuals(fit, rough = TRUE))
  }
  diffuses <- isTRUE(fit$method %in% jump_methods) && is.null(fit$hints$blur)
  if (diffuses) plain_residuals(fit) else model_kind(fit$model)$residuals(fit)
}

# Each step less what the drift explains, in standard deviations of the transition between jumps.
plain_residuals <- function(fit) {
  step <- common_step(fit$series)
  program <- remember(list("residuals", fit$model, fit$fixed, fit$method, is.null(step)), {
    law <- if (has_jumps(fit$model)) {
      normal_law(step_graph(fit$model, fit$fixed, even = !is.null(step)))
    } else {
      transition_law(fit$model, fit$fixed, fit$method, !is.null(step))
    }
    compile_rows(law$residuals)
  })
  table <- step_table(fit$series, fields_read(program))
  map_rows(program, with_constants(fit$coef, step_constants(step)), table)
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

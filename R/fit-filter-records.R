# New records from a discrete model, or from a diffusion with hidden states. See R/fit-records.R.

# A discrete model with no start runs for this many steps before a record begins.
burn_in_steps <- 2000

# A copy of the fitted record keeps its first rows, the `head`, and goes on from the filter's law
# there. Paths run from the start `from`, are recorded at `times`, and are `kept` at some of those.
filtered_design <- function(fit, n, dt, x0) {
  check_size_known(fit, n)
  model <- fit$model
  is_discrete <- model_kind(model)$is_discrete
  if (is_discrete && !is.null(dt)) {
    abort_argument(dt, "dt", "NULL for a discrete model")
  }
  series <- fit$series
  design <- list(fit = fit, offset = 0, draw = draw_filtered, observed = colnames(series$values))
  design$observed <- design$observed %||% names(model$observe) %||% outer_draws(model$steps)
  from <- if (is_discrete || !is.null(c(x0, series, model$initial))) first_start(fit, x0)
  survey <- attempt(survey_start(path_setting(fit, from), fit$coef, from))
  # coverage_study() asks every refit about this one start.
  design$start <- if (!has_failed(survey)) survey$value[model$carried %||% model$states]
  if (is.null(c(n, dt, x0))) {
    return(copied_design(design))
  }
  size <- n %||% length(series$time)
  if (!is_discrete) {
    step <- dt %||% fit[["dt"]] %||% abort_argument(dt, "dt", "given for a fit with no data")
    times <- step * (seq_len(size) - 1)
    from <- from %||% first_start(fit, x0)
    return(c(
      design,
      list(source = fit, from = from, times = times, kept = TRUE, time = times, size = size)
    ))
  }
  burnt <- 0
  if (inherits(survey, "mcerror_no_start") && is.null(x0)) {
    burnt <- burn_in_steps
    from <- rlang::rep_named(model$carried, 1)
    fit$end <- -burnt
  }
  times <- 0:(burnt + size) + 0
  kept <- times > burnt
  c(
    design,
    list(source = fit, from = from, times = times, kept = kept, time = seq_len(size), size = size)
  )
}

copied_design <- function(design) {
  fit <- design$fit
  series <- fit$series
  filter <- filter_of(fit$model, series, fit$fixed)
  count <- max(filter$skipped, filter$begin + 1)
  last <- stats::setNames(series$values[count, ], colnames(series$values))
  fit$series$upto <- count
  fit$last <- last[!is.na(last) & names(last) %in% (fit$model$carried %||% fit$model$states)]
  fit$end <- series$time[[count]]
  c(
    design,
    list(
      source = fit,
      from = fit$last,
      times = series$time[count:length(series$time)] - fit$end,
      kept = -1,
      head = series$values[seq_len(count), , drop = FALSE],
      gaps = is.na(series$values),
      time = series$time,
      size = length(series$time)
    )
  )
}

# The draws that no later draw of the same step reads, which are taken to be the observed ones.
outer_draws <- function(steps) {
  is_read <- function(state) {
    reached <- state
    for (later in names(steps)[-seq_len(match(state, names(steps)))]) {
      if (any(reached %in% step_names(steps[later]))) reached <- c(reached, later)
    }
    any(reached[-1] %in% draws_of(steps))
  }
  Filter(Negate(is_read), draws_of(steps))
}

draw_filtered <- function(design, count, seed) {
  fit <- design$source
  states <- fit$model$states
  paths <- t(record_paths(fit, design$from, design$times, count, seed))
  seeds <- child_seeds(seed, count)
  lapply(seq_len(count), function(k) {
    values <- matrix(paths[, k], ncol = length(states), byrow = TRUE, dimnames = list(NULL, states))
    if (!is.null(fit$model$observe)) {
      time <- design$times + if (is.null(design$head)) 0 else fit$end
      values <- with_seed(seeds[[k]], draw_observations(fit, values, time))
    }
    values <- rbind(design$head, values[design$kept, design$observed, drop = FALSE])
    values[design$gaps] <- NA
    is_default <- identical(design$observed, default_column(fit$model))
    if (is_default) values[, 1] else values
  })
}

# What `observe` gives for a matrix of `states`.
draw_observations <- function(fit, states, time) {
  model <- fit$model
  observed <- names(model$observe)
  program <- remember(list("observe", model, fit$fixed), {
    shocks <- leaves("column", observed, "shock")
    values <- c(leaves("column", c(model$states, "t")), parameter_values(model, fit$fixed))
    draw <- function(state, name, args) draw_from(name, args, shocks[[state]])$value
    compile_rows(unname(run_steps(model$observe, values, draw)))
  })
  shocks <- sapply(observed, function(column) stats::rnorm(length(time)), simplify = FALSE)
  table <- c(list(t = time, shock = shocks), lapply(asplit(states, 2), as.double))
  `colnames<-`(map_rows(program, fit$coef, table), observed)
}

# Prepares and runs one job.

# A run (R/error-accumulator.R) for the job's terms at the fit's parameters.
new_run <- function(job, fit, options) {
  level <- if (!is.null(job$terms[[1]]$prob)) level_problem(job$terms[[1]])
  terms <- level$terms %||% job$terms
  values <- c(fit$coef, stats::setNames(job$start, start_name(names(job$start))), `<stretch>` = 1)
  values[c(level_name, centre_name(seq_along(terms)), control_name(seq_along(terms)))] <- 0
  survey <- survey_start(job$setting, values)
  # At a rate of zero no jump is ever seen, and the score cannot tell what one would do.
  on_edge <- any(survey$rates == 0) &&
    any(fit$coef == 0 | fit$coef == fit$model$upper[names(fit$coef)])
  count <- survey$rates * max(vapply(terms, `[[`, 0, "horizon"))
  values[["<stratified>"]] <- stratified_jumps(sum(count))
  jumps <- jump_choices(job, fit$model, count, survey$tail_index, options)
  request <- c(
    list(
      setting = job$setting,
      terms = if (jumps$may_control) lapply(terms, with_control) else terms,
      scheme = options$scheme,
      shape = survey$shape,
      parameters = c(options$parameters, level$name),
      how = if (on_edge && options$gradient == "auto") "difference" else options$gradient,
      tilts = 0
    ),
    jumps
  )
  run <- list(
    request = request,
    values = values,
    level = level,
    survey = survey,
    seed = options$seed,
    sobol = options$sampling != "plain",
    settings = options$settings,
    report = options$report,
    labels = names(job$terms),
    lower = fit$model$lower,
    upper = fit$model$upper,
    stiffness = survey$stiffness,
    rate = sum(survey$rates),
    has_centres = FALSE,
    nonnegative = vapply(terms, function(term) term$range[[1]] >= 0, NA)
  )
  replan(run)
}

# What may be done about the noise of jumps, where a path has about `count` from each source.
jump_choices <- function(job, model, count, tail_index, options) {
  is_busy <- !model_kind(model)$has_claims && any(count > 40, na.rm = TRUE)
  is_plain <- options$sampling == "plain"
  is_free <- is.null(c(job$singly, options$steps)) && options$gradient == "auto" && !is_plain
  # A source that seldom jumps would hide in the far tail of an increment.
  is_common <- isTRUE(all(count >= 0.1)) || "infinite" %in% unlist(job$setting$activity)
  is_priced <- !is.null(job$setting$measure$growth) && is.null(job$wants_tilt)
  list(
    is_busy = is_busy,
    may_control = is_busy && is_priced && options$sampling == "auto",
    may_stratify = !is_plain && isTRUE(sum(count) > 2),
    may_invert = is_free && is.infinite(tail_index) && is_common
  )
}

# Sobol points reach only the first few jumps. Past those a control variate pays, for a payoff at
# the horizon. For others it adds more noise to the gradient than it takes from the value.
with_control <- function(term) {
  at_horizon <- is.null(term$until) && !any(all.names(term$expr) %in% names(path_functions))
  c(term, has_control = at_horizon)
}

# The run with its plan compiled again, for a request that differs in `...`.
replan <- function(run, ...) {
  changes <- list(...)
  run$request[names(changes)] <- changes
  run$plan <- plan_run(run$request)
  if (isTRUE(run$plan$is_inverted)) {
    run$rate <- 0
  }
  run$shifts <- NULL
  widths <- setdiff(bandwidth_name(seq_along(run$plan$gaps$emitted)), names(run$values))
  run$values[widths] <- 1
  run
}

# The means and spreads of the terms over a few paths, with no derivatives.
glimpse_terms <- function(run, times, paths = 1024, values = run$values) {
  result <- pilot(average_paths, run, run$plan$main, times, paths, values)
  places <- run$plan$outputs[, 1]
  list(mean = colMeans(result$means)[places], spread = sqrt(result$scatter[places] / paths))
}

run_job <- function(job, fit, options) {
  if (is.null(model_kind(fit$model)$dynamics)) {
    return(simulator_estimate(job, fit, options))
  }
  inverted_or_singly(job, function(job) run_on_engine(job, fit, options))
}

run_on_engine <- function(job, fit, options) {
  run <- new_run(job, fit, options)
  if (any(vapply(job$terms, `[[`, "", "kind") == "bond")) {
    warn_if_percent(run$survey$value[[1]], "x0")
  }
  times <- grid_times(run, options$steps, 0)
  run$wants_tilt <- job$wants_tilt
  if (!is.null(run$level)) {
    run <- first_level(run, times)
    if (isTRUE(run$on_atom)) {
      return(sorted_estimate(run, times, options))
    }
  }
  if (!is.null(run$plan$heights)) {
    run$rate <- map_rows(run$plan$heights, run$values)[[1]]
  }
  run <- choose_controls(choose_tilt(run, times), times)
  settled <- map_rows(run$plan$settled, c(list(named = run$values), grid_values(times)))[1, ] > 0
  if (!is.null(run$plan$heights) && settled) {
    warn_certain_ruin(run)
  }
  judge <- function(estimate) {
    judge_estimate(
      estimate,
      fit$coef[options$parameters],
      options$covariances,
      options$tolerance,
      settled[seq_len(nrow(estimate$mean))]
    )
  }
  adapt_run(run, options$paths, options$steps, judge)
}

warn_certain_ruin <- function(run) {
  warn_mcerror(
    c(
      "Ruin is certain in {.val {run$labels}}: the start is below the barrier, or the premium does
       not exceed the mean of the claims.",
      i = "The probability is 1 and its gradient 0, so the delta method sees no error."
    ),
    "certain"
  )
}

# Splits a call into jobs: the terms that share a start and a measure, and so can share paths.

# Each job has its `setting`, `start`, `terms`, their `rows` in the answer, and its `origin`.
split_into_jobs <- function(fit, terms, x0) {
  terms <- lapply(terms, model_kind(fit$model)$check_terms, fit$model)
  needs_start <- vapply(terms, `[[`, NA, "needs_start")
  starts <- if (any(needs_start)) read_starts(fit, x0) else list(idle_start(fit$model))
  check_term_count(length(terms) * length(starts))
  measures <- lapply(terms, function(term) term$measure[setdiff(names(term$measure), "rate")])
  keys <- vapply(measures, rlang::hash, "")
  # A term that is solved for, or that has no end, runs in a way of its own.
  alone <- vapply(terms, function(term) !is.null(term$prob) || identical(term$horizon, Inf), NA)
  groups <- split(
    seq_along(terms),
    ifelse(alone, seq_along(terms), match(keys, replace(keys, alone, "")))
  )
  jobs <- lapply(seq_along(starts), function(k) {
    lapply(groups, function(group) {
      start <- if (terms[[group[[1]]]]$kind == "capital") {
        c(x = max(terms[[group[[1]]]]$barrier, 0) + 1)
      } else {
        starts[[k]]
      }
      list(
        setting = path_setting(fit, start, measures[[group[[1]]]]),
        start = start,
        terms = stats::setNames(terms[group], paste0(names(terms)[group], names(starts)[k])),
        rows = (k - 1) * length(terms) + group,
        origin = if (any(needs_start[group])) start_origin(x0, start) else "none"
      )
    })
  })
  unname(unlist(jobs, recursive = FALSE))
}

start_origin <- function(x0, start) {
  if (!is.null(x0)) {
    "as given"
  } else if (length(start) == 0) {
    "the model's initial"
  } else {
    "the last observation"
  }
}

idle_start <- function(model) rlang::rep_named(started_states(model), 0)

# All that a path's compiled program depends on, apart from its terms (R/scheme-equations.R).
path_setting <- function(fit, start, measure = NULL) {
  model <- fit$model
  from_initial <- length(start) == 0
  uses_time <- "t" %in%
    c(names_in(c(model$drift, model$diffusion)), unlist(lapply(model$jumps, jump_names)))
  list(
    model = model,
    fixed = fit$fixed,
    truncation = if (model_kind(model)$has_claims) fit$truncation,
    measure = measure,
    from_initial = from_initial,
    clock = if (uses_time && !from_initial) fit$end else 0,
    activity = jump_activity(model, fit$fixed, fit$coef)
  )
}

# A list of starts, each a vector named by state. An empty one is the model's `initial`.
read_starts <- function(fit, x0) {
  model <- fit$model
  if (is.null(x0) && !is.null(model$initial)) {
    return(list(numeric()))
  }
  states <- started_states(model)
  if (is.null(x0 %||% fit$last)) {
    is_risk <- model_kind(model)$has_claims
    cure <- if (is_risk) "Give {.arg x0}, the initial capital." else "Give {.arg x0}."
    abort_mcerror(c("The paths have no start.", i = cure), "no_start")
  }
  if (length(states) == 1 && !is.list(x0)) {
    x0 <- x0 %||% fit$last
    check_numbers(x0)
    return(lapply(side_by_side(list(x0 = x0)), function(case) stats::setNames(case$x0, states)))
  }
  if (is.numeric(x0) && rlang::is_named(x0)) {
    x0 <- as.list(as_named_numbers(x0, states))
  }
  given <- utils::modifyList(as.list(fit$last), as.list(x0))
  if (!setequal(names(given), states) || !(is.null(x0) || rlang::is_named(x0))) {
    abort_mcerror(
      "{.arg x0} needs a value named for each of the states {.var {states}}.",
      "no_start"
    )
  }
  for (values in given) {
    check_numbers(values, name = "x0")
  }
  lapply(side_by_side(given[states]), unlist)
}

# Splits a call into jobs: the terms that share a start and a measure, and so can share paths.

# Each job has its `setting`, `start`, `terms`, and their `rows` in the answer.
split_into_jobs <- function(fit, terms, x0) {
  if (any(vapply(terms, function(term) is.null(term$horizon), NA))) {
    abort_mcerror("The functional needs a {.arg horizon} for this model.", "no_horizon")
  }
  starts <- read_starts(fit, x0)
  check_term_count(length(terms) * length(starts))
  measures <- lapply(terms, function(term) term$measure[setdiff(names(term$measure), "rate")])
  groups <- split(
    seq_along(terms),
    match(vapply(measures, rlang::hash, ""), vapply(measures, rlang::hash, ""))
  )
  jobs <- lapply(seq_along(starts), function(k) {
    lapply(groups, function(group) {
      list(
        setting = path_setting(fit, starts[[k]], measures[[group[[1]]]]),
        start = starts[[k]],
        terms = stats::setNames(terms[group], paste0(names(terms)[group], names(starts)[[k]])),
        rows = (k - 1) * length(terms) + group,
        origin = if (!is.null(x0)) {
          "as given"
        } else if (length(starts[[k]]) == 0) {
          "the model's initial"
        } else {
          "the last observation"
        }
      )
    })
  })
  unname(unlist(jobs, recursive = FALSE))
}

# All that a path's compiled program depends on, apart from its terms.
path_setting <- function(fit, start, measure = NULL) {
  model <- fit$model
  from_initial <- length(start) == 0
  uses_time <- "t" %in% names_in(c(model$drift, model$diffusion))
  list(
    model = model,
    fixed = fit$fixed,
    measure = measure,
    from_initial = from_initial,
    clock = if (uses_time && !from_initial) fit$end else 0
  )
}

# A list of starts, each a vector named by state. An empty one is the model's `initial`.
read_starts <- function(fit, x0) {
  model <- fit$model
  if (is.null(x0) && !is.null(model$initial)) {
    return(stats::setNames(list(numeric()), ""))
  }
  x0 <- x0 %||% fit$last
  if (is.null(x0)) {
    abort_mcerror(
      c("The paths have no start.", i = "Give {.arg x0}: this fit has no last observation."),
      "no_start"
    )
  }
  check_numbers(x0)
  lapply(side_by_side(list(x0 = x0)), function(case) c(x = case$x0))
}

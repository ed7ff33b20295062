# From families of terms and their starts to the problems that solvers take.

# The problems that a fit, resolved `families` and `x0` pose: one for each measure, and one more for
# the terms that need no start.
pose_problems <- function(fit, families, x0) {
  model <- fit$model
  families <- lapply(families, model_kind(model)$check_terms, model)
  needs_start <- vapply(families, `[[`, NA, "needs_start")
  starts <- if (any(needs_start)) read_starts(fit, x0) else side_by_side(list())
  total <- length(term_field(families, "rows"))
  count <- length(starts$suffixes)
  check_term_count(total * count)
  parts <- lapply(families, function(family) {
    check_dates(family)
    idle <- rlang::rep_named(started_states(model), list(0))
    rows <- rep(family$rows, each = count) + total * (seq_len(count) - 1)
    family <- cross_terms(family, starts, "start", if (family$needs_start) starts$values else idle)
    family$rows <- rows
    split_family(family, c(family$measure, list(family$horizon == 0, family$horizon == Inf)))
  })
  parts <- unlist(parts, recursive = FALSE)
  measures <- lapply(parts, function(family) {
    drift <- lapply(family$measure[names(family$measure) != "rate"], `[[`, 1)
    list(drift = if (any(unlist(drift) != 0) || !is.null(drift$growth)) drift, length(family$start))
  })
  distinct <- unique(measures)
  lapply(distinct, function(measure) {
    own <- parts[if (length(distinct) == 1) TRUE else vapply(measures, identical, NA, measure)]
    setting <- path_setting(fit, own[[1]]$start, measure$drift)
    if (!is.null(setting$series) && any(term_field(own, "horizon") == 0)) {
      abort_mcerror(
        c("A hidden state has no value at a horizon of 0.", i = "See {.fn hidden_states}."),
        "bad_functional"
      )
    }
    new_problem(setting, lapply(own, with_proved_range, setting), fit$coef)
  })
}

check_dates <- function(family) {
  calls <- c(calls_in(family$expr), calls_in(family$until))
  dated <- calls[lengths(calls) == 3 & call_names(calls) %in% path_calls]
  latest <- max(0, unlist(lapply(dated, `[[`, 3)))
  if (latest > min(family$horizon, Inf) * (1 + time_resolution)) {
    abort_mcerror(
      "The functional looks at time {latest}, after its horizon {min(family$horizon)}.",
      "after_horizon"
    )
  }
}

# The first start that `x0` gives, as a vector named by state.
first_start <- function(fit, x0) vapply(read_starts(fit, x0)$values, `[[`, 0, 1)

# The starts as from side_by_side(), with `values` by state. The model's `initial` has none.
read_starts <- function(fit, x0) {
  model <- fit$model
  if (is.null(x0) && !is.null(model$initial)) {
    return(side_by_side(list()))
  }
  (if (has_start_law(fit)) partial_starts else whole_starts)(fit, x0, started_states(model))
}

whole_starts <- function(fit, x0, states) {
  if (is.null(x0 %||% fit$last)) {
    is_risk <- model_kind(fit$model)$has_claims
    cure <- if (is_risk) "Give {.arg x0}, the initial capital." else "Give {.arg x0}."
    abort_mcerror(c("The paths have no start.", i = cure), "no_start")
  }
  if (length(states) == 1 && !is.list(x0) && all(names(x0) %in% c("", states))) {
    x0 <- x0 %||% fit$last
    check_numbers(x0)
    starts <- side_by_side(list(x0 = x0))
    names(starts$values) <- states
    return(starts)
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
  side_by_side(given[states])
}

# The starts of those `states` that `x0` or the data's last row gives. The others have a law.
partial_starts <- function(fit, x0, states) {
  if (is.numeric(x0) && !rlang::is_named(x0) && (length(states) == 1 || "x" %in% states)) {
    x0 <- stats::setNames(list(x0), if (length(states) == 1) states else "x")
  }
  if (length(x0) > 0 && (!rlang::is_dictionaryish(x0) || !all(names(x0) %in% states))) {
    abort_mcerror(
      c(
        "{.arg x0} must be named by the states that go from step to step.",
        i = if (length(states) > 0) "They are {.var {states}}." else "This model has none."
      ),
      "no_start"
    )
  }
  given <- utils::modifyList(as.list(fit$last), as.list(x0))
  for (state in names(given)) {
    values <- given[[state]]
    check_numbers(values, name = "x0")
    given[[state]] <- values
  }
  side_by_side(given[intersect(states, names(given))])
}

check_finite_means <- function(problem) {
  labels <- term_field(problem$families, "labels")[term_heaviness(problem, problem$theta) >= 1]
  if (length(labels) > 0) {
    abort_mcerror(
      c(
        "{.val {labels}} {?has/have} an infinite mean: the law's tail is too heavy for {?it/them}.",
        i = "Cap the amounts with {.fn pmin}, or ask for a {.fn value_at_risk}."
      ),
      "infinite_mean"
    )
  }
}

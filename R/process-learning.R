# The learning interval of an MLE-process, and the preliminary estimate from it.

# `delta` lies `above` one end and `below` or up `to` the other. `usual` is its default.
process_methods <- list(
  doubling = list(above = 0, below = 1, range = "(0, 1)"),
  one_step = list(above = 0.5, below = 1, range = "(1/2, 1)", usual = 0.75),
  two_step = list(above = 0.25, to = 0.5, range = "(1/4, 1/2]", usual = 0.5)
)

check_learning <- function(method, delta, learning) {
  check_number(delta, null = TRUE)
  check_number(learning, above = 0, null = TRUE)
  if (!is.null(delta) && !is.null(learning)) {
    abort_mcerror("Give {.arg delta} or {.arg learning}, not both.", "bad_argument")
  }
  rule <- process_methods[[method]]
  if (any(delta <= rule$above, delta >= rule$below, delta > rule$to)) {
    abort_mcerror(
      c(
        "{.arg delta} is {delta}, but the {.val {method}} method needs it in {rule$range}.",
        i = "Change {.arg delta} or {.arg method}, or leave {.arg delta} out."
      ),
      "bad_delta"
    )
  }
}

# Adds the `learning` interval's length, its number of `learning_steps`, and the `preliminary`
# estimate.
learn <- function(process, series, delta, learning, preliminary) {
  time <- series$time
  total <- length(time) - 1
  least <- max(10, 3 * length(process$free))
  if (total <= least) {
    abort_mcerror(
      c(
        "The record is too short for a learning interval: it has {total} step{?s}.",
        i = "This model needs more than {least}."
      ),
      "short_learning"
    )
  }
  if (!is.null(delta)) {
    learning <- (time[[total + 1]] - time[[1]])^delta
  }
  choices <- if (is.null(learning)) {
    first <- min(max(least, usual_steps(series$values, process$method)), total - 1)
    first * 2^(0:log2((total - 1) / first))
  } else {
    steps_within(time, learning, least, process$dt)
  }
  for (steps in choices) {
    found <- first_estimate(process, series_rows(series, seq_len(steps + 1)), preliminary)
    if (is.null(found$fault)) break
  }
  check_first_estimate(found, steps)
  process$learning <- time[[steps + 1]] - time[[1]]
  process$learning_steps <- steps
  process$preliminary <- found$theta
  process
}

steps_within <- function(time, learning, least, dt) {
  steps <- findInterval(time[[1]] + learning + 1e-6 * dt, time) - 1
  if (steps < least) {
    abort_mcerror(
      c(
        "The learning interval is too short to estimate from: its length of {signif(learning, 3)}
         holds {steps} step{?s}, and this model needs {least}.",
        i = "Raise {.arg learning} or {.arg delta}, or leave them out."
      ),
      "short_learning"
    )
  }
  if (steps == length(time) - 1) {
    abort_mcerror(
      c(
        "The learning interval, of length {signif(learning, 3)}, takes up the whole record.",
        i = "Give a shorter {.arg learning}. {.arg delta} suits only a record longer than 1."
      ),
      "long_learning"
    )
  }
  steps
}

# For an Ornstein-Uhlenbeck process this is about kappa times the length of the record.
relaxations <- function(values) sum(diff(values)^2) / (2 * stats::var(values))

usual_steps <- function(values, method) {
  total <- length(values) - 1
  if (method != "doubling") {
    return(round(total * max(relaxations(c(values)), 4)^(process_methods[[method]]$usual - 1)))
  }
  steps <- min(32, total %/% 2)
  while (10 * steps <= total && !isTRUE(relaxations(values[seq_len(steps + 1)]) >= 10)) {
    steps <- 2 * steps
  }
  steps
}

# `theta`, and a `fault` if it will not do.
first_estimate <- function(process, series, preliminary) {
  if (is.function(preliminary)) {
    preliminary <- preliminary(c(series$values), mean(diff(series$time)))
  }
  model <- process$model
  theta <- as_named_numbers(preliminary, model$parameters)
  check_apart(theta, process$fixed, "preliminary")
  check_bounds(model, theta)
  whole <- sde_likelihood(model, series, process$fixed, process$likelihood)
  if (length(whole$thresholds) > 0) {
    abort_mcerror(
      c(
        "{.var {whole$thresholds}} {?is a threshold/are thresholds}, with no score to step along.",
        i = "Give a value in {.arg fixed}, or use {.fn fit_model}."
      ),
      "has_threshold"
    )
  }
  audited_maximum <- function(likelihood) audit_optimum(likelihood, maximise(likelihood))$optimum
  optimum <- if (length(theta) == 0) {
    audited_maximum(whole)
  } else if (length(theta) < length(process$free)) {
    audited_maximum(sde_likelihood(model, series, c(process$fixed, theta), process$likelihood))
  }
  optimum$theta <- c(theta, optimum$theta)[process$free]
  needs_law <- process$information == "stationary" && is.null(optimum$fault)
  if (needs_law && is.null(stationary_law(process, optimum$theta, c(series$values)))) {
    optimum$fault <- list(kind = "not_stationary")
  }
  optimum
}

check_first_estimate <- function(found, steps) {
  if (is.null(found$fault)) {
    return(invisible())
  }
  switch(
    found$fault$kind,
    not_stationary = abort_not_stationary(
      found$theta,
      "If the model has such a drift, lengthen {.arg learning} or change {.arg preliminary}."
    ),
    not_identified = ,
    no_likelihood = report_optimum(found["fault"]),
    abort_mcerror(
      c(
        "The learning interval is too short to estimate from: its {steps} steps do not settle
         {.var {found$fault$parameters}}.",
        i = "Lengthen it, or give a value in {.arg preliminary} or {.arg fixed}."
      ),
      "short_learning"
    )
  )
}

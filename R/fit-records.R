# New records from a fit, and fits to them.
#
# A design says how records are made. It has the `fit`, a record's `size`, and the function
# `draw(design, count, seed)`, which gives a list of records as fit_model() takes them.

record_design <- function(fit, n = NULL, dt = NULL, x0 = NULL) {
  check_format(fit, "fit")
  check_number(n, from = 2, to = max_steps + 1, whole = TRUE, null = TRUE)
  check_number(dt, above = 0, null = TRUE)
  model_kind(fit$model)$design(fit, n, dt, x0)
}

check_size_known <- function(fit, n) {
  if (is.null(n) && is.null(fit$series)) {
    abort_mcerror(
      "This fit has no data to copy, so give {.arg n}, and for a series {.arg dt}.",
      "bad_argument"
    )
  }
}

refuse_simulated_records <- function(...) {
  abort_mcerror(
    "A {.fn simulator_model} has no data to simulate: call its function.",
    "bad_argument"
  )
}

claims_design <- function(fit, n, dt, x0) {
  replace(sample_design(fit, n, dt, x0), "draw", list(draw_claims))
}

sample_design <- function(fit, n, dt, x0) {
  check_size_known(fit, n)
  if (!is.null(dt)) {
    abort_argument(dt, "dt", "NULL for a model with no time steps")
  }
  size <- n %||% length(fit$series$values)
  truncation <- fit$series$truncation %||% fit$truncation
  if (length(truncation) > 1) {
    rows <- even_rows(length(truncation), size)
    truncation <- rep_len(truncation[rows], size)
  }
  list(
    fit = fit,
    size = size,
    truncation = truncation,
    exposure = if (is.null(n)) fit$exposure,
    draw = draw_samples
  )
}

# The model's `t` is `time` plus `offset`.
series_design <- function(fit, n, dt, x0) {
  check_size_known(fit, n)
  is_copy <- is.null(n) && is.null(dt)
  if (is_copy) {
    time <- fit$series$time
    fit$end <- time[[1]]
    fit$last <- stats::setNames(fit$series$values[1, ], fit$model$states)
    x0 <- x0 %||% if (length(fit$last) == 1) unname(fit$last) else fit$last
  } else {
    dt <- dt %||% fit[["dt"]]
    if (is.null(dt)) {
      abort_mcerror("This fit has no time step to copy, so give {.arg dt}.", "bad_argument")
    }
    time <- dt * (seq_len(n %||% length(fit$series$time)) - 1)
  }
  start <- first_start(fit, x0)
  list(
    fit = fit,
    size = length(time),
    time = time,
    offset = if (is_copy) 0 else path_setting(fit, start)$clock,
    start = start,
    draw = draw_series
  )
}

draw_series <- function(design, count, seed) {
  states <- design$fit$model$states
  paths <- t(record_paths(design$fit, design$start, design$time - design$time[[1]], count, seed))
  lapply(seq_len(count), function(k) {
    if (length(states) == 1) {
      return(paths[, k])
    }
    matrix(paths[, k], ncol = length(states), byrow = TRUE, dimnames = list(NULL, states))
  })
}

# `count` values of the fit's law, each at or above its threshold.
draw_values <- function(fit, count, truncation) {
  law <- fit$model$law
  sample <- list(values = stats::runif(count), truncation = truncation)
  form <- sample_form(sample)
  program <- remember(list("draw", fit$model, fit$fixed, form), {
    parameters <- parameter_values(fit$model, fit$fixed)
    log_kept <- log_recorded(law_table[[law$name]], law_arguments(law, parameters), form)
    probability <- node(leaf("column", "value") * exp(log_kept))
    compile_rows(list(law_mark(law, parameters)$quantile(probability)))
  })
  rows <- sample_table(sample, law$name)
  pmax(
    map_rows(program, with_constants(fit$coef, rows$constants), rows$table)[, 1],
    truncation %||% -Inf
  )
}

draw_samples <- function(design, count, seed) {
  with_seed(
    seed,
    replicate(count, draw_values(design$fit, design$size, design$truncation), simplify = FALSE)
  )
}

draw_claims <- function(design, count, seed) {
  draw <- function() {
    time <- draw_arrivals(design)
    value <- if (length(time) > 0) draw_values(design$fit, length(time), design$truncation)
    structure(
      list2DF(list(time = time, value = as.double(value))),
      exposure = design$exposure %||% max(time)
    )
  }
  with_seed(seed, replicate(count, draw(), simplify = FALSE))
}

# The times of the claims within the design's exposure or, if it has none, of its first `size`.
# They are those of a Poisson process of rate 1, read on the clock of the cumulative intensity.
draw_arrivals <- function(design) {
  values <- c(design$fit$coef, design$fit$fixed)
  lambda <- values[["lambda"]]
  exposure <- design$exposure
  ticks <- if (is.null(exposure)) cumsum(stats::rexp(design$size))
  span <- exposure %||% (max(ticks) / lambda)
  is_mixed <- design$fit$model$counts == "nbinom"
  if (!is.finite(span) || (is_mixed && span > max_periods)) {
    abort_mcerror(
      c("Claims are too rare to record so many.", i = "Check {.var lambda}, or lower {.arg n}."),
      "too_large"
    )
  }
  if (!is_mixed) {
    return((ticks %||% poisson_ticks(lambda * span)) / lambda)
  }
  rates <- numeric()
  while (length(rates) < span || sum(rates) < max(0, ticks)) {
    rates <- c(rates, lambda * stats::rgamma(ceiling(span), values[["size"]], values[["size"]]))
  }
  clock <- c(0, cumsum(rates))
  ticks <- ticks %||% poisson_ticks(stats::approx(seq_along(clock) - 1, clock, span)$y)
  period <- findInterval(ticks, clock)
  period - 1 + (ticks - clock[period]) / rates[period]
}

poisson_ticks <- function(span) sort(stats::runif(stats::rpois(1, span), 0, span))

# The design's model fitted to `record`.
refit <- function(design, record, start = NULL, censored = NULL) {
  fit <- design$fit
  is_claims <- is.data.frame(record)
  fit_model(
    fit$model,
    record,
    time = if (is_claims) {
      I("time")
    } else if (!is.null(design$time)) {
      I(design$time + design$offset)
    },
    start = start,
    fixed = fit$fixed,
    method = fit[["method"]] %||% "auto",
    truncation = design$truncation,
    censored = censored,
    exposure = attr(record, "exposure")
  )
}

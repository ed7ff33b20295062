# The bias-corrected and accelerated bootstrap (Efron 1987), on common random numbers.

bootstrap_interval <- function(answer, region) {
  count <- getOption("mcerror.resamples", 999)
  check_number(count, from = 19, to = 1e6, whole = TRUE, name = "mcerror.resamples")
  fit <- answer$question$fit
  table <- answer$table
  settings <- region$settings
  if (has_workers()) {
    region$settings$threads <- 1L
  }
  design <- if (!is.null(fit$series)) record_design(fit)
  tails <- lapply(answer$question$jobs, function(job) {
    rows <- problem_rows(job$problem)
    range <- t(answer$range[, rows, drop = FALSE])
    heavy_tails(job, region, answer$gradient[rows, , drop = FALSE], range)["value"]
  })
  seeds <- child_seeds(answer$seed, count)
  values <- map_workers(seeds, bootstrap_terms, answer, design, region, tails)
  failures <- Filter(has_failed, values)
  if (length(failures) > 0.1 * count) {
    abort_mcerror(
      c(
        "{length(failures)} of the bootstrap's {count} records gave no value.",
        x = "The first: {conditionMessage(failures[[1]])}",
        i = "Use {.code interval = \"auto\"}, which needs no refits."
      ),
      "bootstrap"
    )
  }
  values <- do.call(cbind, Filter(Negate(has_failed), values))
  centre <- terms_at(answer, fit$coef, settings, tails)
  gradient <- answer$mean_gradient %||% answer$gradient
  stat <- statistical_error(gradient, answer$covariances)
  acceleration <- numeric(nrow(table))
  if (!is.null(region$likelihood)) {
    skew <- influence_moments(region, gradient)[, 2]
    acceleration <- ifelse(stat$se > 0, skew / (6 * stat$se^3), 0)
  }
  shifts <- vapply(seq_along(centre), FUN.VALUE = c(0, 0), function(k) {
    bca_ends(values[k, ], centre[[k]], acceleration[[k]], answer$level) - centre[[k]]
  })
  stretch <- robust_stretch(fit, region, gradient, stat, answer$level)
  ends <- stretch_within(table$estimate, t(shifts), stretch, answer$range)
  ends <- add_clusters(region, gradient, table$estimate, ends)
  list(ends = widen(answer, ends, table$mc_se, table$grid_bias), method = "bootstrap")
}

bca_ends <- function(values, centre, acceleration, level) {
  # A mean that is undefined could lie on either side.
  values[is.na(values)] <- rep_len(c(-Inf, Inf), sum(is.na(values)))
  below <- (sum(values < centre) + sum(values == centre) / 2 + 0.5) / (length(values) + 1)
  bias <- stats::qnorm(below)
  shifted <- bias + c(-1, 1) * stats::qnorm((1 + level) / 2)
  probabilities <- stats::pnorm(bias + shifted / pmax(1 - acceleration * shifted, 0.1))
  stats::quantile(values, probabilities, names = FALSE, type = 6)
}

# `value` moved by `stretch` times `shift`, on a scale on which it cannot leave its `range`.
stretch_within <- function(value, shift, stretch, range) {
  room <- abs(value - ifelse(shift > 0, range[2, ], range[1, ]))
  bounded <- sign(shift) * room * (1 - pmax(1 - abs(shift) / room, 0)^stretch)
  value + ifelse(room == Inf | room == 0, stretch * shift, bounded)
}

# The answer's terms at the estimate from one new record, or the error that prevents them.
bootstrap_terms <- function(seed, answer, design, region, tails) {
  theta <- attempt(bootstrap_estimate(seed, design, region))
  if (has_failed(theta)) theta else terms_at(answer, theta, region$settings, tails)
}

# With no data, the estimate is drawn from its covariance. No model says how values came to be
# censored, so such rows are resampled.
bootstrap_estimate <- function(seed, design, region) {
  if (is.null(design)) {
    shift <- drop(region$basis %*% with_seed(seed, stats::rnorm(ncol(region$basis))))
    return(within_bounds(region, region$centre + shift))
  }
  sample <- design$fit$series
  record <- design$draw(design, 1, seed)[[1]]
  censored <- NULL
  if (!is.null(sample$censored)) {
    rows <- with_seed(seed + 1, sample.int(design$size, NROW(record), replace = TRUE))
    censored <- sample$censored[rows]
    if (is.data.frame(record)) {
      record$value <- sample$values[rows]
    } else {
      record <- sample$values[rows]
    }
    if (length(design$truncation) > 1) design$truncation <- design$truncation[rows]
  }
  refit(design, record, region$centre, censored)$coef
}

terms_at <- function(answer, theta, settings, tails) {
  values <- answer$table$estimate
  for (j in seq_along(answer$question$jobs)) {
    rows <- problem_rows(answer$question$jobs[[j]]$problem)
    solve <- job_solver(answer, j, settings, tails[[j]])
    estimate <- solve(theta, character(), end_tolerance(answer, rows))
    if (has_failed(estimate)) {
      return(estimate)
    }
    values[rows] <- estimate$value
  }
  values
}

# The bias-corrected and accelerated bootstrap, on common random numbers.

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
  values <- map_workers(child_seeds(answer$seed, count), bootstrap_terms, answer, design, region)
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
  centre <- terms_at(answer, fit$coef, settings)
  stat <- statistical_error(answer$gradient, answer$covariances)
  stretch <- robust_stretch(fit, region, answer$gradient, stat, answer$level)
  acceleration <- numeric(nrow(table))
  if (!is.null(region$likelihood)) {
    rows <- influences(region, answer$gradient)
    acceleration <- ifelse(table$stat_se > 0, colSums(rows^3) / (6 * table$stat_se^3), 0)
  }
  ends <- vapply(
    seq_len(nrow(table)),
    function(k) {
      shifts <- bca_ends(values[k, ], centre[[k]], acceleration[[k]], answer$level) - centre[[k]]
      estimate <- table$estimate[[k]]
      vapply(1:2, FUN.VALUE = 0, function(side) {
        end <- stretch_within(estimate, shifts[[side]], stretch[k, side], answer$range[, k])
        widen(end, estimate, 2 * side - 3, table$mc_se[[k]], table$grid_bias[[k]], answer$level)
      })
    },
    c(0, 0)
  )
  list(ends = t(ends), method = "bootstrap")
}

bca_ends <- function(values, centre, acceleration, level) {
  below <- (sum(values < centre) + sum(values == centre) / 2 + 0.5) / (length(values) + 1)
  bias <- stats::qnorm(below)
  shifted <- bias + c(-1, 1) * stats::qnorm((1 + level) / 2)
  probabilities <- stats::pnorm(bias + shifted / pmax(1 - acceleration * shifted, 0.1))
  stats::quantile(values, probabilities, names = FALSE, type = 6)
}

# `value` moved by `stretch` times `shift`, on a scale on which it cannot leave its `range`.
stretch_within <- function(value, shift, stretch, range) {
  room <- abs(value - range[[1 + (shift > 0)]])
  if (room == Inf || room == 0) {
    return(value + stretch * shift)
  }
  value + sign(shift) * room * (1 - max(1 - abs(shift) / room, 0)^stretch)
}

# The answer's terms at the estimate from one new record, or the error that prevents them.
bootstrap_terms <- function(seed, answer, design, region) {
  theta <- attempt(bootstrap_estimate(seed, design, region))
  if (has_failed(theta)) theta else terms_at(answer, theta, region$settings)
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

terms_at <- function(answer, theta, settings) {
  values <- answer$table$estimate
  for (j in seq_along(answer$question$jobs)) {
    estimate <- rerun_job(answer, j, theta, character(), settings)
    if (has_failed(estimate)) {
      return(estimate)
    }
    values[problem_rows(answer$question$jobs[[j]]$problem)] <- estimate$value
  }
  values
}

# Intervals for an answer's terms and for a fit's parameters.

interval_kinds <- c("auto", "wald", "profile", "bootstrap")
covariance_kinds <- c("auto", "information", "sandwich", "hac", "garch")

# The answer with an interval of the kind `interval`. Its field `interval` says what was used.
with_interval <- function(answer, interval, level, settings = engine_settings()) {
  answer$question$interval <- interval
  answer$level <- level
  if (is.null(answer$is_sampled)) {
    answer <- with_current_fit(answer)
    answer <- with_sampled_errors(answer, settings)
  }
  found <- list(ends = wald_interval(answer, level), method = "wald")
  if (interval != "wald") {
    bias <- abs(answer$table$grid_bias)
    wald <- found$ends + outer(replace(bias, is.na(bias), 0), c(-1, 1))
    found$ends <- wald
    if (is_uncertain(answer$covariances)) {
      find <- if (interval == "bootstrap") bootstrap_interval else profile_interval
      fit <- answer$question$fit
      region <- with_cluster_ends(new_region(fit, settings), fit, answer$covariances, level)
      found <- find(answer, region)
      unseen <- !is.na(answer$unseen_in)
      found$ends[unseen, 1] <- pmin(found$ends[unseen, 1], wald[unseen, 1])
      found$ends[unseen, 2] <- pmax(found$ends[unseen, 2], wald[unseen, 2])
    }
    found$ends <- pmin(pmax(found$ends, answer$range[1, ]), answer$range[2, ])
  }
  answer$table$lower <- found$ends[, 1]
  answer$table$upper <- found$ends[, 2]
  answer$interval <- found$method
  answer
}

# An answer saved in format 1 allowed for clusters of volatility in its interval, under the name of
# the HAC covariance.
with_current_fit <- function(answer) {
  saved <- answer$question$fit
  if (identical(saved$format, 1L) && !is.null(answer$covariances$hac)) {
    answer$question$fit <- current_fit(saved)
    answer$covariances$garch <- answer$question$fit$covariances$garch
  }
  answer
}

is_uncertain <- function(covariances) any(unlist(covariances) != 0)

wald_interval <- function(answer, level) {
  table <- answer$table
  half <- sqrt(
    (stats::qnorm((1 + level) / 2) * table$stat_se)^2 + (mc_quantile(answer, level) * table$mc_se)^2
  )
  # Where all n paths agree, another outcome may still have a probability of about 3 / n.
  unseen <- ifelse(is.na(answer$unseen_in), 0, -expm1(log1p(-level) / answer$unseen_in))
  towards <- function(end) ifelse(is.finite(end), unseen * (end - table$estimate), 0)
  cbind(
    table$estimate - half + towards(answer$range[1, ]),
    table$estimate + half + towards(answer$range[2, ])
  )
}

# The `ends` of the answer's terms, a column for each side, widened by the errors of computing them.
widen <- function(answer, ends, mc_se, bias) {
  estimate <- answer$table$estimate
  sign <- rep(c(-1, 1), each = length(estimate))
  noise <- mc_quantile(answer, answer$level) * mc_se
  distance <- pmax(sign * (ends - estimate), 0)
  # The root of the sum of squares, less the distance, in a form that keeps a tiny end.
  extra <- noise^2 / pmax(sqrt(distance^2 + noise^2) + distance, 1e-300)
  ifelse(distance > 0, ends, estimate) + sign * (extra + pmax(abs(bias), 0, na.rm = TRUE))
}

profile_interval <- function(answer, region) {
  question <- answer$question
  is_slow <- needs_calibration(question$fit, region, pricing_setting(question$jobs))
  calibrated <- question$interval == "auto" && is_slow
  gradient <- answer$mean_gradient %||% answer$gradient
  stat <- statistical_error(gradient, answer$covariances)
  seed <- if (calibrated) answer$seed
  limits <- cutoffs(question$fit, region, gradient, stat, answer$level, seed)
  wider <- extend_region(region, answer$level)
  weak <- if (is_slow) weak_points(wider, min(limits))
  is_flat <- answer$is_flat | answer$is_sampled | (may_be_flat(answer) & is_noiseless(answer))
  ends <- list(value = limits, mc_se = limits, bias = limits, failure = limits)
  for (j in seq_along(question$jobs)) {
    job <- question$jobs[[j]]
    rows <- problem_rows(job$problem)
    range <- t(answer$range[, rows, drop = FALSE])
    centre <- list(
      value = answer$table$estimate[rows],
      gradient = answer$gradient[rows, , drop = FALSE] * !is_flat[rows],
      mc_se = answer$table$mc_se[rows],
      gradient_se = answer$gradient_se[rows, , drop = FALSE],
      bias = answer$table$grid_bias[rows]
    )
    cutoffs <- limits[rows, , drop = FALSE]
    tails <- heavy_tails(job, region, centre$gradient, range)
    is_infinite <- infinite_ends(wider, tails, cutoffs)
    evaluate <- end_evaluator(answer, j, region$settings, tails)
    cutoffs[is_infinite] <- NA
    found <- parameter_extremes(wider, evaluate, centre, cutoffs, range, is_flat[rows], weak)
    found$value[is_infinite] <- range[is_infinite]
    for (field in names(ends)) {
      ends[[field]][rows, ] <- found[[field]]
    }
  }
  warn_open_ends(answer$table$term, ends$failure)
  method <- if (is.null(region$likelihood)) "ellipsoid" else "profile"
  list(
    ends = widen(answer, ends$value, ends$mc_se, ends$bias),
    method = if (calibrated) "calibrated" else method
  )
}

# The setting of jobs that all price under one measure from a given start, or NULL.
pricing_setting <- function(jobs) {
  settings <- unique(lapply(jobs, function(job) job$problem$setting))
  setting <- settings[[1]]
  if (length(settings) == 1 && !is.null(setting$measure$growth) && !setting$from_initial) setting
}

warn_open_ends <- function(labels, failures) {
  is_open <- !is.na(failures)
  if (any(is_open)) {
    warn_mcerror(
      c(
        "{.val {labels[rowSums(is_open) > 0]}} {?has/have} no value at some parameters that the data
         do not reject, so an end of the interval is that of the range.",
        x = "There: {failures[is_open][[1]]}",
        i = "If the model has no meaning there, give it {.arg lower} and {.arg upper} bounds."
      ),
      "open_end"
    )
  }
}

# The ends for each parameter that a row of `gradient` picks out.
parameter_intervals <- function(fit, gradient, covariances, interval, level, seed) {
  stat <- statistical_error(gradient, covariances)
  estimate <- drop(gradient %*% fit$coef)
  ends <- estimate + outer(stat$se, c(-1, 1) * stats::qnorm((1 + level) / 2))
  if (interval == "wald" || !is_uncertain(covariances)) {
    return(ends)
  }
  region <- with_cluster_ends(new_region(fit, engine_settings()), fit, covariances, level)
  calibrated <- interval == "auto" && needs_calibration(fit, region)
  limits <- cutoffs(fit, region, gradient, stat, level, if (calibrated) seed)
  names <- rownames(gradient)
  bounds <- cbind(fit$model$lower[names], fit$model$upper[names])
  if (is.null(region$likelihood) || region$has_corner) {
    evaluate <- function(theta) exact_terms(drop(gradient %*% theta), gradient)
    anywhere <- cbind(0 * estimate - Inf, Inf)
    ends <- region_extremes(region, evaluate, evaluate(fit$coef), limits, anywhere)$value
    is_bound <- cbind(ends[, 1] <= region$lower[names], ends[, 2] >= region$upper[names])
    ends <- ifelse(is_bound & stat$se > 0, bounds, ends)
  } else {
    for (row in which(stat$se > 0)) {
      ends[row, ] <- vapply(1:2, FUN.VALUE = 0, function(side) {
        profile_end(region, names[[row]], 2 * side - 3, limits[row, side], bounds[row, side])
      })
    }
  }
  pmin(pmax(add_clusters(region, gradient, estimate, ends), bounds[, 1]), bounds[, 2])
}

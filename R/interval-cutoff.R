# How far the root of the deviance may rise on each side of an estimate.

calibration_records <- 512

# A matrix with a row for each row of `gradient`, and the cut-offs for its lower and upper ends.
# `stat` is its statistical_error(). With a `seed`, they are calibrated on simulated records.
cutoffs <- function(fit, region, gradient, stat, level, seed = NULL) {
  likelihood <- region$likelihood
  tail <- (1 + level) / 2
  plain <- if (is.null(likelihood)) {
    stats::qnorm(tail)
  } else if (region$has_corner) {
    # The log-likelihood at the true end of a uniform law is an exponential variable below its top.
    sqrt(stats::qchisq(level, 2))
  } else {
    # Exact for the mean of a normal law, and tends to the normal quantile.
    rows <- row_count(likelihood)
    freedom <- max(rows - max(ncol(gradient) - 1, 1), 1)
    sqrt(rows * log1p(stats::qt(tail, freedom)^2 / freedom))
  }
  sides <- matrix(plain, nrow(gradient), 2)
  if (!is.null(seed)) {
    roots <- simulated_roots(fit, region, gradient, seed)
    sides[] <- pmax(plain * roots$sd + outer(roots$mean, c(1, -1)), plain / 2)
  }
  sides * robust_stretch(fit, region, gradient, stat, level)
}

# A row of the data has an influence on each term's estimate. For each term, the sums of their
# second, third and fourth powers.
influence_moments <- function(region, gradient) {
  part <- first_part(region$likelihood)
  own <- part$parameters
  scores <- row_scores(part, region$centre[own], region$settings)
  cpp_influence_moments(scores, gradient %*% region$covariance[, own, drop = FALSE])
}

# The factor by which the covariance behind `stat` widens each term's interval. Only its excess over
# the region's own variance is estimated, so only that takes Student's quantile.
robust_stretch <- function(fit, region, gradient, stat, level) {
  clustered <- cluster_variance(region, gradient)
  own <- rowSums((gradient %*% region$covariance) * gradient) + clustered
  ratio <- ifelse(own > 0, stat$se^2 / own, 1)
  freedom <- rep(Inf, length(own))
  is_noisy <- ratio > 1 & stat$type %in% c("sandwich", "hac", "garch")
  if (any(is_noisy) && !is.null(region$likelihood)) {
    found <- robust_freedom(fit, region, gradient, stat)
    freedom[is_noisy] <- pmax(found[is_noisy], 3, na.rm = TRUE)
  }
  tail <- (1 + level) / 2
  student <- stats::qt(tail, freedom) / stats::qnorm(tail)
  sqrt(pmin(ratio, 1) + pmax(ratio - 1, 0) * student^2)
}

# Satterthwaite's (1946) degrees of freedom for each term's robust variance. Its noise comes from
# the squares of the rows, from the counts of claims, and from the autocovariances.
robust_freedom <- function(fit, region, gradient, stat) {
  rows <- row_count(region$likelihood)
  moments <- influence_moments(region, gradient)
  noise <- pmax(moments[, 3] - moments[, 1]^2 / rows, 0)
  if (!is.null(fit$series$counts)) {
    is_count <- !names(fit$coef) %in% first_part(region$likelihood)$parameters
    covariance <- fit$covariances$sandwich * tcrossprod(is_count)
    counted <- rowSums((gradient %*% covariance) * gradient)
    noise <- noise + 2 * counted^2 / dispersion(fit$series)$freedom
  }
  # The squares of Bartlett's weights sum to two thirds of the lag.
  lags <- (stat$type != "sandwich") * (fit[["lag"]] %||% 0)
  1 / (noise / (2 * stat$se^4) + 2 * lags / (3 * rows))
}

# Whether the series spans few of its relaxation times. Prices need only the reversion that is left
# under their own `setting`.
needs_calibration <- function(fit, region, setting = NULL) {
  if (isTRUE(region$likelihood$chained) || !isTRUE(region$likelihood$dependent)) {
    return(FALSE)
  }
  start <- fit$last
  survey <- attempt(survey_start(setting %||% path_setting(fit, start), fit$coef, start))
  if (has_failed(survey) || survey$stiffness == 0) {
    return(FALSE)
  }
  # The model gives the fastest reversion at the last observation. The data show each state's own:
  # its squared steps sum to twice its variance for each relaxation time.
  values <- fit$series$values
  seen <- colSums(diff(values)^2) / (2 * diag(stats::var(values)))
  relaxations <- min(survey$stiffness * diff(range(fit$series$time)), seen, na.rm = TRUE)
  relaxations < thresholds$most_relaxations
}

# The `mean` and `sd`, over records simulated from the fit, of each term's signed root of the
# deviance at its true value. The score statistic stands in for that root: it needs no refit, and
# does not depend on how the model is parametrised.
simulated_roots <- function(fit, region, gradient, seed) {
  design <- record_design(fit)
  # Long records are drawn in batches, to bound the memory.
  batches <- min(2^ceiling(log2(max(calibration_records * design$size / 2^21, 1))), 512)
  gradients <- crossprod(region$basis, t(gradient))
  roots <- lapply(child_seeds(seed, batches), function(seed) {
    record_roots(
      design,
      design$draw(design, calibration_records / batches, seed),
      region,
      gradients
    )
  })
  roots <- matrix(as.double(unlist(roots)), nrow(gradient))
  known <- rowSums(is.finite(roots)) > calibration_records / 2
  mean <- rowMeans(roots, na.rm = TRUE)
  list(
    mean = ifelse(known, mean, 0),
    sd = ifelse(known, sqrt(rowMeans((roots - mean)^2, na.rm = TRUE)), 1)
  )
}

# The roots for each column of `gradients` and each of the `records` that has a likelihood.
record_roots <- function(design, records, region, gradients) {
  fit <- design$fit
  roots_of <- function(records) {
    values <- if (is.matrix(records[[1]])) do.call(rbind, records) else unlist(records)
    series <- list(
      time = rep(design$time, length(records)),
      values = matrix(values, ncol = length(fit$last), dimnames = list(NULL, names(fit$last)))
    )
    scores <- attempt(row_scores(likelihood_of(fit, series), fit$coef, region$settings))
    if (!has_failed(scores)) {
      cpp_score_roots(scores, design$size - 1, design$size, region$basis, gradients)
    }
  }
  # Without jumps each step stands alone, so records are laid end to end and the joins left out.
  together <- if (!has_jumps(fit$model)) roots_of(records)
  together %||% lapply(records, function(record) roots_of(list(record)))
}

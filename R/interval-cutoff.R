# How far the root of the deviance may rise on each side of an estimate.

calibration_records <- 512

# A series that spans more of its own relaxation times than this has a nearly normal likelihood.
most_relaxations <- 100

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

# Each row's part in the error of each estimate: a matrix of the likelihood's rows by terms.
influences <- function(region, gradient) {
  part <- first_part(region$likelihood)
  own <- part$parameters
  scores <- row_scores(part, region$centre[own], region$settings)[, seq_along(own), drop = FALSE]
  scores %*% tcrossprod(region$covariance[own, , drop = FALSE], gradient)
}

# The factors by which a robust covariance widens each term's two sides. Only the excess over the
# model's own variance is estimated, so only that takes Student's quantile, with Satterthwaite's
# degrees of freedom.
robust_stretch <- function(fit, region, gradient, stat, level) {
  variance_from <- function(covariance) rowSums((gradient %*% covariance) * gradient)
  own <- variance_from(region$covariance)
  clusters <- if (!is.null(region$likelihood) && "hac" %in% stat$candidates) {
    volatility_clusters(fit, region$settings)
  }
  is_robust <- !is.null(clusters) || any(stat$type %in% c("sandwich", "hac"))
  rows <- if (!is.null(region$likelihood) && is_robust) {
    influences(region, gradient)
  }
  count_noise <- 0 * own
  if (!is.null(rows) && !is.null(fit$series$counts)) {
    is_count <- !names(fit$coef) %in% first_part(region$likelihood)$parameters
    counted <- variance_from(fit$covariances$sandwich * tcrossprod(is_count))
    count_noise <- 2 * counted^2 / dispersion(fit$series)$freedom
  }
  stretch <- function(k) {
    robust <- list(variance = stat$se[[k]]^2, freedom = Inf, sides = c(1, 1))
    if (own[[k]] <= 0) {
      return(c(1, 1))
    }
    clustered <- clustered_error(rows[, k], clusters, fit$lag)
    if (!is.null(clustered)) {
      robust <- clustered
    } else if (!is.null(rows) && stat$type[[k]] != "information") {
      noise <- square_noise(rows[, k]) + count_noise[[k]]
      robust$freedom <- 2 * robust$variance^2 / max(noise, 0)
      if (stat$type[[k]] == "hac") {
        robust <- allow_for_dependence(robust, rows[, k], own[[k]], fit$lag)
      }
    }
    ratio <- robust$variance / own[[k]]
    tail <- (1 + level) / 2
    student <- stats::qt(tail, max(robust$freedom, 3, na.rm = TRUE)) / stats::qnorm(tail)
    sqrt(min(ratio, 1) + max(ratio - 1, 0) * student^2) * robust$sides
  }
  t(vapply(seq_along(own), stretch, c(0, 0)))
}

# The variance of the sum of the squares of independent `rows`.
square_noise <- function(rows) sum(rows^4) - sum(rows^2)^2 / length(rows)

needs_calibration <- function(fit, region) {
  if (!isTRUE(region$likelihood$dependent)) {
    return(FALSE)
  }
  start <- fit$last
  survey <- attempt(survey_start(path_setting(fit, start), fit$coef, start))
  relaxations <- if (has_failed(survey)) 0 else survey$stiffness * diff(range(fit$series$time))
  relaxations > 0 && relaxations < most_relaxations
}

# The `mean` and `sd`, over records simulated from the fit, of each term's signed root of the
# deviance at its true value. The score statistic stands in for that root: it needs no refit, and
# does not depend on how the model is parametrised.
simulated_roots <- function(fit, region, gradient, seed) {
  design <- record_design(fit)
  # Long records are drawn in batches, to bound the memory.
  batches <- min(2^ceiling(log2(max(calibration_records * design$size / 2^21, 1))), 512)
  slopes <- crossprod(region$basis, t(gradient))
  roots <- lapply(child_seeds(seed, batches), function(seed) {
    records <- design$draw(design, calibration_records / batches, seed)
    lapply(record_scores(design, records, region), score_root, slopes)
  })
  roots <- matrix(as.double(unlist(roots)), nrow(gradient))
  known <- rowSums(is.finite(roots)) > calibration_records / 2
  mean <- rowMeans(roots, na.rm = TRUE)
  list(
    mean = ifelse(known, mean, 0),
    sd = ifelse(known, sqrt(rowMeans((roots - mean)^2, na.rm = TRUE)), 1)
  )
}

# For each record, the scores of its steps at the region's centre, in the region's basis.
record_scores <- function(design, records, region) {
  fit <- design$fit
  scores_of <- function(records) {
    values <- if (is.matrix(records[[1]])) do.call(rbind, records) else unlist(records)
    series <- list(
      time = rep(design$time, length(records)),
      values = matrix(values, ncol = length(fit$last), dimnames = list(NULL, names(fit$last)))
    )
    scores <- attempt(row_scores(likelihood_of(fit, series), fit$coef, region$settings))
    if (has_failed(scores)) {
      return(if (length(records) > 1) one_by_one(records))
    }
    scores <- scores[, seq_along(fit$coef), drop = FALSE] %*% region$basis
    lapply(design$size * (seq_along(records) - 1), function(before) {
      scores[before + seq_len(design$size - 1), , drop = FALSE]
    })
  }
  one_by_one <- function(records) do.call(c, lapply(records, function(one) scores_of(list(one))))
  # Without jumps each step stands alone, so records are laid end to end and the joins left out.
  if (has_jumps(fit$model)) one_by_one(records) else scores_of(records)
}

# The studentised efficient score for each column of `slopes`, with the term in its skewness by
# which it differs from the signed root of the deviance.
score_root <- function(scores, slopes) {
  inverse <- if (all(is.finite(scores))) invert_information(crossprod(scores))
  if (is.null(inverse)) {
    return(NULL)
  }
  rows <- scores %*% (inverse %*% slopes)
  total <- function(x) .colSums(x, nrow(rows), ncol(rows))
  squares <- rows * rows
  size <- sqrt(total(squares))
  root <- total(rows) / size
  root + root^2 * total(squares * rows) / (3 * size^3)
}

# The covariance of estimates from a series whose volatility comes in clusters.
#
# Bartlett's weights miss most of a dependence that fades slowly, and a record that happens to be
# calm understates both its variance and the error of it. A GARCH(1, 1) working model for the
# residuals (src/stats/clusters.h) gives the law of the long-run variance, which is skewed upwards.
# The covariance takes its mean square, and intervals take its quantiles.

# The working model is fitted to at most this many of the latest rows, to bound its cost.
cluster_rows <- 8192

# The fit of a series, with a "garch" covariance as its robust one if its residuals cluster. Then
# `clusters` has a `law` for each state that does, and the `shifts` of the estimates (a column for
# each law) for a unit of log variance, and the number of `rows`.
with_clusters <- function(fit) {
  if (!identical(fit$robust, "hac") || is.null(fit$series)) {
    return(fit)
  }
  # A model that has clusters of its own needs no working model for them.
  if (is_filtered(fit$series) && filter_of(fit$model, fit$series, fit$fixed)$has_clusters) {
    return(fit)
  }
  residuals_of <- function(fit) as.matrix(variance_residuals(fit))
  variance_laws <- function(residuals) {
    lapply(seq_len(ncol(residuals)), function(k) {
      variance_law(residuals[, k]^2, is_normal = !has_jumps(fit$model))
    })
  }
  # The latest rows decide, so a long record with no clusters is not read whole.
  if (NROW(fit$series$values) > 2 * cluster_rows) {
    if (all(lengths(variance_laws(residuals_of(latest_rows(fit, cluster_rows + 1)))) == 0)) {
      return(fit)
    }
  }
  residuals <- residuals_of(fit)
  laws <- variance_laws(residuals)
  clustered <- lengths(laws) > 0
  if (!any(clustered)) {
    return(fit)
  }
  laws <- laws[clustered]
  squares <- residuals[, clustered, drop = FALSE]^2
  count <- nrow(squares)
  excess <- squares / rep(colMeans(squares), each = count) - 1
  shifts <- count * fit$covariances[[1]] %*% score_loadings(fit, excess)
  if (!all(is.finite(shifts))) {
    return(fit)
  }
  seen <- diag(score_variance(excess, ncol(excess), fit$lag)) / count^2
  missed <- sqrt(pmax(vapply(laws, mean_square, 0) - seen, 0))
  # The states' errors are as correlated as their squares.
  products <- crossprod(excess)
  missed <- missed / sqrt(diag(products))
  fit$covariances$garch <- fit$covariances$hac +
    delta_covariance(shifts, products * tcrossprod(missed))
  fit$robust <- "garch"
  fit$clusters <- list(laws = laws, shifts = shifts, rows = count)
  fit
}

latest_rows <- function(fit, count) {
  rows <- length(fit$series$time) - count + seq_len(count)
  fit$series$time <- fit$series$time[rows]
  fit$series$values <- fit$series$values[rows, , drop = FALSE]
  fit
}

# How far each parameter's mean score (rows) moves with each column of `excess`, the relative excess
# of a squared residual. The instrument is the score of the scale of Student's law on 5 degrees of
# freedom. It is bounded, so that a few large moves do not pass for an effect on a drift.
score_loadings <- function(fit, excess) {
  scores <- row_scores(likelihood_of(fit), fit$coef)[, seq_along(fit$coef), drop = FALSE]
  instrument <- (1 + excess) / (4 + excess)
  instrument <- instrument - rep(colMeans(instrument), each = nrow(excess))
  t(qr.coef(qr(crossprod(instrument, excess)), crossprod(instrument, scores)))
}

# NULL unless `squares` cluster. Else the law of the logarithm of their long-run mean over their
# sample mean: the `weight`, `mean` and `sd` of each normal law in a mixture. `is_normal` says
# whether the model has normal residuals.
variance_law <- function(squares, is_normal) {
  count <- length(squares)
  recent <- squares[max(count - cluster_rows + 1, 1):count]
  if (!is.finite(sum(squares)) || sum(recent) == 0) {
    return(NULL)
  }
  law <- cpp_long_run_variance(recent / mean(recent), thresholds$cluster_tail_index)
  # Where fat tails already reject the model, there is no presumption in its favour.
  kurtosis <- mean(recent^2) / mean(recent)^2
  is_rejected <- is_normal && kurtosis > 3 + 2 * sqrt(24 / length(recent))
  if (law$log_bayes_factor <= if (is_rejected) 0 else log(thresholds$cluster_evidence)) {
    return(NULL)
  }
  law$log_bayes_factor <- NULL
  # Where the working model is wrong its centre is biased, and the sample mean is not. So the law
  # moves until it has the sample mean within one standard deviation of its middle. If it saw only
  # the latest rows, it says nothing of where the whole record's mean lies.
  reach <- if (count > cluster_rows) 0 else 1
  below <- sum(law$weight * stats::pnorm(0, law$mean, law$sd))
  allowed <- min(max(below, stats::pnorm(-reach)), stats::pnorm(reach))
  if (allowed != below) {
    law$mean <- law$mean - mixture_quantiles(law, allowed)
  }
  if (count > cluster_rows) {
    relative_error <- function(x) stats::sd(x) / mean(x) / sqrt(length(x))
    shrink <- relative_error(squares) / relative_error(recent)
    law[c("mean", "sd")] <- list(shrink * law$mean, shrink * law$sd)
  }
  law
}

mean_square <- function(law) sum(law$weight * (law$mean^2 + law$sd^2))

mixture_quantiles <- function(law, probabilities) {
  vapply(probabilities, FUN.VALUE = 0, function(p) {
    excess <- function(x) sum(law$weight * stats::pnorm(x, law$mean, law$sd)) - p
    ends <- range(stats::qnorm(p, law$mean, law$sd)) + c(-1, 1) * min(law$sd)
    stats::uniroot(excess, ends, tol = 1e-3 * min(law$sd))$root
  })
}

# A fit that may have been saved. Format 1 had no covariance for clusters.
current_fit <- function(fit) {
  check_format(fit, "fit")
  if (identical(fit$format, 1L)) with_clusters(fit) else fit
}

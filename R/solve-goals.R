# The statistical error of an estimate, and whether the estimate is precise enough.

# The covariances to choose from for each term: none if the parameters are known.
candidate_covariances <- function(fit, type) {
  available <- fit$covariances
  if (type == "auto") {
    return(available[unique(c(utils::head(names(available), 1), fit$robust))])
  }
  # A covariance that came with the coefficients stands in for the information.
  if (type == "information") {
    return(utils::head(available, 1))
  }
  if (is.null(available[[type]])) {
    abort_mcerror(
      c("This fit has no {.val {type}} covariance.", i = "Use {.code vcov = \"auto\"}."),
      "no_covariance"
    )
  }
  available[type]
}

# For each term: the largest `se` that the covariances give, the name of the one that gives it
# (`type`) among the `candidates`, and `pull`, that covariance times the gradient.
statistical_error <- function(gradient, covariances) {
  count <- nrow(gradient)
  result <- list(se = numeric(count), type = rep("none", count), pull = 0 * gradient)
  for (type in names(covariances)) {
    se <- sqrt(pmax(diag(delta_covariance(gradient, covariances[[type]])), 0))
    larger <- se > result$se | result$type == "none"
    result$se[larger] <- se[larger]
    result$type[larger] <- type
    result$pull[larger, ] <- gradient[larger, , drop = FALSE] %*% covariances[[type]]
  }
  c(result, list(candidates = names(covariances)))
}

# The size against which each derivative is judged: its own, or a twentieth of the largest
# elasticity if that is more.
gradient_scale <- function(gradient, coef) {
  size <- rep(ifelse(coef == 0, 1, abs(coef)), each = nrow(gradient))
  largest <- apply(cbind(0, abs(gradient) * size), 1, max)
  pmax(abs(gradient), 0.05 * largest / size)
}

# Whether each term's groups of paths fall well to both sides of zero. A share of such an estimate
# is no goal. A rare term that is never negative does not count, however few paths carry it.
straddles_zero <- function(estimate) {
  offsets <- nrow(estimate$deviations) *
    estimate$deviations[, seq_len(nrow(estimate$mean)), drop = FALSE]
  pmin(apply(offsets, 2, max), -apply(offsets, 2, min)) > 2 * abs(estimate$mean[, 1])
}

# `shortfall` is the factor by which the noise must still fall, and `too_coarse` whether the grid
# must be finer. `missed` says, for each term, which goals it misses.
judge_estimate <- function(estimate, coef, covariances, tolerance, settled) {
  value <- estimate$mean[, 1]
  spread <- estimate$spread[, 1]
  part <- function(x) x[, -1, drop = FALSE]
  gradient <- part(estimate$mean)
  noise <- part(estimate$se)
  stat <- statistical_error(gradient, covariances)
  rounding <- 1e-11 * pmax(abs(value), spread)
  # A gradient that cannot be told from zero has no relative error to bring down.
  is_flat <- rowSums(abs(gradient) > 4 * noise) == 0
  has_error <- stat$se > 100 * rounding & !is_flat
  size <- pmax(abs(value), ifelse(straddles_zero(estimate), 0.1 * spread, 0))
  tolerance <- pmax(tolerance %||% ifelse(has_error, 0.05 * stat$se, 1e-3 * size), rounding)

  # A change d in the gradient changes stat_se by this share of itself.
  relative <- stat$pull / ifelse(has_error, stat$se^2, Inf)
  stat_noise <- vapply(
    seq_along(value),
    function(k) {
      columns <- k + length(value) * seq_along(coef)
      sqrt(sum(
        (estimate$deviations[, columns, drop = FALSE] %*% relative[k, ])^2,
        estimate$astray^2
      ))
    },
    0
  )
  scale <- gradient_scale(gradient, coef)
  unit <- gradient_scale(outer(pmax(abs(value), spread), ifelse(coef == 0, 1, 1 / coef)), coef)
  scale <- pmax(scale, unit * ifelse(is_flat, 0.02, 1e-9))
  ratio <- function(a, b) ifelse(a == 0 | is.na(a), 0, a / b)
  row_max <- function(x) apply(cbind(0, x), 1, max)

  bias <- abs(estimate$bias)
  sure_bias <- pmax(bias - 2.5 * estimate$bias_se, 0)
  unseen <- spread == 0 & estimate$has_noise & !settled
  excess <- cbind(
    mc_se = ratio(estimate$se[, 1], tolerance),
    grid_bias = ratio(bias[, 1], tolerance),
    gradient = ifelse(has_error, stat_noise / 0.015, row_max(ratio(noise, 0.04 * scale)))
  )
  # While extrapolation still makes a large correction, a small estimate of the rest may be luck.
  coarse <- pmax(
    ratio(sure_bias[, 1], 0.5 * tolerance),
    row_max(ratio(part(sure_bias), 0.01 * scale)),
    ratio(abs(estimate$correction) - 3 * estimate$se[, 1], pmax(4 * tolerance, 0.02 * spread))
  )
  # Paths do not cure a bias that is surely too large.
  curable <- ifelse(ratio(sure_bias[, 1], tolerance) > 1, 0, excess[, "grid_bias"])
  list(
    tolerance = tolerance,
    unseen = unseen,
    missed = excess > 1,
    too_coarse = any(coarse > 1),
    shortfall = max(excess[, c("mc_se", "gradient")], curable, if (any(unseen)) Inf)
  )
}

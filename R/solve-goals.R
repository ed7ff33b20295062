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
  if (type == "garch" && is.null(available$garch)) {
    type <- "hac"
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
    pull <- gradient %*% covariances[[type]]
    se <- sqrt(pmax.int(.rowSums(pull * gradient, count, ncol(gradient)), 0))
    larger <- which(se > result$se | result$type == "none")
    result$se[larger] <- se[larger]
    result$type[larger] <- type
    result$pull[larger, ] <- pull[larger, ]
  }
  c(result, list(candidates = names(covariances)))
}

# Each term's tolerance: the goal's own, else 5% of stat_se, else 0.1% of `size`. A statistical
# error counts where it `has_error`, and is more than rounding.
goal_tolerance <- function(goal, value, gradient, size = abs(value), has_error = TRUE) {
  if (!is.null(goal$tolerance)) {
    return(rep_len(goal$tolerance, length(value)))
  }
  stat_se <- statistical_error(gradient, goal$covariances)$se
  ifelse(has_error & stat_se > 1e-9 * size, 0.05 * stat_se, 1e-3 * size)
}

row_max <- function(x) {
  largest <- numeric(nrow(x))
  for (j in seq_len(ncol(x))) {
    largest <- pmax.int(largest, x[, j])
  }
  largest
}

# The size against which each derivative is judged: its own, or a twentieth of the largest
# elasticity if that is more.
gradient_scale <- function(gradient, theta) {
  size <- rep(abs(theta) + (theta == 0), each = nrow(gradient))
  pmax(abs(gradient), 0.05 * row_max(abs(gradient) * size) / size)
}

# The Monte Carlo error of each stat_se, as a share of itself. Noise in the gradient moves it either
# way to first order, and raises it to second.
stat_se_noise <- function(sample, stat, covariances) {
  count <- nrow(sample$mean)
  groups <- nrow(sample$deviations)
  relative <- stat$pull / stat$se^2
  combined <- matrix(0, groups, count)
  for (j in seq_len(ncol(relative))) {
    own <- sample$deviations[, j * count + seq_len(count), drop = FALSE]
    combined <- combined + own * rep(relative[, j], each = groups)
  }
  raised <- if (length(covariances) > 0) {
    drop(sample$se[, -1, drop = FALSE]^2 %*% diag(covariances[[1]])) / (2 * stat$se^2)
  }
  sqrt(colSums(combined^2) + sample$root_error^2) + (raised %||% 0)
}

# What a `sample` (R/solve-accumulator.R) at `theta` lacks, for each term: `shortfall` is the factor
# by which the noise must still fall, `too_coarse` whether the grid must be finer, and `excess` each
# error over its goal. The sample has `spent` this share of the budget.
judge_sample <- function(sample, theta, goal, spent = 0) {
  theta <- theta[goal$parameters]
  value <- sample$mean[, 1]
  sd <- sample$sd[, 1]
  derivatives <- function(x) x[, -1, drop = FALSE]
  gradient <- derivatives(sample$mean)
  noise <- derivatives(sample$se)
  stat <- statistical_error(gradient, goal$covariances)
  rounding <- 1e-11 * pmax.int(abs(value), sd)
  # A gradient that cannot be told from zero has no relative error to bring down.
  is_zero <- rowSums(abs(gradient) > 4 * noise) == 0
  has_error <- stat$se > 100 * rounding & !is_zero
  # Nor is a share of the estimate any goal where the groups of paths fall well to both sides of 0.
  size <- pmax.int(abs(value), 0.1 * sd * (sample$reach[, 1] > 2 * abs(value)))
  tolerance <- pmax.int(goal_tolerance(goal, value, gradient, size, has_error), rounding)

  unit <- outer(pmax.int(abs(value), sd), 1 / (abs(theta) + (theta == 0)))
  scale <- pmax(gradient_scale(gradient, theta), unit * ifelse(is_zero, 0.02, 1e-9))
  ratio <- function(a, b) ifelse(a == 0 | is.na(a), 0, a / b)
  bias <- abs(sample$bias)
  sure_bias <- pmax(bias - 2.5 * sample$bias_se, 0)
  stat_noise <- stat_se_noise(sample, stat, goal$covariances)
  goals <- thresholds$stat_se_noise
  stat_goal <- pmin.int(
    pmax.int(stat_noise * sqrt(30 * spent), goals[["cheap"]]),
    goals[["costly"]]
  )
  excess <- cbind(
    mc_se = ratio(sample$se[, 1], tolerance),
    grid_bias = ratio(bias[, 1], tolerance),
    gradient = ifelse(has_error, stat_noise / stat_goal, row_max(ratio(noise, 0.04 * scale)))
  )
  # While extrapolation still makes a large correction, a small estimate of the rest may be luck.
  coarse <- pmax.int(
    ratio(sure_bias[, 1], 0.5 * tolerance),
    row_max(ratio(derivatives(sure_bias), 0.01 * scale)),
    ratio(abs(sample$correction[, 1]) - 3 * sample$se[, 1], pmax.int(4 * tolerance, 0.02 * sd))
  )
  # Paths do not cure a bias that is surely too large.
  curable <- ifelse(ratio(sure_bias[, 1], tolerance) > 1, 0, excess[, "grid_bias"])
  shortfall <- pmax.int(excess[, "mc_se"], excess[, "gradient"], curable, sample$thinness)
  is_unseen <- sd == 0 & sample$can_vary
  # Where tilts have searched in vain, more paths would find nothing.
  shortfall[is_unseen & !sample$is_searched] <- Inf
  list(
    tolerance = tolerance,
    is_unseen = is_unseen,
    excess = excess,
    too_coarse = coarse > 1,
    shortfall = shortfall
  )
}

# The multiple of an answer's mc_se that holds its Monte Carlo error with the probability `level`.
mc_quantile <- function(answer, level) {
  is_sobol <- answer$question$options$sampling != "plain"
  stats::qnorm((1 + level) / 2) * if (is_sobol) thresholds$sobol_quantile else 1
}

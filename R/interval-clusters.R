# What volatility clusters do to the error of an estimate from a series. Bartlett's weights miss
# much of a dependence that fades slowly, so intervals measure it in two further ways.

# A record that happens to lack large clusters understates both a volatility and its error. So the
# side towards more volatility is longer by these factors, which were set by simulating GARCH
# returns (docs/intervals.md).
cluster_sides <- c(0.8, 4 / 3)

# The working model is GARCH(1, 1). Its variance is 1 plus a `gain` times the recent excess of the
# squared residuals, averaged with a weight that falls by `memory` each step.
cluster_memories <- 1 - 2^-seq(1, 6, by = 0.5)
cluster_gains <- c(0:8 / 10, 0.87, 0.93)

# NULL unless the residuals of a diffusion cluster. Else their squares' `excess` over the mean, the
# `variance` of its sum, averaged over the working models by their likelihood, and the `sides`.
volatility_clusters <- function(fit, settings) {
  if (has_jumps(fit$model) || length(fit$model$states) > 1) {
    return(NULL)
  }
  squares <- sde_residuals(fit)^2
  squares <- squares / mean(squares)
  recent <- utils::tail(squares, 8192)
  recent <- recent / mean(recent)
  count <- length(squares)
  program <- remember("clusters", {
    square <- leaf("column", "square")
    variance <- node(1 + leaf("parameter", "gain") * leaf("column", "past"))
    compile_rows(node(list(
      log(variance) + square / variance,
      (square - variance)^2,
      (square / variance - 1)^2
    )))
  })
  sums <- do.call(
    cbind,
    lapply(cluster_memories, function(memory) {
      past <- stats::filter((1 - memory) * c(0, recent[-length(recent)] - 1), memory, "recursive")
      table <- list(square = recent, past = as.double(past))
      sum_rows(program, rbind(gain = cluster_gains), table, settings)
    })
  )
  best <- which.min(sums[1, ])
  # Fat tails make the Gaussian deviance noisier, by half the variance of a squared shock.
  deviance <- (sums[1, ] - sums[1, best]) / (sums[3, best] / length(recent) / 2)
  if (!isTRUE(deviance[[1]] > 3)) {
    return(NULL)
  }
  fading <- c(outer(1 - cluster_gains, 1 - cluster_memories))
  # The share of the long-run effect that a record of this length holds.
  held <- 1 - (1 - (1 - fading)^count) / (count * fading)
  variances <- sums[2, ] * (count / length(recent)) * (1 + held * ((1 - cluster_gains)^-2 - 1))
  variance <- stats::weighted.mean(variances, exp(-deviance / 2))
  # Near a unit root that has no limit. At this cap the volatility's upper end has more than
  # doubled.
  sides <- cluster_sides * c(1, min(0.5 * count / sqrt(variance), 1))
  list(excess = squares - 1, variance = variance, sides = sides)
}

# The `variance` of the sum of the influences `rows`, and the factors for its two `sides`. NULL
# unless they mostly follow the squares: a drift's do so only by chance.
clustered_error <- function(rows, clusters, lag) {
  if (is.null(clusters)) {
    return(NULL)
  }
  slope <- sum(rows * clusters$excess) / sum(clusters$excess^2)
  if (slope^2 * sum(clusters$excess^2) <= sum(rows^2) / 2) {
    return(NULL)
  }
  own <- slope^2 * clusters$variance
  rest <- score_variance(cbind(rows - slope * clusters$excess), 1, lag)[[1]]
  sides <- 1 + (clusters$sides - 1) * own / (own + rest)
  list(variance = own + rest, freedom = Inf, sides = if (slope > 0) sides else rev(sides))
}

# Where the influences `rows` show any other dependence, or fat tails, their slowest waves measure
# it. Each sign is a test at two standard errors.
allow_for_dependence <- function(robust, rows, own, lag) {
  count <- length(rows)
  squares <- sum(rows^2)
  is_dependent <- robust$variance > squares * (1 + 2 * sqrt(4 * lag / (3 * count)))
  # The squared score of a normal scale has a relative variance of 14.
  is_fat <- squares > own * (1 + 2 * sqrt(14 / count))
  if (squares == 0 || !(is_dependent || is_fat)) {
    return(robust)
  }
  waves <- max(round(count^(1 / 3)), 4)
  skewness <- sqrt(count) * sum(rows^3) / squares^1.5
  list(
    variance = max(robust$variance, squares, cosine_variance(rows, waves)),
    freedom = 1 / (1 / waves + square_noise(rows) / (2 * squares^2)),
    sides = 1 + is_dependent * (cluster_sides[[2]] - 1) * pmin(pmax(c(-1, 1) * skewness / 2, 0), 1)
  )
}

# The variance of each column's sum, from its projections on the slowest cosines.
cosine_variance <- function(rows, waves) {
  angles <- pi * (seq_len(NROW(rows)) - 0.5) / NROW(rows)
  squares <- lapply(seq_len(waves), function(k) drop(crossprod(cos(k * angles), rows))^2)
  2 * Reduce(`+`, squares) / waves
}

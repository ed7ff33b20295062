# Clusters of volatility (R/fit-clusters.R) in an interval. The likelihood trusts a constant
# variance, and to widen its whole region until it holds the long-run variance would let in
# parameters that the data do reject. So the region gets one more coordinate for each long-run
# variance, with a likelihood of its own, which shifts the estimates along a straight line.

# The region with its `clusters`, if one of the `covariances` allows for them:
#   shifts    the estimates' move for a unit of each coordinate, in columns
#   variance  each coordinate's, less the part that the model's own covariance has
#   ends      a row with its interval at this `level`
with_cluster_ends <- function(region, fit, covariances, level) {
  if (is.null(covariances$garch) || is.null(fit$clusters)) {
    return(region)
  }
  laws <- fit$clusters$laws
  shifts <- fit$clusters$shifts
  whole <- vapply(laws, mean_square, 0)
  variance <- pmax(whole - 2 / fit$clusters$rows, whole / 100)
  tails <- (1 + c(-1, 1) * level) / 2
  ends <- vapply(seq_along(laws), FUN.VALUE = tails, function(k) {
    # At a low level both quantiles may lie on one side of the estimate.
    least <- stats::qnorm(tails[[2]]) * sqrt(whole[[k]]) / 10
    logs <- c(-1, 1) * pmax(c(-1, 1) * mixture_quantiles(laws[[k]], tails), least)
    power <- variance_power(region, shifts[, k])
    expm1(power * logs * sqrt(variance[[k]] / whole[[k]])) / power
  })
  replace(region, "clusters", list(list(shifts = shifts, variance = variance, ends = t(ends))))
}

# The power of the variance in which the parameters are linear along `shift`: 1/2 for a volatility.
# In its Box-Cox transform, the third derivative of a normal log-likelihood is 1 + 3 power times
# minus the second.
variance_power <- function(region, shift) {
  if (is.null(region$likelihood)) {
    return(0.5)
  }
  step <- 0.05
  points <- region$centre + outer(shift, c(-step, 0, step))
  falls <- -drop(shift %*% log_likelihood(region$likelihood, points, region$settings)$gradient)
  ratio <- -2 * diff(falls, differences = 2) / (step * diff(falls, lag = 2))
  if (is.finite(ratio)) min(max((ratio - 1) / 3, 1e-3), 1) else 0.5
}

# For each row of `gradient`, the variance that the region's clusters add.
cluster_variance <- function(region, gradient) {
  clusters <- region$clusters
  if (is.null(clusters)) 0 else drop((gradient %*% clusters$shifts)^2 %*% clusters$variance)
}

# The `ends` about each `estimate`, with the clusters' effect on a linear term added in quadrature.
add_clusters <- function(region, gradient, estimate, ends) {
  clusters <- region$clusters
  if (is.null(clusters)) {
    return(ends)
  }
  effects <- gradient %*% clusters$shifts
  squares <- clusters$ends^2
  added <- pmax(effects, 0)^2 %*% squares + pmin(effects, 0)^2 %*% squares[, 2:1, drop = FALSE]
  estimate + rep(c(-1, 1), each = length(estimate)) * sqrt((ends - estimate)^2 + added)
}

# The region with its clusters' coordinates after the parameters. The signed root of the deviance of
# each is log1p(skew * x / sd) / skew, which puts its interval's ends at the normal quantiles.
extend_region <- function(region, level) {
  clusters <- region$clusters
  if (is.null(clusters)) {
    return(region)
  }
  z <- stats::qnorm((1 + level) / 2)
  skew <- log(-clusters$ends[, 2] / clusters$ends[, 1]) / z
  skew[abs(skew) < 1e-6] <- 1e-6
  sd <- clusters$ends[, 2] * skew / expm1(skew * z)
  count <- length(sd)
  join <- function(x, diagonal) {
    rbind(
      cbind(x, matrix(0, nrow(x), count)),
      cbind(matrix(0, count, ncol(x)), diag(diagonal, count))
    )
  }
  wider <- list(
    centre = c(region$centre, numeric(count)),
    covariance = join(region$covariance, sd^2),
    basis = join(region$basis, sd),
    inverse = join(region$inverse, 1 / sd),
    lower = c(region$lower, rep(-Inf, count)),
    upper = c(region$upper, rep(Inf, count)),
    extension = list(inner = region, sd = sd, skew = skew)
  )
  replace(region, names(wider), wider)
}

# region_point() for an extended region. `inner_root` is the likelihood's own.
extended_point <- function(extension, theta) {
  own <- seq_along(extension$inner$centre)
  point <- region_point(extension$inner, theta[own])
  growth <- pmax.int(1 + extension$skew * theta[-own] / extension$sd, 0)
  roots <- log(growth) / extension$skew
  list(
    theta = theta,
    root = sqrt(point$root^2 + sum(roots^2)),
    fall = c(point$fall, roots / (extension$sd * growth)),
    inner_root = point$root
  )
}

# region_extremes() for a function of the parameters alone, over a region that may be extended.
parameter_extremes <- function(region, evaluate, centre, ...) {
  extension <- region$extension
  if (is.null(extension)) {
    return(region_extremes(region, evaluate, centre, ...))
  }
  inner <- extension$inner
  own <- seq_along(inner$centre)
  is_weak <- is_near_zero(inner, thresholds$flat_radius)
  # Where a parameter such as kappa nears zero, others run away and a fixed shift in it would count
  # for far more than it does at the estimate. So its shift fades with it.
  mixing_at <- function(theta) {
    fade <- pmin.int(abs(theta[own] / inner$centre), 1, na.rm = TRUE)
    cbind(diag(length(own)), inner$clusters$shifts * ifelse(is_weak, fade, 1))
  }
  lift <- function(found, mixing) {
    if (is.null(found$failure)) {
      found$gradient <- found$gradient %*% mixing
      found$gradient_se <- found$gradient_se %*% abs(mixing)
    }
    found
  }
  mixed <- function(theta) {
    mixing <- mixing_at(theta)
    parameters <- replace(inner$centre, own, mixing %*% theta)
    lift(evaluate(within_bounds(inner, parameters)), mixing)
  }
  region_extremes(region, mixed, lift(centre, mixing_at(region$centre)), ...)
}

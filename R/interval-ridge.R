# The end of an interval where the likelihood's region bends away from straight lines, as it does
# along kappa * mu = constant. Fits that give more weight to the rows that raise a function trace
# its least favourable curve, however the model is parametrised.

# Whether the straight ray to `point` shows the region to be bent.
is_bent <- function(region, point, cutoff) {
  own <- first_part(region$likelihood)$parameters
  is_odd <- !all(point$free) || sum(point$place^2) < (0.75 * cutoff)^2 || point$rise < 0
  length(own) > 1 && !isTRUE(region$has_corner) && (is_odd || is.null(point$normal))
}

# The highest of a few points on the edge, each found from the gradient at the one before, and the
# first from that at `point`. The other arguments are extreme_point()'s. The search ends on a point
# that does not beat `best`, or the best so far, by `enough`.
ridge_point <- function(region, evaluate, point, sign, cutoff, best, enough) {
  for (round in 1:4) {
    theta <- tilted_edge(region, point$theta, sign * point$gradient, cutoff)
    if (is.null(theta)) {
      break
    }
    point <- c(list(theta = theta), evaluate(list(theta = theta), exactly = TRUE))
    point$height <- sign * point$value
    gain <- point$height - best$height
    if (isTRUE(gain > 0)) {
      best <- point
    }
    if (!isTRUE(gain > enough && gain < Inf)) break
  }
  best
}

# Where reversion may be near zero, a function can have a second extreme at that end of the region.
# These are parameters towards it, a set for each one that is not surely away from zero.
weak_points <- function(region, cutoff) {
  centre <- region$centre
  weak <- which(centre^2 < (2 * cutoff)^2 * diag(region$covariance))
  towards <- function(k) {
    tilted_edge(region, centre, -centre * (seq_along(centre) == k), 0.7 * cutoff)
  }
  Filter(Negate(is.null), lapply(weak, towards))
}

# The parameters at which reweighted fits leave the region. The weights are the rows' influences on
# a function that has this `gradient` at `theta`. Parameters with no rows move in a straight line.
tilted_edge <- function(region, theta, gradient, cutoff) {
  part <- first_part(region$likelihood)
  own <- match(part$parameters, names(theta))
  scores <- row_scores(part, theta[own], region$settings)[, seq_along(own), drop = FALSE]
  inverse <- if (all(is.finite(scores))) invert_information(crossprod(scores))
  if (is.null(inverse)) {
    return(NULL)
  }
  influence <- drop(scores %*% (inverse %*% gradient[own]))
  pull <- drop(region$covariance %*% gradient)
  size <- sqrt(sum(influence^2) + sum((pull * gradient)[-own]))
  if (!isTRUE(size > 0)) {
    return(NULL)
  }
  # On a bound such as kappa = 0 other parameters stop mattering, and a fit would be trapped there.
  for (end in c("lower", "upper")) {
    bound <- part[[end]]
    part[[end]][] <- ifelse(is.finite(bound), bound + (region$centre[own] - bound) / 100, bound)
  }
  inside <- region$centre
  excess <- function(radius) {
    # A negative weight could make the likelihood unbounded.
    part$weights <- pmax(1 + radius / size * influence, 0.02)
    trial <- region$centre + radius / size * pull
    trial[own] <- optimise_through_ridge(part, inside[own], region$settings)$theta
    trial <- within_bounds(region, trial)
    value <- point_at(region$likelihood, trial, region$settings)$value
    beyond <- deviance_excess(region$top, value, cutoff)
    if (beyond < 0.01 * cutoff) {
      inside <<- trial
    }
    beyond * (abs(beyond) > 0.01 * cutoff)
  }
  crossing(excess, cutoff)
  inside
}

# Points on the edge where the likelihood's region bends away from straight lines, as it does along
# kappa * mu = constant. Fits that give more weight to the rows that raise a function trace its
# least favourable curve (Efron 1981), however the model is parametrised.

# Whether the straight ray to `point`, on the edge for `cutoff`, shows the region to be bent.
is_bent <- function(region, point, cutoff) {
  # In an extended region only the likelihood's own part can bend, and matters if it is large.
  root <- point$inner_root %||% cutoff
  own <- seq_len(ncol(region$basis) - length(region$extension$sd))
  is_short <- root > cutoff / 2 && sum(point$place[own]^2) < (thresholds$bent_radius * root)^2
  can_bend(region) && (is_short || !all(point$free) || !point$has_edge)
}

can_bend <- function(region) {
  length(first_part(region$likelihood)$parameters) > 1 && !isTRUE(region$has_corner)
}

# Where reversion may be near zero, a function can have a second extreme at that end of the region.
# These are points towards it, one for each parameter that is not surely away from zero.
weak_points <- function(region, cutoff) {
  centre <- region$centre
  weak <- which(is_near_zero(region, 2 * cutoff) & centre != 0)
  towards <- function(k) {
    tilted_edge(region, centre, -centre * (seq_along(centre) == k), 0.7 * cutoff)
  }
  Filter(Negate(is.null), lapply(weak, towards))
}

is_near_zero <- function(region, errors) region$centre^2 < errors^2 * diag(region$covariance)

# The likelihood of the rows, with its bounds drawn in a little. On a bound such as kappa = 0 other
# parameters stop mattering, and a fit would be trapped there.
inner_part <- function(region) {
  part <- first_part(region$likelihood)
  centre <- region$centre[part$parameters]
  for (end in c("lower", "upper")) {
    bound <- part[[end]]
    part[[end]][] <- ifelse(is.finite(bound), bound + (centre - bound) / 100, bound)
  }
  part
}

# The rows' `scores` at `theta`, and the `covariance` from their outer product. Parameters with no
# rows keep the centre's. NULL if the scores are collinear.
#
# Parameters may have run away to a limit of the model, as Lomax's do to the exponential law. That
# limit is a face of the region, so the farthest of them is `held` there. So is one that has
# reached a bound.
local_scores <- function(region, theta) {
  part <- inner_part(region)
  own <- match(part$parameters, names(theta))
  scores <- row_scores(part, theta[own], region$settings)[, seq_along(own), drop = FALSE]
  growth <- abs(theta[own]) / pmax.int(abs(region$centre[own]), part$hints$scales)
  held <- seq_along(own) == which.max(growth) & growth > thresholds$runaway_growth
  is_bound <- theta[own] <= part$lower | theta[own] >= part$upper
  held <- held | (is_bound & theta[own] != region$centre[own])
  if (all(held)) {
    return(NULL)
  }
  inverse <- invert_information(score_variance(scores, length(own))[!held, !held, drop = FALSE])
  if (is.null(inverse)) {
    return(NULL)
  }
  covariance <- region$covariance
  covariance[own, own] <- 0
  covariance[own[!held], own[!held]] <- inverse
  list(scores = scores, own = own, held = held, covariance = covariance)
}

# The point at which reweighted fits leave the region, or NULL if there are none. The weights are
# the rows' influences on a function that has this `gradient` at `theta`. Parameters with no rows
# move in a straight line.
tilted_edge <- function(region, theta, gradient, cutoff) {
  local <- local_scores(region, theta)
  if (is.null(local)) {
    return(NULL)
  }
  own <- local$own
  pull <- drop(local$covariance %*% gradient)
  size <- sqrt(sum(pull * gradient))
  if (!isTRUE(size > 0)) {
    return(NULL)
  }
  influence <- drop(local$scores %*% pull[own]) / size
  part <- inner_part(region)
  part$lower[local$held] <- part$upper[local$held] <- theta[own][local$held]
  point_of <- function(radius, inside) {
    # A negative weight could make the likelihood unbounded.
    part$weights <- pmax.int(1 + radius * influence, 0.02)
    trial <- region$centre + radius / size * pull
    trial[own] <- optimise_through_ridge(part, inside$theta[own], region$settings)$theta
    region_point(region, within_bounds(region, trial))
  }
  point <- leave_region(
    point_of,
    region_point(region, if (any(local$held)) theta else region$centre),
    cutoff,
    0.01
  )
  frame <- covariance_root((local_scores(region, point$theta) %||% region)$covariance)
  c(point, list(frame = frame))
}

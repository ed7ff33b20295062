# The parameters that the data do not reject, and points on the edge of them.
#
# A region has the estimate as its `centre`, and a `basis` in whose coordinates the model-based
# covariance is the identity. A point's `place` is in those coordinates. The edge is where the root
# of the deviance reaches a cut-off. With no `likelihood` the deviance is the covariance's quadratic
# form.

ellipsoid_region <- function(fit, settings, covariance = fit$covariances[[1]]) {
  centre <- fit$coef
  # A model is often undefined on a bound, as with a rate of 0.
  inside <- function(bound) ifelse(is.finite(bound), bound + 1e-6 * (centre - bound), bound)
  basis <- covariance_root(covariance)
  list(
    centre = centre,
    covariance = covariance,
    basis = basis,
    inverse = left_inverse(basis),
    lower = inside(fit$model$lower[names(centre)]),
    upper = inside(fit$model$upper[names(centre)]),
    on_bound = length(fit$on_bound) > 0,
    settings = settings
  )
}

# The likelihood's region, where the fit has one that serves.
new_region <- function(fit, settings) {
  region <- ellipsoid_region(fit, settings)
  centre <- fit$coef
  likelihood <- if (!is.null(fit$series)) attempt(likelihood_of(fit))
  if (is.null(likelihood) || has_failed(likelihood)) {
    return(region)
  }
  top <- point_at(likelihood, centre, settings)
  sizes <- first_part(likelihood)
  region$has_corner <- !is.null(sizes$edges) && length(sizes$parameters) > 0
  if (region$has_corner && length(sizes$parameters) == 2) {
    # The region's sides are where one end of the uniform law moves alone.
    moves <- diag(length(centre))
    own <- match(sizes$parameters, names(centre))
    moves[own, own] <- sizes$edges$slopes
    region$basis <- solve(moves, diag(sqrt(diag(delta_covariance(moves, region$covariance)))))
    region$inverse <- left_inverse(region$basis)
  }
  # An MLE-process need not be at the maximum, and a likelihood that jumps has no one edge.
  is_stationary <- sum(crossprod(region$basis, top$gradient)^2) < 0.1
  is_top <- top$value > -Inf && (is_stationary || region$on_bound || isTRUE(sizes$kinked))
  if (region$has_corner || (is_top && length(sizes$jumps) == 0)) {
    region[c("likelihood", "top")] <- list(likelihood, top$value)
  }
  region
}

# A matrix whose product with its own transpose is `covariance`, with as few columns as will do.
covariance_root <- function(covariance) {
  size <- sqrt(diag(covariance, names = FALSE))
  scale <- ifelse(size > 0, size, 1)
  axes <- eigen(covariance / tcrossprod(scale), symmetric = TRUE)
  kept <- axes$values > collinear_limit
  size * axes$vectors[, kept, drop = FALSE] * rep(sqrt(axes$values[kept]), each = length(size))
}

# Rows are scaled first, so that the parameters' units do not matter.
left_inverse <- function(basis) {
  size <- sqrt(rowSums(basis^2))
  size[size == 0] <- 1
  qr.coef(qr(basis / size, tol = 1e-12), diag(1 / size, length(size)))
}

place_of <- function(region, theta) {
  drop(region$inverse %*% (theta - region$centre))
}

# The point at `theta`: the `root` of its deviance, and `fall`, minus the log-likelihood's gradient.
region_point <- function(region, theta) {
  if (!is.null(region$extension)) {
    return(extended_point(region$extension, theta))
  }
  if (is.null(region$likelihood)) {
    place <- place_of(region, theta)
    fall <- crossprod(region$inverse, place)
    return(list(theta = theta, root = sqrt(sum(place^2)), fall = drop(fall)))
  }
  point <- point_at(region$likelihood, theta, region$settings)
  list(theta = theta, root = sqrt(2 * max(region$top - point$value, 0)), fall = -point$gradient)
}

# The point at `place`, or as near to it as the bounds allow.
placed_point <- function(region, place) {
  wanted <- region$centre + drop(region$basis %*% place)
  point <- region_point(region, within_bounds(region, wanted))
  c(point, list(place = place, free = point$theta == wanted))
}

# Where a curve from the centre leaves the region. `point_of(radius, inside)` gives the point at
# about `radius` standard errors, from the last one `inside`. The root at the result is within the
# share `precision` of the `cutoff`, unless the likelihood ends at a cliff or, with `has_edge`
# false, never falls that far.
leave_region <- function(point_of, inside, cutoff, precision) {
  last <- c(radius = 0, excess = -cutoff)
  excess <- function(radius) {
    if (radius != last[[1]]) {
      point <- point_of(radius, inside)
      # It is finite, as uniroot() needs.
      beyond <- min(point$root, 10 * cutoff) - cutoff
      last[] <<- c(radius, beyond * (abs(beyond) > precision * cutoff))
      if (last[[2]] <= 0) inside <<- point
    }
    last[[2]]
  }
  radius <- cutoff
  inner <- last
  rounds <- 0
  while (excess(radius) < 0 && radius < thresholds$farthest_reach * cutoff) {
    inner <- last
    # The root is nearly proportional to the radius. Where it is not, the steps grow.
    factor <- min(cutoff / (cutoff + last[[2]]), 2.5) * (1 + rounds^2 / 5)
    radius <- min(radius * factor, thresholds$farthest_reach * cutoff)
    rounds <- rounds + 1
  }
  has_edge <- last[[2]] >= 0
  if (last[[2]] > 0) {
    stats::uniroot(
      excess,
      c(inner[[1]], radius),
      f.lower = inner[[2]],
      f.upper = last[[2]],
      tol = precision * cutoff / 4
    )
  }
  c(inside, has_edge = has_edge)
}

# The point at which the ray along `direction` leaves the region.
edge_along <- function(region, direction, cutoff) {
  direction <- direction / sqrt(sum(direction^2))
  free <- rep(TRUE, length(region$centre))
  centre <- list(
    theta = region$centre,
    root = 0,
    fall = 0 * free,
    place = 0 * direction,
    free = free
  )
  point_of <- function(radius, inside) placed_point(region, radius * direction)
  # The search corrects for a small miss by the gradient, which a corner does not have.
  leave_region(point_of, centre, cutoff, if (isTRUE(region$has_corner)) 1e-4 else 0.005)
}

# The point with its `frame`, whose columns span the moves that keep to its bounds, scaled so that
# the deviance has unit curvature. `moves` are the same columns as places.
with_frame <- function(region, point) {
  moves <- diag(ncol(region$basis))
  if (!all(point$free)) {
    moves <- qr.resid(qr(t(region$basis[!point$free, , drop = FALSE])), moves)
    moves[abs(moves) < 1e-10] <- 0
  }
  if (all(point$free)) {
    # The secant from the centre measures the curvature: the likelihood's, and that of each
    # coordinate of an extension.
    added <- length(region$extension$sd)
    group <- c(rep(1, nrow(moves) - added), 1 + seq_len(added))
    sums <- rowsum(point$place * cbind(drop(point$fall %*% region$basis), point$place), group)
    curvature <- (sums[, 1] / sums[, 2])[group]
    is_known <- sums[group, 2] > 0.01 & curvature > 0
    moves <- moves / sqrt(ifelse(is_known %in% TRUE, curvature, 1))
  }
  c(point, list(moves = moves, frame = region$basis %*% moves))
}

# Columns both ways along each axis and, if asked and while they are few, along the diagonals
# between two.
probe_directions <- function(rank, diagonals) {
  axes <- diag(rank)
  if (diagonals && rank %in% 2:4) {
    pairs <- utils::combn(rank, 2)
    first <- axes[, pairs[1, ], drop = FALSE]
    axes <- cbind(axes, cbind(first + axes[, pairs[2, ]], first - axes[, pairs[2, ]]) / sqrt(2))
  }
  cbind(axes, -axes)
}

# The end on the side `sign` of one parameter's profile interval, or its `bound` if nothing stops it
# sooner.
profile_end <- function(region, name, sign, cutoff, bound) {
  parts <- region$likelihood$parts %||% list(region$likelihood)
  part <- Find(function(part) name %in% part$parameters, parts)
  theta <- region$centre[part$parameters]
  top <- point_at(part, theta, region$settings)$value
  step <- sign * sqrt(region$covariance[name, name])
  # Bounds that meet hold the parameter still.
  point_of <- function(radius, inside) {
    held <- within_bounds(region, region$centre + radius * step)[[name]]
    part$lower[[name]] <- part$upper[[name]] <- held
    point <- optimise_locally(part, within_bounds(part, inside$theta), region$settings)
    list(theta = point$theta, root = sqrt(2 * max(top - point$value, 0)))
  }
  edge <- leave_region(point_of, list(theta = theta), cutoff, 1e-4)
  if (edge$has_edge) edge$theta[[name]] else bound
}

# The parameters that the data do not reject, and the extremes of a function over them.
#
# A region has the estimate as its `centre`, and a `basis` in whose coordinates the model-based
# covariance is the identity. Its edge is where the root of the deviance reaches a cut-off. With no
# `likelihood` the deviance is the covariance's quadratic form.

new_region <- function(fit, settings) {
  centre <- fit$coef
  # A model is often undefined on a bound, as with a rate of 0.
  inside <- function(bound) ifelse(is.finite(bound), bound + 1e-6 * (centre - bound), bound)
  region <- list(
    centre = centre,
    covariance = fit$covariances[[1]],
    basis = covariance_root(fit$covariances[[1]]),
    lower = inside(fit$model$lower[names(centre)]),
    upper = inside(fit$model$upper[names(centre)]),
    on_bound = length(fit$on_bound) > 0,
    settings = settings
  )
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
  }
  # An MLE-process need not be at the maximum, and a likelihood that jumps has no one edge.
  is_level <- sum(crossprod(region$basis, top$gradient)^2) < 0.1
  is_top <- top$value > -Inf && (is_level || region$on_bound || isTRUE(sizes$kinked))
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

# A likelihood that has not dropped within this many times the cut-off is taken never to drop.
farthest_reach <- 100

# By how much the root of the deviance passes the cut-off. It is finite, as uniroot() needs.
deviance_excess <- function(top, value, cutoff) {
  min(sqrt(2 * max(top - value, 0)), 10 * cutoff) - cutoff
}

# The radius, in standard errors, at which `excess` comes to 0, or Inf if it never does.
crossing <- function(excess, cutoff) {
  inner <- c(0, -cutoff)
  for (radius in cutoff * c(1.1, 1.5, 2.5, 5, 15, farthest_reach)) {
    beyond <- excess(radius)
    if (beyond >= 0) {
      ends <- c(inner[[1]], radius)
      return(
        stats::uniroot(
          excess,
          ends,
          f.lower = inner[[2]],
          f.upper = beyond,
          tol = 1e-4 * cutoff
        )$root
      )
    }
    inner <- c(radius, beyond)
  }
  Inf
}

# Where the ray along `direction` leaves the region: its `theta`, its `place` in the basis, which
# parameters are `free` of their bounds, and the edge's `normal`, which is NULL if there is no edge.
edge_along <- function(region, direction, cutoff) {
  direction <- direction / sqrt(sum(direction^2))
  step <- drop(region$basis %*% direction)
  theta_at <- function(radius) within_bounds(region, region$centre + radius * step)
  radius <- cutoff
  slope <- NULL
  if (!is.null(region$likelihood)) {
    excess <- function(radius) {
      point <- point_at(region$likelihood, theta_at(radius), region$settings)
      slope <<- point$gradient
      deviance_excess(region$top, point$value, cutoff)
    }
    radius <- crossing(excess, cutoff)
  }
  has_edge <- radius < Inf
  radius <- min(radius, farthest_reach * cutoff)
  theta <- theta_at(radius)
  free <- theta == region$centre + radius * step
  normal <- if (is.null(slope)) {
    direction
  } else if (has_edge) {
    -drop(crossprod(region$basis, slope * free))
  }
  list(theta = theta, place = radius * direction, free = free, normal = normal)
}

# Both ways along each axis and, while they are few, along the diagonals between two.
probe_directions <- function(rank) {
  axes <- diag(rank)
  if (rank %in% 2:4) {
    pairs <- utils::combn(rank, 2)
    first <- axes[, pairs[1, ], drop = FALSE]
    axes <- cbind(axes, first + axes[, pairs[2, ]], first - axes[, pairs[2, ]])
  }
  asplit(cbind(axes, -axes), 2)
}

# The point of the region at which `sign` times a function is greatest. `evaluate(point)` gives a
# list with the function's `value` and `gradient`, and is joined to the point. `gradient` is that at
# the centre, or NULL if it is no guide. The search ends when it expects to gain less than the share
# `precision` of the distance from the centre, or after `visits` more points.
extreme_point <- function(region, evaluate, gradient, sign, cutoff, precision, visits) {
  visit <- function(direction) {
    point <- edge_along(region, as.vector(direction), cutoff)
    point <- c(point, evaluate(point))
    point$height <- sign * point$value
    point$slope <- sign * drop(crossprod(region$basis, point$gradient * point$free))
    point$rise <- sum(point$slope * point$place)
    point
  }
  lead <- if (!is.null(gradient)) sign * crossprod(region$basis, gradient)
  points <- if (any(lead != 0)) list(visit(lead))
  enough <- precision * cutoff * sqrt(sum(lead^2))
  best <- if (length(points) > 0 && is_bent(region, points[[1]], cutoff)) {
    centre <- list(theta = region$centre, gradient = gradient)
    ridge_point(region, evaluate, centre, sign, cutoff, points[[1]], enough)
  }
  if (is.null(best) || identical(best, points[[1]]) || points[[1]]$rise < 0) {
    straight <- straight_extreme(region, evaluate, visit, points, sign, precision, visits)
    if (!isTRUE(best$height > straight$height)) best <- straight
  }
  for (theta in region$weak_points) {
    start <- c(list(theta = theta), evaluate(list(theta = theta), exactly = TRUE))
    best <- ridge_point(region, evaluate, start, sign, cutoff, best, enough)
  }
  best
}

# The search along straight rays, from the `points` visited so far: one, or none.
straight_extreme <- function(region, evaluate, visit, points, sign, precision, visits) {
  turned <- length(points) > 0 && points[[1]]$rise < 0
  if (turned) {
    points <- c(points, list(turning_point(region, evaluate, points[[1]], sign)))
  }
  if (length(points) == 0 || turned || region$on_bound || isTRUE(region$has_corner)) {
    points <- c(points, lapply(probe_directions(ncol(region$basis)), visit))
  }
  best <- points[[which.max(vapply(points, `[[`, 0, "height"))]]
  if (isTRUE(best$rise > 0) && !isTRUE(region$has_corner)) {
    best <- follow_edge(visit, best, precision, visits)
  }
  best
}

# The highest point between the centre and an `edge` at which the function is already falling.
turning_point <- function(region, evaluate, edge, sign) {
  at <- function(share) {
    theta <- region$centre + share * (edge$theta - region$centre)
    point <- list(theta = theta, place = share * edge$place, normal = edge$normal)
    point <- c(point, evaluate(point, exactly = TRUE))
    c(point, list(height = sign * point$value))
  }
  height <- function(share) min(at(share)$height, .Machine$double.xmax)
  at(stats::optimize(height, 0:1, maximum = TRUE, tol = 0.01)$maximum)
}

# Climbs over directions from the point `start`. On a round edge, a linear function has a curvature
# of 1 in these units, so that BFGS's first step is the right one.
follow_edge <- function(visit, start, precision, visits) {
  best <- point <- start
  place <- origin <- start$place / sqrt(sum(start$place^2))
  depth <- function(direction) {
    if (!identical(direction, place)) {
      visits <<- visits - 1
      if (visits < 0 || best$height == Inf) {
        return(Inf)
      }
      place <<- direction
      point <<- visit(direction)
      if (point$height > best$height) best <<- point
    }
    (start$height - point$height) / start$rise
  }
  slope <- function(direction) {
    # The radius moves with the direction, so as to stay on the edge.
    along <- point$slope - point$normal * point$rise / sum(point$normal * point$place)
    along <- along * sqrt(sum(point$place^2) / sum(direction^2))
    gain <- sum(along^2) / (2 * point$rise^2)
    if (is.finite(gain) && gain > precision) -along / start$rise else 0 * direction
  }
  if (any(slope(origin) != 0)) {
    stats::optim(origin, depth, slope, method = "BFGS", control = list(maxit = visits + 1))
  }
  best
}

# The end on the side `sign` of one parameter's interval, or its `bound` if nothing stops it sooner.
parameter_end <- function(region, name, sign, cutoff, bound) {
  if (is.null(region$likelihood) || region$has_corner) {
    gradient <- as.double(names(region$centre) == name)
    evaluate <- function(point, ...) list(value = point$theta[[name]], gradient = gradient)
    end <- extreme_point(region, evaluate, gradient, sign, cutoff, 1e-6, 50)$value
    edge <- (if (sign < 0) region$lower else region$upper)[[name]]
    return(if (end == edge) bound else end)
  }
  parts <- region$likelihood$parts %||% list(region$likelihood)
  part <- Find(function(part) name %in% part$parameters, parts)
  theta <- region$centre[part$parameters]
  top <- point_at(part, theta, region$settings)$value
  step <- sign * sqrt(region$covariance[name, name])
  value_at <- function(radius) within_bounds(region, region$centre + radius * step)[[name]]
  # Bounds that meet hold the parameter still. Each climb starts from the last point inside.
  excess <- function(radius) {
    part$lower[[name]] <- part$upper[[name]] <- value_at(radius)
    point <- optimise_locally(part, within_bounds(part, theta), region$settings)
    beyond <- deviance_excess(top, point$value, cutoff)
    if (beyond < 0) {
      theta <<- point$theta
    }
    beyond
  }
  radius <- crossing(excess, cutoff)
  if (radius == Inf) bound else value_at(radius)
}

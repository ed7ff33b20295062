# From a starting point to the maximum near it: rounds of optim()'s BFGS, each in coordinates that
# make the information the identity, so that a unit step is about a standard error.

# Below this eigenvalue of their correlations, scores are collinear to within rounding.
collinear_limit <- 1e-13

# A point: `theta`, and the log-likelihood's `value` and `gradient` there.
point_at <- function(likelihood, theta, settings) {
  found <- log_likelihood(likelihood, theta, settings)
  list(theta = theta, value = found$value, gradient = found$gradient[, 1])
}

within_bounds <- function(likelihood, theta) {
  theta[] <- pmin.int(pmax.int(theta, likelihood$lower), likelihood$upper)
  theta
}

# Which parameters the gradient holds against a bound.
on_bound <- function(likelihood, point) {
  (point$theta <= likelihood$lower & point$gradient <= 0) |
    (point$theta >= likelihood$upper & point$gradient >= 0)
}

far_from_scale <- function(likelihood, theta) abs(decades(likelihood, theta)) > 2 & theta != 0

# Far out on a ridge the gradient vanishes, and any curvature is only rounding.
is_astray <- function(likelihood, theta) any(decades(likelihood, theta) > 4)

has_score <- function(likelihood) !likelihood$parameters %in% likelihood$thresholds

# The scores' outer product, estimated from a sample of the rows.
rough_information <- function(likelihood, theta, settings) {
  part <- thin(likelihood, 4096)
  score_variance(row_scores(part, theta, settings), length(theta)) * (likelihood$rows / part$rows)
}

# `basis` has a row for each parameter, and columns that move the `free` ones and whiten their
# `information`. `size` is the root of its diagonal, and `flat` marks the columns along which it
# is singular.
whiten <- function(likelihood, theta, information, free) {
  size <- sqrt(diag(information))
  extent <- pmax.int(abs(theta), likelihood$hints$scales)
  blank <- !is.finite(size * extent) | size * extent < 1e-5
  size[blank] <- 1 / extent[blank]
  information[outer(blank, blank, "|")] <- 0
  correlation <- information / tcrossprod(size)
  correlation[!is.finite(correlation)] <- 0
  basis <- matrix(0, length(free), sum(free))
  if (!any(free)) {
    return(list(basis = basis, size = size, flat = logical()))
  }
  axes <- eigen(correlation[free, free, drop = FALSE], symmetric = TRUE)
  lengths <- 1 / sqrt(pmax.int(axes$values, collinear_limit))
  basis[free, ] <- axes$vectors * tcrossprod(1 / size[free], lengths)
  list(basis = basis, size = size, flat = axes$values < collinear_limit)
}

# A round moves a parameter by at most this factor, or this many times its size. The information
# holds only near the round's start, and a longer step that gains in one parameter can throw another
# onto a plateau, such as that of tanh(b * x) at a huge b, where no gradient leads back.
trust_factor <- 10

# The point reached from `theta`, and whether it is `settled` at a proper maximum. Rounds take turns
# to move parameters by ratios, which straightens a valley like that of sigma * x^gamma, and by
# differences, which lets them change sign. It is near `enough` within that squared distance
# of the maximum, in standard errors.
optimise_locally <- function(likelihood, theta, settings, enough = 0) {
  point <- point_at(likelihood, theta, settings)
  if (point$value == -Inf) {
    return(c(point, settled = FALSE))
  }
  idle <- 0
  ratios <- TRUE
  for (round in 1:60) {
    before <- point
    free <- has_score(likelihood) & !on_bound(likelihood, point)
    information <- rough_information(likelihood, point$theta, settings)
    frame <- whiten(likelihood, point$theta, information, free)
    far <- far_from_scale(likelihood, point$theta)
    by_ratio <- ratios & (far | abs(point$theta) * frame$size > 2)
    region <- trust_region(likelihood, point, frame$basis, by_ratio)
    point <- bfgs_round(likelihood, point, region, enough, settings)
    # A round of ratios that was cut short goes on, unless it may be drawing a parameter to 0.
    ratios <- !ratios || (point$cut_short && !any(far))
    stationary <- point$stationary &&
      identical(free, has_score(likelihood) & !on_bound(likelihood, point))
    for (name in likelihood$jumps) {
      point <- cross_jumps(likelihood, point, name, settings)
    }
    gain <- point$value - before$value
    idle <- if (gain > (if (any(frame$flat, far)) 1e-3 else 1e-8)) 0 else idle + 1
    # After a long move the coordinates are stale, and a zero gradient in them proves little.
    scaled <- by_ratio | far_from_scale(likelihood, point$theta)
    stationary <- stationary && gain < 20 && all(abs(point$theta / before$theta - 1)[scaled] < 0.5)
    astray <- is_astray(likelihood, point$theta)
    if (any(stationary, idle == 2, astray & gain < 1)) break
  }
  point$settled <- !any(frame$flat, astray) && (stationary || (likelihood$kinked && idle == 2))
  point
}

# The coordinates of a round: which parameters move `by_ratio`, the `room` for each one's shift, and
# a `basis`. If the scoring step would take over half the room, the basis is `damped` as in
# Marquardt (1963). That shortens the step along the weak directions only.
trust_region <- function(likelihood, point, basis, by_ratio) {
  room <- trust_factor * pmax.int(abs(point$theta), likelihood$hints$scales)
  room[by_ratio] <- log(trust_factor) * abs(point$theta[by_ratio])
  region <- list(by_ratio = by_ratio, room = room, basis = basis, damped = FALSE)
  step <- basis %*% crossprod(basis, point$gradient)
  if (!isTRUE(any(abs(step) > room / 2)) || !all(is.finite(basis / room))) {
    return(region)
  }
  axes <- svd(basis / room, nu = 0)
  basis <- basis %*% axes$v
  pull <- drop(crossprod(basis, point$gradient))
  dampings <- 2^(0:120) / max(axes$d)^2
  shrinks <- 1 / (1 + outer(axes$d^2, dampings))
  fits <- colSums(abs(basis %*% (pull * shrinks)) > room / 2) == 0
  shrink <- shrinks[, match(TRUE, fits, length(fits))]
  replace(region, c("basis", "damped"), list(basis * rep(sqrt(shrink), each = nrow(basis)), TRUE))
}

# The best point that BFGS reaches from `start`, and whether it is `stationary`. The round is
# `cut_short` once it has gone half as far as it may. It also ends once three steps have had to
# be shortened, which shows that its coordinates no longer suit.
bfgs_round <- function(likelihood, start, region, enough, settings) {
  # A smaller gradient promises a gain that rounding would hide.
  negligible <- max(likelihood$rounding * (abs(start$value) + likelihood$rows), enough)
  origin <- start$theta
  basis <- region$basis
  place <- numeric(ncol(basis))
  best <- point <- c(start, list(whitened = crossprod(basis, start$gradient), reach = 0))
  losses <- 0
  visit <- function(u) {
    if (identical(u, place)) {
      return(point)
    }
    shift <- drop(basis %*% u)
    reach <- max(abs(shift) / region$room)
    if (!isTRUE(reach <= 1)) {
      return(list(value = -Inf))
    }
    stretch <- exp(replace(shift / origin, !region$by_ratio, 0))
    wanted <- origin * stretch + shift * !region$by_ratio
    found <- point_at(likelihood, within_bounds(likelihood, wanted), settings)
    found$whitened <- crossprod(basis, found$gradient * stretch * (found$theta == wanted))
    found$reach <- reach
    if (!all(is.finite(found$whitened))) {
      found$value <- -Inf
    }
    if (found$value > best$value) {
      best <<- found
    } else if (point$value == best$value) {
      losses <<- losses + 1
    }
    place <<- u
    point <<- found
    found
  }
  # optim() stops at a zero gradient.
  descent <- function(at) {
    -at$whitened * (sum(at$whitened^2) >= negligible && at$reach < 0.5 && losses < 3)
  }
  if (isTRUE(sum(point$whitened^2) >= negligible)) {
    stats::optim(
      place,
      function(u) start$value - visit(u)$value,
      function(u) descent(visit(u)),
      method = "BFGS",
      control = list(maxit = 15 + 2 * length(place), reltol = 0)
    )
  }
  list(
    theta = best$theta,
    value = best$value,
    gradient = best$gradient,
    cut_short = best$reach >= 0.5,
    stationary = !region$damped && isTRUE(sum(best$whitened^2) < 1e4 * negligible)
  )
}

# `theta` in each column, but for the parameter `name`, which takes each of `values`.
varied <- function(theta, name, values) {
  trials <- matrix(theta, length(theta), length(values), dimnames = list(names(theta), NULL))
  trials[name, ] <- values
  trials
}

# The log-likelihood's `value` at each `place` of one parameter, on grids that close in on the best.
zoom_along <- function(likelihood, theta, name, settings) {
  ends <- range(likelihood$hints$landmarks[[name]] %||% (c(-2, 4) * theta[[name]]))
  place <- value <- numeric()
  for (drop in c(4, 2, 0.5, 0)) {
    grid <- seq(ends[[1]], ends[[2]], length.out = 41)
    trials <- within_bounds(likelihood, varied(theta, name, c(theta[[name]], grid)))
    place <- c(place, trials[name, ])
    value <- c(value, log_likelihood(likelihood, trials, settings)$value)
    ends <- range(place[value >= max(value) - drop]) + c(-1, 1) * (grid[[2]] - grid[[1]])
  }
  list(place = place, value = value)
}

# A gradient does not see jumps, so a parameter that causes them is also searched for on a grid.
cross_jumps <- function(likelihood, point, name, settings) {
  line <- zoom_along(likelihood, point$theta, name, settings)
  if (max(line$value) <= point$value) {
    return(point)
  }
  point_at(likelihood, replace(point$theta, name, line$place[[which.max(line$value)]]), settings)
}

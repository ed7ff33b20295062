# The least and greatest values of many terms over a region (R/interval-region.R).
#
# Every point that is evaluated serves every term. Each of the ends, two a term, keeps its best
# point so far as its anchor. There the term is taken as linear and the deviance as quadratic, which
# gives the gain that is left and where to find it. The end with most to gain chooses the next
# point. So terms whose ends lie close together share a few evaluations, and all the work on terms
# is in vectors.
#
# A search is an environment. These have a value for each end, the lower ends first:
#   term, sign, cutoff  which end it is
#   height              sign times the best value so far
#   anchor              the number of the point that gave it, with its `mc_se` and `bias`
#   gain, step          what one more move should add, and the share of the full move to make
#   tries               the points that it has chosen
#   is_bent, is_turned  whether a ray met a bent edge, or one at which the term was falling
#   failure             NA, or why the term had no value at a point that the end was heading for

# Ends whose gradients lie within this cosine, 11 degrees, share their steps and their failures. The
# point of one is then within 2% of the other's extreme.
peer_cosine <- 0.98

# A point serves an end whose cut-off is within this share of its root. The error of moving it
# there, to first order, is about the share's square.
near_cutoff <- 0.1

# `evaluate(theta)` gives each term's `value` and `gradient`, with `mc_se`, `gradient_se` and
# `bias`, or else a `failure`. `centre` is the same at the region's centre. `cutoffs` and `range`
# have a row for each term and a column for each side. The result has matrices of that shape: the
# `value`, `mc_se`, `bias` and `failure` of each end. An end that failed is that of the range, and
# one whose cut-off is NA is not sought. Terms that are `flat` have no gradient to follow. The
# search also starts from each of the `weak` points.
region_extremes <- function(region, evaluate, centre, cutoffs, range, flat = FALSE, weak = NULL) {
  search <- new_search(region, evaluate, centre, cutoffs, range)
  improve_ends(search, skip_bent = TRUE)
  tilt_from(search, search$points[[1]], which(search$is_bent))
  is_odd <- region$on_bound || isTRUE(region$has_corner)
  probe_edge(search, which(search$wanted & (flat | is_odd)), diagonals = TRUE)
  probe_edge(search, which(search$is_turned & !(flat | is_odd)), diagonals = FALSE)
  improve_ends(search)
  for (point in weak) {
    point <- c(point, evaluate_point(search, point$theta))
    if (!is.null(point$value)) tilt_from(search, point, which(search$wanted))
  }
  improve_ends(search)
  # A gain that the search left, as too small to visit, still counts.
  gain <- ifelse(search$step == 1 & search$tries < thresholds$most_tries, search$gain, 0)
  value <- search$sign * search$height
  value <- move_within(value, search$sign * gain, search$range[search$term, , drop = FALSE])
  is_open <- !is.na(search$failure)
  value[is_open] <- search$range[is_open]
  ends <- list(value = value, mc_se = search$mc_se, bias = search$bias, failure = search$failure)
  lapply(ends, matrix, ncol = 2)
}

new_search <- function(region, evaluate, centre, cutoffs, range) {
  count <- nrow(cutoffs)
  term <- rep(seq_len(count), 2)
  sign <- rep(c(-1, 1), each = count)
  wanted <- !is.na(c(cutoffs))
  cutoff <- ifelse(wanted, c(cutoffs), 0)
  centre$gradient[!is.finite(centre$gradient)] <- 0
  origin <- list(theta = region$centre, root = 0, fall = 0 * region$centre, free = TRUE)
  centre <- with_frame(region, c(centre, origin, list(place = numeric(ncol(region$basis)))))
  reach <- cutoff * row_norms(centre$gradient %*% region$basis)[term]
  none <- logical(2 * count)
  fields <- list(
    start = sign * centre$value[term],
    limit = sign * c(range),
    height = sign * centre$value[term],
    anchor = none + 1,
    mc_se = centre$mc_se[term],
    bias = centre$bias[term],
    gain = reach * !isTRUE(region$has_corner),
    step = none + 1,
    tries = none + 0,
    is_bent = none,
    is_turned = none,
    failure = rep(NA_character_, 2 * count),
    points = list(centre),
    evaluated = list(),
    curvature = numeric(count)
  )
  given <- c("region", "evaluate", "range", "term", "sign", "cutoff", "wanted", "reach")
  list2env(c(mget(given), fields), parent = emptyenv())
}

# What `evaluate` gives for terms that are known exactly.
exact_terms <- function(value, gradient) {
  none <- numeric(length(value))
  list(
    value = value,
    gradient = gradient,
    mc_se = none,
    gradient_se = array(0, dim(gradient)),
    bias = none
  )
}

row_norms <- function(x) sqrt(.rowSums(x * x, nrow(x), ncol(x)))

# `value` moved by `change` to first order, on a scale on which it cannot leave its `range`.
move_within <- function(value, change, range) {
  room <- abs(value - range[cbind(seq_along(value), 1 + (change > 0))])
  bounded <- which(room < Inf)
  room <- room[bounded]
  share <- -expm1(-abs(change[bounded]) / pmax.int(room, 1e-300))
  change[bounded] <- sign(change[bounded]) * room * share
  value + change
}

# The length against which each end is judged, were it at `height`: its distance from the estimate.
# Near the end of its range that is measured on the logarithm of the room that is left.
end_scale <- function(search, height) {
  distance <- pmax.int(height - search$start, 0)
  room <- search$limit - height
  logged <- room * log1p(distance / pmax.int(room, 1e-300))
  scale <- pmax.int(pmin.int(distance, logged, na.rm = TRUE), pmax.int(distance, search$reach) / 20)
  replace(scale, is.na(scale), 0)
}

# The gain that is too small to go after.
negligible_gain <- function(search) {
  rounding <- 1e-12 * abs(search$height)
  pmax.int(
    thresholds$end_precision * end_scale(search, search$height),
    search$mc_se / 2,
    rounding,
    1e-300
  )
}

# Visits points until no end has much to gain.
improve_ends <- function(search, skip_bent = FALSE) {
  while (length(search$points) < thresholds$most_points) {
    is_live <- search$tries < thresholds$most_tries & !(skip_bent & search$is_bent)
    urgency <- is_live * search$step * pmin.int(search$gain, search$limit - search$height)
    urgency <- urgency / negligible_gain(search)
    end <- which.max(urgency)
    if (!isTRUE(urgency[end] > 1)) {
      break
    }
    from <- search$points[[search$anchor[[end]]]]
    peers <- search$anchor == search$anchor[[end]] & are_alike(search, from, end, peer_cosine)
    search$tries[peers] <- search$tries[peers] + 1
    if (is.null(from$moves)) {
      outcome <- follow_ridge(search, from, end, peers)
      search$gain[peers & !outcome$improved] <- 0
    } else {
      step_from(search, from, end, peers)
    }
  }
}

# For each end, its gradient at `point` in the point's frame.
end_slopes <- function(search, point) {
  search$sign * (point$gradient %*% point$frame)[search$term, , drop = FALSE]
}

# Which ends would go nearly where `end` does from `point`: within the angle of this `cosine`.
are_alike <- function(search, point, end, cosine) {
  slopes <- end_slopes(search, point)
  sizes <- row_norms(slopes)
  alike <- drop(slopes %*% slopes[end, ]) > cosine * sizes * sizes[[end]] &
    has_near_cutoff(search, search$cutoff[[end]])
  replace(alike, end, TRUE)
}

has_near_cutoff <- function(search, root) abs(search$cutoff - root) <= near_cutoff * search$cutoff

# One move of `end` from its anchor, along a straight line or on to the edge beyond it.
step_from <- function(search, from, end, peers) {
  region <- search$region
  cutoff <- search$cutoff[[end]]
  step <- search$step[[end]]
  gradient <- search$sign[[end]] * from$gradient[search$term[[end]], ]
  best <- best_move(from, gradient, cutoff)
  move <- step * best$move
  is_outward <- !is.null(from$has_edge) && best$cosine > 0
  point <- if (step == 1 || is_outward) {
    edge_point(region, from$place + move, cutoff)
  } else {
    with_frame(region, placed_point(region, from$place + move))
  }
  if (step == 1 && !isTRUE(region$has_corner) && !is_bent(region, point, cutoff)) {
    # Where the region is not round, the same gradient may lead further. That needs no evaluation.
    again <- best_move(point, gradient, cutoff)
    if (isTRUE(again$cosine < 1 - thresholds$end_precision / 2)) {
      other <- edge_point(region, point$place + again$move, cutoff)
      is_better <- sum(gradient * (other$theta - point$theta)) > 0
      if (is_better && !is_bent(region, other, cutoff)) point <- other
    }
  }
  outcome <- visit_point(search, point, end, peers)
  if (!is.null(point$has_edge) && !is.null(outcome$gradient)) {
    turned <- peers & outcome$outward < 0
    search$is_turned[turned] <- TRUE
    # Only a ray along the centre's gradient says how the region bends for this term.
    if (from$root == 0) {
      search$is_bent[turned & can_bend(region)] <- TRUE
      search$is_bent[(peers | outcome$improved) & is_bent(region, point, cutoff)] <- TRUE
    }
  }
  if (!is.null(outcome$gradient)) {
    # The secant of a term's derivative along the move says where it would turn.
    chord <- point$theta - from$theta
    before <- search$sign * drop(from$gradient %*% chord)[search$term]
    after <- search$sign * drop(outcome$gradient %*% chord)[search$term]
    turn <- before / pmax.int(before - after, 1e-300)
    turn <- turn * sqrt(sum((point$place - from$place)^2) / sum(move^2))
    failed <- peers & !outcome$improved
    share <- ifelse(!is_outward & before > 0 & after < 0, pmin.int(turn, 0.9), 1 / 3)
    search$step[failed] <- step * share[failed]
    search$failure[failed & after < 0] <- NA
    # Inside the region it also sets the next step, as in Barzilai and Borwein (1988).
    inside <- peers & outcome$improved & is.null(point$has_edge) & before > 0
    search$step[inside] <- pmin.int(step * pmin.int(turn[inside], 4), 1)
  }
}

# The `move` from `point`, as a place, to the greatest of a linear function with this `gradient`
# where the deviance is quadratic, and the `cosine` between the gradient and the edge's normal.
best_move <- function(point, gradient, cutoff) {
  slope <- drop(gradient %*% point$frame)
  slope <- slope / sqrt(sum(slope^2))
  fall <- drop(point$fall %*% point$frame)
  radius <- sqrt(max(cutoff^2 - point$root^2 + sum(fall^2), 0))
  list(
    move = drop(point$moves %*% (radius * slope - fall)),
    cosine = sum(slope * fall) / max(sqrt(sum(fall^2)), 1e-300)
  )
}

# Where a ray stops short of the cut-off, at a bound or a cliff, there is no more room along it.
edge_point <- function(region, direction, cutoff) {
  point <- with_frame(region, edge_along(region, direction, cutoff))
  if (point$root < 0.99 * cutoff) replace(point, "root", cutoff) else point
}

# Visits the edge along the least favourable curve of `end`, from its gradient at the point `from`.
# A point that is no better than the anchor, but promises to lead to one that is, is followed on.
follow_ridge <- function(search, from, end, peers) {
  for (round in 1:3) {
    gradient <- search$sign[[end]] * from$gradient[search$term[[end]], ]
    point <- tilted_edge(search$region, from$theta, gradient, search$cutoff[[end]])
    outcome <- visit_point(search, point, end, peers)
    if (is.null(outcome$gradient) || outcome$improved[[end]] || outcome$is_beaten[[end]]) {
      break
    }
    from <- list(theta = point$theta, gradient = outcome$gradient)
  }
  outcome
}

# Follows the least favourable curves of the `ends`, from their gradients at the point `from`.
tilt_from <- function(search, from, ends) {
  while (length(ends) > 0 && length(search$points) < thresholds$most_points) {
    end <- ends[[ceiling(length(ends) / 2)]]
    peers <- are_alike(search, from, end, peer_cosine)
    outcome <- follow_ridge(search, from, end, peers)
    is_served <- are_alike(search, from, end, 0.9) & (outcome$improved | outcome$is_beaten)
    ends <- setdiff(ends[!(is_served | (peers & outcome$is_valid))[ends]], end)
  }
}

# Visits the edge in every direction of probe_directions(), at the cut-offs of the `ends`.
probe_edge <- function(search, ends, diagonals) {
  directions <- probe_directions(ncol(search$region$basis), diagonals)
  while (length(ends) > 0) {
    end <- ends[[which.min(search$cutoff[ends])]]
    cutoff <- search$cutoff[[end]]
    peers <- seq_along(search$term) %in% ends & has_near_cutoff(search, cutoff)
    for (k in seq_len(ncol(directions))) {
      point <- edge_point(search$region, directions[, k], cutoff)
      visit_point(search, point, end, peers, may_predict = FALSE)
    }
    ends <- ends[!peers[ends]]
  }
}

# Evaluates the terms at a `point` that `end` chose, for itself and its `peers`, and moves there the
# anchor of every end that it improves.
visit_point <- function(search, point, end, peers, may_predict = TRUE) {
  nothing <- list(improved = FALSE, is_beaten = TRUE, is_valid = TRUE)
  if (is.null(point)) {
    return(nothing)
  }
  found <- (if (may_predict) predict_point(search, point$theta, end)) %||%
    evaluate_point(search, point$theta)
  if (!is.null(found$failure)) {
    search$failure[peers] <- found$failure
    search$step[peers] <- search$step[peers] / 2
    return(nothing)
  }
  point <- c(point, found)
  seen <- assess_point(search, point)
  improved <- (seen$is_valid & seen$height > search$height) %in% TRUE
  is_beaten <- (seen$height + seen$gain <= search$height + negligible_gain(search)) %in% TRUE
  search$points <- c(search$points, list(point))
  search$anchor[improved] <- length(search$points)
  search$height[improved] <- seen$height[improved]
  search$gain[improved] <- seen$gain[improved]
  search$mc_se[improved] <- point$mc_se[search$term[improved]]
  search$bias[improved] <- point$bias[search$term[improved]]
  # An end that has settled, or found its term to turn, does not lie where the term has no value.
  is_settled <- seen$outward < 0 | (seen$outward > 0 & seen$gain <= negligible_gain(search))
  search$failure[improved & is_settled] <- NA
  is_tilted <- is.null(point$moves)
  search$step[improved & (is_tilted | !peers)] <- 1
  # A term that falls outwards has its extreme inside, and not on the far edge.
  inward <- improved & seen$outward < 0 & !is_tilted
  search$step[inward] <- pmin.int(search$step[inward], 1 / 3)
  c(seen, list(improved = improved, is_beaten = is_beaten, gradient = point$gradient))
}

# For each end: whether `point` `is_valid` for it, its `height` there, the `gain` that would be
# left, and its derivative `outward`. A point a little off an end's own edge is moved on to it, to
# first order.
assess_point <- function(search, point) {
  term <- search$term
  value <- point$value[term]
  slopes <- end_slopes(search, point)
  if (isTRUE(search$region$has_corner)) {
    slopes[] <- 0
  }
  fall <- drop(point$fall %*% point$frame)
  size <- sqrt(sum(fall^2))
  outward <- drop(slopes %*% fall) / max(size, 1e-300)
  radius <- sqrt(pmax.int(search$cutoff^2 - point$root^2 + size^2, 0))
  scale <- end_scale(search, search$sign * value)
  shift <- outward * (radius - size)
  is_shifted <- has_near_cutoff(search, point$root) & outward > 0 & abs(shift) <= 0.15 * scale
  shift[!is_shifted %in% TRUE] <- 0
  # Noise along the edge lengthens a gradient, and so promises a gain that is not there.
  along <- rowSums(point$frame^2) - drop(point$frame %*% fall)^2 / max(size^2, 1e-300)
  noise <- drop(point$gradient_se^2 %*% along)[term]
  steepness <- sqrt(pmax.int(rowSums(slopes^2) - 2 * noise, outward^2))
  gain <- steepness * radius - outward * size - shift
  value <- move_within(value, search$sign * shift, search$range[term, , drop = FALSE])
  is_inside <- is_shifted | point$root <= 1.011 * search$cutoff
  list(
    is_valid = (search$wanted &
      is_inside &
      point$error[term] <= thresholds$end_precision * scale) %in%
      TRUE,
    height = search$sign * value,
    gain = ifelse(is.finite(value + gain), pmax.int(gain, 0), 0),
    outward = ifelse(is.finite(outward), outward, 0)
  )
}

# The terms at `theta`. Their gradients' change from the centre updates each one's `curvature`.
evaluate_point <- function(search, theta) {
  known <- Find(function(point) identical(point$theta, theta), search$evaluated)
  if (!is.null(known)) {
    return(known$found)
  }
  found <- search$evaluate(theta)
  place <- place_of(search$region, theta)
  if (is.null(found$failure)) {
    found$error <- numeric(length(found$value))
    basis <- search$region$basis
    change <- row_norms((found$gradient - search$points[[1]]$gradient) %*% basis)
    noise <- sqrt(drop(found$gradient_se^2 %*% rowSums(basis^2)))
    curvature <- pmax.int(change - 2 * noise, 0) / max(sqrt(sum(place^2)), 1e-300)
    search$curvature <- pmax.int(search$curvature, replace(curvature, is.na(curvature), Inf))
    found$gradient[!is.finite(found$gradient + found$value)] <- 0
  }
  search$evaluated <- c(search$evaluated, list(list(theta = theta, place = place, found = found)))
  found
}

# The terms at `theta` to first order from an evaluated point nearby, with the `error` that their
# curvature allows. NULL if that is too much for `end`, or if there is no other term to share with.
predict_point <- function(search, theta, end) {
  place <- place_of(search$region, theta)
  gaps <- vapply(search$evaluated, function(point) sum((point$place - place)^2), 0)
  if (nrow(search$range) == 1 || !any(gaps <= sum(place^2) / 4)) {
    return(NULL)
  }
  near <- search$evaluated[[which.min(gaps)]]
  found <- near$found
  if (!is.null(found$failure)) {
    return(NULL)
  }
  change <- drop(found$gradient %*% (theta - near$theta))
  found$value <- move_within(found$value, change, search$range)
  found$error <- search$curvature * min(gaps) / 2
  scale <- end_scale(search, search$sign * found$value[search$term])
  if (isTRUE(found$error[[search$term[[end]]]] <= thresholds$end_precision * scale[[end]])) found
}

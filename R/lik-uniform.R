# The uniform law's maximum. It is where an end of the range meets the data, so it has no zero score
# and no information matrix. As for a threshold, the variance is the likelihood's mean square about
# the estimate.

# `density` where x is in the range, to within the rounding of its ends.
within_uniform <- function(x, args, density) {
  slack <- node(1e-15 * sqrt(args$min^2 + args$max^2))
  if_less(x, node(args$min - slack), NaN, if_less(node(args$max + slack), x, NaN, density))
}

# The two ends as `offset + slopes %*% theta`.
uniform_edges <- function(args, free, form) {
  along <- leaves("parameter", free)
  slopes <- unlist(lapply(args, gradient_of, along))
  if (is.list(slopes)) {
    abort_mcerror(
      c(
        "To be fitted, the ends of a unif law must be linear in the parameters.",
        i = "Write them as in {.code ~ unif(0, b)} or {.code ~ unif(m - h, m + h)}."
      ),
      "bad_formula"
    )
  }
  if (form$thresholds > 0 && is_node(args$min)) {
    abort_mcerror(
      c(
        "With {.arg truncation}, the data cannot show where a unif law starts.",
        i = "Give {.var {leaf_names(args['min'], 'parameter')}} in {.arg fixed}."
      ),
      "not_identified"
    )
  }
  list(
    offset = vapply(args, replace_nodes, 0, along, lapply(along, function(leaf) 0)),
    slopes = matrix(as.double(slopes), 2, byrow = TRUE)
  )
}

uniform_optimum <- function(likelihood, settings) {
  free <- likelihood$parameters
  edges <- likelihood$edges
  table <- likelihood$data$table
  x <- table$value
  exact <- if (is.null(table$censored)) x else x[table$censored == 0]
  extremes <- c(min(exact), max(x))
  if (qr(edges$slopes)$rank < length(free)) {
    fault <- list(kind = "not_identified", parameters = free)
    return(list(theta = likelihood$hints$scales, value = -Inf, fault = fault))
  }
  # With two parameters each direction moves one end, and their errors are nearly independent.
  directions <- if (length(free) == 2) solve(edges$slopes) else diag(length(free))
  theta <- stats::setNames(qr.solve(edges$slopes, extremes - edges$offset), free)
  variances <- numeric(length(free))
  # The upper end goes first: until it clears a censored value, the likelihood is zero.
  for (k in rev(seq_along(free))) {
    ends <- edges$offset + drop(edges$slopes %*% theta)
    reach <- 20 * diff(range(x, ends)) * length(x) / length(exact)
    speeds <- if (length(free) == 2) diag(2)[, k] else edges$slopes[, k]
    limits <- covering_steps(ends, speeds, extremes, reach)
    height <- function(steps) {
      log_likelihood(likelihood, theta + outer(directions[, k], steps), settings)$value
    }
    top <- top_of_line(height, limits)
    theta <- theta + directions[, k] * top$place
    variances[[k]] <- top$variance
  }
  optimum <- list(theta = theta, value = log_likelihood(likelihood, theta, settings)$value)
  if (optimum$value == -Inf) {
    return(c(optimum, list(fault = list(kind = "no_likelihood", parameters = free))))
  }
  rownames(directions) <- free
  covariance <- delta_covariance(directions, diag(variances, length(free)))
  c(optimum, list(covariances = list(information = covariance, sandwich = covariance)))
}

# The steps for which `ends`, moving at `speeds`, cover the data's `extremes`. Its first
# limit makes the range narrowest. Where nothing stops the range from widening, `reach` does.
covering_steps <- function(ends, speeds, extremes, reach) {
  touching <- (extremes - ends) / speeds
  outward <- speeds * c(-1, 1)
  limits <- c(max(touching[outward > 0], -Inf), min(touching[outward < 0], Inf))
  limits <- if (sum(outward) < 0) rev(limits) else limits
  if (is.infinite(limits[[2]])) {
    limits[[2]] <- limits[[1]] + reach / sum(outward)
  }
  limits
}

# The `place` between two limits where the log-likelihood `height` is greatest, and its `variance`.
top_of_line <- function(height, limits) {
  place <- limits[[1]] + diff(limits) * c(0, 10^seq(-10, 0, by = 0.1))
  value <- height(place)
  best <- which.max(value)
  top <- place[[best]]
  if (isTRUE(diff(range(value)) < 1e-9)) {
    top <- mean(limits)
  } else if (best > 1) {
    around <- range(place[c(best - 1, min(best + 1, length(place)))])
    top <- stats::optimize(height, around, maximum = TRUE, tol = 1e-9 * diff(around))$maximum
    closer <- top + outer(c(-2, 2) * diff(around), 10^seq(-4, 0, by = 0.1))
    place <- c(place, closer)
    value <- c(value, height(c(closer)))
  }
  list(place = top, variance = mean_square_about(list(place = place, value = value), top))
}

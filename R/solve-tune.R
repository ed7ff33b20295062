# Sets, from pilot paths, the constants that gradients need. None is left for the user to choose,
# and none depends on the units.

# The run, tuned for `paths` paths on the grid `times`. NULL if its kernels cannot be trusted.
tune_run <- function(run, times, paths) {
  plan <- run$plan
  centres <- centre_name(seq_along(plan$horizons))
  if (plan$is_centred && !run$has_centres) {
    means <- pilot(average_paths, run, plan$main, times, 1024)
    run$values[centres] <- colMeans(means$means)[plan$outputs[, 1]]
    run$has_centres <- TRUE
  }
  if (!is.null(plan$gaps)) {
    count <- length(plan$gaps$emitted) - 1
    gaps <- pilot(
      keep_paths,
      run,
      plan$gaps,
      times,
      floor(max(min(paths / 16, 2^21 / count, 2^17), 2048))
    )
    widths <- apply(
      gaps[, seq_len(count), drop = FALSE],
      2,
      kernel_bandwidth,
      gaps[, count + 1],
      paths
    )
    if (anyNA(widths)) {
      return(NULL)
    }
    run$values[bandwidth_name(seq_len(count))] <- widths
  }
  if (length(plan$differenced) > 0 && is.null(run$shifts)) {
    run$shifts <- sapply(plan$differenced, difference_shifts, run, times, simplify = FALSE)
  }
  run
}

# The half-width that holds a small share of the probability on the rarer side of zero. That share
# shrinks with the number of paths, so that the kernel's bias stays well under its standard error.
# NA if paths sit exactly on the edge, where the density has a jump.
kernel_bandwidth <- function(gaps, weights, paths) {
  usable <- is.finite(gaps)
  if (sum(usable) < 100 || any(gaps[usable] == 0)) {
    return(NA_real_)
  }
  sides <- lapply(c(1, -1), function(sign) {
    kept <- which(usable & sign * gaps > 0)
    kept <- kept[order(sign * gaps[kept])]
    list(distance = sign * gaps[kept], mass = cumsum(weights[kept]), total = sum(weights[kept]))
  })
  sides <- sides[order(vapply(sides, `[[`, 0, "total"))]
  rarer <- length(sides[[1]]$distance)
  share <- min(0.4, 2 * (paths * max(rarer, 1) / length(gaps))^-0.2)
  width <- if (rarer * share >= 8) {
    min(vapply(
      sides,
      function(side) side$distance[[which.max(side$mass >= share * sides[[1]]$total)]],
      0
    ))
  } else {
    # Too few to count: take the tail's scale from the paths that reach furthest into it.
    tail <- utils::head(c(-rev(sides[[1]]$distance), sides[[2]]$distance), 30)
    share * mean(max(tail) - tail)
  }
  if (width > 0) width else NA_real_
}

# The shifts down and up for a central difference: as wide as they can be, which keeps the noise
# low, while they move no term by more than a twentieth of its spread, which keeps the bias low.
difference_shifts <- function(name, run, times) {
  value <- run$values[[name]]
  room <- c(
    value - max(run$lower[name], -Inf, na.rm = TRUE),
    min(run$upper[name], Inf, na.rm = TRUE) - value
  )
  at <- function(shift) {
    values <- replace(run$values, name, value + shift)
    pilot(average_paths, run, run$plan$values_alone, times, 8192, values)
  }
  centre <- at(0)
  means <- colMeans(centre$means)
  spread <- sqrt(centre$scatter / 8192)
  # A rare event's spread is far above its mean, and its mean is then the scale of its curvature.
  allowed <- ifelse(means^2 < spread^2 & run$nonnegative, 0.1 * means, 0.05 * spread)
  allowed <- ifelse(allowed > 0, allowed, pmax(1e-3 * abs(means), 1e-300))
  excess_at <- function(shift) {
    moves <- lapply(c(-shift, shift) * (room > 0), function(s) colMeans(at(s)$means) - means)
    max(abs(unlist(moves)) / allowed)
  }
  widest <- min(room[room > 0] / 2)
  shift <- min(0.04 * if (value == 0) 1 else abs(value), widest)
  excess <- excess_at(shift)
  if (isTRUE(excess < 1e-3)) {
    # A share of a parameter that is all but zero would carry no path across a comparison.
    # Where the model breaks down first, the parameter has no effect worth finding.
    for (wider in unique(pmin(shift * 30^(1:12), widest))) {
      found <- attempt(excess_at(wider))
      if (has_failed(found) || !is.finite(found)) {
        break
      }
      if (found > 0.03) {
        shift <- wider
        excess <- found
        break
      }
    }
  }
  for (round in 1:8) {
    if (isTRUE(excess <= 1.5)) {
      break
    }
    shift <- shift / min(excess, 10, na.rm = TRUE)
    excess <- excess_at(shift)
  }
  c(-shift, shift) * (room > 0)
}

# The multiple of its control that leaves each term the least variance, which is a parabola in it.
choose_controls <- function(run, times) {
  terms <- run$request$terms
  if (!any(vapply(terms, function(term) isTRUE(term$has_control), NA))) {
    return(run)
  }
  controls <- control_name(seq_along(terms))
  variance <- function(multiple) {
    glimpse_terms(run, times, values = replace(run$values, controls, multiple))$spread^2
  }
  middle <- variance(0)
  step <- sqrt(middle)
  ends <- lapply(c(-1, 1), function(side) variance(side * step))
  best <- step * (ends[[1]] - ends[[2]]) / (2 * (ends[[1]] + ends[[2]] - 2 * middle))
  run$values[controls] <- ifelse(is.finite(best), best, 0)
  run
}

# Sets, from pilot paths, the constants that gradients need. None is left for the user to choose,
# and none depends on the units.

# The run, tuned for `paths` paths on the grid `times`. NULL if its windows cannot be trusted.
tune_run <- function(run, times, paths) {
  plan <- run$plan
  if (!is.null(plan$gaps)) {
    size <- min(max(paths / 4, 4096), max(2^22 / length(plan$gaps$names), 4096), 2^19)
    gaps <- keep_paths(
      plan$gaps$program,
      run$values,
      path_grid(times, plan$gaps$timetable),
      pilot_draw(run, floor(size)),
      run$settings
    )
    widths <- apply(gaps, 2, window_width, paths)
    if (anyNA(widths)) {
      return(NULL)
    }
    run$values[plan$gaps$names] <- widths
  }
  if (length(plan$differenced) > 0 && is.null(run$shifts)) {
    grid <- path_grid(times, plan$timetable)
    run$shifts <- sapply(plan$differenced, difference_shifts, run, grid, simplify = FALSE)
  }
  centres <- centre_name(seq_along(plan$horizons))
  if (plan$has_score && !centres[[1]] %in% names(run$values)) {
    # A score has mean zero, so subtracting a term's mean changes only the noise.
    run$values[centres] <- 0
    grid <- path_grid(times, plan$timetable)
    pilot <- average_paths(plan$program, run$values, grid, pilot_draw(run, 1024), run$settings)
    run$values[centres] <- colMeans(pilot$means)[plan$outputs[, 1]]
  }
  run
}

# The half-width that holds a small share of the paths on the rarer side of zero. That share shrinks
# with the number of paths, so that the window's bias stays well under its standard error. NA if
# paths sit exactly on the edge, where the density has a jump.
window_width <- function(gaps, paths) {
  gaps <- gaps[is.finite(gaps)]
  if (length(gaps) < 100 || any(gaps == 0)) {
    return(NA_real_)
  }
  sides <- list(gaps[gaps > 0], -gaps[gaps < 0])
  sides <- sides[order(lengths(sides))]
  rarer <- length(sides[[1]])
  share <- min(0.4, 2 * (paths * max(rarer, 1) / length(gaps))^-0.2)
  nearest <- function(side, k) sort(side, partial = k)[seq_len(k)]
  width <- if (rarer * share >= 8) {
    min(vapply(sides, function(side) max(nearest(side, round(rarer * share))), 0))
  } else {
    # Too few to count: take the tail's scale from the paths that reach furthest into it.
    tail <- nearest(c(-sides[[1]], sides[[2]]), 30)
    share * mean(max(tail) - tail)
  }
  if (width > 0) width else NA_real_
}

# The shifts down and up for a central difference: as wide as they can be, which keeps the noise
# low, while they move no term by more than a twentieth of its spread, which keeps the bias low.
difference_shifts <- function(name, run, grid) {
  value <- run$values[[name]]
  room <- c(value - run$lower[[name]], run$upper[[name]] - value)
  at <- function(shift) {
    values <- replace(run$values, name, value + shift)
    average_paths(run$plan$values_alone, values, grid, pilot_draw(run, 8192), run$settings)
  }
  centre <- at(0)
  means <- colMeans(centre$means)
  spread <- sqrt(centre$scatter / 8192)
  # A rare event's spread is far above its mean, and its mean is then the scale of its curvature.
  allowed <- ifelse(means^2 < spread^2 & run$nonnegative, 0.1 * means, 0.05 * spread)
  allowed <- ifelse(allowed > 0, allowed, pmax(1e-3 * abs(means), 1e-300))
  shift <- min(0.04 * if (value == 0) 1 else abs(value), room[room > 0] / 2)
  for (attempt in 1:8) {
    shifts <- c(-shift, shift) * (room > 0)
    excess <- max(vapply(shifts, function(s) max(abs(colMeans(at(s)$means) - means) / allowed), 0))
    if (isTRUE(excess <= 1.5)) {
      break
    }
    shift <- shift / min(excess, 10, na.rm = TRUE)
  }
  shifts
}

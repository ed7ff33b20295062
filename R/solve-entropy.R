# Fits tilts (R/path-tilt.R) to a rare term, by the cross-entropy method (Rubinstein and Kroese
# 2004).

most_tilts <- 8

log_sum <- function(x) if (length(x) == 0) -Inf else max(x) + log(sum(exp(x - max(x))))

# A drift for each phase needs more paths to settle it.
tilt_pilot_paths <- function(run) {
  steps <- length(run$times) - 1
  if (steps > 1 && steps + run$rate * max(run$times) < 200) 8192 else 1024
}

# Paths of a run with one term under `tilt`, beside the `others` already chosen. They give the log
# of the term's second moment under the mixture of those (or under `tilt`, if there are none) and
# with no tilt, and for the part of the term that falls to `tilt`, the `effective` number of paths
# in 1,024, and the `sums`.
tilt_sample <- function(run, tilt, others = list()) {
  paths <- tilt_pilot_paths(run)
  runs <- lapply(if (length(others) > 0) others else list(tilt), function(rival) {
    keep_pilot(with_values(run, tilt_values(list(tilt, rival))), run$plan$sums, paths)$kept
  })
  rivals <- vapply(runs, function(kept) kept[, 3], numeric(paths))
  used <- is.finite(rowSums(runs[[1]]) + rowSums(rivals)) & abs(runs[[1]][, 1]) > 1e-280
  kept <- runs[[1]][used, , drop = FALSE]
  # The others' densities, over that of `tilt`.
  overlap <- rowSums(exp(pmax(pmin(kept[, 2] - rivals[used, , drop = FALSE], 600), -600)))
  log_mass <- log(abs(kept[, 1])) + kept[, 2]
  mass <- exp(log_mass - max(log_mass, -Inf)) / (1 + overlap)
  sums <- drop(crossprod(mass, kept)) / sum(mass)
  list(
    tilt = tilt,
    effective = if (length(mass) == 0) 0 else 1024 / paths / sum(proportions(mass)^2),
    log_square = log_sum(2 * log_mass - log(overlap / length(runs))),
    log_plain_square = log_sum(log_mass + log(abs(kept[, 1]))),
    sums = lapply(run$plan$sums$columns, function(columns) sums[columns])
  )
}

# The tilt under which the paths that carry the term are most likely.
next_tilt <- function(sample) {
  sums <- sample$sums
  tilt <- sample$tilt
  tilt$drift[] <- sums$noise / pmax(sums$time, 1e-300)
  if (sums$exposure > 0) {
    tilt$rate <- max(sums$marks / sums$exposure, 0.05)
  }
  # A single draw is steered by its normal number, which reaches both tails.
  if (sums$exposure > 0 && sums$raised > 0) {
    tilt$power <- min(max(sums$rarity / sums$raised, 0.1), 16)
    if (tilt$share < 1) tilt$share <- min(sums$raised / sums$marks, 0.9)
  }
  tilt
}

# About how many marks a path draws.
mark_count <- function(run) max(run$rate * max(run$times), 1)

# Tilts that push the noise `size` standard deviations in each plain direction.
bold_tilts <- function(run, size) {
  neutral <- new_tilt(run$plan$motions)
  horizon <- max(run$times)
  # Each motion is pushed throughout, and in each phase alone.
  lengths <- diff(c(phase_edges(run$times), horizon))
  spans <- unique(c(list(which(lengths > 0)), which(lengths > 0)))
  pushes <- expand.grid(
    motion = seq_len(run$plan$motions),
    sign = c(1, -1),
    span = seq_along(spans)
  )
  pushed <- function(motion, sign, span) {
    phases <- spans[[span]]
    neutral$drift[phases, motion] <- sign * size / sqrt(sum(lengths[phases]))
    neutral
  }
  push <- 1 + size / sqrt(mark_count(run))
  changes <- if (run$rate > 0) {
    list(
      list(rate = sqrt(push) * max(1 / (run$rate * horizon), 1), power = sqrt(push)),
      list(power = 1 / push),
      list(power = min(4 * size, 16), share = 0.9 / mark_count(run))
    )
  }
  c(.mapply(pushed, pushes, NULL), lapply(changes, utils::modifyList, x = neutral))
}

# The best of a few rounds. `sample(tilt, others)` runs tilt_sample().
improve_tilt <- function(best, sample, others = list()) {
  for (iteration in 1:6) {
    better <- sample(next_tilt(best), others)
    gain <- better$effective / best$effective
    if (gain > 1 || (best$effective < 5 && better$effective > 0)) {
      best <- better
    }
    if (gain < 1.3 && best$effective >= 20) break
  }
  best
}

# A list of tilts, or NULL if none are both helpful and safe.
fit_tilts <- function(run) {
  sample <- function(tilt, ...) tilt_sample(run, tilt, ...)
  by_strength <- function(samples) samples[order(-vapply(samples, `[[`, 0, "effective"))]
  for (size in c(2, 4, 7, 12, 20)) {
    starts <- by_strength(lapply(bold_tilts(run, size), sample))
    if (length(starts) == 0 || starts[[1]]$effective >= 5) break
  }
  starts <- Filter(function(start) start$effective > 0, utils::head(starts, 2))
  fitted <- lapply(starts, improve_tilt, sample)
  if (length(fitted) == 0) {
    return(NULL)
  }
  best <- by_strength(fitted)[[1]]
  if (best$effective < 10 || best$log_square > best$log_plain_square - log(2)) {
    return(NULL)
  }
  size <- sqrt(max(best$log_plain_square - best$log_square, 4))
  # Along a path that forgets, much of a push is lost, so it is tried twice as hard too.
  sizes <- size * c(1, if (run$survey$stiffness > 0) 2)
  probes <- lapply(sizes, function(size) bold_tilts(run, size))
  complete_tilts(best, unlist(probes, recursive = FALSE), sample)
}

# An event that can also happen another way would be missed, with no sign in its standard error.
# Paths pushed by each of `probes` show the way that is most neglected, which gets a tilt of its
# own.
complete_tilts <- function(first, probes, sample) {
  tilts <- list(first$tilt)
  # The second moment that the tilts have on their own ways.
  own <- first$log_square
  repeat {
    samples <- lapply(probes, sample, tilts)
    squares <- vapply(samples, `[[`, 0, "log_square")
    if (max(squares) < own + log(10 * length(tilts))) {
      return(tilts)
    }
    if (length(tilts) == most_tilts) {
      return(NULL)
    }
    added <- improve_tilt(samples[[which.max(squares)]], sample, tilts)
    if (added$effective < 5) {
      return(NULL)
    }
    tilts <- c(tilts, list(added$tilt))
    own <- max(own, sample(tilts[[length(tilts)]], tilts)$log_square - log(length(tilts)))
    probes <- probes[squares > own]
    if (length(probes) == 0) {
      return(tilts)
    }
  }
}

# Decides which terms need importance sampling (R/functional-tilt.R), and fits their tilts.

# The job's terms in groups: those with a heavy tail, each rare one alone, and the rest.
separate_hard_terms <- function(job, fit, options) {
  if (is_simulator(fit$model)) {
    return(list(job))
  }
  lumped_or_singly(job, function(job) group_by_hardness(job, fit, options))
}

group_by_hardness <- function(job, fit, options) {
  run <- new_run(job, fit, options)
  if (!is.null(run$plan$heights)) {
    return(list(job))
  }
  times <- grid_times(run, options$steps, 0)
  heaviness <- utils::tail(tail_heaviness(run, times), length(job$terms))
  heaviness[vapply(job$terms, function(term) all(is.finite(term$range)), NA)] <- 0
  check_heaviness(heaviness, names(job$terms), run$survey$tail_index, options$sampling)
  heavy <- heaviness > 0.2 & options$sampling != "plain"
  rare <- !heavy & options$sampling == "auto"
  if (any(rare)) {
    rare <- rare & is_rare(run, times)
  }
  groups <- split(seq_along(job$terms), ifelse(rare, seq_along(rare), -heavy))
  lapply(unname(groups), function(group) {
    first <- group[[1]]
    job[c("terms", "rows")] <- list(job$terms[group], job$rows[group])
    job$wants_tilt <- if (heavy[[first]]) {
      max(heaviness[group])
    } else if (rare[[first]]) {
      "rare"
    }
    job
  })
}

# The power at which each term grows with the size of the marks, over the order at which their
# moments end. A term has a mean below 1, and a variance below 1/2.
tail_heaviness <- function(run, times) {
  if (is.infinite(run$survey$tail_index)) {
    return(numeric(length(run$plan$horizons)))
  }
  sizes <- lapply(c(1e20, 1e24), function(stretch) {
    glimpse <- glimpse_terms(run, times, 256, replace(run$values, "<stretch>", stretch))
    abs(glimpse$mean) + ifelse(is.finite(glimpse$spread), glimpse$spread, 0)
  })
  growth <- ifelse(sizes[[2]] == 0, 0, log10(sizes[[2]] / sizes[[1]]) / 4)
  # A term that is undefined at ordinary sizes too has another fault, which the run will name.
  if (anyNA(growth) || any(is.infinite(growth))) {
    growth[!is.finite(growth)] <- ifelse(is.nan(glimpse_terms(run, times, 256)$mean), 0, Inf)[
      !is.finite(growth)
    ]
  }
  # A logarithm grows as a very small power over this range.
  ifelse(growth < 0.03, 0, round(growth, 6)) / run$survey$tail_index
}

check_heaviness <- function(heaviness, labels, tail_index, sampling) {
  if (any(heaviness >= 1)) {
    abort_mcerror(
      c(
        "{.val {labels[heaviness >= 1]}} {?has/have} an infinite mean:
         the law's moments end at order {signif(tail_index, 4)}.",
        i = "Cap the amounts with {.fn pmin}, or ask for a {.fn value_at_risk}."
      ),
      "infinite_mean"
    )
  }
  untrusted <- heaviness >= if (sampling == "plain") 0.5 else 0.96
  if (any(untrusted)) {
    warn_mcerror(
      c(
        "{.val {labels[untrusted]}} {?has/have} an infinite variance,
         so {.field mc_se} can't be trusted.",
        i = if (sampling == "plain") "{.code sampling = \"auto\"} removes the tail's variance."
      ),
      "infinite_variance"
    )
  }
}

# Whether a few paths carry each term. Sobol points do well enough for longer where nothing jumps.
is_rare <- function(run, times) {
  ratio <- if (run$rate > 0) 3 else 8
  if (!is.null(run$level)) {
    return(run$level$target < 1 / ratio^2)
  }
  glimpse <- glimpse_terms(run, times, if (run$rate > 0) 1024 else 2048)
  settled <- map_rows(run$plan$settled, c(run$values, grid_values(times)))[1, ] > 0
  # A mean near zero has a large relative spread too, but a tilt is refused for it later.
  (glimpse$spread >= ratio * abs(glimpse$mean) & !settled) %in% TRUE
}

tilted_drifts <- function(run) drift_names(run$plan$main$program$paths$inputs - 1)

neutral_tilt <- function(run) {
  c(rate = 1, power = 1, share = 1, rlang::rep_named(as.character(tilted_drifts(run)), 0))
}

set_tilt <- function(values, tilt, set = "tilt") replace(values, tilt_name(names(tilt), set), tilt)

# The run with the tilt that it `wants_tilt`, or with none if none helps.
choose_tilt <- function(run, times) {
  wanted <- run$wants_tilt
  if (is.null(wanted)) {
    return(run)
  }
  tilted <- replan(run, tilted = TRUE)
  marks <- max(run$rate * max(times), 1)
  tilt <- if (is.numeric(wanted)) {
    # At this power a term times its weight is bounded, however large one mark is.
    replace(
      neutral_tilt(run),
      c("power", "share"),
      c(min(max(1 / (1 - wanted), 4), 16), 0.5 / marks)
    )
  } else {
    # A few paths can miss a good tilt by chance, so a refusal is checked on others.
    again <- replace(tilted, "seed", tilted$seed + 2^41)
    fit_tilt(tilted, times, marks) %||% fit_tilt(again, times, marks)
  }
  # A drift cannot push a path towards one large lump among many, or past the end of their table.
  if (
    run$plan$is_lumped &&
      (length(times) > 2 || !isTRUE(tilt[drift_names(1)[[1]]]^2 * max(times) < 20))
  ) {
    refuse_lumps()
  }
  run <- if (is.null(tilt)) replan(run, tilted = FALSE) else tilted
  run$values <- set_tilt(run$values, tilt %||% neutral_tilt(run))
  # A rare term is 0 on the paths whose weights are large, and a centre would undo that.
  run$values[centre_name(seq_along(run$plan$horizons))] <- 0
  run$has_centres <- identical(wanted, "rare") && !is.null(tilt)
  run
}

# Paths under `tilt`: the `value` of the term, its `mass` (weighted size), the `effective` number of
# paths that carry it, its second moment under `rival`, and the tilt's `sums`.
tilt_sample <- function(run, times, tilt, rival = tilt) {
  values <- set_tilt(set_tilt(run$values, tilt), rival, "rival")
  kept <- pilot(keep_paths, run, run$plan$sums, times, 1024, values)
  kept <- kept[is.finite(rowSums(kept)) & abs(kept[, 1]) > 1e-280, , drop = FALSE]
  log_mass <- log(abs(kept[, 1])) + kept[, 2]
  mass <- exp(log_mass - max(log_mass, -Inf))
  sums <- drop(crossprod(mass, kept[, -(1:3), drop = FALSE])) / sum(mass)
  log_sum <- function(x) if (length(x) == 0) -Inf else max(x) + log(sum(exp(x - max(x))))
  list(
    tilt = tilt,
    effective = if (length(mass) == 0) 0 else sum(mass)^2 / sum(mass^2),
    log_square = log_sum(log_mass + log(abs(kept[, 1])) + kept[, 3]),
    log_plain_square = log_sum(log_mass + log(abs(kept[, 1]))),
    sums = stats::setNames(sums, sub(".*> ", "", run$plan$sums$emitted[-(1:3)]))
  )
}

# The tilt under which the paths that carry the term are most likely: the cross-entropy method.
next_tilt <- function(sample) {
  sums <- sample$sums
  tilt <- sample$tilt
  drifts <- grep("^drift", names(tilt), value = TRUE)
  tilt[drifts] <- sums[drifts] / pmax(sums[phase_names], 1e-300)
  if (sums[["exposure"]] > 0) {
    tilt[["rate"]] <- max(sums[["marks"]] / sums[["exposure"]], 0.05)
  }
  # A single draw is steered by its normal number, which reaches both tails.
  if (sums[["exposure"]] > 0 && sums[["boosted"]] > 0) {
    tilt[["power"]] <- min(max(sums[["rarity"]] / sums[["boosted"]], 0.1), 16)
    if (tilt[["share"]] < 1) tilt[["share"]] <- min(sums[["boosted"]] / sums[["marks"]], 0.9)
  }
  tilt
}

# Tilts that push the noise `size` standard deviations in each plain direction.
bold_tilts <- function(run, times, marks, size) {
  neutral <- neutral_tilt(run)
  drifts <- tilted_drifts(run)
  # Each motion is pushed throughout and, on a path of many steps, only near the end.
  pushes <- lapply(c(1, if (length(times) > 16) 5), function(first) {
    names <- lapply(seq_len(ncol(drifts)), function(k) drifts[first:nrow(drifts), k])
    drift <- size / sqrt(max(times) * (1 - phase_starts[[first]]))
    c(lapply(names, rlang::rep_named, drift), lapply(names, rlang::rep_named, -drift))
  })
  push <- 1 + size / sqrt(marks)
  changes <- c(
    unlist(pushes, recursive = FALSE),
    if (run$rate > 0) {
      list(
        c(rate = sqrt(push), power = sqrt(push)) * max(1 / sqrt(run$rate * max(times)), 1)^c(2, 0),
        c(power = 1 / push, rate = 1),
        c(power = min(4 * size, 16), share = 0.9 / marks)
      )
    }
  )
  lapply(changes, function(change) replace(neutral, names(change), change))
}

# The best of a few rounds of the cross-entropy method. `sample(tilt)` runs tilt_sample().
improve_tilt <- function(best, sample) {
  for (iteration in 1:6) {
    better <- sample(next_tilt(best))
    gain <- better$effective / best$effective
    if (gain > 1 || (best$effective < 5 && better$effective > 0)) {
      best <- better
    }
    if (gain < 1.3 && best$effective >= 20) break
  }
  best
}

# NULL if no tilt is both helpful and safe.
fit_tilt <- function(run, times, marks) {
  sample <- function(tilt, ...) tilt_sample(run, times, tilt, ...)
  by_strength <- function(samples) samples[order(-vapply(samples, `[[`, 0, "effective"))]
  for (size in c(2, 4, 7, 12, 20)) {
    starts <- by_strength(lapply(bold_tilts(run, times, marks, size), sample))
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
  # An event that can also happen another way would be missed, with no sign in its standard error.
  # Paths pushed in every other direction show whether the tilt neglects any that matter.
  size <- sqrt(max(best$log_plain_square - best$log_square, 4))
  squares <- vapply(
    bold_tilts(run, times, marks, size),
    function(tilt) sample(tilt, best$tilt)$log_square,
    0
  )
  if (max(squares) < best$log_square + log(20)) best$tilt
}

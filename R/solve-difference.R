# Derivatives by differences on common random numbers, and the audit of the other estimators by
# them.

# The `shifts` of a parameter, and the `weights` that make a derivative of the values there. With no
# `room` on one side the difference is one-sided, and still of second order.
new_stencil <- function(step, room) {
  if (all(room > 0)) {
    return(list(shifts = c(-step, step), weights = c(-0.5, 0.5) / step))
  }
  step <- if (room[[2]] > 0) step else -step
  list(shifts = c(0, step / 2, step), weights = c(-3, 4, -1) / step)
}

apply_stencil <- function(stencil, means_at) {
  Reduce(
    `+`,
    Map(function(shift, weight) weight * means_at(shift), stencil$shifts, stencil$weights)
  )
}

# How far a difference may move each term, from the summary of its values. A rare event's standard
# deviation is far above its mean, which is then the scale of its curvature.
allowed_moves <- function(summary, is_nonnegative) {
  scale <- ifelse(is_nonnegative & summary$mean < summary$sd, 2 * summary$mean, summary$sd)
  thresholds$step_effect *
    ifelse(scale > 1e-9 * abs(summary$mean), scale, pmax(0.02 * abs(summary$mean), 1e-300))
}

# Which terms limit a step. One that moves alike on every path, by `size` with next to no `noise`,
# may have so small a spread that its step would leave the others unmoved.
limiting_terms <- function(size, noise) {
  limits <- !(noise < 1e-3 * size) %in% TRUE
  limits | !any(limits)
}

# The stencil for one parameter: as wide as it can be, which keeps the noise low, while it moves no
# term by more than is `allowed` and halving it changes nothing, which keeps the bias low.
# `means_at(shift)` gives the terms' means in groups of these `sizes`, or NULL where it fails.
choose_stencil <- function(means_at, sizes, allowed, value, se, room) {
  known <- list()
  at <- function(shift) {
    key <- sprintf("%a", shift + 0)
    known[[key]] <<- known[[key]] %||% means_at(shift) %||% NaN
    known[[key]]
  }
  summary_of <- function(means) summarise_batch(new_batch(sizes, means + 0 * at(0)))
  effect <- function(step) {
    moves <- lapply(c(-step, step)[room > 0], function(shift) summary_of(at(shift) - at(0)))
    size <- do.call(pmax, lapply(moves, function(move) abs(move$mean)))
    noise <- do.call(pmax, lapply(moves, `[[`, "se"))
    limits <- limiting_terms(size, noise)
    seen <- max((size / allowed)[limits])
    sure <- max(((size - 3 * noise) / allowed)[limits])
    # Noise alone is no reason to narrow a step.
    max(sure, min(seen, 1))
  }
  first <- max(se / 2, 0.04 * abs(value), 0.04 * (value == 0 && se == 0))
  widest <- min(room[room > 0] / 2)
  step <- difference_step(effect, first, 0.01, 1.5, widest)
  # A step that is felt at all widens only so far: a weak effect may still be a curved one. At a
  # tenth of a scale parameter, the difference of its reciprocal is off by 1%.
  found <- effect(step)
  wider <- min(step * 0.8 / found, if (step <= first) 2.5 * first, widest)
  if (isTRUE(found >= 0.01 && wider > 1.5 * step && effect(wider) <= 1.5)) {
    step <- wider
  }
  for (halving in 1:10) {
    wide <- apply_stencil(new_stencil(step, room), at)
    change <- summary_of(wide - apply_stencil(new_stencil(step / 2, room), at))
    slack <- thresholds$audit_share * pmax(abs(summary_of(wide)$mean), 0.01 * allowed / step)
    if (!any(abs(change$mean) > thresholds$audit_errors * change$se + slack, na.rm = TRUE)) {
      break
    }
    step <- step / 2
  }
  new_stencil(step, room)
}

# The distances from each of the run's `along` to its two bounds.
run_room <- function(run) {
  values <- vapply(run$request$along, function(place) run$values[[place]], 0)
  list(values = values, room = cbind(values - run$bounds[, 1], run$bounds[, 2] - values))
}

# A function of the shifts in the run's `along`, which gives the batch of the terms' values on
# pilot paths, or NULL where the model breaks down.
shifted_pilot <- function(run, paths, span = 1L) {
  part <- values_part(run)
  grid <- part_grid(run, part, span)
  draw <- path_draw_of(run, paths, is_pilot = TRUE)
  function(shifts) {
    batch <- attempt(average_part(run, part, grid, draw, values = shifted_values(run, shifts)))
    if (!has_failed(batch)) batch
  }
}

difference_stage <- function() {
  is_due <- function(run) run$plan$differenced & lengths(run$stencils[seq_along(run$se)]) == 0
  new_stage(
    "difference",
    applies = function(run) any(is_due(run)),
    tune = function(run, paths) {
      pilot <- shifted_pilot(run, 8192, max(grid_spans(run)))
      centre <- pilot(0) %||% new_batch(group_sizes(8192), matrix(NaN, the$engine$groups))
      allowed <- allowed_moves(summarise_batch(centre), run$terms$lower >= 0)
      place <- run_room(run)
      for (j in which(is_due(run))) {
        means_at <- function(shift) {
          if (shift == 0) centre$means else pilot(shift * (seq_along(run$se) == j))$means
        }
        run$stencils[[j]] <- choose_stencil(
          means_at,
          centre$sizes,
          allowed,
          place$values[[j]],
          run$se[[j]],
          place$room[j, ]
        )
      }
      run
    },
    each_batch = TRUE
  )
}

# Unless the graph proves the derivatives valid, they are checked against differences of the value
# on the same pilot paths. If they fail, every parameter is differenced. The check grows sharper as
# paths are added.
audit_stage <- function() {
  new_stage(
    "audit",
    applies = function(run) {
      !run$plan$is_proved &&
        run$request$how != "local" &&
        any(run$plan$is_read & !run$plan$differenced)
    },
    tune = function(run, paths) {
      size <- 2^floor(log2(min(max(paths / 16, 1024), 2^16)))
      if (size < 8 * run$audited) {
        return(run)
      }
      run$audited <- size
      # A step that was too wide for the value's curvature fails the first check alone.
      if (passes_audit(run, size, 1) || passes_audit(run, min(8 * size, 2^17), 1 / 4)) {
        return(run)
      }
      if (run$request$how != "auto") {
        abort_mcerror(
          c(
            "The {.val {run$request$how}} gradient disagrees with differences of the value.",
            i = "Use {.code gradient = \"auto\"}."
          ),
          "wrong_gradient"
        )
      }
      with_differences(run)
    },
    each_batch = TRUE
  )
}

with_differences <- function(run) {
  replan(run, differenced = run$request$differenced | run$plan$is_read, may_invert = FALSE)
}

# The check, on steps of this `share` of the usual size.
passes_audit <- function(run, paths, share) {
  span <- max(grid_spans(run))
  main <- run$plan$main
  draw <- path_draw_of(run, paths, is_pilot = TRUE)
  batch <- average_part(run, main, part_grid(run, main, span), draw, run$plan$slots)
  count <- length(run$terms$row)
  found <- new_sample(summarise_batch(batch), run$terms$row)
  # What is not finite is for the run itself to name.
  if (!all(is.finite(found$mean))) {
    return(TRUE)
  }
  pilot <- shifted_pilot(run, paths, span)
  allowed <- allowed_moves(
    lapply(found[c("mean", "sd")], `[`, seq_len(count)),
    run$terms$lower >= 0
  )
  audit <- audit_steps(run, found, allowed, pilot)
  steps <- share * audit$steps
  gradient <- found$mean[, -1, drop = FALSE]
  alone <- lapply(which(audit$is_silent), function(j) steps * (seq_along(steps) == j))
  for (direction in c(alone, audit_directions(steps, gradient, run$se))) {
    ends <- lapply(c(-1, 1), function(side) pilot(side * direction)$means)
    if (any(lengths(ends) == 0)) {
      next
    }
    promised <- matrix(batch$means[, -seq_len(count)], ncol = length(direction)) %*% direction
    miss <- summarise_batch(new_batch(batch$sizes, (ends[[2]] - ends[[1]]) / 2 - c(promised)))
    # A difference of this size has a bias of its own, of up to a few percent.
    slack <- 0.03 * pmax(drop(abs(gradient) %*% abs(direction)), share * allowed)
    # Where every path promises no change, a few that do change are proof enough.
    is_silent <- drop((abs(gradient) + found$sd[, -1]) %*% abs(direction)) <= 1e-7 * allowed
    errors <- ifelse(is_silent, 1.5, thresholds$audit_errors)
    if (any(abs(miss$mean) > errors * miss$se + slack, na.rm = TRUE)) {
      return(FALSE)
    }
  }
  TRUE
}

# For each of the run's `along`, a step that is felt. It comes from the derivative and its spread
# over paths. Where those are zero, which is what the audit most suspects, it is set by its effect,
# and the parameter `is_silent` and is checked alone too.
audit_steps <- function(run, found, allowed, pilot) {
  derivatives <- function(x) x[, -1, drop = FALSE]
  speeds <- pmax(
    abs(derivatives(found$mean)) / (2 * allowed),
    derivatives(found$sd) / pmax(0.25 * found$sd[, 1], allowed)
  )
  fastest <- function(j) max(speeds[limiting_terms(abs(found$mean[, j + 1]), found$sd[, j + 1]), j])
  steps <- 1 / vapply(seq_len(ncol(speeds)), fastest, 0)
  place <- run_room(run)
  widest <- pmin(place$room[, 1], place$room[, 2]) / 2
  is_audited <- run$plan$is_read & !run$plan$differenced
  # Rounding can leave a derivative that is all but zero, so each term's own is looked at.
  is_silent <- colSums(speeds * rep(pmax(abs(place$values), run$se), each = nrow(speeds)) < 1e-9) >
    0
  for (j in which(is_audited & is_silent)) {
    effect <- function(step) {
      moved <- pilot(step * (seq_along(steps) == j))
      if (is.null(moved)) NA else max(abs(summarise_batch(moved)$mean - found$mean[, 1]) / allowed)
    }
    first <- max(run$se[[j]], 0.04 * abs(place$values[[j]]), 0.04 * (place$values[[j]] == 0))
    steps[[j]] <- difference_step(effect, first, 0.5, 4, widest[[j]])
  }
  steps <- ifelse(is_audited & is.finite(steps), pmin(steps, widest), 0)
  list(steps = steps, is_silent = is_audited & is_silent)
}

# One direction moves every parameter, in unequal parts so that their faults can't cancel. The other
# is the one that stat_se rests on, or else has the signs alternate.
audit_directions <- function(steps, gradient, se) {
  count <- sum(steps > 0)
  every <- steps * (0.6 + 0.4 * (seq_along(steps) * 0.618) %% 1) / sqrt(max(count, 1))
  pull <- se^2 * gradient[1, ] * (steps > 0)
  reach <- sqrt(sum((pull / steps)^2, na.rm = TRUE))
  other <- if (reach > 0) pull / reach else every * (-1)^cumsum(steps > 0)
  list(every, other)[seq_len(min(count, 2))]
}

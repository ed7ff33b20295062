# Runs paths and keeps their running means.
#
# A run has a `plan`, the `values` of its program's parameters, a `seed`, whether it uses `sobol`
# points, the engine's `settings` and, where it needs them, the `shifts` for central differences.
# Paths fall into independent groups, and every standard error can be read from the groups' spread.

# An accumulator of no paths on the grid `times`. A `ladder` also runs each path with two and with
# four steps at a time, on the same Brownian motion.
new_accumulator <- function(run, times, ladder) {
  spans <- if (ladder) c(1L, 2L, 4L) else 1L
  list(
    times = times,
    grids = lapply(spans, path_grid, times = times, timetable = run$plan$main$timetable),
    paths = 0,
    sizes = 0,
    levels = vector("list", length(spans))
  )
}

group_sizes <- function(paths) {
  groups <- the$engine$groups
  (paths + groups - seq_len(groups)) %/% groups
}

draw_of <- function(run, times, first, paths, seed = run$seed) {
  list(
    seed = seed,
    sobol = run$sobol,
    first = first,
    paths = paths,
    events = event_count(run, times)
  )
}

# About how many jumps a path has. A Levy density adds about one a step.
event_count <- function(run, times) {
  count <- run$rate * max(times) + length(times) * isTRUE(run$plan$has_small_jumps)
  if (count > the$engine$max_events) {
    abort_too_many_events()
  }
  count
}

# Runs the compiled `part` of the plan on paths that are independent of the run's own, for tuning
# it. `engine` is keep_paths() or average_paths().
pilot <- function(engine, run, part, times, paths, values = run$values) {
  draw <- draw_of(run, times, 0, paths, (run$seed + 2^40) %% 2^52)
  engine(part$program, values, path_grid(times, part$timetable), draw, run$settings)
}

# The accumulator with `paths` paths in all.
extend_accumulator <- function(accumulator, run, paths) {
  costs <- level_costs(accumulator, run)
  added <- paths - accumulator$paths
  size <- piece_size(added, sum(costs))
  firsts <- seq.int(accumulator$paths, paths - 1, by = size)
  draws <- lapply(firsts, function(first) {
    draw_of(run, accumulator$times, first, min(size, paths - first))
  })
  if (length(draws) > 1 && has_workers()) {
    run$settings$threads <- 1L
    run$report <- NULL
  }
  pieces <- map_workers(
    draws,
    run_piece,
    run,
    accumulator$grids,
    costs,
    c(accumulator$paths, paths)
  )
  for (k in seq_along(draws)) {
    sizes <- group_sizes(draws[[k]]$paths)
    accumulator$levels <- Map(
      merge_levels,
      accumulator$levels,
      pieces[[k]],
      list(accumulator$sizes),
      list(sizes)
    )
    accumulator$sizes <- accumulator$sizes + sizes
  }
  accumulator$paths <- paths
  accumulator
}

# The paths in a piece: enough work to be worth sending to a worker. It does not depend on the
# workers, so neither does the order in which sums are merged.
piece_size <- function(paths, cost) 2^ceiling(log2(max(4e9 / cost, paths / 1024, 2^16)))

# The `draw` on each of the `grids`. Progress is the share done of the paths in the range `whole`.
run_piece <- function(draw, run, grids, costs, whole) {
  lapply(seq_along(grids), function(k) {
    progress <- if (!is.null(run$report)) {
      function(share) {
        done <- (sum(costs[seq_len(k - 1)]) + share * costs[[k]]) / sum(costs)
        run$report((draw$first - whole[[1]] + done * draw$paths) / diff(whole))
      }
    }
    run$settings["progress"] <- list(progress)
    run_level(run, grids[[k]], draw)
  })
}

# About how many instructions one path runs on each of the accumulator's grids.
level_costs <- function(accumulator, run) {
  plan <- run$plan
  events <- event_count(run, accumulator$times)
  vapply(
    accumulator$grids,
    function(grid) {
      count <- function(part) {
        sizes <- vapply(part$program$paths$sections, ncol, 0L)[grid$schedule[1, ] + 1]
        lanes <- grid$schedule[4, ]
        sum(sizes[lanes == 0]) +
          2 * events * max(0, sizes[lanes == 1]) +
          8 * length(grid$steps) * (part$program$paths$inputs - 1) +
          20
      }
      count(plan$main) +
        sum(vapply(plan$differenced, function(name) 2 * count(plan$values_alone), 0))
    },
    0
  )
}

# `means` has a row for each group, and a column for each term's value, then each term's first
# derivative, and so on. `scatter` is NA for a derivative by differences.
run_level <- function(run, grid, draw) {
  plan <- run$plan
  result <- average_paths(plan$main$program, run$values, grid, draw, run$settings)
  places <- as.vector(plan$outputs)
  means <- result$means[, places, drop = FALSE]
  means[, is.na(places)] <- 0
  scatter <- replace(result$scatter[places], is.na(places), 0)
  for (name in plan$differenced) {
    columns <- col(plan$outputs) == 1 + match(name, plan$parameters)
    ends <- run$values[[name]] + run$shifts[[name]]
    at <- lapply(ends, function(value) {
      values <- replace(run$values, name, value)
      average_paths(plan$values_alone$program, values, grid, draw, run$settings)$means
    })
    means[, columns] <- (at[[2]] - at[[1]]) / diff(ends)
    scatter[columns] <- NA
  }
  used <- group_sizes(draw$paths) > 0
  means[!used, ] <- 0
  health <- ncol(result$means)
  for (fault in plan$faults) {
    if (any(result$means[used, match(stored_name(fault), plan$main$emitted)] > 0)) {
      abort_fault(fault)
    }
  }
  list(
    means = means,
    scatter = scatter,
    exploded = !all(is.finite(result$means[used, health])),
    has_noise = !isTRUE(result$scatter[[health]] == 0)
  )
}

# Exact where all the rows are equal.
pooled_mean <- function(means, sizes) {
  first <- means[1, ]
  first + drop(crossprod(sizes, means - rep(first, each = nrow(means)))) / sum(sizes)
}

merge_levels <- function(earlier, later, earlier_sizes, later_sizes) {
  if (is.null(earlier)) {
    return(later)
  }
  gap <- pooled_mean(later$means, later_sizes) - pooled_mean(earlier$means, earlier_sizes)
  later$scatter <- earlier$scatter +
    later$scatter +
    gap^2 / (1 / sum(earlier_sizes) + 1 / sum(later_sizes))
  later$means <- earlier$means +
    (later$means - earlier$means) * later_sizes / (earlier_sizes + later_sizes)
  later
}

# Deviations whose sums of squares and products are the Monte Carlo covariance of the pooled mean.
group_deviations <- function(means, sizes) {
  centred <- means - rep(pooled_mean(means, sizes), each = nrow(means))
  centred * sqrt(sizes / sum(sizes) / (sum(sizes > 0) - 1))
}

# For each column of `deviations`, the share of its squares that the largest group has.
largest_share <- function(deviations) apply(deviations^2, 2, max) / colSums(deviations^2)

# A Sobol group's error comes mostly from its few outermost points, so the 32 group means are skewed
# and their plain standard error covers about 91% of the time at a nominal 95%. This restores that.
sobol_allowance <- 1.12

# What the accumulator says, each as a matrix of terms by value and derivatives: the `mean`, its
# `se`, its `spread` over paths, its grid `bias` and that bias's own `bias_se`. `deviations` are the
# groups', and `correction` is what extrapolation added to each term.
accumulated_estimate <- function(accumulator, run) {
  plan <- run$plan
  shape <- function(x) matrix(x, nrow(plan$outputs))
  finest <- accumulator$levels[[1]]
  means <- finest$means
  exact <- rep_len(is.infinite(plan$orders), ncol(means))
  bias <- 0 * means
  if (length(accumulator$levels) == 3) {
    # Richardson's extrapolation removes the leading error. What is left shrinks at least as the
    # square of the step, so it is about a third of the change from the coarser pair of grids.
    gain <- rep(1 / (2^plan$orders - 1), each = nrow(means), length.out = length(means))
    middle <- accumulator$levels[[2]]$means
    coarser <- middle + gain * (middle - accumulator$levels[[3]]$means)
    means <- means + gain * (means - middle)
    bias[, !exact] <- (coarser - means)[, !exact] / 3
  } else {
    bias[, !exact] <- NA
  }
  deviations <- group_deviations(means, accumulator$sizes) * if (run$sobol) sobol_allowance else 1
  bias_deviations <- group_deviations(bias, accumulator$sizes)
  se <- sqrt(colSums(deviations^2))
  spread <- sqrt(finest$scatter / (accumulator$paths - 1))
  if (!run$sobol) {
    by_path <- !is.na(spread) & (exact | length(accumulator$levels) == 1)
    se[by_path] <- spread[by_path] / sqrt(accumulator$paths)
  }
  mean <- pooled_mean(means, accumulator$sizes)
  if (!is.null(plan$heights)) {
    se <- sqrt(se^2 + (height_error * run$rate * mean)^2)
  }
  # Sobol groups can agree exactly on a count, which is still uncertain by a path or so. Under a
  # tilt they then agree only nearly, and such a path counts for about the mean square over the
  # mean.
  se <- ifelse(se == 0 & !is.na(spread), spread / accumulator$paths, se)
  edged <- which(plan$has_edge & run$nonnegative & run$request$tilts > 0 & shape(mean)[, 1] > 0)
  se[edged] <- pmax(se[edged], (spread^2 / mean + mean)[edged] / accumulator$paths)
  list(
    mean = shape(mean),
    se = shape(se),
    deviations = deviations,
    bias = shape(pooled_mean(bias, accumulator$sizes)),
    bias_se = shape(sqrt(colSums(bias_deviations^2))),
    bias_deviations = bias_deviations,
    correction = shape(pooled_mean(means - finest$means, accumulator$sizes))[, 1],
    spread = shape(spread),
    has_noise = finest$has_noise,
    exploded = any(vapply(accumulator$levels, `[[`, NA, "exploded"))
  )
}

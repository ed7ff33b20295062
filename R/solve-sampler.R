# How the adaptive driver works a run on the engine.

engine_sampler <- function(may_defer = FALSE) {
  new_sampler(
    cost = function(run) sum(grid_costs(run)),
    opening = opening_paths,
    draw = draw_paths,
    describe = describe_run,
    refine = refine_run,
    defers = function(run, verdict, goal) if (may_defer) needs_tilt(run, verdict, goal) else FALSE,
    keep = keep_terms
  )
}

# Stopping as soon as the error looks small favours runs that understate it. So a cheap run starts
# with as many paths as a millisecond or two allow, which is most often enough. Even given paths
# start with a trial, if that may show the grid or the sampling to be wrong.
opening_paths <- function(run, goal) {
  # A goal that the statistical error sets is most often met at once, and by far.
  work <- if (length(goal$covariances) > 0) 5e6 else 2e7
  usual <- min(max(2^floor(log2(work / sum(grid_costs(run)))), fewest_paths), 2^17)
  is_trial <- is_extrapolated(run) || run$options$sampling == "auto"
  min(goal$paths, if (is.null(goal$paths) || is_trial) usual)
}

describe_run <- function(run) {
  is_sobol <- run$sobol && is.null(run$plan$heights)
  is_weighted <- run$request$tilts > 0 || run$request$is_boosted
  list(
    steps = length(run$times) - 1,
    sampling = paste0(
      if (is_sobol) "Sobol" else "pseudo-random",
      if (is_weighted) ", importance-sampled"
    ),
    scheme = paste0(run$plan$scheme, if (is_extrapolated(run)) ", extrapolated")
  )
}

refine_run <- function(run, most = most_automatic_steps) {
  if (is_extrapolated(run) && 2 * length(run$times) <= most) {
    run$refinements <- run$refinements + 1
    replan(run)
  }
}

keep_terms <- function(run, which) {
  run$batches <- lapply(run$batches, pick_batch, which, length(run$terms$row))
  run$terms <- pick_run_terms(run$terms, which)
  run$narrowing <- run$narrowing[which]
  run
}

# About how many instructions one path runs on each of the run's grids.
grid_costs <- function(run) {
  plan <- run$plan
  steps <- length(run$times) - 1
  events <- event_count(run$rate, plan$has_small_jumps, run$times)
  count <- function(part, repeats = 1) {
    sizes <- vapply(part$program$paths$sections, ncol, 0L)
    when <- vapply(part$timetable, function(x) if (is.character(x)) x else "dates", "")
    moving <- sizes[seq_along(when)]
    endings <- sum(sizes[length(when) + run$terms$family] + 2 * part$width)
    once <- sum((moving * lengths(part$timetable))[when %in% c("start", "dates")])
    once +
      repeats * endings +
      2 * events * sum(moving[when == "events"]) +
      20 +
      8 * steps * plan$motions +
      steps / grid_spans(run) * sum(moving[when == "step"])
  }
  differences <- sum(plan$differenced)
  count(plan$main, 1 + !is.null(plan$gaps)) +
    if (differences > 0) 2 * differences * count(values_part(run)) else 0
}

# The run with `paths` paths in all, unless they show its method to be unsound.
draw_paths <- function(run, paths) {
  run <- extend_run(tune_run(run, paths), paths)
  plan <- run$plan
  count <- length(run$terms$row)
  width <- length(plan$slots)
  orders <- rep_len(plan$orders[run$terms$family], ncol(run$batches[[1]]$means))
  summary <- cpp_summarise(run$batches, orders, !run$sobol)
  own <- seq_len(count * width)
  sample <- lapply(summary, function(x) if (is.matrix(x)) x[, own, drop = FALSE] else x[own])
  can_vary <- run$has_noise & !is_settled(run)
  run$sample <- with_known_errors(new_sample(sample, run$terms$row, can_vary), run)
  sounder_gradient(run) %||%
    check_finite(run) %||%
    (if (!is.null(plan$gaps)) {
      audit_kernels(
        run,
        run$sample$mean[, -1, drop = FALSE],
        lapply(summary[c("mean", "se")], `[`, -own)
      )
    }) %||%
    run
}

# The sample with its baselines, and with the errors that its groups can't show.
with_known_errors <- function(sample, run) {
  is_tilted <- !is.null(run$want$focus) && run$request$tilts > 0
  sample$baseline <- if (is_tilted) run$terms$columns$term$centre else baselines(sample, run)
  sample$is_searched <- !is.null(run$want$focus)
  sample$thinness <- ifelse(
    is_rare(sample, run),
    rarity(sample) * sqrt(thresholds$carrying_paths / run$paths),
    0
  )
  if (is.null(run$want$focus) && run$options$sampling == "auto") {
    sample$thinness[which(is_lopsided(sample, run$paths))] <- 4
  }
  # A difference across a step is uncertain by a path, even where every group gives the same.
  for (j in which(run$plan$differenced & !run$plan$is_proved)) {
    one_path <- sample$sd[, 1] * max(abs(run$stencils[[j]]$weights)) / run$differenced_paths
    sample$se[, j + 1] <- pmax.int(sample$se[, j + 1], one_path)
  }
  if (!is.null(run$plan$heights)) {
    sample$se <- sqrt(sample$se^2 + (height_error * run$rate * sample$mean)^2)
  }
  # Under a tilt, Sobol groups nearly agree on the count of paths beyond an edge, which is still
  # uncertain by one. Such a path counts for about the mean square over the mean.
  excess <- abs(sample$mean[, 1] - sample$baseline)
  edged <- which(
    run$plan$has_edge[run$terms$family] & run$request$tilts > 0 & excess > 0 & run$terms$lower >= 0
  )
  sample$se[edged, 1] <- pmax(
    sample$se[edged, 1],
    (sample$sd[, 1]^2 / excess + excess)[edged] / run$paths
  )
  sample
}

# NULL, or the run with other derivatives if those that the graph chose have proved unsound.
sounder_gradient <- function(run) {
  sample <- run$sample
  plan <- run$plan
  if (
    run$request$how != "auto" ||
      all(plan$differenced | !plan$is_read) ||
      !all(is.finite(sample$mean[, 1]))
  ) {
    return(NULL)
  }
  # A kernel reads the formula on both sides of a comparison, and one side may be undefined there.
  # A score is infinite where a mark has rounded to the end of its range.
  if (!all(is.finite(sample$mean))) {
    return(if (is.null(plan$gaps)) with_differences(run) else without_kernels(run))
  }
  if (!plan$has_floor) {
    return(NULL)
  }
  # Where paths reach a floor at which the diffusion's slope is infinite, as in sqrt(x), the
  # derivative process can have no variance, and its standard error means nothing.
  sizes <- rep(abs(run_room(run)$values), each = nrow(sample$mean))
  ratio <- sample$sd[, -1] * sizes / sample$sd[, 1]
  # A kernel alone makes a derivative some ten times noisier, but leaves the groups' means normal.
  share <- (sample$largest[, -1] / the$engine$groups / sample$se[, -1])^2
  is_even <- !is.null(plan$gaps) & (share < 0.35) %in% TRUE
  if (any(ratio > ifelse(is_even, 250, 25) & sample$sd[, 1] > 0, na.rm = TRUE)) {
    with_differences(run)
  }
}

# NULL if all is finite. A coarse grid can explode where the process does not, so it is refined
# while it can be.
check_finite <- function(run) {
  broken <- !is.finite(run$sample$mean + run$sample$se)
  if (!run$exploded && !any(broken)) {
    return(NULL)
  }
  finer <- refine_run(run, 8192)
  if (!is.null(finer)) {
    return(finer)
  }
  if (run$exploded) {
    abort_explosion(max(run$horizons))
  }
  term <- which(rowSums(broken) > 0)[[1]]
  parts <- c("value", paste("derivative in", vapply(run$request$along, `[[`, "", 2)))
  abort_not_finite(parts[broken[term, ]][[1]], run$terms$label[[term]])
}

# The run with its batches extended to `paths` paths, in pieces that workers may share.
extend_run <- function(run, paths) {
  costs <- grid_costs(run)
  # A piece is enough work to be worth sending to a worker. Its size does not depend on the workers,
  # so neither does the order in which sums are merged.
  size <- 2^ceiling(log2(max(4e9 / sum(costs), (paths - run$paths) / 1024, 2^16)))
  draws <- lapply(seq.int(run$paths, paths - 1, by = size), function(first) {
    path_draw_of(run, min(size, paths - first), first)
  })
  task <- restart(run)
  # Differences cost two runs each. Once they meet their goal, further paths are for the value
  # alone.
  task$kept <- if (isTRUE(run$has_gradient) && run$paths > 0) run$batches
  if (length(draws) > 1 && has_workers()) {
    task$settings$threads <- 1L
    task["report"] <- list(NULL)
  }
  pieces <- map_workers(draws, run_piece, task, costs, c(run$paths, paths))
  batches <- run$batches[seq_along(costs)]
  for (piece in pieces) {
    batches <- Map(merge_batches, batches, piece)
  }
  flags <- function(name) any(vapply(unlist(pieces, recursive = FALSE), `[[`, NA, name))
  if (is.null(task$kept)) {
    run$differenced_paths <- paths
  }
  run[c("batches", "paths", "exploded", "has_noise")] <- list(
    batches,
    paths,
    flags("exploded"),
    flags("has_noise")
  )
  run
}

# The `draw` on each of the run's grids. Progress is the share done of the range of paths `whole`.
run_piece <- function(draw, run, costs, whole) {
  Map(grid_spans(run), seq_along(costs), f = function(span, k) {
    progress <- if (!is.null(run$report)) {
      function(share) {
        done <- (sum(costs[seq_len(k - 1)]) + share * costs[[k]]) / sum(costs)
        run$report((draw$first - whole[[1]] + done * draw$paths) / diff(whole))
      }
    }
    run$settings["progress"] <- list(progress)
    run_grid(run, span, draw, run$kept[[k]])
  })
}

# The batch of the terms' values and derivatives on one grid. With kernels, further columns have
# what halving their bandwidths does to the derivatives. Differences that are `kept` from an earlier
# batch have its groups' means, which merging then leaves as they were.
run_grid <- function(run, span, draw, kept = NULL) {
  plan <- run$plan
  count <- length(run$terms$row)
  grid <- part_grid(run, plan$main, span, with_halved_kernels(run))
  batch <- average_part(run, plan$main, grid, draw, plan$slots)
  if (!is.null(plan$gaps)) {
    own <- term_columns(seq_len(count), 2 * count, ncol(batch$means))
    derivatives <- own[-seq_len(count)]
    change <- batch$means[, derivatives + count, drop = FALSE] - batch$means[, derivatives]
    batch$means <- cbind(batch$means[, own, drop = FALSE], change)
    batch$scatter <- c(batch$scatter[own], rep(NA, length(derivatives)))
  }
  if (any(plan$differenced)) {
    part <- values_part(run)
    grid <- part_grid(run, part, span)
  }
  for (j in which(plan$differenced)) {
    columns <- j * count + seq_len(count)
    batch$means[, columns] <- kept$means[, columns] %||%
      apply_stencil(run$stencils[[j]], function(shift) {
        values <- shifted_values(run, shift * (seq_along(run$se) == j))
        average_part(run, part, grid, draw, values = values)$means
      })
    batch$scatter[columns] <- NA
  }
  batch
}

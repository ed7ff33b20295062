# Whole paths, recorded at given times.

# A matrix with a row for each path, and a column for each state at each of `times`, which start
# at 0.
record_paths <- function(fit, start, times, paths, seed) {
  setting <- path_setting(fit, start)
  values <- c(fit$coef, stats::setNames(start, start_name(names(start))), `<stretch>` = 1)
  survey <- survey_start(setting, values)
  plan <- remember(list("record", setting, survey$shape, ceiling(max(times))), {
    dynamics <- path_dynamics(setting, "auto", survey$shape)
    if (has_root_step(dynamics)) {
      dynamics <- path_dynamics(setting, "exact", survey$shape)
    }
    path <- new_path(dynamics, list())
    states <- lapply(path$dynamics$names[fit$model$states], see, view = date_view(path))
    names(states) <- term_name(seq_along(states))
    moving <- moving_sections(path, max(times))
    c(
      compile_moving(
        moving,
        c(names(states), stored_name(moving$faults)),
        by_key(c(moving$sections, list(states)))
      ),
      list(
        is_exact = is.infinite(path$dynamics$scheme$order),
        faults = moving$faults,
        has_small_jumps = any(unlist(lapply(path$dynamics$sources, `[[`, "is_small")))
      )
    )
  })
  # Steps short against the drift's time scale, and against the record as a whole.
  gap <- max(times) / (length(times) - 1)
  parts <- if (plan$is_exact) {
    1
  } else {
    ceiling(max(4, 50 * survey$stiffness * gap, 1000 / length(times)))
  }
  parts <- max(min(parts, 1e7 %/% length(times)), 1)
  fine <- c(
    rep(times[-length(times)], each = parts) + outer(0:(parts - 1) / parts, diff(times)),
    max(times)
  )
  fine <- merge_times(c(fine, unlist(Filter(is.numeric, plan$timetable))))
  grid <- path_grid(fine, c(utils::head(plan$timetable, -1), list(times, times)))
  run <- list(seed = seed, sobol = FALSE, rate = sum(survey$rates), plan = plan)
  recorded <- keep_paths(plan$program, values, grid, draw_of(run, fine, 0, paths))
  outputs <- rep_len(plan$emitted, ncol(recorded))
  for (fault in plan$faults) {
    if (any(recorded[, outputs == stored_name(fault)] > 0)) abort_fault(fault)
  }
  if (!all(is.finite(recorded))) {
    abort_explosion(max(times))
  }
  recorded[, !outputs %in% stored_name(plan$faults), drop = FALSE]
}

abort_explosion <- function(horizon) {
  abort_mcerror(
    c(
      "A simulated path explodes: it is no longer finite by time {horizon}.",
      i = "Check that the drift pulls large values back, or shorten the horizon.",
      i = "If you gave {.arg steps}, the grid may be too coarse: raise it, or leave it out."
    ),
    "explosion"
  )
}

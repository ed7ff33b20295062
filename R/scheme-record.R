# Whole paths, recorded at given times.

# A matrix with a row for each path, and a column for each state at each of `times`, which start
# at 0.
record_paths <- function(fit, start, times, paths, seed) {
  setting <- path_setting(fit, start)
  values <- c(fit$coef, stats::setNames(start, start_name(names(start))))
  survey <- survey_start(setting, values)
  plan <- remember(list("record", setting, survey$inward), {
    path <- new_path(path_dynamics(setting, "auto", survey$inward), list())
    states <- lapply(path$dynamics$names[fit$model$states], see, view = date_view(path))
    names(states) <- term_name(seq_along(states))
    moving <- moving_sections(path)
    list(
      program = compile_paths(
        c(moving$sections, list(states)),
        names(states),
        motion_count(path$dynamics)
      ),
      timetable = moving$timetable,
      is_exact = is.infinite(path$dynamics$scheme$order)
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
  grid <- path_grid(fine, c(plan$timetable, list(times)), emit_each = TRUE)
  recorded <- keep_paths(
    plan$program,
    values,
    grid,
    list(seed = seed, sobol = FALSE, first = 0, paths = paths)
  )
  if (!all(is.finite(recorded))) {
    abort_explosion(max(times))
  }
  recorded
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

# Whole paths, recorded at given times.

# A matrix with a row for each path, and a column for each state at each of `times`, which start
# at 0.
record_paths <- function(fit, start, times, paths, seed) {
  setting <- path_setting(fit, start)
  survey <- survey_start(setting, fit$coef, start)
  plan <- remember(list("record", setting, survey$shape), compile_record(setting, survey$shape))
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
  if (list("units") %in% plan$timetable) {
    fine <- merge_times(c(fine, whole_units(max(times))))
  }
  grid <- path_grid(fine, c(plan$timetable, list(times, "end")))
  events <- event_count(sum(survey$rates), plan$has_small_jumps, fine)
  draw <- list(seed = seed, sobol = FALSE, first = 0, paths = paths, events = events)
  recorded <- keep_paths(plan$program, list(named = fit$coef, start = start), grid, draw)
  states <- seq_len(ncol(recorded) - length(plan$faults))
  check_faults(recorded[, -states, drop = FALSE], plan$faults)
  if (!all(is.finite(recorded))) {
    abort_explosion(max(times))
  }
  recorded[, states, drop = FALSE]
}

compile_record <- function(setting, shape) {
  dynamics <- path_dynamics(setting, "auto", shape)
  if (has_root_step(dynamics)) {
    dynamics <- path_dynamics(setting, "exact", shape)
  }
  path <- new_path(dynamics, list())
  moving <- moving_sections(path)
  states <- lapply(dynamics$natural[setting$model$states], see, view = date_view(path))
  results <- leaves("state", seq_along(states), "result")
  sections <- c(moving$sections, list(updates(results, states), list()))
  outputs <- c(rep(list(list()), length(moving$sections)), list(results, unname(moving$faults)))
  list(
    program = compile_paths(sections, outputs, moving$motions, moving$clock),
    timetable = moving$timetable,
    is_exact = is.infinite(dynamics$scheme$order),
    faults = names(moving$faults),
    has_small_jumps = has_small_jumps(dynamics)
  )
}

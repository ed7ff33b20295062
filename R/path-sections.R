# Puts a model's steps and a functional's statistics together as the sections of a program.

start_section <- function(path) {
  view <- new_view(path$readers, 0, values = state_updates(path$dynamics$start))
  if (!is.null(path$dynamics$random_start)) {
    draw_start(path, view)
  }
  if (!is.null(path$dynamics$renewal)) {
    renew(path, view, 0)
  }
  for (statistic in path$statistics) {
    if (!is.null(statistic$begin)) store(view, statistic$begin(view))
  }
  update_gate(path, view)
  uniform <- uniform_draws(path, 0)
  if (path$tilts > 1) {
    set_register(view, register("tilt_choice"), uniform("tilt"))
  }
  if (has_events(path$dynamics)) {
    if (path$is_stratified) {
      stratify_arrivals(view, uniform("stratum", dimension = 0))
    }
    first <- uniform("wait", dimension = as.double(path$is_stratified))
    schedule_event(path, view, draw_budget(path, view, first, 0))
  }
  # A register that the start has not set is 0.
  unset <- find_nodes(view$values, "state")
  replace_in(view$values, unset, as.list(numeric(length(unset))))
}

# The whole step or, if `resumed`, what is left of it after the last event.
step_section <- function(path, scoring, resumed = FALSE) {
  dynamics <- path$dynamics
  grid <- leaves("column", c("to", "h", "index"))
  move <- list(
    h = grid$h,
    lag = node_mul(0.5, grid$h),
    uniform = uniform_draws(path, node(draws_per_index * (2 * grid$index + 1)))
  )
  if (resumed) {
    before <- new_view(path$readers, register("last_event"))
    move$h <- node(pmax(grid$to - before$time, 1e-300))
    noise <- unused_noise(path, before)
  } else {
    before <- step_view(path)
    noise <- motion_leaves(motion_count(dynamics))
  }
  after <- flow(path, before, move, noise, grid$to, scoring)
  if (resumed) {
    store(after, updates(used_noise(dynamics), as.list(numeric(length(noise)))))
  }
  # The wait for a jump is drawn under one tilt, so with jumps the gate moves only at them.
  if (!has_events(dynamics)) {
    update_gate(path, after)
  }
  after$values
}

# The `sections` that move a path and keep its statistics, and their `timetable` for path_grid().
# The rest is what compile_part() needs: the `faults` that they can record, the number of Brownian
# `motions`, and the `clock` of events.
moving_sections <- function(path, scoring = list()) {
  dynamics <- path$dynamics
  dated <- unname(Filter(function(statistic) !is.null(statistic$times), path$statistics))
  events <- has_events(dynamics)
  renews <- !is.null(dynamics$renewal)
  sections <- c(
    list(start_section(path)),
    if (events) list(event_section(path, scoring)),
    list(step_section(path, scoring)),
    if (events) list(step_section(path, scoring, resumed = TRUE)),
    if (renews) list(renewal_section(path)),
    lapply(dated, function(statistic) statistic$observe(date_view(path)))
  )
  faults <- leaves("state", names(path_faults), "fault")
  list(
    sections = sections,
    timetable = c(
      as.list(c("start", if (events) "events", "step", if (events) "resume", if (renews) "units")),
      lapply(dated, `[[`, "times")
    ),
    faults = faults[keys_of(faults) %in% unlist(lapply(sections, names))],
    motions = motion_count(dynamics),
    clock = if (events) register("next_event")
  )
}

# The sum of the states, which is finite unless the path has exploded before it stopped.
health_of <- function(path, view) {
  total <- total_of(lapply(path$dynamics$natural, see, view = view))
  if_less(still_running(path, view), 1e-290, 0, total)
}

# A part is a program that moves a path and, at each term's horizon, runs the ending of its family.
# `endings` has for each family a list of values, equally many. A term gives those values and then
# the first one's derivatives in the leaves `along`; `slots` has the place of each among the term's
# `width` outputs, or NA for a derivative that is always zero. Last come the `faults`, and `health`.
compile_part <- function(moving, endings, along = list(), health = 0) {
  results <- leaves("state", seq_along(endings[[1]]), "result")
  last <- update_of(register("health"), health)
  sections <- c(moving$sections, lapply(endings, updates, registers = results), list(last))
  sections <- derivative_process(sections, along)
  wanted <- c(results, tangents_of(results[1], along))
  is_set <- keys_of(wanted) %in% unlist(lapply(sections, names))
  outputs <- c(
    rep(list(list()), length(moving$sections)),
    rep(list(wanted[is_set]), length(endings)),
    list(c(unname(moving$faults), register("health")))
  )
  list(
    program = compile_paths(sections, outputs, moving$motions, moving$clock),
    timetable = moving$timetable,
    slots = ifelse(is_set, cumsum(is_set), NA),
    width = sum(is_set),
    faults = names(moving$faults)
  )
}

draw_start <- function(path, view) {
  dynamics <- path$dynamics
  start <- dynamics$random_start
  uniform <- uniform_draws(path, 0)
  normals <- lapply(seq_along(start$shocks), function(k) node(qnorm(uniform("start", k))))
  drawn <- function(x) replace_nodes(x, start$shocks, normals)
  in_coordinate <- function(x, logged) drawn(if (logged) node(log(x)) else x)
  store(
    view,
    state_updates(Map(in_coordinate, start$states, dynamics$in_logs[names(start$states)]))
  )
  add_score(view, drawn(start$score))
}

# Puts a model's steps and a functional's statistics together as the sections of a path.

term_name <- function(k) paste("<term>", k)

# The name of the stored log-likelihood of a path's noise, whose derivative is the score.
score_name <- "<score>"

# A path has its `dynamics`, the `statistics` that its terms need, and each term's `values`.
new_path <- function(dynamics, terms, tilts = 0) {
  path <- list2env(list(
    dynamics = dynamics,
    statistics = list(),
    draws = character(),
    tilts = tilts,
    is_stratified = FALSE
  ))
  path$values <- lapply(terms, term_value, path)
  path$values <- Map(less_control, path$values, terms, seq_along(terms), list(dynamics))
  path$is_ruin <- vapply(terms, `[[`, "", "kind") == "ruin"
  if (identical(path$is_ruin, TRUE)) {
    path$goal <- path$values[[1]]
  }
  path$horizons <- vapply(terms, `[[`, 0, "horizon")
  path$needs <- lapply(path$values, function(value) statistics_of(path, list(value)))
  for (k in seq_along(terms)) {
    latest <- max(0, unlist(lapply(path$needs[[k]], `[[`, "times")))
    if (latest > path$horizons[[k]] * (1 + time_resolution)) {
      abort_mcerror(
        "The functional looks at time {latest}, after its horizon {path$horizons[[k]]}.",
        "after_horizon"
      )
    }
  }
  path$statistics <- statistics_of(path, path$values)
  path$readers <- c(state_readers(dynamics), lapply(path$statistics, `[[`, "read"))
  path
}

control_name <- function(k) sprintf("<control> %d", k)

# Under the risk-neutral measure the discounted price is a martingale, so any multiple of its change
# can be taken from a term that `has_control`. Its derivatives have mean zero too.
less_control <- function(value, term, k, dynamics) {
  if (!isTRUE(term$has_control)) {
    return(value)
  }
  x <- dynamics$names$x
  start <- replace_nodes(x, dynamics$states, dynamics$start)
  change <- node(x / start * exp(-term$measure$growth * term$horizon) - 1)
  node(value - leaf("parameter", control_name(k)) * change)
}

term_value <- function(term, path) {
  parser <- function(numbers) {
    parse <- function(expr) {
      parse_expr(expr, c(path$dynamics$names, numbers), function(call) {
        if (!is.null(path$dynamics$draw)) {
          abort_mcerror(
            "A single draw has no path for {.fn {as.character(call[[1]])}} to look along.",
            "bad_formula"
          )
        }
        times <- if (length(call) == 3) call[[3]]
        path_function(path, as.character(call[[1]]), parse(call[[2]]), times)
      })
    }
    parse
  }
  value <- parser(term$numbers)(term$expr)
  check_condition(term, value)
  value <- node(value * exp(-(term$measure$rate %||% 0) * running_time()))
  if (!is.null(term$until)) {
    return(stop_statistic(
      path,
      value,
      ways_to_stop(path, term$until$expr, parser(term$until$numbers))
    ))
  }
  condition_on_barriers(path, replace_nodes(value, list(running_time()), list(term$horizon)))
}

# The weak order of each term. Two bridges in one step are drawn as if they were independent.
term_orders <- function(path) {
  vapply(
    path$needs,
    function(statistics) {
      bridges <- sum(vapply(statistics, `[[`, NA, "bridged"))
      min(path$dynamics$scheme$order, vapply(statistics, `[[`, 0, "order"), if (bridges > 1) 1)
    },
    0
  )
}

# The view after a move that takes the model to `states` at `time`.
move_path <- function(path, before, states, move, time, stops = TRUE) {
  after <- view_from(before, states, time = time, lag = move$lag %||% node_mul(0.5, move$h))
  for (statistic in path$statistics) {
    if (!is.null(statistic$advance) && (stops || is.null(statistic$stops))) {
      store(after, statistic$advance(before, after, move))
    }
  }
  after
}

draws_per_index <- 8192

# A function that gives a uniform draw for each name. `counter` is a different multiple of
# `draws_per_index` each time that a section runs: odd for a step, even for an event. A draw with a
# `dimension` is that coordinate of the path's Sobol point, while there are any.
uniform_draws <- function(path, counter) {
  function(name, dimension = NULL) {
    path$draws <- union(path$draws, name)
    args <- c(list(key_leaf(), node_add(counter, match(name, path$draws))), dimension)
    intern(if (is.null(dimension)) "uniform" else "draw", args, sign = 2L)
  }
}

add_score <- function(view, log_density) {
  if (is_node(log_density)) {
    store(view, one(score_name, node_add(stored(view, score_name), log_density)))
  }
}

# Whether every path is exposed to jumps at one rate throughout. The score's term for that is then
# not carried from step to step.
has_steady_exposure <- function(path, view) {
  has_events(path$dynamics) && !rate_varies(path$dynamics) && !is_node(still_running(path, view))
}

path_score <- function(path, view) {
  rate <- if (has_steady_exposure(path, view)) total_rate(path$dynamics, view) else 0
  node(stored(view, score_name) - rate * view$time)
}

start_section <- function(path) {
  view <- new_view(path$readers, 0, values = path$dynamics$start)
  if (!is.null(path$dynamics$renewal)) {
    renew(path, view, 0)
  }
  for (statistic in path$statistics) {
    store(
      view,
      if (is.null(statistic$begin)) one(statistic$leaf$label, 0) else statistic$begin(view)
    )
  }
  update_gate(path, view)
  if (path$tilts > 1) {
    store(view, list(`<choice>` = uniform_draws(path, 0)("choice")))
  }
  if (has_events(path$dynamics)) {
    uniform <- uniform_draws(path, 0)
    if (path$is_stratified) {
      stratify_arrivals(view, uniform("pace", 0))
    }
    first <- uniform("wait", as.double(path$is_stratified))
    schedule_event(path, view, draw_budget(path, view, first, 0))
  }
  rewrite(as_section(view), function(old, args) if (old$op == "state") 0)
}

# The view after a move with no jump in it. `scoring` names the parameters in which the `noise` and
# the `marks` are held still, and their densities differentiated instead.
flow <- function(path, before, move, noise, time, scoring) {
  dynamics <- path$dynamics
  noise <- tilted_noise(path, before, noise, move$h)
  if (is.null(dynamics$draw)) {
    step <- step_states(dynamics, before, move$h, noise, scoring$noise)
  } else {
    drawn <- draw_mark(
      dynamics$draw,
      tilted_uniform(path, before, node(pmin(pnorm(-noise[[1]]), 1 - 2e-16))),
      scoring$marks
    )
    step <- list(states = list(x = drawn$z), score = drawn$score)
  }
  after <- move_path(path, before, step$states, move, time)
  add_score(after, step$score)
  if (has_events(dynamics)) {
    exposure <- node_mul(total_rate(dynamics, before), move$h)
    if (is_node(still_running(path, before))) {
      exposure <- if_less(stored(before, "<next>"), Inf, exposure, 0)
    }
    if (!has_steady_exposure(path, before)) {
      add_score(after, node_sub(exposure))
    }
    weigh_waiting(path, after, exposure)
    if (rate_varies(dynamics)) {
      schedule_event(
        path,
        after,
        node(pmax(stored(before, "<budget>") - rate_tilt(path, before) * exposure, 1e-300))
      )
    }
  }
  after
}

# The path at the start of a step, with no event in it so far.
step_view <- function(path) {
  new_view(path$readers, leaf("column", "from"), node_mul(0.5, leaf("column", "earlier_h")))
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
    before <- new_view(path$readers, leaf("state", stored_name("<clock>")))
    move$h <- node(pmax(grid$to - before$time, 1e-300))
    noise <- unused_noise(path, before)
  } else {
    before <- step_view(path)
    noise <- motion_leaves(motion_count(dynamics))
  }
  after <- flow(path, before, move, noise, grid$to, scoring)
  if (resumed) {
    store(after, rlang::rep_named(brownian_names(dynamics), list(0)))
  }
  # The wait for a jump is drawn under one tilt, so with jumps the gate moves only at them.
  if (!has_events(dynamics)) {
    update_gate(path, after)
  }
  as_section(after)
}

# The path at one of the grid's times.
date_view <- function(path, stage = "running") {
  new_view(path$readers, leaf("column", "to"), node_mul(0.5, leaf("column", "h")), stage)
}

# The `sections` that move a path up to `horizon` and watch it, their `timetable` for path_grid(),
# the `faults` that they can record, and what compile_moving() needs.
moving_sections <- function(path, horizon, scoring = list()) {
  dynamics <- path$dynamics
  dated <- unname(Filter(function(statistic) !is.null(statistic$times), path$statistics))
  observations <- lapply(dated, function(statistic) {
    view <- date_view(path)
    store(view, statistic$observe(view))
    as_section(view)
  })
  events <- has_events(dynamics)
  renews <- !is.null(dynamics$renewal)
  sections <- c(
    list(start_section(path)),
    if (events) list(event_section(path, scoring)),
    list(step_section(path, scoring)),
    if (events) list(step_section(path, scoring, resumed = TRUE)),
    if (renews) list(renewal_section(path)),
    observations
  )
  list(
    sections = sections,
    timetable = c(
      list("start"),
      if (events) list("events"),
      list("step"),
      if (events) list("resume"),
      if (renews) list(seq_len(ceiling(horizon) - 1)),
      lapply(dated, `[[`, "times")
    ),
    faults = names(faults)[stored_name(names(faults)) %in% unlist(lapply(sections, names))],
    motions = motion_count(dynamics),
    clock = if (events) stored_name("<next>")
  )
}

# The `program` that emits the named states, and its `timetable`.
compile_moving <- function(moving, emitted, sections = by_key(moving$sections)) {
  outputs <- if (is.character(emitted)) leaves("state", emitted) else emitted
  clock <- if (!is.null(moving$clock)) leaf("state", moving$clock)
  outputs <- c(rep(list(list()), length(sections)), list(outputs))
  list(
    program = compile_paths(c(sections, list(list())), outputs, moving$motions, clock),
    timetable = c(moving$timetable, list("end")),
    emitted = names(outputs[[length(outputs)]])
  )
}

by_key <- function(sections) {
  lapply(sections, function(section) {
    stats::setNames(section, keys_of(leaves("state", as.character(names(section)))))
  })
}

# Adds sections that set the named list `values` at the matching `times`.
with_endings <- function(moving, values, times) {
  dates <- sort(unique(times))
  moving$sections <- c(moving$sections, lapply(dates, function(date) values[times == date]))
  moving$timetable <- c(moving$timetable, as.list(dates))
  moving
}

# The sum of the states, which is finite unless the path has exploded before it stopped.
health_of <- function(path, view) {
  total <- Reduce(
    node_add,
    lapply(path$dynamics$names[names(path$dynamics$states)], see, view = view)
  )
  if_less(still_running(path, view), 1e-290, 0, total)
}

# Above zero unless every term has an `until`, and has surely stopped.
still_running <- function(path, view) {
  weights <- lapply(path$needs, function(statistics) {
    Find(function(w) isTRUE(w$stops), statistics)$weight
  })
  if (length(weights) == 0 || any(lengths(weights) == 0)) {
    return(1)
  }
  Reduce(node_add, lapply(weights, stored, view = view))
}

# The times at which a coefficient or an integrand jumps, as with `ifelse(t < 1, a, b)`.
switching_times <- function(roots) {
  times <- lapply(find_nodes(roots, "less"), function(test) {
    form <- affine_in(node_sub(test$args[[1]], test$args[[2]]), running_time())
    if (!is.null(form) && !is_node(form$intercept) && !is_node(form$slope)) {
      -form$intercept / form$slope
    }
  })
  Filter(is.finite, as.double(unlist(times)))
}

check_condition <- function(term, value) {
  if (term$kind == "probability" && !is_binary(value)) {
    abort_mcerror(
      c(
        "{.fn probability} needs a condition, such as {.code x > 1}, not
         {.code {deparse1(term$expr)}}.",
        i = "For a mean, use {.fn expected_value}."
      ),
      "bad_formula"
    )
  }
}

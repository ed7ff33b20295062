# Puts a model's steps and a functional's watchers together as the sections of a path.

term_name <- function(k) paste("<term>", k)

# The name of the stored log-likelihood of a path's noise, whose derivative is the score.
score_name <- "<score>"

# A path has its `dynamics`, the `watchers` that its terms need, and each term's `values`.
new_path <- function(dynamics, terms) {
  path <- list2env(list(dynamics = dynamics, watchers = list(), draws = character()))
  path$values <- lapply(terms, term_value, path)
  path$horizons <- vapply(terms, `[[`, 0, "horizon")
  path$needs <- lapply(path$values, function(value) watchers_of(path, list(value)))
  for (k in seq_along(terms)) {
    latest <- max(0, unlist(lapply(path$needs[[k]], `[[`, "times")))
    if (latest > path$horizons[[k]] * (1 + time_resolution)) {
      abort_mcerror(
        "The functional looks at time {latest}, after its horizon {path$horizons[[k]]}.",
        "after_horizon"
      )
    }
  }
  path$watchers <- watchers_of(path, path$values)
  path$readers <- c(state_readers(dynamics), lapply(path$watchers, `[[`, "read"))
  path
}

term_value <- function(term, path) {
  parser <- function(numbers) {
    parse <- function(expr) {
      parse_expr(expr, c(path$dynamics$names, numbers), function(call) {
        times <- if (length(call) == 3) call[[3]]
        path_function(path, as.character(call[[1]]), parse(call[[2]]), times)
      })
    }
    parse
  }
  value <- parser(term$numbers)(term$expr)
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
  value <- node(value * exp(-(term$measure$rate %||% 0) * running_time()))
  if (!is.null(term$until)) {
    return(watch_stop(path, value, ways_to_stop(path, term$until$expr, parser(term$until$numbers))))
  }
  condition_on_barriers(path, replace_nodes(value, list(running_time()), list(term$horizon)))
}

# The weak order of each term. Two bridges in one step are drawn as if they were independent.
term_orders <- function(path) {
  vapply(
    path$needs,
    function(watchers) {
      bridges <- sum(vapply(watchers, `[[`, NA, "bridged"))
      min(path$dynamics$scheme$order, vapply(watchers, `[[`, 0, "order"), if (bridges > 1) 1)
    },
    0
  )
}

# The view after a move that takes the model to `states` at `time`.
move_path <- function(path, before, states, move, time, stops = TRUE) {
  after <- view_from(before, states, time = time, lag = node_mul(0.5, move$h))
  for (watcher in path$watchers) {
    if (!is.null(watcher$advance) && (stops || is.null(watcher$stops))) {
      store(after, watcher$advance(before, after, move))
    }
  }
  after
}

draws_per_index <- 8192

# A function that gives a uniform draw for each name, different for each `index`.
uniform_draws <- function(path, index) {
  function(name) {
    path$draws <- union(path$draws, name)
    counter <- node(draws_per_index * index + match(name, path$draws))
    intern("uniform", list(leaf("input", "key"), counter), sign = 2L)
  }
}

# Adds `log_density` to the score, in the parameters `scored` alone.
add_score <- function(view, log_density, scored) {
  if (length(scored) > 0) {
    store(
      view,
      one(score_name, node_add(stored(view, score_name), surrogate(0, log_density, scored)))
    )
  }
}

start_section <- function(path) {
  view <- new_view(path$readers, 0, values = path$dynamics$start)
  for (watcher in path$watchers) {
    store(view, if (is.null(watcher$begin)) one(watcher$leaf$label, 0) else watcher$begin(view))
  }
  as_section(view)
}

step_section <- function(path, scored) {
  grid <- leaves("column", c("from", "to", "h", "earlier_h", "index"))
  before <- new_view(path$readers, grid$from, node_mul(0.5, grid$earlier_h))
  noise <- leaves("input", as.character(seq_len(motion_count(path$dynamics))))
  step <- step_states(path$dynamics, before, grid$h, noise, scored)
  move <- list(h = grid$h, uniform = uniform_draws(path, grid$index))
  after <- move_path(path, before, step$states, move, grid$to)
  add_score(after, step$log_density, scored)
  as_section(after)
}

# The path at one of the grid's times.
date_view <- function(path, stage = "running") {
  new_view(path$readers, leaf("column", "to"), node_mul(0.5, leaf("column", "h")), stage)
}

# The `sections` that move a path and watch it, and their `timetable` for path_grid().
moving_sections <- function(path, scored = character()) {
  dated <- unname(Filter(function(watcher) !is.null(watcher$times), path$watchers))
  observations <- lapply(dated, function(watcher) {
    view <- date_view(path)
    store(view, watcher$observe(view))
    as_section(view)
  })
  list(
    sections = c(list(start_section(path), step_section(path, scored)), observations),
    timetable = c(list("start", "step"), lapply(dated, `[[`, "times"))
  )
}

# Adds sections that set the named list `values` at the matching `times`.
with_endings <- function(moving, values, times) {
  dates <- sort(unique(times))
  list(
    sections = c(moving$sections, lapply(dates, function(date) values[times == date])),
    timetable = c(moving$timetable, as.list(dates))
  )
}

# The sum of the states, which is finite unless the path has exploded before it stopped.
health_of <- function(path, view) {
  total <- Reduce(
    node_add,
    lapply(path$dynamics$names[names(path$dynamics$states)], see, view = view)
  )
  weights <- lapply(path$needs, function(watchers) {
    Find(function(w) isTRUE(w$stops), watchers)$weight
  })
  if (any(vapply(weights, is.null, NA))) {
    return(total)
  }
  if_less(Reduce(node_add, lapply(weights, stored, view = view)), 1e-290, 0, total)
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

# Path statistics carry what a functional needs to know of the path so far.

#   leaf        stands for it in formulas
#   reads       the nodes that it reads; `reads_at_once`, those that it needs from its first moment
#   read        (view) its value
#   begin       (view), advance (before, after, move) and observe (view) give the updates of its own
#               registers: at the start, over a move, and at its dates. Each may be NULL.
#   times       its dates, if it has any
#   order       the weak order of its error on a grid; Inf if it has none
#   bridged     whether it looks between the ends of a step
#   weight      the register with the probability that it has not ended, if it can end
#   maximum_of  the node whose running maximum it is
#   tests       the conditions on which it stops the path
# A move has a length `h` and `uniform(use, label)`, which is NULL if it has no noise to sample.
new_statistic <- function(
  reads,
  read,
  begin = NULL,
  advance = NULL,
  observe = NULL,
  reads_at_once = reads,
  times = NULL,
  order = Inf,
  bridged = FALSE,
  weight = NULL,
  maximum_of = NULL,
  tests = NULL,
  is_integral = FALSE
) {
  mget(names(formals()))
}

# The leaf of the statistic that `make(own)` builds. There is one for each distinct `identity`.
# `own(field)` gives a register of its own.
add_statistic <- function(path, identity, make) {
  keyed <- function(x) {
    if (is_node(x)) {
      x$key
    } else if (is.list(x)) {
      lapply(x, keyed)
    } else {
      x
    }
  }
  label <- rlang::hash(keyed(identity))
  leaf <- leaf("state", label, "statistic")
  if (is.null(path$statistics[[leaf$key]])) {
    statistic <- c(make(function(field) register(field, label)), list(leaf = leaf))
    check_not_ahead(path, statistic)
    path$statistics[[leaf$key]] <- statistic
  }
  leaf
}

# The statistics that the list `roots` reads directly.
statistics_in <- function(path, roots) {
  path$statistics[keys_of(find_leaves(roots, "state", "statistic"))]
}

# The statistics that the list `roots` needs, inner ones first.
statistics_of <- function(path, roots) {
  needed <- character()
  while (length(roots) > 0) {
    found <- setdiff(names(statistics_in(path, roots)), needed)
    needed <- c(needed, found)
    roots <- unlist(lapply(path$statistics[found], `[[`, "reads"))
  }
  path$statistics[names(path$statistics) %in% needed]
}

# Whether the path is read only at dates and through integrals, with no extreme, barrier or stop.
is_read_smoothly <- function(path) {
  all(vapply(path$statistics, function(one) !is.null(one$times) || one$is_integral, NA))
}

check_not_ahead <- function(path, statistic) {
  first <- function(one) min(one$times %||% 0)
  needed <- max(0, vapply(statistics_in(path, statistic$reads_at_once), first, 0))
  if (needed > first(statistic) * (1 + time_resolution)) {
    abort_mcerror(
      c(
        "The functional looks ahead: at time {first(statistic)} it needs a value from time
         {needed}.",
        i = "Move the inner call outside, as in {.code average(x) - at(x, 1)}."
      ),
      "looks_ahead"
    )
  }
}

# The view after a move that takes the model to the named list of `states` at `time`.
move_path <- function(path, before, states, move, time, stops = TRUE) {
  lag <- move$lag %||% node_mul(0.5, move$h)
  after <- view_from(before, state_updates(states), time = time, lag = lag)
  for (statistic in path$statistics) {
    if (!is.null(statistic$advance) && (stops || is.null(statistic$tests))) {
      store(after, statistic$advance(before, after, move))
    }
  }
  after
}

# Above zero unless every term has an `until`, and has surely stopped.
still_running <- function(path, view) {
  weights <- lapply(path$needs, function(statistics) {
    Find(function(one) !is.null(one$tests), statistics)$weight
  })
  if (length(weights) == 0 || any(vapply(weights, is.null, NA))) {
    return(1)
  }
  Reduce(node_add, lapply(weights, carried, view = view))
}

# How a statistic of this `kind` takes in a value, and what it is before the first.
combiner <- function(kind) {
  switch(kind, maximum = formula_functions$pmax, minimum = formula_functions$pmin, node_add)
}

empty_value <- function(kind) switch(kind, maximum = -Inf, minimum = Inf, 0)

dated_statistic <- function(path, kind, x, times) {
  combine <- combiner(kind)
  is_sum <- kind %in% c("at", "average")
  add_statistic(path, list(kind, x, times), function(own) {
    total <- own("total")
    count <- own("dates")
    new_statistic(
      reads = list(x),
      times = times,
      begin = function(view) update_of(total, empty_value(kind)),
      observe = function(view) {
        values <- list(
          combine(carried(view, total), see(view, x)),
          node_add(carried(view, count), 1)
        )
        updates(list(total, count), values)
      },
      read = function(view) {
        value <- carried(view, total)
        seen <- if (view$stage == "running") carried(view, count) else length(times)
        # A total has only the dates before a stop.
        if (view$stage == "stopped" && kind != "total") {
          left <- node_sub(length(times), carried(view, count))
          rest <- if (is_sum) node_mul(left, see(view, x)) else see(view, x)
          value <- if_less(0, left, combine(value, rest), value)
        }
        if (kind == "average") node(value / seen) else value
      }
    )
  })
}

# total(), average(), maximum() or minimum() over the steps so far.
step_statistic <- function(path, kind, x) {
  add_statistic(path, list("steps", kind, x), function(own) {
    total <- own("total")
    new_statistic(
      reads = list(x),
      begin = function(view) update_of(total, empty_value(kind)),
      advance = function(before, after, move) {
        update_of(total, combiner(kind)(carried(before, total), see(after, x)))
      },
      read = function(view) {
        value <- carried(view, total)
        if (kind == "average") node(value / view$time) else value
      }
    )
  })
}

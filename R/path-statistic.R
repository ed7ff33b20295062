# Path statistics carry what a functional needs to know of the path so far. Each is a list of:
#   leaf      stands for its reading in formulas
#   reads   the nodes that it reads
#   order     the weak order of its error on a grid; Inf if it has none
#   bridged   whether it looks between the ends of a step
#   times     its dates, if it has any
#   read(view), and those of begin(view), advance(before, after, move) and observe(view) that it
#   needs. The last three return the new values of its own stored states.
# A move has a length `h` and `uniform(name)`, which is NULL if the move has no noise to sample.

# The leaf of the statistic that `make(name)` builds. There is one for each distinct `identity`.
add_statistic <- function(path, identity, make) {
  name <- paste0("<", rlang::hash(rapply(identity, key_of, "environment", how = "replace")), ">")
  if (is.null(path$statistics[[name]])) {
    statistic <- list(leaf = leaf("state", name), order = Inf, bridged = FALSE)
    made <- make(name)
    statistic[names(made)] <- made
    check_not_ahead(path, statistic)
    path$statistics[[name]] <- statistic
  }
  path$statistics[[name]]$leaf
}

one <- function(name, value) stats::setNames(list(value), name)

# The statistics that the list `roots` needs, inner ones first.
statistics_of <- function(path, roots) {
  needed <- character()
  while (length(roots) > 0) {
    found <- setdiff(intersect(leaf_names(roots, "state"), names(path$statistics)), needed)
    needed <- c(needed, found)
    roots <- unlist(lapply(path$statistics[found], `[[`, "reads"))
  }
  path$statistics[names(path$statistics) %in% needed]
}

# Whether the path is read only at dates and through integrals, with no extreme, barrier or stop.
is_read_smoothly <- function(path) {
  all(vapply(path$statistics, function(w) !is.null(w$times) || isTRUE(w$is_integral), NA))
}

check_not_ahead <- function(path, statistic) {
  first <- function(w) min(w$times %||% 0)
  inner <- intersect(
    leaf_names(statistic$needs_known %||% statistic$reads, "state"),
    names(path$statistics)
  )
  needed <- max(0, vapply(path$statistics[inner], first, 0))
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

# The value of a call to at(), integral(), average(), maximum() or minimum().
path_function <- function(path, name, x, times) {
  if (!is.null(times)) {
    return(dated_statistic(path, name, x, times))
  }
  time <- running_time()
  switch(
    name,
    integral = integral_statistic(path, x),
    average = if_less(0, time, node(integral_statistic(path, x) / time), x),
    maximum = maximum_statistic(path, x),
    minimum = node_sub(maximum_statistic(path, node_sub(x)))
  )
}

# The trapezoid rule. Each step adds its start's whole weight and owes its end's half, the view's
# lag, so the integrand is computed once a step.
integral_statistic <- function(path, x) {
  if (level_of(x) <= 1) {
    return(node_mul(x, running_time()))
  }
  add_statistic(path, list("integral", x), function(name) {
    list(
      reads = list(x),
      order = 2,
      is_integral = TRUE,
      advance = function(before, after, move) {
        total <- node(stored(before, name) + (before$lag + 0.5 * move$h) * see(before, x))
        owed <- node(0.5 * move$h - after$lag)
        one(name, if (is_number(owed, 0)) total else node(total + owed * see(after, x)))
      },
      read = function(view) node(stored(view, name) + view$lag * see(view, x))
    )
  })
}

dated_statistic <- function(path, kind, x, times) {
  combine <- switch(
    kind,
    maximum = formula_functions$pmax,
    minimum = formula_functions$pmin,
    node_add
  )
  is_sum <- kind %in% c("at", "average")
  add_statistic(path, list(kind, x, times), function(name) {
    count <- paste(name, "count")
    list(
      reads = list(x),
      times = times,
      begin = function(view) {
        stats::setNames(list(switch(kind, maximum = -Inf, minimum = Inf, 0), 0), c(name, count))
      },
      observe = function(view) {
        values <- list(combine(stored(view, name), see(view, x)), node_add(stored(view, count), 1))
        stats::setNames(values, c(name, count))
      },
      read = function(view) {
        total <- stored(view, name)
        seen <- if (view$stage == "running") stored(view, count) else length(times)
        if (view$stage == "stopped") {
          left <- node_sub(length(times), stored(view, count))
          rest <- if (is_sum) node_mul(left, see(view, x)) else see(view, x)
          total <- if_less(0, left, combine(total, rest), total)
        }
        if (kind == "average") node(total / seen) else total
      }
    )
  })
}

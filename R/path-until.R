# Stopping a path early. The path itself runs on. A weight holds the probability that it has not
# stopped yet, and each move adds the formula's value at the stop times the probability of stopping
# there.

max_ways_to_stop <- 16L

# The condition as a list of ways to stop, each a list of comparisons that must all hold.
# `parse(expr)` builds a node.
ways_to_stop <- function(path, expr, parse, negated = FALSE) {
  name <- if (is.call(expr)) as.character(expr[[1]]) else ""
  inner <- function(k, negated) ways_to_stop(path, expr[[k]], parse, negated)
  if (name %in% c("(", "!")) {
    return(inner(2, xor(negated, name == "!")))
  }
  if (name %in% c("<", "<=", ">", ">=")) {
    sides <- list(parse(expr[[2]]), parse(expr[[3]]))
    if (xor(startsWith(name, ">"), negated)) {
      sides <- rev(sides)
    }
    return(list(list(stop_test(path, sides, strict = xor(nchar(name) == 1, negated)))))
  }
  if (!name %in% c("&", "|")) {
    abort_mcerror(
      c(
        "Can't stop on {.code {deparse1(expr)}}.",
        i = "{.arg until} takes inequalities such as {.code x <= 0}, joined by &, | and !."
      ),
      "bad_formula"
    )
  }
  left <- inner(2, negated)
  right <- inner(3, negated)
  ways <- if (xor(name == "|", negated)) {
    c(left, right)
  } else {
    unlist(lapply(left, function(way) lapply(right, c, way)), recursive = FALSE)
  }
  if (length(ways) > max_ways_to_stop) {
    abort_mcerror("{.arg until} may have {max_ways_to_stop} alternatives.", "too_large")
  }
  ways
}

# sides[[1]] < sides[[2]], which holds once `gap` is below zero.
stop_test <- function(path, sides, strict) {
  gap <- node_sub(sides[[1]], sides[[2]])
  barrier <- as_barrier(path, gap)
  if (isTRUE(barrier$crossed)) {
    gap <- barrier$gap
  }
  list(
    gap = straighten(path$dynamics, gap),
    strict = strict,
    diffuses = diffuses(path$dynamics, gap),
    below = less(sides[[1]], sides[[2]]),
    above = less(sides[[2]], sides[[1]])
  )
}

# A path with no noise of its own can graze the boundary, so its stop is a discontinuity that the
# gradient must allow for. A stop that is set by the clock alone is `continuous`.
test_holds <- function(test, view, continuous) {
  gap <- see(view, test$gap)
  below <- if (continuous) function(a, b) if_less(a, b, 1, 0) else less
  if (test$strict) below(gap, 0) else node_sub(1, below(0, gap))
}

stop_probability <- function(test, dynamics, before, after, move) {
  if (test$diffuses) {
    return(crossing_probability(dynamics, test$gap, before, after, move))
  }
  test_holds(test, after, level_of(test$gap) < 3)
}

# The path where it stops: on the line between the move's ends, then moved onto the boundary.
stopped_view <- function(path, way, before, after, move) {
  if (is.null(move$uniform)) {
    return(view_from(after, stage = "stopped"))
  }
  shares <- lapply(way, function(test) {
    from <- node(pmax(see(before, test$gap), 0))
    node(from / pmax(from + abs(see(after, test$gap)), 1e-100))
  })
  share <- do.call(formula_functions$pmax, shares)
  h <- node_mul(share, move$h)
  states <- sapply(
    names(path$dynamics$states),
    function(state) {
      node(stored(before, state) + share * (stored(after, state) - stored(before, state)))
    },
    simplify = FALSE
  )
  for (test in Filter(function(test) test$diffuses, way)) {
    states <- onto_boundary(
      path$dynamics,
      test$gap,
      view_from(after, state_updates(states), time = node_add(before$time, h))
    )
  }
  moved <- move_path(path, before, states, list(h = h), node_add(before$time, h), stops = FALSE)
  view_from(moved, stage = "stopped")
}

# Newton's method, in the direction in which the noise most easily takes the states there.
onto_boundary <- function(dynamics, gap, view) {
  derivatives <- gradient_of(gap, dynamics$states)
  direction <- covariance_times(dynamics, derivatives)
  distance <- node(pmax(gap, 0) / pmax(sum_of_products(derivatives, direction), 1e-150))
  is_flat <- all(vapply(derivatives, level_of, 0L) < 3)
  for (iteration in seq_len(if (is_flat) 1 else 3)) {
    states <- Map(
      function(state, towards) {
        node(stored(view, state) - see(view, distance * towards))
      },
      names(dynamics$states),
      direction
    )
    view <- view_from(view, state_updates(states))
  }
  states
}

# `value`, given whether each of `tests` holds. On the boundary rounding would decide otherwise.
given_tests <- function(value, tests, holds) {
  for (test in tests) {
    value <- replace_nodes(value, list(test$below, test$above), list(0 + holds, 1 - holds))
  }
  value
}

weighted <- function(weight, value) if_less(1e-290, weight, node_mul(weight, value), 0)

# A leaf for the expected `value` at the stop, or now if the path has not stopped.
stop_statistic <- function(path, value, ways) {
  tests <- unlist(ways, recursive = FALSE)
  gaps <- lapply(tests, `[[`, "gap")
  # Between jumps a path with constant drift and no noise is a line, and its stop is found exactly.
  is_straight <- all(vapply(
    tests,
    function(test) !test$diffuses && is.infinite(bridge_order(path$dynamics, test$gap)),
    NA
  )) &&
    all(vapply(c(path$dynamics$drift, path$dynamics$diffusion), level_of, 0L) <= 1) &&
    (motion_count(path$dynamics) == 0)
  alone <- Filter(function(test) test$diffuses, unlist(ways[lengths(ways) == 1], recursive = FALSE))
  add_statistic(
    path,
    list("until", value, lapply(ways, lapply, `[`, c("gap", "strict"))),
    function(own) {
      paid_so_far <- own("total")
      weight <- own("weight")
      # `probability(way)` is that of stopping in this way, and `paid(way)` the value if so.
      settle <- function(total, running, probability, paid) {
        for (way in ways) {
          stopping <- node_mul(running, probability(way))
          total <- node_add(total, weighted(stopping, paid(way)))
          running <- if_less(running, 1e-290, 0, node_sub(running, stopping))
        }
        updates(list(paid_so_far, weight), list(total, running))
      }
      all_of <- function(way, ...) Reduce(node_mul, lapply(way, ...))
      new_statistic(
        reads = c(list(value), gaps),
        reads_at_once = gaps,
        order = if (is_straight) Inf else 1,
        bridged = !is_straight,
        tests = tests,
        weight = weight,
        begin = function(view) {
          paid <- see(view_from(view, stage = "stopped"), value)
          settle(0, 1, function(way) all_of(way, test_holds, view, TRUE), function(way) paid)
        },
        advance = function(before, after, move) {
          settle(
            carried(before, paid_so_far),
            carried(before, weight),
            function(way) all_of(way, stop_probability, path$dynamics, before, after, move),
            function(way) {
              there <- if (is.null(move$uniform)) value else given_tests(value, way, TRUE)
              see(stopped_view(path, way, before, after, move), there)
            }
          )
        },
        read = function(view) {
          running <- weighted(carried(view, weight), see(view, given_tests(value, alone, FALSE)))
          node_add(carried(view, paid_so_far), running)
        }
      )
    }
  )
}

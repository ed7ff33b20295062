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
  is_clock <- level_of(test$gap) < 3
  test_holds(test, if (is_clock) move_middle(before, move) else after, is_clock)
}

# The share of a move after which a way to stop holds, if it does. The clock's conditions change
# only at the grid's points.
stop_share <- function(way, before, after, move) {
  shares <- lapply(way, function(test) {
    if (level_of(test$gap) < 3) {
      return(0)
    }
    from <- node(pmax(see_in_move(before, test$gap, before, move), 0))
    node(from / pmax(from + abs(see_in_move(after, test$gap, before, move)), 1e-100))
  })
  do.call(formula_functions$pmax, shares)
}

# The probability that each way is the first to stop a move, from the `probabilities` that each
# holds at some time in it. Ways come in the order of their `shares` of the move.
first_probabilities <- function(probabilities, shares) {
  lapply(seq_along(probabilities), function(k) {
    clear <- lapply(seq_along(probabilities)[-k], function(j) {
      missed <- node_sub(1, probabilities[[j]])
      if (j < k) {
        if_less(shares[[k]], shares[[j]], 1, missed)
      } else {
        if_less(shares[[j]], shares[[k]], missed, 1)
      }
    })
    Reduce(node_mul, clear, probabilities[[k]])
  })
}

# `value` where the path stops: on the line between the move's ends, then moved onto the boundary.
# Its comparisons are decided just beyond the boundary, since on it rounding would decide them.
stopped_value <- function(path, value, way, before, after, move) {
  if (is.null(move$uniform)) {
    return(see(view_from(after, stage = "stopped"), value))
  }
  dynamics <- path$dynamics
  share <- stop_share(way, before, after, move)
  h <- node_mul(share, move$h)
  time <- node_add(before$time, h)
  line <- sapply(names(dynamics$states), simplify = FALSE, function(state) {
    node(stored(before, state) + share * (stored(after, state) - stored(before, state)))
  })
  stopped <- function(beyond) {
    states <- line
    for (test in Filter(function(test) test$diffuses, way)) {
      view <- view_from(after, state_updates(states), time = time)
      margin <- if (beyond) {
        node(1e-7 * sqrt(bridge_variance(dynamics, test$gap, before, after, move)))
      }
      states <- onto_boundary(dynamics, test$gap, view, margin %||% 0, before, move)
    }
    view_from(move_path(path, before, states, list(h = h), time, stops = FALSE), stage = "stopped")
  }
  value <- given_tests(value, way, TRUE)
  comparisons <- find_nodes(list(value), "less")
  judge <- if (length(comparisons) > 0) {
    beyond <- stopped(TRUE)
    view_from(beyond, time = node(pmax(time, before$time + 1e-7 * move$h)))
  }
  see_judged(stopped(FALSE), value, comparisons, judge)
}

# The states at which `gap` is minus the `margin`. Newton's method finds them, in the direction in
# which the noise most easily takes the states there.
onto_boundary <- function(dynamics, gap, view, margin, before, move) {
  derivatives <- gradient_of(gap, dynamics$states)
  direction <- covariance_times(dynamics, derivatives)
  speed <- node(pmax(sum_of_products(derivatives, direction), 1e-150))
  is_flat <- all(vapply(derivatives, level_of, 0L) < 3)
  for (iteration in seq_len(if (is_flat) 1 else 3)) {
    here <- function(x) see_in_move(view, x, before, move)
    distance <- node(pmax(here(gap) + margin, 0))
    states <- Map(
      function(state, towards) node(stored(view, state) - distance * here(node(towards / speed))),
      names(dynamics$states),
      direction
    )
    view <- view_from(view, state_updates(states))
  }
  states
}

# `value`, with each running maximum drawn given that the move did not stop the path. That matters
# where the noise that raises the maximum is the very noise that closes the gap of one of `tests`.
with_unstopped_maxima <- function(path, value, tests) {
  dynamics <- path$dynamics
  weights <- function(x) exposures(dynamics, gradient_of(x, dynamics$states))
  conditioned <- function(statistic) {
    x <- statistic$maximum_of
    own <- Filter(function(test) !depends_on(test$gap, list(statistic$leaf)), tests)
    if (is.null(x) || !statistic$bridged || length(own) == 0) {
      return(statistic$leaf)
    }
    maximum_statistic(path, x, lapply(own, `[[`, "gap"), function(before, after, move) {
      probabilities <- lapply(own, function(test) {
        scale <- node(sqrt(variance_rate(dynamics, x) * variance_rate(dynamics, test$gap)))
        opposition <- node(sum_of_products(weights(x), weights(test$gap)) + 0.999999 * scale)
        probability <- crossing_probability(dynamics, test$gap, before, after, move)
        if_less(see_in_move(before, opposition, before, move), 0, probability, 0)
      })
      do.call(formula_functions$pmax, probabilities)
    })
  }
  read <- unname(statistics_in(path, list(value)))
  replace_nodes(value, lapply(read, `[[`, "leaf"), lapply(read, conditioned))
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
  value <- with_unstopped_maxima(path, value, alone)
  add_statistic(
    path,
    list("until", value, lapply(ways, lapply, `[`, c("gap", "strict"))),
    function(own) {
      paid_so_far <- own("total")
      weight <- own("weight")
      # `paid(way)` is the value if the path stops in that way.
      settle <- function(total, running, probabilities, shares, paid) {
        firsts <- first_probabilities(probabilities, shares)
        for (k in seq_along(ways)) {
          total <- node_add(total, weighted(node_mul(running, firsts[[k]]), paid(ways[[k]])))
        }
        left <- Reduce(function(left, p) node(left - left * p), probabilities, running)
        updates(list(paid_so_far, weight), list(total, if_less(running, 1e-290, 0, left)))
      }
      at_once <- as.list(numeric(length(ways)))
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
          settle(0, 1, lapply(ways, all_of, test_holds, view, TRUE), at_once, function(way) paid)
        },
        advance = function(before, after, move) {
          settle(
            carried(before, paid_so_far),
            carried(before, weight),
            lapply(ways, all_of, stop_probability, path$dynamics, before, after, move),
            if (is.null(move$uniform)) at_once else lapply(ways, stop_share, before, after, move),
            function(way) stopped_value(path, value, way, before, after, move)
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

# Extremes and barriers in continuous time. Between the ends of a step the path is taken to be a
# Brownian bridge, whose maximum has a known law (Glasserman 2004, section 6.4).

# If x is a + b exp(y) for a state y that is simulated in logs, and the sign of b is known:
# list(y, a, b, sign). The bridge is then exact in y. Otherwise NULL.
exponential_form <- function(dynamics, x) {
  for (y in dynamics$states[dynamics$in_logs]) {
    price <- leaf("state", 1L, "price")
    form <- affine_in(replace_nodes(x, list(node(exp(y))), list(price)), price)
    if (is.null(form) || max(vapply(form, level_of, 0L)) == 3) {
      next
    }
    sign <- known_sign(form$slope)
    if (sign != 0) {
      return(list(y = y, a = form$intercept, b = form$slope, sign = sign))
    }
  }
}

known_sign <- function(x) (sign_of(x) == 2) - (sign_of(node_sub(x)) == 2)

# The weak order of a bridge in `x`. It is exact for a Brownian motion with constant drift, and of
# second order while the noise does not depend on the states.
bridge_order <- function(dynamics, x) {
  level <- function(values) max(vapply(values, level_of, 0L))
  derivatives <- gradient_of(x, c(dynamics$states, list(running_time())))
  is_plain <- length(find_nodes(list(x), "less")) == 0 &&
    length(find_leaves(list(x), "state", "statistic")) == 0
  read <- names(dynamics$states) %in% leaf_names(list(x), "state")
  if (!is_plain || level(c(derivatives, dynamics$diffusion[read])) == 3) {
    return(1)
  }
  if (level(c(derivatives, dynamics$drift[read], dynamics$diffusion[read])) <= 1) Inf else 2
}

# One state with no noise, whose drift depends on nothing else, never turns between jumps.
is_monotone <- function(dynamics, x) {
  state <- leaf_names(list(x), "state")
  if (length(state) != 1 || length(find_nodes(list(x), "state")) != 1 || diffuses(dynamics, x)) {
    return(FALSE)
  }
  both <- list(x, dynamics$drift[[state]])
  !is.null(affine_in(x, dynamics$states[[state]])) &&
    identical(leaf_names(both, "state"), state) &&
    length(find_nodes(both, "column")) == 0
}

diffuses <- function(dynamics, x) !is_number(variance_rate(dynamics, x), 0)

# The variance of `x` over a move. A square-root state that only scales the noise is taken halfway.
bridge_variance <- function(dynamics, x, before, after, move) {
  scaling <- dynamics$is_root & !names(dynamics$states) %in% leaf_names(list(x), "state")
  middle <- sapply(names(dynamics$states)[scaling], simplify = FALSE, function(state) {
    node(0.5 * (stored(before, state) + stored(after, state)))
  })
  halfway <- view_from(move_middle(before, move), state_updates(middle))
  node_mul(move$h, see(halfway, variance_rate(dynamics, x)))
}

# The running maximum, drawn from its law within each step. A minimum is minus a maximum.
# With `unstopped`, that law is conditional: `unstopped(before, after, move)` is the probability
# that the move rises so far as to stop the path, and `stop` identifies the condition.
maximum_statistic <- function(path, x, stop = NULL, unstopped = NULL) {
  if (level_of(x) <= 1) {
    return(x)
  }
  dynamics <- path$dynamics
  form <- exponential_form(dynamics, x)
  if (level_of(form$a %||% 0) > 1 || level_of(form$b %||% 0) > 1) {
    form <- NULL
  }
  straight <- if (is.null(form)) x else node_mul(form$sign, form$y)
  bridged <- diffuses(dynamics, x)
  add_statistic(path, list("maximum", x, stop), function(own) {
    highest <- own("total")
    new_statistic(
      reads = list(x),
      maximum_of = x,
      bridged = bridged,
      order = if (is_monotone(dynamics, x)) Inf else bridge_order(dynamics, straight),
      begin = function(view) update_of(highest, see(view, straight)),
      advance = function(before, after, move) {
        top <- see_in_move(after, straight, before, move)
        from <- see_in_move(before, straight, before, move)
        if (bridged && !is.null(move$uniform)) {
          variance <- bridge_variance(dynamics, straight, before, after, move)
          u <- move$uniform("maximum", x$key)
          u <- if (is.null(unstopped)) u else node(u + (1 - u) * unstopped(before, after, move))
          top <- node(0.5 * (from + top + sqrt((top - from)^2 - 2 * variance * log(u))))
        } else if (length(time_conditions(x)) > 0) {
          top <- node(pmax(from, top))
        }
        update_of(highest, node(pmax(carried(before, highest), top)))
      },
      read = function(view) {
        top <- carried(view, highest)
        if (is.null(form)) top else node(form$a + form$b * exp(form$sign * top))
      }
    )
  })
}

# A function with the sign of `gap` that is as nearly Brownian as the graph can show.
straighten <- function(dynamics, gap) {
  form <- exponential_form(dynamics, gap)
  if (is.null(form)) gap else node(form$sign * (form$y - log(pmax(-form$a / form$b, 1e-300))))
}

# The probability that `gap` reaches zero in a move. It rises to 1 as either end nears zero, so it
# has a pathwise derivative where the indicator has none.
crossing_probability <- function(dynamics, gap, before, after, move) {
  if (is.null(move$uniform)) {
    return(if_less(0, see(after, gap), 0, 1))
  }
  state <- state_at_zero(dynamics, gap)
  if (!is.null(state)) {
    return(zero_probability(dynamics, state, before, after, move))
  }
  variance <- node(pmax(bridge_variance(dynamics, gap, before, after, move), 1e-300))
  at <- function(view) node(pmax(see_in_move(view, gap, before, move), 0))
  ends <- node_mul(at(before), at(after))
  node(exp(-pmin(2 * ends / variance, 700)))
}

# The state that is zero where `gap` is, if its noise vanishes there, so that no Brownian bridge
# describes it. Otherwise NULL.
state_at_zero <- function(dynamics, gap) {
  for (state in names(dynamics$states)[dynamics$is_root | dynamics$absorbed]) {
    factor <- divide_out(gap, dynamics$states[[state]])
    if (!is.null(factor) && level_of(factor) <= 1 && known_sign(factor) > 0) {
      return(state)
    }
  }
}

# Whether zero_probability() is exact for `gap`, given exact steps.
is_root_at_zero <- function(dynamics, gap) {
  has_root_step(dynamics) && !is.null(state_at_zero(dynamics, gap))
}

# The probability that a state touches zero in a move. A square-root state's density is a Bessel
# function of order nu = freedom / 2 - 1, and that of its paths which avoid zero has the order |nu|
# (Borodin and Salminen 2002, appendix 1).
zero_probability <- function(dynamics, state, before, after, move) {
  ends <- lapply(list(before, after), see, dynamics$states[[state]])
  if (!dynamics$is_root[[state]]) {
    return(node_sub(1, less(0, ends[[2]])))
  }
  form <- lapply(root_form(dynamics, state), see, view = move_middle(before, move))
  scale <- node(form$variance * move$h * exprel(form$slope * move$h) / 4)
  z <- node(pmax(sqrt(ends[[1]] * ends[[2]] * exp(form$slope * move$h)) / scale, smallest_state))
  order <- node(pmin(pmax(2 * form$intercept / form$variance - 1, -1), 0))
  log_bessel <- function(order) apply_op("log_bessel", list(order, z))
  touched <- node(pmax(-expm1(log_bessel(node_sub(order)) - log_bessel(order)), 0))
  if (dynamics$absorbed[[state]]) node(ifelse(ends[[2]] > 0, touched, 1)) else touched
}

# The probability, given the path at the grid's times, that `gap` has stayed above zero.
survival_statistic <- function(path, gap) {
  gap <- straighten(path$dynamics, gap)
  add_statistic(path, list("survival", gap), function(own) {
    alive <- own("weight")
    new_statistic(
      reads = list(gap),
      bridged = TRUE,
      order = if (is_root_at_zero(path$dynamics, gap)) Inf else bridge_order(path$dynamics, gap),
      begin = function(view) update_of(alive, if_less(0, see(view, gap), 1, 0)),
      advance = function(before, after, move) {
        probability <- crossing_probability(path$dynamics, gap, before, after, move)
        update_of(alive, node(carried(before, alive) - carried(before, alive) * probability))
      },
      read = function(view) carried(view, alive),
      weight = alive
    )
  })
}

# If `difference` < 0 compares a running maximum with a fixed level: list(maximum, gap, crossed).
# The level has been reached once `gap` has reached zero, and the comparison is then `crossed`.
as_barrier <- function(path, difference) {
  for (statistic in statistics_in(path, list(difference))) {
    form <- if (!is.null(statistic$maximum_of)) affine_in(difference, statistic$leaf)
    if (is.null(form) || max(vapply(form, level_of, 0L)) > 1 || known_sign(form$slope) == 0) {
      next
    }
    return(list(
      maximum = statistic$leaf,
      gap = node(-form$intercept / form$slope - statistic$maximum_of),
      crossed = known_sign(form$slope) < 0
    ))
  }
}

# Replaces each barrier in `value` by its probability, where the maximum is used for nothing else.
condition_on_barriers <- function(path, value) {
  conditioned <- 0
  for (test in find_nodes(list(value), "less")) {
    barrier <- as_barrier(path, node_sub(test$args[[1]], test$args[[2]]))
    if (is.null(barrier) || !diffuses(path$dynamics, barrier$gap) || conditioned == 4) {
      next
    }
    safe <- replace_nodes(value, list(test), list(as.double(!barrier$crossed)))
    hit <- replace_nodes(value, list(test), list(as.double(barrier$crossed)))
    if (barrier$maximum$key %in% names(statistics_of(path, list(safe, hit)))) {
      next
    }
    value <- node(hit + survival_statistic(path, barrier$gap) * (safe - hit))
    conditioned <- conditioned + 1
  }
  value
}

# How a path moves between jumps, and waits for the next.

draws_per_index <- 8192

# A function that gives a uniform draw for each `use` and `label`. `counter` is a different multiple
# of `draws_per_index` each time that a section runs: odd for a step, even for an event. A draw with
# a `dimension` is that coordinate of the path's Sobol point, while there are any.
uniform_draws <- function(path, counter) {
  function(use, label = NULL, dimension = NULL) {
    path$draws <- unique(c(path$draws, list(list(use, label))))
    place <- Position(function(draw) identical(draw, list(use, label)), path$draws)
    args <- c(list(key_leaf(), node_add(counter, place)), dimension)
    intern(if (is.null(dimension)) "uniform" else "draw", args, sign = 2L)
  }
}

# The score is the derivative of the log-likelihood of a path's noise, which this register holds.
add_score <- function(view, log_density) {
  if (is_node(log_density)) add_to(view, register("score"), log_density)
}

# Whether every path is exposed to jumps at one rate throughout. The score's term for that is then
# not carried from step to step.
has_steady_exposure <- function(path, view) {
  has_events(path$dynamics) && !rate_varies(path$dynamics) && !is_node(still_running(path, view))
}

path_score <- function(path, view) {
  rate <- if (has_steady_exposure(path, view)) total_of(source_rates(path, view)) else 0
  node(carried(view, register("score")) - rate * view$time)
}

total_of <- function(nodes) Reduce(node_add, nodes)

source_rates <- function(path, view) {
  lapply(path$dynamics$sources, function(source) {
    rate <- see(view, source$rate)
    if (level_of(source$rate) > 1) node(pmax(rate, 0)) else rate
  })
}

# The rates at which jumps are drawn. A source that few paths would meet is boosted to a least rate,
# and the path carries the logarithm of the likelihood ratio in the register "boost".
sampled_rates <- function(path, view) {
  rates <- source_rates(path, view)
  if (!path$is_boosted) {
    return(rates)
  }
  boost <- function(rate, least) if_less(0, rate, node(pmax(rate, least)), 0)
  Map(boost, rates, leaves("parameter", seq_along(rates), "least_rate"))
}

add_boost <- function(path, view, log_ratio) {
  if (path$is_boosted) add_to(view, register("boost"), stop_gradient(log_ratio))
}

# What can go wrong on a path. Each has a register of its name, in the field "fault".
path_faults <- list(
  negative_rate = c(
    "A jump rate is negative or undefined.",
    i = "Keep {.arg rate} at or above zero, as with {.code pmax(rate, 0)}."
  ),
  negative_state = c(
    "A jump takes a state that must be positive below zero.",
    i = "Use an {.arg effect} that can't, such as {.code ~ x * expm1(z)}."
  )
)

abort_fault <- function(name) abort_mcerror(path_faults[[name]], "bad_jump")

# Records the fault `name` on the paths where x is negative.
note_if_negative <- function(view, name, x) {
  fault <- register("fault", name)
  if (sign_of(x) == 0) set_register(view, fault, if_less(x, 0, 1, carried(view, fault)))
}

# Sets the time of the next event from `budget`, a unit exponential. Times are never differentiated:
# the score stands for how they move.
schedule_event <- function(path, view, budget) {
  wait <- node(budget / (total_of(sampled_rates(path, view)) * rate_tilt(path, view)))
  # Once every term has stopped, a lane takes no more jumps and gives up its place in the loop.
  due <- if_less(still_running(path, view), 1e-290, Inf, node_add(view$time, wait))
  set_register(view, register("next_event"), stop_gradient(due))
  if (rate_varies(path$dynamics)) {
    set_register(view, register("budget"), stop_gradient(budget))
    for (source in path$dynamics$sources) {
      note_if_negative(view, "negative_rate", see(view, source$rate))
    }
  }
}

# The mark `z` that is exceeded with probability s, and its part of the `score`. In the parameters
# `scored` it is held still.
draw_mark <- function(mark, s, scored) {
  scored <- if (mark$discrete) mark$moving else intersect(scored, mark$scorable)
  z <- stop_gradient(mark$quantile(s), scored)
  score <- if (length(scored) > 0) custom_derivative(0, mark$log_density(z), scored) else 0
  list(z = z, score = score)
}

# The view after a move with no jump in it. `scoring` names the parameters in which the `noise` and
# the `marks` are held still, and their densities differentiated instead.
flow <- function(path, before, move, noise, time, scoring) {
  dynamics <- path$dynamics
  noise <- move$noise <- tilted_noise(path, before, noise, move$h)
  if (!is.null(dynamics$updates)) {
    step <- discrete_step(dynamics, before, noise, time)
    # Nothing happens between the steps.
    move$uniform <- NULL
  } else if (is.null(dynamics$draw)) {
    step <- step_states(dynamics, before, move$h, noise, scoring$noise)
  } else {
    s <- tilted_uniform(path, before, node(pmin(pnorm(-noise[[1]]), 1 - 2e-16)))
    drawn <- draw_mark(dynamics$draw, s, scoring$marks)
    step <- list(states = list(x = drawn$z), score = drawn$score)
  }
  after <- move_path(path, before, step$states, move, time)
  add_score(after, step$score)
  if (has_events(dynamics)) {
    wait_for_event(path, before, after, move$h)
  }
  after
}

# Accounts for a time h in which no jump came.
wait_for_event <- function(path, before, after, h) {
  exposure_to <- function(rates) {
    exposure <- node_mul(total_of(rates), h)
    can_stop <- is_node(still_running(path, before))
    if (can_stop) if_less(carried(before, register("next_event")), Inf, exposure, 0) else exposure
  }
  exposure <- exposure_to(source_rates(path, before))
  sampled <- exposure_to(sampled_rates(path, before))
  if (!has_steady_exposure(path, before)) {
    add_score(after, node_sub(exposure))
  }
  add_boost(path, after, node_sub(sampled, exposure))
  weigh_waiting(path, after, sampled)
  if (rate_varies(path$dynamics)) {
    left <- node(carried(before, register("budget")) - rate_tilt(path, before) * sampled)
    schedule_event(path, after, node(pmax(left, 1e-300)))
  }
}

discrete_step <- function(dynamics, before, noise, time) {
  view <- view_from(before, time = time)
  at <- function(x) replace_nodes(see(view, x), dynamics$shocks, noise)
  list(states = lapply(dynamics$updates, at), score = at(dynamics$step_score))
}

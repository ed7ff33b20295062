# Jumps and claims, at their exact times. Within a step of the grid, a path runs the event section
# once for each jump that is due: it flows to that time, jumps, and draws the next one.

has_events <- function(dynamics) length(dynamics$sources) > 0

# Whether the total rate can change other than at a jump. The time of the next jump is then kept
# as a budget of intensity still to be spent.
rate_varies <- function(dynamics) {
  any(vapply(dynamics$sources, function(source) level_of(source$rate) > 1, NA))
}

source_rates <- function(dynamics, view) {
  lapply(dynamics$sources, function(source) {
    rate <- see(view, source$rate)
    if (level_of(source$rate) > 1) node(pmax(rate, 0)) else rate
  })
}

total_rate <- function(dynamics, view) Reduce(node_add, source_rates(dynamics, view))

faults <- c(
  `<negative rate>` = "A jump rate is negative or undefined.",
  `<negative state>` = "A jump takes a state that must be positive below zero."
)

abort_fault <- function(name) {
  cure <- c(
    `<negative rate>` = "Keep {.arg rate} at or above zero, as with {.code pmax(rate, 0)}.",
    `<negative state>` = "Use an {.arg effect} that can't, such as {.code ~ x * expm1(z)}."
  )
  abort_mcerror(c(faults[[name]], i = cure[[name]]), "bad_jump")
}

# Records the fault `name` on the paths where x is negative.
note_if_negative <- function(view, name, x) {
  if (sign_of(x) == 0) store(view, one(name, if_less(x, 0, 1, stored(view, name))))
}

# Sets the time of the next event from `budget`, a unit exponential. Times are never differentiated:
# the score stands for how they move.
schedule_event <- function(path, view, budget) {
  dynamics <- path$dynamics
  wait <- node(budget / (total_rate(dynamics, view) * rate_tilt(path, view)))
  # Once every term has stopped, a lane takes no more jumps and gives up its place in the loop.
  due <- if_less(still_running(path, view), 1e-290, Inf, node_add(view$time, wait))
  store(view, list(`<next>` = stop_gradient(due)))
  if (rate_varies(dynamics)) {
    store(view, list(`<budget>` = stop_gradient(budget)))
    for (source in dynamics$sources) {
      note_if_negative(view, "<negative rate>", see(view, source$rate))
    }
  }
}

# How many jumps are stratified, for a path that expects `count`. The choices are few, so that runs
# at nearby parameters share their random numbers.
stratified_jumps <- function(count) round(2^(round(2 * log2(0.9 * count)) / 2))

# The total budget of the stratified jumps. Drawing it first, as a Brownian bridge does its end,
# puts most of the noise in the count of jumps on one Sobol coordinate.
stratify_arrivals <- function(view, u) {
  store(view, list(`<pace>` = gamma_quantile(u, leaf("parameter", "<stratified>"), 1)))
}

# The budget for the wait after `count` jumps: a unit exponential, made from the uniform `u`. Within
# the stratified total, the next jump is the first of those left, which are uniform.
draw_budget <- function(path, view, u, count) {
  if (!path$is_stratified) {
    return(node(-log(u)))
  }
  left <- node(leaf("parameter", "<stratified>") - 1 - count)
  total <- stored(view, "<pace>")
  rest <- node(total * exp(log(u) / pmax(left, 1e-30)))
  store(view, list(`<pace>` = rest))
  if_less(left, 0, node(-log(u)), node_sub(total, rest))
}

# The mark `z` that is exceeded with probability s, and its part of the `score`. In the parameters
# `scored` it is held still. A heavy-tailed mark can be stretched, to see how fast a term grows.
draw_mark <- function(mark, s, scored) {
  scored <- if (mark$discrete) mark$moving else intersect(scored, mark$scorable)
  z <- mark$quantile(s)
  if (!is.null(mark$tail_index)) {
    z <- node_mul(z, leaf("parameter", "<stretch>"))
  }
  z <- stop_gradient(z, scored)
  list(
    z = z,
    score = if (length(scored) > 0) custom_derivative(0, mark$log_density(z), scored) else 0
  )
}

brownian_names <- function(dynamics) {
  paste("<used>", seq_len(motion_count(dynamics)), recycle0 = TRUE)
}

# What is left of each Brownian increment of the step, after the events so far.
unused_noise <- function(path, view) {
  Map(
    function(name, k) node_sub(leaf("input", k, "motion"), stored(view, name)),
    brownian_names(path$dynamics),
    seq_len(motion_count(path$dynamics))
  )
}

# The path as it was left by its last event or step. A jump leaves no lag.
resumed_view <- function(path) {
  view <- step_view(path)
  clock <- stored(view, "<clock>")
  view_from(view, time = node(pmax(clock, view$time)), lag = if_less(view$time, clock, 0, view$lag))
}

event_section <- function(path, scoring) {
  dynamics <- path$dynamics
  before <- resumed_view(path)
  time <- stored(before, "<next>")
  count <- node_add(stored(before, "<count>"), 2 * draws_per_index)
  uniform <- uniform_draws(path, count)
  jumps <- node_mul(count, 1 / (2 * draws_per_index))
  # Each event takes the next few Sobol coordinates.
  leading <- c(if (length(dynamics$sources) > 1) "source", "mark", "wait")
  balanced <- function(name) {
    place <- match(name, leading) - length(leading) + path$is_stratified
    uniform(name, if (name %in% leading) node(jumps * length(leading) + place))
  }
  h <- node(pmax(time - before$time, 1e-300))
  # A Brownian bridge splits the step's increment, so that coarser grids follow the same motion.
  share <- node(pmin(h / (leaf("column", "to") - before$time), 1))
  used <- brownian_names(dynamics)
  noise <- Map(
    function(rest, name) node(share * rest + sqrt(h * (1 - share)) * qnorm(uniform(name))),
    unused_noise(path, before),
    used
  )
  flowed <- flow(path, before, list(h = h, uniform = uniform), noise, time, scoring)
  jump <- draw_jump(path, before, flowed, balanced, scoring)
  after <- move_path(path, flowed, jump, list(h = 0), time)
  store(
    after,
    c(
      Map(function(name, part) node_add(stored(before, name), part), used, noise),
      `<count>` = count
    )
  )
  update_gate(path, after)
  schedule_event(path, after, draw_budget(path, after, balanced("wait"), jumps))
  store(after, list(`<clock>` = time))
  as_section(after)
}

# The states after a jump. Its source is chosen by the rates that held since `before`.
draw_jump <- function(path, before, flowed, uniform, scoring) {
  dynamics <- path$dynamics
  rates <- source_rates(dynamics, before)
  edges <- as.list(Reduce(node_add, rates, accumulate = TRUE))
  choice <- node_mul(uniform("source"), edges[[length(edges)]])
  pick <- function(values) {
    chosen <- values[[length(values)]]
    for (k in rev(seq_along(values))[-1]) {
      chosen <- if_less(choice, edges[[k]], values[[k]], chosen)
    }
    chosen
  }
  s <- tilted_uniform(path, flowed, uniform("mark"))
  marks <- lapply(dynamics$sources, function(source) draw_mark(source$mark, s, scoring$marks))
  add_score(flowed, pick(Map(function(rate, mark) node(log(rate) + mark$score), rates, marks)))
  weigh_arrival(path, flowed)
  moved <- unique(unlist(lapply(dynamics$sources, function(source) names(source$effect))))
  sapply(moved, simplify = FALSE, function(state) {
    effects <- Map(
      function(source, mark) {
        replace_nodes(see(flowed, source$effect[[state]] %||% 0), list(mark_leaf()), list(mark$z))
      },
      dynamics$sources,
      marks
    )
    jumped_state(dynamics, state, flowed, effects, pick)
  })
}

jumped_state <- function(dynamics, state, view, effects, pick) {
  x <- stored(view, state)
  if (!dynamics$in_logs[[state]]) {
    effect <- pick(effects)
    if (dynamics$floored[[state]]) {
      note_if_negative(
        view,
        "<negative state>",
        node_add(see(view, dynamics$states[[state]]), effect)
      )
    }
    return(node_add(x, effect))
  }
  ratios <- lapply(effects, function(effect) {
    if (has_op(effect, "expm1")) node(exp(effect$args[[1]])) else node_add(1, effect)
  })
  if (any(vapply(ratios, sign_of, 0) == 0)) {
    note_if_negative(view, "<negative state>", pick(ratios))
  }
  node_add(
    x,
    pick(lapply(ratios, function(ratio) {
      node(log(if (sign_of(ratio) == 2) ratio else pmax(ratio, 1e-300)))
    }))
  )
}

# Draws the multiplier of the intensity for the next unit of time.
renew <- function(path, view, index) {
  store(view, path$dynamics$renewal(uniform_draws(path, index)("renewal")))
  view$seen <- list()
}

renewal_section <- function(path) {
  view <- date_view(path)
  count <- node_add(stored(view, "<renewals>"), 2 * draws_per_index)
  renew(path, view, count)
  store(view, list(`<renewals>` = count))
  schedule_event(path, view, stored(view, "<budget>"))
  as_section(view)
}

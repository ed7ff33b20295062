# Jumps and claims, at their exact times. Within a step of the grid, a path runs the event section
# once for each jump that is due: it flows to that time, jumps, and draws the next one.

# How many arrivals are stratified, for a path that expects `count`. The choices are few, so that
# runs at nearby parameters share their random numbers.
stratified_jumps <- function(count) round(2^(round(2 * log2(0.9 * count)) / 2))

stratified_count <- function() leaf("parameter", 1L, "stratified")

# Draws the total budget of the stratified arrivals first, as a Brownian bridge does its end. That
# puts most of the noise in the count of jumps on one Sobol coordinate (Fox 1999).
stratify_arrivals <- function(view, u) {
  set_register(view, register("stratum"), gamma_quantile(u, stratified_count(), 1))
}

# The budget for the wait after `count` jumps: a unit exponential, made from the uniform `u`. Within
# the stratified total, the next jump is the first of those left, which are uniform.
draw_budget <- function(path, view, u, count) {
  if (!path$is_stratified) {
    return(node(-log(u)))
  }
  left <- node(stratified_count() - 1 - count)
  total <- carried(view, register("stratum"))
  rest <- node(total * exp(log(u) / pmax(left, 1e-30)))
  set_register(view, register("stratum"), rest)
  if_less(left, 0, node(-log(u)), node_sub(total, rest))
}

# For each Brownian motion, the part of the step's increment that its events have used so far.
used_noise <- function(dynamics) leaves("state", seq_len(motion_count(dynamics)), "used")

unused_noise <- function(path, view) {
  used <- lapply(used_noise(path$dynamics), carried, view = view)
  Map(node_sub, motion_leaves(length(used)), used)
}

# The path as it was left by its last event or step. A jump leaves no lag.
resumed_view <- function(path) {
  view <- step_view(path)
  last <- register("last_event")
  view_from(view, time = node(pmax(last, view$time)), lag = if_less(view$time, last, 0, view$lag))
}

event_section <- function(path, scoring) {
  dynamics <- path$dynamics
  before <- resumed_view(path)
  time <- register("next_event")
  count <- node_add(register("events"), 2 * draws_per_index)
  uniform <- uniform_draws(path, count)
  jumps <- node_mul(count, 1 / (2 * draws_per_index))
  # Each event takes the next few Sobol coordinates.
  leading <- c(if (length(dynamics$sources) > 1) "source", "mark", "wait")
  balanced <- function(use) {
    place <- match(use, leading) - length(leading) + path$is_stratified
    uniform(use, dimension = if (use %in% leading) node(jumps * length(leading) + place))
  }
  h <- node(pmax(time - before$time, 1e-300))
  # A Brownian bridge splits the step's increment, so that coarser grids follow the same motion.
  share <- node(pmin(h / (leaf("column", "to") - before$time), 1))
  used <- used_noise(dynamics)
  noise <- Map(
    function(rest, k) node(share * rest + sqrt(h * (1 - share)) * qnorm(uniform("bridge", k))),
    unused_noise(path, before),
    seq_along(used)
  )
  flowed <- flow(path, before, list(h = h, uniform = uniform), noise, time, scoring)
  jump <- draw_jump(path, before, flowed, balanced, scoring)
  after <- move_path(path, flowed, jump, list(h = 0), time)
  store(after, updates(c(used, register("events")), c(Map(node_add, used, noise), count)))
  update_gate(path, after)
  schedule_event(path, after, draw_budget(path, after, balanced("wait"), jumps))
  set_register(after, register("last_event"), time)
  after$values
}

# The states after a jump. Its source is chosen by the rates that held since `before`.
draw_jump <- function(path, before, flowed, uniform, scoring) {
  dynamics <- path$dynamics
  rates <- source_rates(path, before)
  sampled <- sampled_rates(path, before)
  edges <- as.list(Reduce(node_add, sampled, accumulate = TRUE))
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
  add_boost(path, flowed, pick(Map(function(rate, own) node(log(rate / own)), rates, sampled)))
  weigh_arrival(path, flowed)
  moved <- unique(unlist(lapply(dynamics$sources, function(source) names(source$effect))))
  sapply(moved, simplify = FALSE, function(state) {
    effect_of <- function(source, mark) {
      replace_nodes(see(flowed, source$effect[[state]] %||% 0), list(mark_leaf()), list(mark$z))
    }
    jumped_state(dynamics, state, flowed, Map(effect_of, dynamics$sources, marks), pick)
  })
}

jumped_state <- function(dynamics, state, view, effects, pick) {
  x <- stored(view, state)
  if (!dynamics$in_logs[[state]]) {
    effect <- pick(effects)
    if (dynamics$floored[[state]]) {
      landed <- node_add(see(view, dynamics$states[[state]]), effect)
      note_if_negative(view, "negative_state", landed)
    }
    return(node_add(x, effect))
  }
  ratios <- lapply(effects, function(effect) {
    if (has_op(effect, "expm1")) node(exp(effect$args[[1]])) else node_add(1, effect)
  })
  if (any(vapply(ratios, sign_of, 0) == 0)) {
    note_if_negative(view, "negative_state", pick(ratios))
  }
  log_of <- function(ratio) node(log(if (sign_of(ratio) == 2) ratio else pmax(ratio, 1e-300)))
  node_add(x, pick(lapply(ratios, log_of)))
}

# Draws the multiplier of the intensity for the next unit of time.
renew <- function(path, view, index) {
  store(view, state_updates(path$dynamics$renewal(uniform_draws(path, index)("renewal"))))
  view$seen <- list()
}

renewal_section <- function(path) {
  view <- date_view(path)
  add_to(view, register("renewals"), 2 * draws_per_index)
  renew(path, view, carried(view, register("renewals")))
  schedule_event(path, view, register("budget"))
  view$values
}

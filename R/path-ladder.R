# Ruin over an infinite horizon, with no cut-off in time.
#
# The surplus sets new lows by a geometric number of independent ladder heights, whose density is
# the claims' tail over their mean (Pollaczek and Khinchine). With a diffusion term, an exponential
# height comes before each. A path adds the probability that the next height ruins it, then draws
# one that does not, so its value is smooth in the parameters. Heights are tilted exponentially, at
# Lundberg's rate for the heights that fit under the capital.

# Heights, as logs of their share of the largest one needed.
height_knots <- seq(-21, 0, length.out = 8401)

# The relative error that the tables add with each height, which the standard error includes.
height_error <- 3e-7

# Tilted heavy-tailed heights are either small or near the capital, so their quantile function
# nearly jumps, and needs far finer knots than a law's.
height_odds <- seq(-24, 24, by = 1 / 512)

# The `moving` sections and the `value` of ruin below `barrier`, whether the start has `settled` it,
# and about how many `heights` a path draws.
ladder_path <- function(dynamics, model, barrier) {
  gap <- straighten(dynamics, node_sub(dynamics$names$x, barrier))
  is_claims <- model_kind(model)$has_claims && model$interest == 0 && model$counts == "pois"
  is_brownian <- !has_events(dynamics) &&
    diffuses(dynamics, gap) &&
    is.infinite(bridge_order(dynamics, gap))
  if (!is_claims && !is_brownian) {
    abort_mcerror(
      c(
        "An infinite {.arg horizon} needs Brownian motion,
         or a risk model with Poisson counts and no interest.",
        i = "Give a long finite horizon."
      ),
      "no_horizon"
    )
  }
  capital <- replace_nodes(gap, dynamics$states, dynamics$start)
  premium <- sum_of_products(gradient_of(gap, dynamics$states), dynamics$drift)
  # The rate of the exponential heights.
  creep <- if (diffuses(dynamics, gap)) node(2 * premium / variance_rate(dynamics, gap)) else Inf
  walk <- if (is_claims) {
    ladder_walk(dynamics$sources[[1]], capital, premium, creep)
  } else {
    list(sections = list(list()), value = node(exp(-creep * capital)), load = 0)
  }
  # Ruin is certain unless the premium exceeds the mean of the claims.
  safe <- node(if_less(0, premium, 1, 0) * if_less(walk$load, 1, 1, 0) * if_less(capital, 0, 0, 1))
  value <- if_less(0, safe, walk$value, 1)
  if (is_claims) {
    walk$sections[[1]] <- c(
      walk$sections[[1]],
      update_of(register("next_event"), node_sub(1, safe))
    )
  }
  moving <- list(
    sections = walk$sections,
    timetable = c(list("start"), if (is_claims) c("events", "resume")),
    motions = 0,
    clock = if (is_claims) register("next_event")
  )
  list(moving = moving, value = value, settled = node_sub(1, safe), heights = walk$count %||% 0)
}

ladder_walk <- function(source, capital, premium, creep) {
  size <- source$effect$loss
  claims <- claims_for_heights(source$mark, size)
  mean <- quadrature_mean(source$mark, size, NULL)
  load <- node(source$rate * mean / premium)
  top <- stop_gradient(node(1.05 * pmax(capital, 1e-3 * mean)))
  constants <- list(top = top, load = load, creep = creep)
  tilt <- external_number(
    external("ladder_heights", claims$spec, claims$inputs, constants, TRUE),
    "rate"
  )
  table <- external("ladder_heights", claims$spec, claims$inputs, list(top = top, tilt = tilt))
  curve <- function(field, x) external_curve(table, field, node(log(x / top)), height_knots)

  state <- leaves("state", c("left", "weight", "total", "count"), "ladder")
  uniform <- function(k) {
    intern("uniform", list(key_leaf(), node_add(state$count, k)), sign = 2L)
  }
  left <- state$left
  weight <- state$weight
  total <- state$total
  if (!is_number(creep, Inf)) {
    total <- node(total + weight * exp(-creep * left))
    slower <- node_sub(creep, tilt)
    fits <- node(-expm1(-slower * left))
    height <- node(-log1p(-uniform(1) * fits) / slower)
    weight <- node(weight * fits * creep / slower * exp(-tilt * height))
    left <- node(pmax(left - height, 1e-300))
  }
  total <- node(total + weight * load * pmax(curve("tail", left), 0))
  fits <- node(pmin(pmax(curve("below", left), 1e-300), 1 - 1e-15))
  below <- node_mul(uniform(2), fits)
  height <- node(top * exp(external_curve(table, "height", log(below / (1 - below)), height_odds)))
  weight <- node(weight * load * external_number(table, "mass") * fits * exp(-tilt * height))
  step <- c(
    updates(
      state,
      list(node(pmax(left - height, 1e-300)), weight, total, node_add(state$count, 2))
    ),
    # What a path could still add is at most its weight.
    update_of(register("next_event"), if_less(node(pmax(1e-10 * total, 1e-290)), weight, 0, 1))
  )
  start <- updates(state[c("left", "weight")], list(node(pmax(capital, 1e-300)), 1))
  list(
    sections = list(start, step, list()),
    value = state$total,
    load = load,
    count = if_less(load, 1, node(10 + pmax(capital, 0) / mean), 0)
  )
}

# The `spec` and `inputs` from which ladder_heights() finds the heights of claims of this `size`.
# They come from the tails that the transform solver reads. A quadrature's nodes stand in for
# counts, which may be too many for it, and for any retention that it can't invert.
claims_for_heights <- function(mark, size) {
  claims <- quadrature_of(mark, size)
  source <- law_source(mark)
  source$effect <- piecewise(replace_nodes(size, list(mark_leaf()), list(variable_leaf())), TRUE)
  if (!mark$discrete && !source$effect$is_periodic) {
    claims$spec$source <- with_programs(function(add) compile_source(source, list(), add))
    needed <- parameters_behind(c(source$formula, source$ends, source$effect$value))
    claims$inputs <- c(claims$inputs, needed[!keys_of(needed) %in% keys_of(claims$inputs)])
  }
  claims
}

# With a `load`, Lundberg's `rate`. With a `tilt`, the heights' `tail` at the knots, and their
# tilted `mass`, its share `below` each knot, and the `height` at each of the odds.
ladder_heights <- function(spec, inputs) {
  wants_rate <- is.null(inputs$tilt)
  if (
    !isTRUE(inputs$top > 0 && inputs$top < Inf) ||
      (wants_rate && !isTRUE(inputs$load > 0 && inputs$load < 1))
  ) {
    none <- 0 * height_knots
    return(list(rate = 0, tail = none, below = none, height = 0 * height_odds, mass = 0))
  }
  wanted <- if (wants_rate) {
    inputs[c("load", "creep")]
  } else {
    list(tilt = inputs$tilt, odds = height_odds)
  }
  heights_of <- function(claims) {
    cpp_ladder_heights(claims, inputs$top * exp(height_knots), wanted, engine_settings())
  }
  found <- if (!is.null(spec$source)) heights_of(bind_programs(spec$source, inputs))
  if (!is.list(found)) {
    found <- heights_of(law_nodes(spec, inputs))
  }
  if (is.character(found)) {
    abort_mcerror("Can't find ruin over an infinite {.arg horizon}: {found}.", "no_horizon")
  }
  c(found, list(height = height_knots[[1]] + found$places * diff(height_knots[1:2])))
}

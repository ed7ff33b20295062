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
  rule <- quadrature_of(source$mark, size)
  mean <- quadrature_mean(source$mark, size, NULL)
  load <- node(source$rate * mean / premium)
  top <- stop_gradient(node(1.05 * pmax(capital, 1e-3 * mean)))
  constants <- list(top = top, load = load, creep = creep)
  tilt <- external_number(
    external("lundberg_rate", rule$spec, rule$inputs, constants, TRUE),
    "rate"
  )
  table <- external(
    "tabulate_heights",
    rule$spec,
    rule$inputs,
    list(top = top, tilt = tilt),
    step = rule$step
  )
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

# The ladder heights' `tail` at the knots, and the `probabilities` and `middles` of the cells below
# them.
height_cells <- function(spec, inputs) {
  nodes <- law_nodes(spec, inputs)
  if (any(nodes$values < 0 & nodes$probabilities > 1e-12)) {
    abort_mcerror("An infinite {.arg horizon} needs claims that are never negative.", "no_horizon")
  }
  order <- order(nodes$values, decreasing = TRUE)
  mass <- c(0, cumsum(nodes$probabilities[order]))
  moment <- c(0, cumsum((nodes$probabilities * nodes$values)[order]))
  x <- inputs$top * exp(height_knots)
  above <- findInterval(-x, -nodes$values[order]) + 1
  tail <- (moment[above] - x * mass[above]) / moment[[length(moment)]]
  list(
    tail = tail,
    probabilities = pmax(-diff(c(1, tail)), 0),
    middles = (x + c(0, x[-length(x)])) / 2
  )
}

lundberg_rate <- function(spec, inputs) {
  load <- inputs$load
  if (!isTRUE(load > 0 && load < 1)) {
    return(list(rate = 0))
  }
  cells <- height_cells(spec, inputs)
  growth <- function(rate) {
    log(load * sum(cells$probabilities * exp(rate * cells$middles))) - log1p(-rate / inputs$creep)
  }
  most <- min(650 / inputs$top, 0.999 * inputs$creep)
  list(
    rate = if (growth(most) < 0) {
      most
    } else {
      stats::uniroot(growth, c(0, most), tol = 1e-6 * most)$root
    }
  )
}

tabulate_heights <- function(spec, inputs) {
  if (!is.finite(inputs$top)) {
    return(list(
      tail = 0 * height_knots,
      below = 0 * height_knots,
      height = 0 * height_odds,
      mass = 0
    ))
  }
  cells <- height_cells(spec, inputs)
  tilted <- cells$probabilities * exp(inputs$tilt * cells$middles)
  below <- cumsum(tilted) / sum(tilted)
  odds <- log(below) - log(c(rev(cumsum(rev(tilted)))[-1], 0) / sum(tilted))
  known <- is.finite(odds)
  # The last cell has no odds, so it is crossed linearly.
  last <- which.max(!known & below > 0.5)
  height <- stats::approx(
    odds[known],
    height_knots[known],
    height_odds,
    rule = 2,
    ties = "ordered"
  )$y
  beyond <- height_odds > max(odds[known])
  rest <- stats::plogis(-height_odds[beyond]) / stats::plogis(-max(odds[known]))
  height[beyond] <- height_knots[[last]] - rest * diff(height_knots[1:2])
  list(tail = cells$tail, below = below, height = height, mass = sum(tilted))
}

# Turns a Levy density into sources of jumps with finite rates, one for each side of zero.
#
# With infinite activity only the largest jumps are kept, at a fixed rate that grows with the grid.
# The cut-off then moves with the parameters and the jumps' sizes are differentiated along the path.
# A further source of equal up and down jumps carries the variance of the rest, in the manner of
# Asmussen and Rosinski (2001). A coarser grid keeps a share of the same jumps.

# Each side has its `sign`, and the least and greatest size of its jumps.
levy_sides <- function(support) {
  sides <- list(
    list(sign = 1, from = max(support[[1]], 0), to = support[[2]]),
    list(sign = -1, from = max(-support[[2]], 0), to = -support[[1]])
  )
  Filter(function(side) side$to > side$from, sides)
}

# A size, as a function of an unbounded coordinate.
levy_size <- function(side, v) {
  node(side$from + if (is.finite(side$to)) (side$to - side$from) * plogis(v) else exp(v))
}

# A side's `measure`, with the jump `z` and its `mass` at a coordinate, and the `spec` and `inputs`
# for levy_profile(). The sizes run from exp(-100) to exp(100), or to within exp(-30) of an end.
levy_side <- function(side, source, parameters) {
  v <- coordinate_leaf()
  size <- levy_size(side, v)
  z <- node_mul(side$sign, size)
  typed <- parse_expr(source$density, c(list(z = mark_leaf()), parameters))
  mass <- node_mul(replace_nodes(typed, list(mark_leaf()), list(z)), derivative_of(size, v))
  breaks <- seq(if (side$from > 0) -30 else -100, if (is.finite(side$to)) 30 else 100, by = 1 / 4)
  measure <- new_measure(z, mass, "breaks", breaks, beside = size, typed = typed)
  list(
    spec = c(side, list(quadrature = quadrature_over(measure, list())$spec)),
    inputs = parameters_behind(list(mass)),
    measure = measure,
    z = z,
    mass = mass
  )
}

abort_not_levy <- function(reason) {
  abort_mcerror(
    c(
      "{.arg density} is not a Levy density: {reason}.",
      i = "Check the formula, its parameters and {.arg support}."
    ),
    "not_levy"
  )
}

# A side's `total` rate, whether it `is_endless`, its `tail_index` and its `exponential_index`. Also
# the `coordinate` of the quantile at each of the log-`odds` among the largest jumps at the rate
# `kept`, and the `variance` of those beyond the rate `used`. `leaving` has the rate beyond which
# each of the `shares` of that variance is left. See src/transform/levy_profile.h.
levy_profile <- function(spec, values, kept = Inf, used = Inf, odds = NULL, shares = NULL) {
  quadrature <- bind_quadrature(spec$quadrature, values)
  profile <- cpp_levy_profile(
    quadrature,
    kept,
    used,
    as.double(odds),
    as.double(shares),
    engine_settings()
  )
  if (!is.null(profile$fault)) {
    abort_not_levy(switch(
      profile$fault,
      paste("it is negative or undefined at z =", format(spec$sign * profile$size, digits = 3)),
      "z^2 times it has no integral near 0",
      "its large jumps have an infinite rate"
    ))
  }
  profile
}

# "none", "finite" or "infinite". A rate too high to simulate jump by jump counts as infinite.
levy_activity <- function(spec, values) {
  profile <- levy_profile(spec, values)
  if (profile$total == 0) {
    "none"
  } else if (profile$is_endless || profile$total > 1e5) {
    "infinite"
  } else {
    "finite"
  }
}

# The rate at which jumps are kept. Those whose variance is negligible are never worth simulating.
# Small jumps get no stand-in unless the coarsest grid `is_cut` short of some that matter.
levy_rate <- function(spec, values) {
  wanted <- values$resolution
  leaving <- levy_profile(spec, values, used = wanted / 64, shares = c(1e-8, 1e-3))$leaving
  list(rate = min(wanted, leaving[[1]]), is_cut = as.double(wanted / 4 < leaving[[2]]))
}

# The jumps down to the rate `kept`, or all of them, and the variance below the rate `used`.
tabulate_levy <- function(spec, values) {
  kept <- values$kept %||% Inf
  profile <- levy_profile(spec, values, kept, values$used %||% Inf, odds_knots)
  profile$rate <- min(kept, profile$total)
  profile$variance <- if (kept < profile$total) profile$variance else 0
  profile
}

# `activity` is levy_activity() of each side. Each source has a `rate`, a `mark`, and the `share` of
# its events that count. If `whole`, endless jumps are not cut off: each `side` is left as it is.
levy_sources <- function(source, parameters, activity, whole) {
  resolution <- grid_leaf("resolution")
  coarse <- node(resolution / grid_leaf("span"))
  sides <- lapply(levy_sides(source$support), levy_side, source, parameters)
  if (whole && "infinite" %in% activity) {
    return(lapply(sides[activity != "none"], function(side) list(rate = 0, side = side)))
  }
  sources <- Map(
    function(side, activity) {
      if (activity == "finite") {
        table <- external("tabulate_levy", side$spec, side$inputs, step = 1e-3)
        return(list(rate = external_number(table, "rate"), mark = levy_mark(side$spec, table, 1)))
      }
      limit <- external("levy_rate", side$spec, side$inputs, list(resolution = resolution), TRUE)
      rate <- external_number(limit, "rate")
      used <- node(pmin(rate, coarse))
      table <- external(
        "tabulate_levy",
        side$spec,
        side$inputs,
        list(kept = rate, used = used),
        step = 1e-3
      )
      list(
        rate = rate,
        mark = levy_mark(side$spec, table, node(used / rate)),
        variance = external_number(table, "variance"),
        is_cut = external_number(limit, "is_cut")
      )
    },
    sides[activity != "none"],
    activity[activity != "none"]
  )
  cut <- Filter(function(source) !is.null(source$variance), sources)
  if (length(cut) == 0) {
    return(sources)
  }
  total <- function(field) Reduce(node_add, lapply(cut, `[[`, field))
  size <- node(sqrt(total("variance") / resolution))
  small <- list(
    rate = node(resolution * pmin(total("is_cut"), 1)),
    mark = coin_mark(size),
    is_small = TRUE
  )
  c(sources, list(small))
}

# The mark is 0 outside the largest `share` of the jumps.
levy_mark <- function(side, table, share) {
  largest <- function(s) node_mul(side$sign, levy_size(side, odds_curve(table, "coordinate", s)))
  within <- list(quantile = function(s) largest(node_mul(share, s)), reach = 50)
  orders <- lapply(c("tail_index", "exponential_index"), function(result) {
    stop_gradient(external_number(table, result))
  })
  ends <- side$sign * c(if (is_number(share, 1)) side$from else 0, side$to)
  list(
    quantile = function(s) if_less(s, share, largest(s), 0),
    discrete = FALSE,
    support = as.list(sort(ends)),
    moments = do.call(finite_moments, c(if (side$sign < 0) list(Inf, Inf), orders)),
    tail_index = orders[[1]],
    moving = leaf_names(table$inputs[table$varies], "parameter"),
    mean_of = function(g, why) {
      at_zero <- replace_nodes(g, list(mark_leaf()), list(0))
      node(share * quadrature_mean(within, g, why) + (1 - share) * at_zero)
    }
  )
}

coin_mark <- function(size) {
  list(
    quantile = function(s) node_mul(size, if_less(s, 0.5, 1, -1)),
    discrete = FALSE,
    support = list(node_sub(size), size),
    moments = finite_moments(),
    mean_of = function(g, why) {
      at <- function(z) replace_nodes(g, list(mark_leaf()), list(z))
      node(0.5 * (at(size) + at(-size)))
    }
  )
}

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

# The `spec` and `inputs` for levy_profile(), with the jump `z` and its `mass` at a coordinate.
levy_side <- function(side, source, parameters) {
  v <- leaf("column", "v")
  size <- levy_size(side, v)
  z <- node_mul(side$sign, size)
  density <- parse_expr(source$density, c(list(z = z), parameters))
  outputs <- list(size, node_mul(density, derivative_of(size, v)))
  list(
    spec = c(side, list(program = compile_rows(outputs))),
    inputs = parameters_behind(outputs),
    z = z,
    mass = outputs[[2]]
  )
}

# The `size` and `mass` at coordinates `v` that fall by `spacing`.
levy_rows <- function(spec, values, spacing) {
  v <- seq(if (is.finite(spec$to)) 30 else 100, if (spec$from > 0) -30 else -100, by = -spacing)
  rows <- map_rows(spec$program, values, list(v = v))
  # Far out, a product such as exp(a z) exp(-b z) overflows although it is negligible.
  list(v = v, size = rows[, 1], mass = replace(rows[, 2], is.nan(rows[, 2]) & v > 5, 0))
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

# At coordinates `v`, from the largest jumps down: the `rate` of larger jumps and the `variance` of
# smaller ones, each per unit of time.
levy_profile <- function(spec, values) {
  cached("externals", list(spec$program, as_fields(values)$named[spec$program$parameters]), {
    rows <- levy_rows(spec, values, 1 / 128)
    v <- rows$v
    size <- rows$size
    mass <- rows$mass
    if (anyNA(mass) || any(mass < 0)) {
      abort_not_levy(paste(
        "it is negative or undefined at z =",
        format(spec$sign * size[is.na(mass) | mass < 0][[1]], digits = 3)
      ))
    }
    sums <- function(f) cumsum(c(0, f[-1] + f[-length(f)])) / 256
    rate <- sums(mass)
    # Beyond each end of the range the integrands fall geometrically, or else they diverge.
    beyond <- function(end, inner) if (end == 0) 0 else end / max(log(inner / end), 0)
    square <- rev(size^2 * mass)
    variance <- beyond(square[[1]], square[[129]] * (1 - 1e-9)) + rev(sums(square))
    if (!is.finite(variance[[length(v)]])) {
      abort_not_levy("z^2 times it has no integral near 0")
    }
    if (
      !isTRUE(beyond(mass[[1]], mass[[129]] * (1 - 1e-9)) <= 1e-6 * rate[[length(v) %/% 2]]) ||
        !all(is.finite(rate))
    ) {
      abort_not_levy("its large jumps have an infinite rate")
    }
    far <- rate[match(c(40, 50), v)]
    tail_index <- if (isTRUE(far[[2]] > 0)) log(far[[1]] / far[[2]]) / 10 else Inf
    list(v = v, rate = rate, variance = variance, tail_index = tail_index)
  })
}

# "none", "finite" or "infinite". A rate too high to simulate jump by jump counts as infinite.
levy_activity <- function(spec, values) {
  rate <- levy_profile(spec, values)$rate
  total <- rate[[length(rate)]]
  unsettled <- total - rate[[length(rate) - 1280]] > 1e-7 * total
  if (total == 0) {
    "none"
  } else if (unsettled || total > 1e5) {
    "infinite"
  } else {
    "finite"
  }
}

# The rate at which jumps are kept. Those whose variance is negligible are never worth simulating.
# Small jumps get no stand-in unless the coarsest grid `is_cut` short of some that matter.
levy_rate <- function(spec, inputs) {
  profile <- levy_profile(spec, inputs)
  wanted <- inputs$resolution
  typical <- profile$variance[[which.max(profile$rate >= min(wanted / 64, max(profile$rate) / 2))]]
  leaving <- function(share) max(profile$rate[profile$variance >= share * typical])
  list(rate = min(wanted, leaving(1e-8)), is_cut = as.double(wanted / 4 < leaving(1e-3)))
}

# The jumps down to the rate `kept`, or all of them, and the variance below the rate `used`.
tabulate_levy <- function(spec, inputs) {
  profile <- levy_profile(spec, inputs)
  total <- max(profile$rate)
  kept <- min(inputs$kept, total)
  odds <- log(pmax(total - profile$rate, 0)) - log(profile$rate)
  # With infinite activity the total is vast, so the odds are taken about it only if it is the rate.
  key <- if (kept < total) -log(profile$rate) else odds
  usable <- is.finite(key) & c(FALSE, diff(key) < -1e-9) %in% TRUE
  read <- function(y, at) {
    stats::splinefun(key[usable], y[usable], method = "monoH.FC")(pmin(
      pmax(at, min(key[usable])),
      max(key[usable])
    ))
  }
  at <- if (kept < total) -log(kept) - stats::plogis(-odds_knots, log.p = TRUE) else odds_knots
  list(
    rate = kept,
    tail_index = profile$tail_index,
    coordinate = read(profile$v, at),
    variance = if (kept < total) {
      exp(read(log(pmax(profile$variance, 1e-300)), -log(inputs$used)))
    } else {
      0
    }
  )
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
  list(
    quantile = function(s) if_less(s, share, largest(s), 0),
    discrete = FALSE,
    tail_index = stop_gradient(external_number(table, "tail_index")),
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
    mean_of = function(g, why) {
      at <- function(z) replace_nodes(g, list(mark_leaf()), list(z))
      node(0.5 * (at(size) + at(-size)))
    }
  )
}

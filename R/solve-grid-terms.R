# Writes a functional's formula as a sum of products, each of which a backward equation gives.

# A product is `factor`, a function of the state and the time, discounted by the integral of
# `killing`, and paid only on paths that none of `barriers` has stopped. A barrier has the condition
# that `stops`, and the `dates` at which it is watched. The `timing` is one of:
#   "end"       read at the horizon or the stop
#   "integral"  integrated up to then
#   "dates"     averaged over the `dates`
#   "extreme"   `factor` is a function of the statistic `extreme` instead of the state
# The last three are multiplied by `outer`, a function of the horizon.
new_product <- function(
  factor,
  killing = 0,
  barriers = list(),
  timing = "end",
  outer = 1,
  dates = NULL,
  extreme = NULL
) {
  mget(names(formals()))
}

max_products <- 64L

# The products that add up to the node `y`, or NULL if there are none. `context` has the state `x`,
# and the `statistics` of the path, each with its `leaf`, `name`, `inner` node and `times`.
as_products <- function(y, context) {
  used <- statistics_read_by(y, context)
  if (length(used) == 0) {
    return(list(new_product(y)))
  }
  parts <- function(k) as_products(y$args[[k]], context)
  products <- switch(
    y$op,
    state = statistic_products(used[[1]], context),
    add = add_products(parts(1), parts(2)),
    mul = multiply_products(parts(1), parts(2), context),
    div = multiply_products(parts(1), invert_product(parts(2)), context),
    exp = exponential_product(parts(1)),
    less = barrier_products(y, used, context),
    max = if (is_drawdown(y, used)) add_products(parts(1), parts(2)),
    select = if (is_binary(y$args[[1]])) choice_products(y$args, context)
  )
  products %||% extreme_product(y, used, context)
}

statistics_read_by <- function(y, context) {
  leaves <- find_leaves(list(y), "state", "statistic")
  context$statistics[vapply(leaves, `[[`, 0L, "label")]
}

is_plain <- function(product) {
  product$timing == "end" && is_number(product$killing, 0) && length(product$barriers) == 0
}

# What tells apart products whose factors can't be added.
product_key <- function(product) {
  list(
    keys_of(list(product$killing, product$outer, product$extreme$leaf %||% 0)),
    names(product$barriers),
    product$timing,
    product$dates
  )
}

add_products <- function(a, b) {
  if (is.null(a) || is.null(b)) {
    return(NULL)
  }
  products <- c(a, b)
  keys <- lapply(products, product_key)
  sums <- lapply(unique(keys), function(key) {
    alike <- products[vapply(keys, identical, NA, key)]
    replace(alike[[1]], "factor", list(Reduce(node_add, lapply(alike, `[[`, "factor"))))
  })
  if (length(sums) <= max_products) Filter(function(sum) !is_number(sum$factor, 0), sums)
}

multiply_products <- function(a, b, context) {
  pairs <- unlist(lapply(a, function(one) lapply(b, multiply_two, one, context$x)), FALSE)
  if (!is.null(a) && !is.null(b) && all(lengths(pairs) > 0)) add_products(as.list(pairs), list())
}

multiply_two <- function(a, b, x) {
  if (a$timing == "end" && b$timing == "end") {
    barriers <- c(a$barriers, b$barriers)
    barriers <- barriers[sort(unique(names(barriers)))]
    return(new_product(
      node_mul(a$factor, b$factor),
      node_add(a$killing, b$killing),
      as.list(barriers)
    ))
  }
  if (a$timing == "end") {
    return(multiply_two(b, a, x))
  }
  if (is_plain(b) && !depends_on(b$factor, list(x))) {
    replace(a, "outer", list(node_mul(a$outer, b$factor)))
  }
}

invert_product <- function(products) {
  if (
    length(products) == 1 && products[[1]]$timing == "end" && length(products[[1]]$barriers) == 0
  ) {
    list(new_product(node(1 / products[[1]]$factor), node_sub(products[[1]]$killing)))
  }
}

exponential_product <- function(products) {
  is_rate <- function(product) {
    product$timing == "integral" &&
      is_plain(replace(product, "timing", "end")) &&
      !depends_on(product$outer, list(running_time()))
  }
  rates <- Filter(is_rate, products)
  rest <- Filter(is_plain, products)
  if (length(products) > 0 && length(rates) + length(rest) == length(products)) {
    exponent <- Reduce(node_add, lapply(rest, `[[`, "factor"), 0)
    growth <- sum_of_products(lapply(rates, `[[`, "outer"), lapply(rates, `[[`, "factor"))
    list(new_product(node(exp(exponent)), node_sub(growth)))
  }
}

choice_products <- function(args, context) {
  test <- args[[1]]
  as_products(node(test * args[[2]] + (1 - test) * args[[3]]), context)
}

is_extreme <- function(statistic) statistic$name %in% c("maximum", "minimum")

# Whether `y` is pmax(gap, 0) for the gap between a running extreme and its own value, which is
# never negative.
is_drawdown <- function(y, used) {
  statistic <- used[[1]]
  sides <- list(statistic$leaf, statistic$inner)
  gap <- do.call(node_sub, if (statistic$name == "maximum") sides else rev(sides))
  is_extreme(statistic) &&
    is.null(statistic$times) &&
    setequal(keys_of(y$args), keys_of(list(gap, 0)))
}

statistic_products <- function(statistic, context) {
  inner <- if (statistic$name %in% c("integral", "average", "at")) {
    as_products(statistic$inner, context)
  }
  is_running <- function(product) {
    product$timing == "end" && all(lengths(lapply(product$barriers, `[[`, "dates")) == 0)
  }
  if (is.null(inner) || !all(vapply(inner, is_running, NA))) {
    return(NULL)
  }
  changes <- if (is.null(statistic$times)) {
    list(
      timing = "integral",
      outer = if (statistic$name == "average") node(1 / running_time()) else 1
    )
  } else {
    list(timing = "dates", dates = statistic$times)
  }
  lapply(inner, replace, names(changes), changes)
}

# A comparison of an extreme with a level holds just when a barrier has, or has not, been reached.
barrier_products <- function(y, used, context) {
  statistic <- used[[1]]
  gap <- node_sub(y$args[[1]], y$args[[2]])
  if (length(used) > 1 || !is_extreme(statistic) || depends_on(gap, list(context$x))) {
    return(NULL)
  }
  slope <- affine_in(gap, statistic$leaf)$slope
  holds <- replace_nodes(y, list(statistic$leaf), list(statistic$inner))
  if (!is.numeric(slope) || !is_node(holds) || length(statistics_read_by(holds, context)) > 0) {
    return(NULL)
  }
  # The comparison either starts to hold as the extreme moves, or stops holding.
  begins <- (slope > 0) == (statistic$name == "minimum")
  stops <- if (begins) holds else negation(holds)
  dates <- sort(unique(statistic$times))
  barrier <- stats::setNames(
    list(list(stops = stops, dates = dates)),
    rlang::hash(list(key_of(stops), dates))
  )
  survives <- new_product(if (begins) -1 else 1, barriers = barrier)
  c(if (begins) list(new_product(1)), list(survives))
}

# A continuous function of the state's own extreme.
extreme_product <- function(y, used, context) {
  statistic <- used[[1]]
  own <- list(statistic$leaf)
  divisors <- lapply(find_nodes(list(y), "div"), function(quotient) quotient$args[[2]])
  corners <- c(
    find_nodes(list(y), c("less", "equal")),
    find_nodes(divisors, c("abs", "sqrt", "pow", "min", "max"))
  )
  is_own <- length(used) == 1 && is_extreme(statistic) && same(statistic$inner, context$x)
  if (
    is_own &&
      is.null(statistic$times) &&
      !depends_on(y, list(context$x)) &&
      !any(each_depends_on(corners, own))
  ) {
    list(new_product(y, timing = "extreme", extreme = statistic))
  }
}

# The transition density of any diffusion, as an integral over its values at the substeps between
# two observations, by importance sampling of paths that are guided to the second (Durham and
# Gallant 2002). The normal numbers are fixed, so the result is a smooth function of the parameters.
#
# Each state moves in Lamperti's coordinate u, with du = dx / g(x), where g is the factor of its
# diffusion that reads that state alone. The guide is the bridge of an Ornstein-Uhlenbeck process
# with the state's present drift and its mean rate of `reversion`, so weights stay even however long
# the step is.

# `x` as the product of its `own` factor, which reads the leaf `state` and none of the `others`, and
# the `rest`.
split_diffusion <- function(x, state, others) {
  if (has_op(x, "mul") || has_op(x, "div")) {
    parts <- lapply(x$args, split_diffusion, state, others)
    return(Map(function(a, b) apply_op(x$op, list(a, b)), parts[[1]], parts[[2]]))
  }
  if (depends_on(x, list(state)) && !depends_on(x, others)) {
    list(own = x, rest = 1)
  } else {
    list(own = 1, rest = x)
  }
}

# The nodes with the operations `ops` behind `roots` that read a state.
state_switches <- function(roots, sde, ops) {
  found <- find_nodes(roots, ops)
  found[each_depends_on(found, sde$states)]
}

kink_ops <- c("less", "abs", "min", "max")

# For each state, its factor `own` (g above), and the `drift` and the `diffusion` of u. A step in a
# drift is spread over half the move of a substep of length `span`. That error is of the order of
# the span, as Euler's is, and a step would have no derivative along a path.
lamperti_equations <- function(sde, span) {
  soften <- function(old, args) {
    if (!depends_on(old$args[[1]], sde$states) && !depends_on(old$args[[2]], sde$states)) {
      return(NULL)
    }
    if (old$op == "less") {
      gap <- node_sub(args[[2]], args[[1]])
      moves <- Map(node_mul, gradient_of(gap, sde$states), sde$diffusion)
      node(pnorm(2 * gap / sqrt(span * sum_of_products(moves, moves) + 1e-300)))
    } else if (is_binary(old$args[[1]]) && !same(old$args[[1]], args[[1]])) {
      node(args[[1]] * args[[2]] + (1 - args[[1]]) * args[[3]])
    }
  }
  equation <- function(x, drift, diffusion) {
    others <- c(Filter(function(y) !same(x, y), sde$states), list(sde$time))
    parts <- split_diffusion(diffusion, x, others)
    scaled <- divide_out_or_divide(drift, parts$own)
    ito <- node(square_of(parts$rest) * derivative_of(parts$own, x) / 2)
    list(own = parts$own, drift = node_sub(scaled, ito), diffusion = parts$rest)
  }
  Map(equation, sde$states, rewrite(sde$drift, soften, c("less", "select")), sde$diffusion)
}

divide_out_or_divide <- function(x, divisor) {
  (if (is_node(divisor)) divide_out(x, divisor)) %||% node(x / divisor)
}

# The log weight is carried, then each state's distance in u from the step's end, then the states.
# `begin` gives their first values, by a quadrature whose nodes are its substeps, and `advance`
# takes them over a substep, or `whole` the weight over a whole step. The error falls as the
# substep's length to the power `order`. `slopes` gives the dual of each drift's derivative in u at
# a row's start.
compile_bridge <- function(graph, parameters) {
  sde <- graph$sde
  count <- length(sde$states)
  substep <- substep_leaves()
  span <- node_mul(substep$share, graph$step)
  equations <- lamperti_equations(sde, span)
  carried <- carried_leaves(1 + 2 * count, parameters)
  lefts <- carried[1 + seq_len(count)]
  states <- carried[1 + count + seq_len(count)]
  slopes <- Map(function(eq, x) node_mul(eq$own, derivative_of(eq$drift, x)), equations, sde$states)
  # Coefficients take their time from the middle of the substep.
  middle <- node(sde$time + (substep$before + substep$share / 2) * graph$step)
  at <- function(roots, values) {
    replace_in(roots, c(sde$states, list(sde$time)), c(values, list(middle)))
  }
  drifts <- at(lapply(equations, `[[`, "drift"), states)
  diffusions <- at(lapply(equations, `[[`, "diffusion"), states)
  more <- if_less(0, substep$after, 1, 0)

  normals <- leaves("column", seq_len(count), "normal")
  shocks <- lapply(sde$loadings, sum_of_products, normals)
  rates <- lapply(seq_len(count), reversion_node, parameters)
  after <- node_mul(substep$after, graph$step)
  guides <- Map(guided_move, drifts, diffusions, lefts, shocks, rates, MoreArgs = list(span, after))
  moves <- lapply(guides, `[[`, "move")
  sources <- lapply(names(sde$states), state_column, field = "from")
  targets <- lapply(names(sde$states), state_column, field = "to")
  arrive <- function(equation, x, from, move, to) {
    if_less(0, substep$after, lamperti_flow(equation$own, x, from, move), to)
  }
  ends <- Map(arrive, equations, sde$states, states, moves, targets)
  correlation <- correlation_matrix(sde$loadings)
  log_sds <- lapply(guides, function(guide) {
    node(log_size(guide$sd) + log(guide$kept + 1 - more) / 2)
  })
  proposal <- node(more * (joint_normal(shocks, correlation) - Reduce(node_add, log_sds)))

  is_smooth <- count == 1 &&
    !depends_on(equations[[1]]$diffusion, sde$states) &&
    length(state_switches(sde$drift, sde, kink_ops)) == 0
  kernel <- if (is_smooth) {
    place <- from_boundary(equations[[1]]$own, sde$states[[1]])
    parts <- c(list(equations[[1]]$drift, slopes[[1]]), if (!is.null(place)) list(place))
    kernel_of <- if (is.null(place)) trapezoid_kernel else bessel_kernel
    kernel_of(moves[[1]], at(parts, states), at(parts, ends), diffusions[[1]], span)
  } else {
    scores <- lapply(guides, function(guide) node((guide$move - guide$free) / guide$sd))
    log_sds <- lapply(guides, function(guide) log_size(guide$sd))
    node_sub(joint_normal(scores, correlation), Reduce(node_add, log_sds))
  }
  advance <- c(list(node(carried[[1]] + kernel - proposal)), Map(node_sub, lefts, moves), ends)
  begin <- bridge_start(graph, equations, carried)
  has_quadrature <- any(mapply(function(eq, x) is.null(power_in(eq$own, x)), equations, sde$states))
  # With no quadrature, a whole step is a formula in its two ends.
  whole <- advance[1]
  if (!has_quadrature) {
    first <- c(rep(list(0), 1 + count), sources)
    whole <- replace_in(whole, carried, replace_in(begin, carried, first))
  }
  whole <- replace_in(whole, c(substep, normals), c(list(0, 1, 0), rep(list(0), count)))
  list(
    begin = compile_carried(begin, carried, parameters),
    advance = compile_carried(advance, carried, parameters),
    whole = compile_carried(whole, carried, parameters),
    slopes = compile_carried(at(slopes, sources), list(), parameters),
    has_quadrature = has_quadrature,
    order = 1 + is_smooth,
    parameters = parameters
  )
}

# The rate of reversion of the state with this number, whose dual is among the program's values. It
# moves with the parameters, or else the weights' derivatives would be uneven.
reversion_node <- function(state, parameters) {
  width <- length(parameters) + 1L
  dual <- leaves("parameter", (state - 1L) * width + seq_len(width), "reversion")
  custom_derivative(dual[[width]], sum_of_products(leaves("parameter", parameters), dual))
}

# `values`, with the mean rates of reversion over the rows of the table `typical`.
with_reversion <- function(bridge, values, typical, settings) {
  whole <- c(values, list(substep = equal_substeps(1)[, 1]))
  c(values, list(reversion = -colMeans(map_rows(bridge$slopes, whole, typical, settings))))
}

# The power of the leaf `x` to which `own` is proportional, or NULL if it is no such power.
power_in <- function(own, x) {
  if (!depends_on(own, list(x))) {
    return(0)
  }
  powers <- if (own$op %in% c("mul", "div", "sqrt", "pow")) lapply(own$args, power_in, x)
  if (any(vapply(powers, is.null, NA))) {
    return(NULL)
  }
  switch(
    own$op,
    state = 1,
    mul = node_add(powers[[1]], powers[[2]]),
    div = node_sub(powers[[1]], powers[[2]]),
    sqrt = node_mul(0.5, powers[[1]]),
    pow = if (!depends_on(own$args[[2]], list(x))) node_mul(own$args[[2]], powers[[1]])
  )
}

# The state after u has made the `move`. It is NaN beyond the end of a power's range.
lamperti_flow <- function(own, x, from, move) {
  if (!is_node(own)) {
    return(node_add(from, move))
  }
  rates_at <- function(values, part) replace_in(list(own), list(x), values)
  power <- power_in(own, x)
  if (is.null(power)) {
    # One step of Newton's method, on the distance by Gauss's rule, mends a rough answer.
    own_at <- function(value) rates_at(list(value))[[1]]
    third <- function(values, k) runge_kutta_step(rates_at, values, node(move / 3))
    rough <- Reduce(third, 1:3, list(from))[[1]]
    rule <- cpp_gauss_rule(c(0, 1))
    inverses <- lapply(rule$nodes, function(part) node(1 / own_at(from + part * (rough - from))))
    moved <- node((rough - from) * sum_of_products(as.list(rule$weights), inverses))
    return(node(rough + own_at(rough) * (move - moved)))
  }
  node({
    growth <- move * replace_nodes(divide_out_or_divide(own, x), list(x), list(from))
    bend <- (1 - power) * growth
    from * exp(growth * if_less(bend * bend, 1e-10, 1 - bend / 2 + bend^2 / 3, log1p(bend) / bend))
  })
}

# Adds a node's part of each distance, and of the log Jacobian of u at the step's end.
bridge_start <- function(graph, equations, carried) {
  node_at <- substep_leaves()
  for (k in seq_along(equations)) {
    state <- names(equations)[[k]]
    x <- graph$sde$states[[k]]
    own_at <- function(value) replace_nodes(equations[[k]]$own, list(x), list(value))
    from <- state_column("from", state)
    to <- state_column("to", state)
    power <- power_in(equations[[k]]$own, x)
    distance <- if (!is.null(power) && is_node(equations[[k]]$own)) {
      node(from / own_at(from) * log(to / from) * exprel((1 - power) * log(to / from)))
    } else if (graph$moves[[k]]$positive && is_node(equations[[k]]$own)) {
      inside <- node(from * exp(node_at$before * log(to / from)))
      node(log(to / from) * inside / own_at(inside))
    } else {
      node((to - from) / own_at(from + node_at$before * (to - from)))
    }
    carried[[1]] <- node(carried[[1]] - node_at$share * log_size(own_at(to)))
    carried[[1 + k]] <- node(carried[[1 + k]] + node_at$share * distance)
  }
  carried
}

# A substep's `move` in u, which has `left` to go in the substep's `span` and the time `after` it.
# Unguided, it would have the mean `free` and the `sd`. The guide leaves the share `kept` of that
# variance.
guided_move <- function(drift, diffusion, left, shock, rate, span, after) {
  decayed <- function(time, times) node(time * exprel(-times * rate * time))
  node({
    now <- decayed(span, 2)
    whole <- decayed(span + after, 2)
    kept <- decayed(after, 2) / whole
    free <- drift * decayed(span, 1)
    pull <- exp(-rate * after) * now / whole * (left - drift * decayed(span + after, 1))
    sd <- diffusion * sqrt(now)
    move <- if_less(0, after, free + pull + sd * sqrt(kept) * shock, left)
    list(move = move, free = free, sd = sd, kept = kept)
  })
}

# The log-density of a `move` in u, from the drift and its slope at its `start` and `end`. It is
# exact for a linear drift. For any other, the last term is Euler and Maclaurin's correction to the
# trapezoid for the integral of the drift over the move, which makes it of second order. That term
# is bounded, so that a wild path cannot gain by it.
trapezoid_kernel <- function(move, start, end, diffusion, span) {
  node({
    half <- (start[[2]] + end[[2]]) * span / 4
    ratio <- if_less(half * half, 1e-8, 1 - half * half / 3, tanh(half) / half)
    variance <- square_of(diffusion)
    surprise <- move - (start[[1]] + end[[1]]) / 2 * span * ratio
    -surprise^2 /
      (2 * variance * span * ratio) -
      log(2 * pi * variance * span * exprel(4 * half)) / 2 -
      tanh((end[[2]] - start[[2]]) * move^2 / (12 * variance))
  })
}

# For a known power other than 0 and 1, the range of u has an end. This is u, counted from there.
from_boundary <- function(own, x) {
  power <- power_in(own, x)
  if (is.numeric(power) && !is_node(power) && !power %in% 0:1) node(x / (own * (1 - power)))
}

# As trapezoid_kernel(), where the drift of u is unbounded at the end of its range. The `start` and
# the `end` have u as their third part. Its square has a square-root diffusion, so that law is exact
# for a drift of the square that is linear, and the same correction serves for any other.
bessel_kernel <- function(move, start, end, diffusion, span) {
  variance <- square_of(diffusion)
  squared <- function(at) {
    node(list(
      value = at[[3]]^2,
      drift = 2 * at[[3]] * at[[1]] + variance,
      slope = at[[1]] / at[[3]] + at[[2]]
    ))
  }
  a <- squared(start)
  b <- squared(end)
  node({
    slope <- (a$slope + b$slope) / 2
    intercept <- (a$drift + b$drift - slope * (a$value + b$value)) / 2
    line <- list(intercept = intercept, slope = slope, variance = 4 * variance)
    row <- list(from = a$value, to = b$value, log_from = log(a$value), log_to = log(b$value))
    square_root_step(line, span, row)$density +
      (log(4) + row$log_to) / 2 -
      tanh((b$slope - a$slope) * move^2 / (12 * variance))
  })
}

# Each row's scores and log-density, from `count` substeps and from half as many, extrapolated.
bridge_scores <- function(bridge, values, table, count, pairs, settings) {
  if (count == 1 && !bridge$has_quadrature) {
    return(map_rows(bridge$whole, values, table, settings))
  }
  states <- length(table$from)
  width <- length(bridge$parameters) + 1
  rule <- if (bridge$has_quadrature) {
    cpp_gauss_rule(seq(0, 1, length.out = 1 + count))
  } else {
    list(nodes = 0, weights = 1)
  }
  start <- c(rep(list(0), 1 + states), table$from)
  start <- constant_duals(start, bridge$parameters, table_length(table))
  nodes <- rbind(before = rule$nodes, share = rule$weights)
  start <- supplied_columns(carry_rows(bridge$begin, values, nodes, start, table, settings))
  normals <- bridge_normals(count, if (count > 1) pairs else 0, states)
  estimate <- function(normals) {
    substeps <- equal_substeps(dim(normals)[[3]])
    program <- if (ncol(substeps) == 1) bridge$whole else bridge$advance
    carry_rows(program, values, substeps, start, table, settings, width, normals)
  }
  fine <- estimate(normals$fine)
  if (count == 1) {
    return(fine)
  }
  # The correction is bounded, as the coarse density may be far out on a row that is an outlier.
  change <- (fine - estimate(normals$coarse)) / (2^bridge$order - 1)
  change[!is.finite(change)] <- 0
  correction <- tanh(change[, width])
  fine + cbind(change[, -width, drop = FALSE] * (1 - correction^2), correction, deparse.level = 0)
}

# Arrays of standard normal numbers by sample, design, substep and motion: the innovations of
# Brownian bridges over `count` substeps (`fine`), and of the same bridges over half as many
# (`coarse`). The samples are antithetic `pairs`, and a Latin hypercube in the bridge's principal
# components. Rows take the designs in turn, so that their errors cancel.
bridge_normals <- function(count, pairs, motions) {
  single <- array(0, c(1, 1, 1, motions))
  if (count == 1) {
    return(list(fine = single))
  }
  key <- list(count, pairs, motions)
  cached("bridges", key, size = 6, {
    designs <- min(max(2^20 %/% (pairs * count * motions), 4), 256)
    strata <- stats::qnorm((pairs + seq_len(pairs) - 0.5) / (2 * pairs))
    strata <- strata / sqrt(mean(strata^2))
    inner <- seq_len(count - 1)
    cubes <- designs * motions * length(inner)
    components <- with_seed(count + pairs, {
      ranks <- order(rep(seq_len(cubes), each = pairs), stats::runif(cubes * pairs))
      strata[(ranks - 1) %% pairs + 1] * sample(c(-1, 1), cubes * pairs, replace = TRUE)
    })
    angles <- inner * pi / count
    waves <- sin(outer(angles, inner)) / (sqrt(2 * count) * sin(angles / 2))
    paths <- matrix(components, ncol = length(inner)) %*% waves
    innovations <- function(paths) {
      steps <- ncol(paths) + 1
      kept <- rep((steps - seq_len(steps - 1)) / (steps:2), each = nrow(paths))
      normals <- (paths - cbind(0, paths)[, -steps] * kept) / sqrt(kept)
      normals <- matrix(cbind(normals, 0), pairs)
      aperm(array(rbind(normals, -normals), c(2 * pairs, designs, motions, steps)), c(1, 2, 4, 3))
    }
    halved <- paths[, inner %% 2 == 0, drop = FALSE] / sqrt(2)
    list(fine = innovations(paths), coarse = if (count > 2) innovations(halved) else single)
  })
}

# From a family of terms to the pieces that the grid solves: one equation each, of the form that
# the header src/grid/problem.h describes.

# In the order of Kind there.
grid_kinds <- c("mean", "quantile", "shortfall", "capital", "spread")

# The formulas of a piece are in the state, the time, and the columns of grid_column(). It is solved
# at the term's horizon, or else averaged over the horizons `sum_dates`. `stop` is watched at the
# `dates`, or always. The kind "constant" needs no solve.
new_piece <- function(
  kind,
  terminal = 0,
  paid = 0,
  running = 0,
  killing = 0,
  stop = NULL,
  dates = NULL,
  sum_dates = NULL,
  spread = NULL
) {
  mget(names(formals()))
}

# The numbers that each term has besides its family's. The last two are the solver's to set.
own_numbers_of_grid <- c("horizon", "start", "level", "reading")

grid_column <- function(name) leaf("column", name, "grid")

at_horizon <- function(y) replace_nodes(y, list(running_time()), list(grid_column("horizon")))

# What the grid makes of a family: its compiled `pieces`, its `state` and how that starts, or else
# the `reason` why it can't.
grid_plan <- function(setting, family) {
  rate <- if (!is.null(family$until)) family$measure$rate[[1]] %||% 0 else 0
  names <- names(family$numbers)
  remember(list("grid", setting, family[c("kind", "expr", "until")], names, rate), {
    sde <- measured_equations(c(setting, list(keeps_densities = TRUE)))
    term <- read_grid_term(family, sde, names)
    motion <- if (length(term$state) == 1) motion_of(sde, term$state)
    pieces <- if (!is.null(motion)) grid_pieces(family$kind, term, motion, rate)
    if (is.null(motion)) {
      list(reason = "it needs the path of one state that moves on its own")
    } else if (is.null(pieces)) {
      list(reason = "the formula needs more of the path than its state, integrals and barriers")
    } else if (!all(vapply(pieces, has_fixed_kinks, NA, motion))) {
      list(reason = "a barrier or a kink moves with the time or the mark")
    } else {
      initial <- sde$initial[[term$state]]
      list(
        pieces = lapply(pieces, compile_piece, motion, names),
        state = term$state,
        is_positive = !is.null(logarithmic(term$state, sde)),
        parameters = parameters_read(pieces, motion, initial),
        initial = if (!same(initial, leaf("parameter", term$state, "start"))) {
          compile_rows(list(initial))
        }
      )
    }
  })
}

parameters_read <- function(pieces, motion, initial) {
  formulas <- unlist(lapply(
    pieces,
    `[`,
    c("terminal", "paid", "running", "killing", "stop", "spread")
  ))
  laws <- lapply(motion$sources, function(source) c(source$mark$moving, names(source$side$inputs)))
  roots <- c(as.list(unname(formulas)), motion_nodes(motion), list(initial), motion$mixing)
  union(names(parameters_behind(roots)), unlist(laws))
}

# The family's `value` and `until` as nodes, the `statistics` in them, and each `state` they read.
read_grid_term <- function(family, sde, names) {
  statistics <- list()
  along_path <- function(name, inner, times) {
    identity <- list(name, key_of(inner), times)
    known <- Position(function(statistic) identical(statistic$identity, identity), statistics)
    if (is.na(known)) {
      known <- length(statistics) + 1L
      own <- leaf("state", known, "statistic")
      statistics[[known]] <<- list(
        leaf = own,
        name = name,
        inner = inner,
        times = times,
        identity = identity
      )
    }
    statistics[[known]]$leaf
  }
  known <- c(sde$states, list(t = running_time()), sde$parameters)
  parse <- function(expr) {
    parse_term(expr, known, leaves("column", as.character(names), "number"), along_path)
  }
  value <- parse(family$expr)
  check_condition(family, value)
  until <- if (!is.null(family$until)) parse(family$until)
  state <- leaf_names(c(list(value), until, lapply(statistics, `[[`, "inner")), "state")
  list(
    value = value,
    until = until,
    is_inequality = is.null(until) || is_inequality(family$until),
    statistics = statistics,
    state = if (length(state) > 0) state else names(sde$states)[[1]]
  )
}

is_inequality <- function(expr) {
  name <- if (is.call(expr)) as.character(expr[[1]]) else ""
  name %in%
    c("<", "<=", ">", ">=") ||
    (name %in% c("(", "!", "&", "|") && all(vapply(as.list(expr)[-1], is_inequality, NA)))
}

# The `drift`, `diffusion` and `sources` of the state `x`, or NULL if they read another state.
# `mixing` multiplies the rates in each unit of time, and is a function of a normal score.
motion_of <- function(sde, state) {
  x <- sde$states[[state]]
  renewed <- if (!is.null(sde$renewal)) sde$renewal(node(pnorm(-mark_leaf())))
  sources <- lapply(
    Filter(function(source) !is.null(source$effect[[state]]), sde$sources),
    function(source) {
      rate <- replace_nodes(source$rate, sde$states[names(renewed)], rep(list(1), length(renewed)))
      is_density <- is.null(source$mark)
      list(
        rate = if (is_density) 1 else rate,
        effect = source$effect[[state]],
        mark = source$mark,
        side = source$side
      )
    }
  )
  motion <- list(
    x = x,
    drift = sde$drift[[state]],
    diffusion = sde$diffusion[[state]],
    sources = sources,
    mixing = renewed[[1]]
  )
  if (is.null(sde$draw) && all(leaf_names(motion_nodes(motion), "state") == state)) motion
}

motion_nodes <- function(motion) {
  jumps <- lapply(motion$sources, function(source) list(source$rate, source$effect))
  c(list(motion$drift, motion$diffusion), unlist(jumps, recursive = FALSE))
}

# A list of pieces whose values add up to the term's, or NULL. Under `until` the term is discounted
# at `rate` from the stop.
grid_pieces <- function(kind, term, motion, rate) {
  context <- list(x = motion$x, statistics = term$statistics)
  until <- term$until
  if (!term$is_inequality || (!is.null(until) && length(statistics_read_by(until, context)) > 0)) {
    return(NULL)
  }
  if (kind %in% c("quantile", "shortfall")) {
    return(if (length(term$statistics) == 0) tail_pieces(kind, term))
  }
  products <- as_products(term$value, context)
  if (is.null(products) || (!is.null(until) && !all(vapply(products, can_stop, NA, rate)))) {
    return(NULL)
  }
  is_extreme <- vapply(products, `[[`, "", "timing") == "extreme"
  spread <- lapply(products[is_extreme], extreme_pieces, motion)
  products <- products[!is_extreme]
  keys <- lapply(products, function(product) {
    list(key_of(product$killing), names(product$barriers), product$dates)
  })
  pieces <- lapply(unique(keys), function(key) {
    mean_piece(products[vapply(keys, identical, NA, key)], until, rate)
  })
  if (any(lengths(c(pieces, spread)) == 0)) {
    return(NULL)
  }
  pieces <- join_constants(c(pieces, unlist(spread, recursive = FALSE)), motion$x, until)
  if (kind == "capital") {
    pieces[[1]]$kind <- "capital"
  }
  pieces
}

# Whether a product read at a stop is still linear in the path's future.
can_stop <- function(product, rate) {
  is_paid_as_it_runs <- rate == 0 && !depends_on(product$outer, list(running_time()))
  product$timing == "end" || (product$timing == "integral" && is_paid_as_it_runs)
}

tail_pieces <- function(kind, term) {
  if (!is.null(term$until) && depends_on(term$value, list(running_time()))) {
    return(NULL)
  }
  outcome <- at_horizon(term$value)
  level <- grid_column("level")
  reading <- grid_column("reading")
  tail <- node(if_less(
    reading,
    1.5,
    outcome > level,
    if_less(reading, 2.5, outcome <= level, pmax(outcome - level, 0))
  ))
  paid <- if_less(reading, 0.5, outcome, tail)
  list(new_piece(kind, paid, paid = if (is.null(term$until)) 0 else paid, stop = term$until))
}

# The piece for products that agree in their discount, barriers and dates.
mean_piece <- function(products, until, rate) {
  first <- products[[1]]
  dates <- unique(c(lapply(first$barriers, `[[`, "dates"), if (!is.null(until)) list(NULL)))
  if (length(dates) > 1 || any(first$dates == 0)) {
    return(NULL)
  }
  total <- function(timing) {
    own <- Filter(function(product) product$timing == timing, products)
    sum_of_products(
      lapply(own, function(product) at_horizon(product$outer)),
      lapply(own, `[[`, "factor")
    )
  }
  # At dates, the term's horizon is not the one that is solved for.
  if (
    !is.null(first$dates) &&
      any(each_depends_on(lapply(products, `[[`, "outer"), list(running_time())))
  ) {
    return(NULL)
  }
  end <- total(if (is.null(first$dates)) "end" else "dates")
  stops <- lapply(first$barriers, `[[`, "stops")
  new_piece(
    "mean",
    terminal = at_horizon(end),
    paid = if (is.null(until)) {
      0
    } else {
      Reduce(function(paid, stop) node(ifelse(stop, 0, paid)), stops, end)
    },
    running = total("integral"),
    killing = node_add(first$killing, rate),
    stop = Reduce(formula_functions$`|`, c(stops, until)),
    dates = unlist(dates),
    sum_dates = first$dates
  )
}

# Pieces that do not read the path become one. If there is a barrier, that is paid there instead, so
# that the probability of reaching it is not found as 1 less that of surviving.
join_constants <- function(pieces, x, until) {
  is_bare <- function(piece) {
    piece$kind == "mean" && is_number(piece$killing, 0) && is.null(piece$sum_dates)
  }
  is_constant <- vapply(pieces, FUN.VALUE = NA, function(piece) {
    is_bare(piece) &&
      is.null(piece$stop) &&
      is_number(piece$running, 0) &&
      !depends_on(piece$terminal, list(x))
  })
  constant <- Reduce(node_add, lapply(pieces[is_constant], `[[`, "terminal"), 0)
  pieces <- pieces[!is_constant]
  host <- Position(is_bare, pieces)
  if (is.na(host)) {
    return(c(
      pieces,
      if (!is_number(constant, 0) || length(pieces) == 0) list(new_piece("constant", constant))
    ))
  }
  pieces[[host]]$terminal <- node_add(pieces[[host]]$terminal, constant)
  if (!is.null(pieces[[host]]$stop)) {
    pieces[[host]]$paid <- node_add(pieces[[host]]$paid, constant)
  }
  pieces
}

# E f(M) is f(x0) plus the integral of f'(b) P(M passes b). If the motion looks the same from every
# state, or from every scale of state, then passing b from x0 is passing x0 from another start. One
# solve with a barrier at x0 then gives every b.
extreme_pieces <- function(product, motion) {
  x <- motion$x
  start <- grid_column("start")
  rates <- lapply(motion$sources, `[[`, "rate")
  moves <- c(list(motion$drift, motion$diffusion), lapply(motion$sources, `[[`, "effect"))
  relative <- lapply(moves, function(move) if (is_number(move, 0)) 0 else divide_out(move, x))
  is_free <- function(nodes) all(lengths(nodes) > 0) && !any(each_depends_on(nodes, list(x)))
  level <- if (is_free(c(rates, moves))) {
    node(2 * start - x)
  } else if (is_free(c(rates, relative))) {
    node(start * start / x)
  }
  if (is.null(level)) {
    return(NULL)
  }
  own <- product$extreme$leaf
  value <- at_horizon(node_mul(product$outer, product$factor))
  slope <- replace_nodes(derivative_of(value, own), list(own), list(level))
  sign <- if (product$extreme$name == "maximum") 1 else -1
  list(
    new_piece("mean", replace_nodes(value, list(own), list(start))),
    new_piece(
      "spread",
      paid = 1,
      stop = if (sign > 0) less(start, x) else less(x, start),
      spread = node(-sign * slope * derivative_of(level, x))
    )
  )
}

# Whether each step or kink stays at one state, one time or one mark, so that it can have an edge.
has_fixed_kinks <- function(piece, motion) {
  roots <- c(motion_nodes(motion), piece[c("paid", "running", "killing")], piece$stop)
  corners <- find_nodes(roots, c("less", "equal", "min", "max", "abs", "if_less"))
  gaps <- lapply(corners, function(y) {
    if (y$op == "abs") y$args[[1]] else node_sub(y$args[[1]], y$args[[2]])
  })
  reads <- lapply(list(motion$x, running_time(), mark_leaf()), function(leaf) {
    each_depends_on(gaps, list(leaf))
  })
  all(Reduce(`+`, reads) <= 1) && !depends_on(piece$stop, list(running_time()))
}

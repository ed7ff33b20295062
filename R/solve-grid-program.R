# Compiles a piece (R/solve-grid-pieces.R) as one row program, whose outputs src/grid/ takes apart.

# The `program`, the `roles` of its columns, and where its `parts` and those of its `sources` are
# among its outputs. Of a term's numbers, the piece `reads` some, and those that are `shaping`
# change its equation and not only its payoff.
compile_piece <- function(piece, motion, names) {
  numbers <- c(
    leaves("column", as.character(names), "number"),
    lapply(own_numbers_of_grid, grid_column)
  )
  parts <- if (piece$kind == "constant") {
    list(terminal = list(piece$terminal))
  } else {
    piece_parts(piece, motion)
  }
  sources <- if (piece$kind != "constant") lapply(motion$sources, source_parts, motion$x)
  groups <- c(list(parts), sources)
  outputs <- unlist(unname(lapply(groups, function(group) unlist(unname(group), FALSE))), FALSE)
  taken <- 0L
  places <- lapply(groups, lapply, function(nodes) {
    taken <<- taken + length(nodes)
    taken - length(nodes) + seq_along(nodes) - 1L
  })
  variables <- unname(c(list(motion$x, running_time(), mark_leaf()), numbers))
  program <- compile_rows(replace_in(
    outputs,
    variables,
    leaves("column", seq_along(variables), "role")
  ))
  reads <- function(nodes) {
    vapply(
      numbers,
      function(number) any(each_depends_on(nodes, list(number))),
      NA,
      USE.NAMES = FALSE
    )
  }
  c(
    piece[c("kind", "dates", "sum_dates")],
    list(
      program = program,
      roles = program$fields$column$role - 1L,
      parts = places[[1]],
      sources = Map(c, places[-1], lapply(motion$sources, source_law)[seq_along(sources)]),
      reads = reads(outputs),
      shaping = reads(c(list(piece$killing), piece$stop)),
      motion_varies = any(each_depends_on(motion_nodes(motion), list(running_time()))),
      is_mixed = !is.null(motion$mixing)
    )
  )
}

piece_parts <- function(piece, motion) {
  x <- motion$x
  time <- running_time()
  unless_zero <- function(y) if (!is.null(y) && !is_number(y, 0)) list(y)
  payoffs <- lapply(piece[c("terminal", "paid", "running", "spread")], unless_zero)
  paying <- as.list(unlist(unname(payoffs), FALSE))
  equation <- c(motion_nodes(motion), list(piece$killing), piece$stop)
  others <- list(time, mark_leaf())
  # The state's range may end where the diffusion vanishes or a logarithm's argument does.
  edges <- c(list(motion$diffusion), lapply(find_nodes(equation, "log"), function(y) y$args[[1]]))
  walls <- lapply(Filter(is_node, edges), function(y) intern("abs", list(y)))
  rates <- lapply(motion$sources, `[[`, "rate")
  c(
    payoffs,
    list(
      motion = c(list(motion$drift, motion$diffusion, piece$killing), rates),
      stop = c(piece$stop),
      mixing = c(motion$mixing),
      switches = apart_from(switches_of(c(equation, walls), x), others),
      payoff_switches = apart_from(switches_of(paying, x), others),
      landmarks = apart_from(landmarks_of(c(equation, paying), x), others),
      time_switches = apart_from(
        landmarks_of(c(equation, paying), time, periodic = TRUE),
        list(x, mark_leaf())
      )
    )
  )
}

apart_from <- function(nodes, leaves) nodes[!each_depends_on(nodes, leaves)]

# Switches in the leaf `along`, and more that frame each bump, steep rise and decay, so that none
# can hide between two nodes. Those of a `periodic` search also mark each quarter of a wave.
landmarks_of <- function(roots, along, periodic = FALSE) {
  calls <- find_nodes(roots, c("exp", "pnorm", "plogis", "tanh", if (periodic) c("sin", "cos")))
  frames <- lapply(calls[each_depends_on(calls, list(along))], function(y) {
    inner <- y$args[[1]]
    levels <- switch(
      y$op,
      exp = if (periodic || is.null(affine_in(inner, along))) c(-2, -8, -32),
      sin = ,
      cos = return(list(intern("abs", list(y)))),
      c(-12, -3, 3, 12)
    )
    lapply(levels, function(level) less(inner, level))
  })
  switches_of(c(roots, unlist(frames, FALSE)), along, landmarks = TRUE)
}

# A law's marks are a function of their log-odds, and a Levy density's of its own coordinate.
source_parts <- function(source, x) {
  v <- mark_leaf()
  mark <- if (!is.null(source$side)) {
    replace_in(source$side[c("z", "mass")], list(coordinate_leaf()), list(v))
  } else if (!source$mark$discrete) {
    node(list(source$mark$quantile(plogis(-v)), plogis(v) * plogis(-v)))
  }
  switches <- apart_from(switches_of(list(source$effect), v), list(x, running_time()))
  list(
    effect = list(source$effect),
    mark = unname(mark),
    switches = if (!is.null(mark)) replace_in(switches, list(v), mark[1])
  )
}

source_law <- function(source) {
  is_discrete <- isTRUE(source$mark$discrete)
  list(
    is_density = !is.null(source$side),
    rule = if (is_discrete) quadrature_of(source$mark, mark_leaf())$spec
  )
}

# The piece's equation at the free parameters `theta`, as src/r_grid.cpp reads it.
bind_piece <- function(piece, theta) {
  sources <- lapply(piece$sources, function(source) {
    if (!is.null(source$rule)) {
      nodes <- law_nodes(source$rule, theta)
      kept <- nodes$probabilities > 0
      source[c("atoms", "weights")] <- list(nodes$values[kept], nodes$probabilities[kept])
    }
    source
  })
  c(bind_externals(piece$program, theta), piece[c("roles", "parts")], list(sources = sources))
}

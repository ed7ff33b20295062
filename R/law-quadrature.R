# Integrals over the marks of a law or a Levy density, with their derivatives in the parameters.
# This writes the integrands, and src/transform/marks.h chooses the nodes.
#
# A "dual" is a value's derivative in each of some parameters, and last the value itself.

mark_leaf <- function() leaf("input", 1L, "mark")

coordinate_leaf <- function() leaf("column", "v")

# Whether any of the list `roots` reads a state or a column, such as the time.
reads_path <- function(roots) length(find_nodes(roots, c("state", "column"))) > 0

# A measure on marks. The mark `z` and the `density` are nodes in coordinate_leaf(). `layout` and
# `points` set the first panels, as in src/transform/marks.h. `beside` is what else C++ needs at a
# coordinate: a ladder's centre, or the size of a jump. `typed` is a Levy density as the user wrote
# it, in mark_leaf(). `atoms` are those of a discrete mark (R/path-marks.R). A measure that
# `is_local` is integrated as accurately in its tails as in its bulk.
new_measure <- function(
  z,
  density,
  layout,
  points,
  beside = NULL,
  typed = NULL,
  atoms = NULL,
  is_local = TRUE
) {
  as.list(environment())
}

# A continuous law is integrated in the asinh of its log-odds, which suits any units and any tail.
# This range reaches tail probabilities of 1e-15 on the left and 1e-290 on the right.
odds_range <- c(-4.25, 7.2)

odds_at <- function(v) node((exp(v) - exp(-v)) / 2)

odds_density <- function(v) {
  odds <- odds_at(v)
  node(plogis(odds) * plogis(-odds) * (exp(v) + exp(-v)) / 2)
}

# The measure of a mark that is drawn by inversion (R/path-marks.R).
mark_measure <- function(mark, panels = 48) {
  v <- coordinate_leaf()
  if (!is.null(mark$atoms)) {
    # The widths are the probabilities, and this adds their derivatives.
    score <- custom_derivative(1, mark$log_density(v))
    return(new_measure(v, score, "atoms", 0, atoms = mark$atoms))
  }
  z <- mark$quantile(node(plogis(-odds_at(v))))
  breaks <- seq(odds_range[[1]], odds_range[[2]], length.out = panels + 1)
  new_measure(z, odds_density(v), "breaks", breaks, is_local = FALSE)
}

# The measure of a law by its density, on a coordinate whose range the parameters do not move. It
# needs no tabulated quantile, so a likelihood can use it.
law_measure <- function(law, values) {
  entry <- law_table[[law$name]]
  args <- law_arguments(law, values)
  ends <- entry$support(args)
  origin <- if (is.null(entry$edges)) 0 else ends[[1]]
  span <- if (entry$flat) node_sub(ends[[2]], origin) else 1
  z <- node(origin + span * coordinate_leaf())
  new_measure(
    z,
    node(span * exp(entry$log_density(z, args))),
    if (entry$discrete) "counts" else "ladder",
    if (is.null(entry$edges)) unlist(ends) else c(0, if (entry$flat) 1 else Inf),
    beside = node((entry$mean(args) - origin) / span)
  )
}

# The rule for integrands that are made from the list `effects`, which are nodes in mark_leaf().
# Panels end wherever these kink or step, and are refined until the integral of `settle` is
# accurate. The result has the `spec` for bind_quadrature(), the `weight` of a node, and `at(g)`,
# which is the node g at that node's mark.
quadrature_over <- function(measure, effects, settle = 1) {
  mark <- list(mark_leaf())
  at <- function(g) replace_nodes(g, mark, list(measure$z))
  switches <- tests <- list()
  if (measure$layout %in% c("breaks", "ladder")) {
    is_fixed <- function(x) depends_on(x, mark) && !reads_path(list(x))
    switches <- switches_of(effects, mark[[1]])
    if (!is.null(measure$typed)) {
      switches <- c(switches, switches_of(list(measure$typed), mark[[1]], landmarks = TRUE))
    }
    switches <- lapply(Filter(is_fixed, switches), at)
    tests <- Filter(is_fixed, find_nodes(effects, "less"))
    tests <- Filter(function(x) length(find_nodes(list(at(x)), "parameter")) > 0, tests)
  }
  steps <- lapply(tests, function(x) at(node_sub(x$args[[1]], x$args[[2]])))
  switches <- c(switches, steps, lapply(tests, at))
  width <- leaf("column", "width", "rule")
  for (k in seq_along(steps)) {
    edge <- leaf("column", k, "edge")
    width <- node(width + custom_derivative(0, ifelse(edge, -edge * steps[[k]], 0)))
  }
  atoms <- measure$atoms
  spec <- list(
    layout = measure$layout,
    points = as.double(measure$points),
    widths = numeric(),
    is_levy = !is.null(measure$typed),
    is_local = measure$is_local,
    guide = compile_rows(c(list(node_mul(measure$density, at(settle))), measure$beside)),
    switches = if (length(switches) > 0) compile_rows(switches) else list(),
    steps = length(steps),
    atoms = if (!is.null(atoms)) c(atoms[c("law", "from")], list(args = compile_rows(atoms$args)))
  )
  list(spec = spec, weight = node_mul(measure$density, width), at = at)
}

# The program of an integrand at these `values`. Its columns come from the rule, by their numbers in
# RuleColumn, or else from `table`.
bind_integrand <- function(program, values, table = list()) {
  edges <- seq_len(max(0, program$fields$column$edge))
  own <- list(v = 1L, rule = list(width = 2L, age = 3L), edge = as.list(3L + edges))
  c(bind_externals(program, values), list(columns = bind_columns(program, c(own, table))))
}

bind_quadrature <- function(spec, values) {
  spec$guide <- bind_integrand(spec$guide, values)
  if (length(spec$switches) > 0) {
    spec$switches <- bind_integrand(spec$switches, values)
  }
  if (!is.null(spec$atoms)) {
    law <- recorded_law(spec$atoms$law, spec$atoms$from)
    args <- stats::setNames(map_rows(spec$atoms$args, values)[1, ], names(law$lower))
    spec[c("points", "widths")] <- law$atoms(as.list(args))
  }
  spec
}

# A matrix with the program's outputs at each node.
map_marks <- function(spec, program, values) {
  cpp_map_marks(bind_quadrature(spec, values), bind_integrand(program, values), engine_settings())
}

# A program with the dual of each of `values` in turn, in the leaves `along`.
compile_duals <- function(values, along) {
  duals <- Map(function(x, gradient) c(gradient, list(x)), values, gradients_of(values, along))
  compile_rows(unname(do.call(c, unname(duals))))
}

# An external's result with its exact derivatives, from a matrix with a dual in each row.
with_gradient <- function(duals) {
  structure(duals[, ncol(duals)], gradient = duals[, -ncol(duals), drop = FALSE])
}

# What the law of an increment needs of the jumps at a node (src/transform/levy_inversion.h): their
# mean `count`, their `size`, what the drift pays back for each, which is `owed`, and the size net
# of that. `owed` is 0, the size, or its expm1(). All are then scaled by `decay`.
jump_parts <- function(count, size, owed, decay = 1) {
  net <- node_sub(size, owed)
  if (!is_number(owed, 0) && !same(size, owed)) {
    series <- node(-size^2 * (1 / 2 + size * (1 / 6 + size * (1 / 24 + size / 120))))
    net <- if_less(node(size^2), 1e-6, series, net)
  }
  c(list(count), lapply(list(size, owed, net), node_mul, decay))
}

# A source's `quadrature` and `parts`, for C++.
bind_jumps <- function(source, values, table) {
  list(
    quadrature = bind_quadrature(source$quadrature, values),
    parts = bind_integrand(source$parts, values, table)
  )
}

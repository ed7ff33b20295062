# What the likelihoods of jump models share: a source of jumps in the graph of a step, and the
# columns that are computed outside the graph.

# A node for a dual (R/law-quadrature.R) that joins the table through supplied_columns(), after
# `offset` other columns.
supplied_dual <- function(offset, parameters) {
  columns <- leaves("column", as.integer(offset) + seq_len(length(parameters) + 1), "supplied")
  shadow <- sum_of_products(leaves("parameter", parameters), columns)
  custom_derivative(columns[[length(columns)]], shadow)
}

supplied_columns <- function(matrix) lapply(seq_len(ncol(matrix)), function(k) matrix[, k])

# A source at a node of its `quadrature`, where it has `rate` times `weight` jumps in a unit of
# time. By state, each `moves` it on its scale, and the drift pays back what is `owed`.
source_graph <- function(source, graph) {
  measure <- if (is.null(source$law)) {
    typed <- parse_expr(source$density, c(list(z = mark_leaf()), graph$values))
    z <- coordinate_leaf()
    density <- replace_nodes(typed, list(mark_leaf()), list(z))
    new_measure(z, density, "ladder", source$support, beside = 0, typed = typed)
  } else {
    law_measure(source$law, graph$values)
  }
  rule <- quadrature_over(measure, source_effects(source, graph, mark_leaf())$moves)
  c(
    list(
      rate = parse_expr(source$rate %||% 1, graph$values),
      weight = rule$weight,
      quadrature = rule$spec
    ),
    source_effects(source, graph, measure$z)
  )
}

source_effects <- function(source, graph, z) {
  effects <- lapply(stats::setNames(nm = names(graph$moves)), function(state) {
    effect <- parse_expr(source$effect[[state]] %||% 0, c(list(z = z), graph$values))
    if (graph$moves[[state]]$logged) divide_out(effect, graph$values[[state]]) else effect
  })
  list(
    moves = Map(function(x, move) if (move$logged) log_of_growth(x) else x, effects, graph$moves),
    owed = lapply(effects, node_mul, as.double(source$compensated))
  )
}

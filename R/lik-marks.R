# Integrals over the marks of a source of jumps, with their derivatives in the parameters.
#
# A "dual" is a matrix with a row for each place, a column for the derivative in each free
# parameter, and last one for the value.

compile_duals <- function(values, parameters) {
  along <- leaves("parameter", parameters)
  outputs <- Map(
    function(value, slopes) c(lapply(along, function(one) slopes[[one$key]] %||% 0), list(value)),
    values,
    jacobian(values, along)
  )
  list(program = compile_rows(do.call(c, unname(outputs))), names = names(values))
}

map_duals <- function(compiled, theta, table, settings) {
  outputs <- map_rows(compiled$program, theta, table, settings)
  width <- length(theta) + 1
  lapply(stats::setNames(seq_along(compiled$names), compiled$names), function(k) {
    outputs[, (k - 1) * width + seq_len(width), drop = FALSE]
  })
}

dual_value <- function(dual) dual[, ncol(dual)]

# A node for a dual that is worked out elsewhere, and joins the table through dual_columns().
supplied <- function(name, parameters) {
  columns <- leaves("column", paste(name, seq_len(length(parameters) + 1)))
  shadow <- sum_of_products(leaves("parameter", parameters), columns)
  custom_derivative(columns[[length(columns)]], shadow)
}

dual_columns <- function(dual, name) {
  columns <- seq_len(ncol(dual))
  stats::setNames(lapply(columns, function(k) dual[, k]), paste(name, columns))
}

# A source in the graph of a step. The column `mark` runs over a `range` that the parameters do not
# move, and stands for the `width` about it. There the source has `rate` times `weight` jumps in a
# unit of time. By state, each `moves` it on its scale, and the drift pays back what is `owed`.
source_graph <- function(source, graph) {
  place <- leaf("column", "mark")
  marks <- if (is.null(source$law)) {
    density <- parse_expr(source$density, c(list(z = place), graph$values))
    list(z = place, density = density, range = source$support, centre = 0)
  } else {
    law_marks(source$law, place, graph$values)
  }
  effects <- source_effects(source, graph, marks$z)
  list(
    rate = parse_expr(source$rate %||% 1, graph$values),
    weight = node_mul(marks$density, leaf("column", "width")),
    moves = effects$moves,
    owed = effects$owed,
    rule = list(
      range = marks$range,
      typed = is.null(source$law),
      discrete = isTRUE(marks$discrete),
      centre = compile_rows(list(marks$centre)),
      moves = compile_rows(effects$moves)
    )
  )
}

law_marks <- function(law, place, values) {
  entry <- law_table[[law$name]]
  args <- law_arguments(law, values)
  ends <- entry$support(args)
  origin <- if (is.null(entry$edges)) 0 else ends[[1]]
  bounded <- "max" %in% entry$edges
  span <- if (bounded) node_sub(ends[[2]], origin) else 1
  z <- node(origin + span * place)
  list(
    z = z,
    density = node(span * exp(entry$log_density(z, args))),
    range = if (is.null(entry$edges)) unlist(ends) else c(0, if (bounded) 1 else Inf),
    centre = node((entry$mean(args) - origin) / span),
    discrete = !is.null(entry$atoms)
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

# Gauss and Legendre's rule on (0, 1), by the method of Golub and Welsch (1969).
legendre_rule <- function(count) {
  k <- seq_len(count - 1)
  recurrence <- matrix(0, count, count)
  recurrence[cbind(k + 1, k)] <- k / sqrt(4 * k^2 - 1)
  axes <- eigen(recurrence, symmetric = TRUE)
  list(nodes = (1 + axes$values) / 2, weights = axes$vectors[1, ]^2)
}

panel_rule <- legendre_rule(8)

# Panels that grow by this much hold a power of z to nine digits, in any units.
panel_ladder <- 3^(-60:36)

max_marks <- 2^18

# The columns `mark` and `width` of a quadrature rule, or NULL if it would be too long. In each of
# the table's `rows`, a panel spans at most `grain` of any state's move, as far out as `reach`.
# Both are matrices of rows by states.
mark_nodes <- function(rule, theta, rows, grain, reach, settings) {
  # Rounded, so that the nodes stand still as the optimiser closes in.
  centre <- signif(map_rows(rule$centre, theta, list(), settings)[[1]], 4)
  if (rule$discrete) {
    last <- 2^ceiling(log2(64 + 32 * centre))
    return(if (isTRUE(last < max_marks)) list(mark = 0:last + 0, width = rep(1, last + 1)))
  }
  anchors <- c(centre, rule$range)
  anchors <- anchors[is.finite(anchors) & anchors != 0]
  near <- 1 + c(0, 3^(-10:0), -3^(-10:0))
  breaks <- c(-panel_ladder, 0, panel_ladder, outer(near, anchors))
  breaks <- unique(sort.int(breaks[breaks >= rule$range[[1]] & breaks <= rule$range[[2]]]))
  count <- length(breaks)
  row <- rep(seq_len(nrow(grain)), each = count)
  table <- c(list(mark = rep(breaks, nrow(grain))), table_rows(rows, row))
  moves <- map_rows(rule$moves, theta, table, settings)
  moves <- pmax(pmin(moves, 3 * reach[row, ]), -3 * reach[row, ])
  inside <- matrix(abs(moves) < reach[row, ], count)
  moves <- matrix(moves / grain[row, ], count)
  # A law has little to add from marks so near 0 that they move nothing.
  idle <- !rule$typed & breaks != 0 & abs(breaks) < 1e-3 * abs(centre) & rowSums(abs(moves)) < 1e-3
  kept <- which(!idle %in% TRUE | !is.finite(centre))
  breaks <- breaks[kept]
  count <- length(kept)
  inside <- inside[kept[-1], , drop = FALSE] | inside[kept[-count], , drop = FALSE]
  spans <- abs(diff(moves[kept, , drop = FALSE])) * inside
  spans[is.na(spans)] <- 0
  pieces <- pmax(ceiling(spans[cbind(seq_len(count - 1), max.col(spans, "first"))]), 1)
  if (sum(pieces) * length(panel_rule$nodes) > max_marks) {
    return(NULL)
  }
  widths <- rep(diff(breaks) / pieces, pieces)
  starts <- rep(breaks[-count], pieces) + (sequence(pieces) - 1) * widths
  list(
    mark = c(outer(panel_rule$nodes, widths)) + rep(starts, each = length(panel_rule$nodes)),
    width = c(outer(panel_rule$weights, widths))
  )
}

# Whether jumps of these `sizes`, in units of the diffusion, have a variance where they are small
# and a mean where they are large: the sum must owe little to the ends of the ladder.
is_levy_measure <- function(marks, weights, sizes) {
  parts <- weights * pmin(sizes^2, abs(sizes))
  ends <- abs(marks) < panel_ladder[[6]] | abs(marks) > panel_ladder[[length(panel_ladder) - 5]]
  isTRUE(all(weights >= 0) && is.finite(sum(parts)) && sum(parts[ends]) <= 0.02 * sum(parts))
}

# Searches, rewrites and proofs on the graph. `roots` is a list of values. Each call takes time in
# proportion to the nodes that its roots are computed from, so one call on a list of values is
# cheaper than a call on each.

# Every node that `roots` are computed from, arguments first.
reachable <- function(roots) find_nodes(roots)

# Those among them with one of the operations `op` and one of the `levels`. NULL allows any.
find_nodes <- function(roots, op = NULL, levels = NULL) {
  cpp_find_nodes(roots, op, levels, NULL, FALSE)
}

find_leaves <- function(roots, kind, field) cpp_find_nodes(roots, kind, NULL, field, FALSE)

leaf_names <- function(roots, kind) cpp_find_nodes(roots, kind, NULL, "named", TRUE)

# Whether `x` is computed from any node in the list `on`.
depends_on <- function(x, on) !is.null(x) && cpp_depends_on(list(x), on)

# The same for each of `roots`.
each_depends_on <- function(roots, on) cpp_depends_on(roots, on)

# Rebuilds `roots`, simplifying as it goes. `replacement(node, args)` is called for the nodes with
# the operations `ops`, or for all if that is NULL. It may return a value to stand for the node,
# whose rebuilt arguments are `args`.
rewrite <- function(roots, replacement, ops = NULL) {
  cpp_rewrite(roots, replacement, ops, environment())
}

# `roots`, with each node of the list `from` replaced by the matching value of the list `to`.
replace_in <- function(roots, from, to) cpp_replace_nodes(roots, from, to)

# The same for one value.
replace_nodes <- function(x, from, to) replace_in(list(x), from, to)[[1]]

without_custom_derivatives <- function(roots) cpp_without_custom_derivatives(roots)

# x as list(factor, rest), where the factor is below `level`.
split_factor <- function(x, level) cpp_split_factor(x, level)

# x / divisor if `divisor` is a factor of each term of x, else NULL.
divide_out <- function(x, divisor) cpp_divide_out(x, divisor)

# The nodes whose signs change where `roots` kink or step in the leaf `x`. See src/expr/switches.h.
switches_of <- function(roots, x, landmarks = FALSE) cpp_switches(roots, x, landmarks)

# A lower and an upper bound on `x`, when each of the list `leaves` is between its `lower` and
# `upper`, and other leaves are anywhere. The bounds hold up to rounding wherever x is not NaN, but
# need not be reached. For a list of values, a matrix with a column for each.
value_range <- function(x, leaves = list(), lower = -Inf, upper = Inf) {
  count <- length(leaves)
  values <- if (is.list(x)) x else list(x)
  ends <- cpp_ranges(values, leaves, rep_len(lower, count), rep_len(upper, count))
  if (is.list(x)) ends else c(ends)
}

# The expression graph, which lives in src/expr/. A value is a plain number or a node. A node is a
# handle with these parts:
#   op      its operation (src/expr/operations.cpp), "custom_derivative" or a leaf's kind
#   args    a list of its arguments
#   label   a leaf's label, or the parameters of a custom derivative
#   field   a leaf's field
#   level   how often it changes: 1 for a run, 2 for a row or time step, 3 along a path
#   id      a number above those of its arguments, and `key`, that number as a string
# Equal expressions are identical() nodes.

# Evaluates `code` with a graph of its own. Nodes must not outlive it.
with_graph <- function(code) {
  outer <- the$graph
  depth <- outer$depth %||% 0L
  on.exit({
    the$graph <- outer
    cpp_close_graphs(depth)
  })
  cpp_open_graph()
  the$graph <- list(depth = depth + 1L)
  tryCatch(code, `mcerror::expr::TooManyNodes` = function(e) {
    abort_mcerror(
      c(
        "The calculation needs more than {cpp_max_nodes()} operations.",
        i = "Ask for fewer terms."
      ),
      "too_large"
    )
  })
}

#' @export
`$.mcerror_node` <- function(x, name) cpp_node_part(x, name)

#' @export
`[[.mcerror_node` <- function(x, i, ...) cpp_node_part(x, i)

is_node <- function(x) inherits(x, "mcerror_node")

is_number <- function(x, value) !is.object(x) && !is.na(x) && x == value

level_of <- function(x) if (is_node(x)) cpp_node_part(x, "level") else 0L

key_of <- function(x) cpp_keys(list(x))

keys_of <- function(values) cpp_keys(values)

# The node that has this key.
node_of <- function(key) cpp_node_of(key)

# The ids of the nodes in the list `values`.
ids_of <- function(values) as.integer(keys_of(values)[ops_of(values) != "number"])

# The operation of each of the list `values`, which is "number" for a number.
ops_of <- function(values) cpp_ops(values)

same <- function(a, b) identical(a, b)

# 2 if x is known to be above zero, 1 if it is known not to be below, else 0.
sign_of <- function(x) {
  if (is_node(x)) cpp_node_part(x, "sign") else sum(x > 0, x >= 0, na.rm = TRUE)
}

# Whether x is known to be 0 or 1.
is_binary <- function(x) if (is_node(x)) cpp_node_part(x, "binary") else x %in% 0:1

has_op <- function(x, op) is_node(x) && cpp_node_part(x, "op") == op

# `kind` is "parameter" (fixed for a run), "column" (of a table of rows or time steps), "state"
# (carried along a path) or "input" (a path's random numbers).
# What users name, and a table's plain columns, are in the `field` "named". The package's own
# quantities have other fields, and a name or a position as their `label`, so nothing can clash.
leaf <- function(kind, label, field = "named") cpp_leaf(kind, label, field)

# A list of leaves, named by their labels if those are strings.
leaves <- function(kind, labels, field = "named") cpp_leaves(kind, labels, field)

# Builds `op` on the list `args`, and simplifies it. Vectors of numbers are recycled and folded.
apply_op <- function(op, args) cpp_apply(op, args)

# The one node for `op` on `args`, with no simplification. `sign` is as for sign_of().
intern <- function(op, args, sign = 0L) cpp_intern(op, args, sign)

node_add <- function(a, b) cpp_apply("add", list(a, b))

node_mul <- function(a, b) cpp_apply("mul", list(a, b))

node_sub <- function(a, b) if (missing(b)) node_mul(-1, a) else cpp_apply("sub", list(a, b))

# The sum of the products of two lists, element by element.
sum_of_products <- function(a, b) cpp_sum_of_products(a, b)

# Has the value of `value`. Its derivatives in `parameters` (all, if TRUE) are those of `shadow`.
custom_derivative <- function(value, shadow, parameters = TRUE) {
  if (length(parameters) == 0) value else cpp_custom_derivative(value, shadow, parameters)
}

# `x`, treated as a constant when differentiating in `parameters`.
stop_gradient <- function(x, parameters = TRUE) {
  if (is_node(x)) custom_derivative(x, 0, parameters) else x
}

# The expression graph. A value is a plain number or a node. Equal expressions are the same node,
# and a node's id is above those of its arguments.

# How often a value changes. A node is computed at the highest level among its arguments.
levels_of <- c(parameter = 1L, column = 2L, input = 3L, state = 3L)

max_nodes <- 200000L

# Evaluates `code` with a graph of its own. Nodes must not outlive it.
with_graph <- function(code) {
  outer <- the$graph
  on.exit(the$graph <- outer)
  the$graph <- list2env(list(table = new.env(), nodes = list(), children = list()))
  code
}

is_node <- is.environment

is_number <- function(x, value) !is.environment(x) && !is.na(x) && x == value

level_of <- function(x) if (is.environment(x)) x$level else 0L

# Adding 0 gives -0 the key of 0, since unique() takes them for one literal.
key_of <- function(x) if (is.environment(x)) x$key else sprintf("%a", x + 0)

same <- function(a, b) identical(a, b)

# 2 if x is known to be above zero, 1 if it is known not to be below, else 0.
sign_of <- function(x) if (is.environment(x)) x$sign else sum(x > 0, x >= 0, na.rm = TRUE)

# Whether x is known to be 0 or 1.
is_binary <- function(x) if (is.environment(x)) isTRUE(x$binary) else x %in% 0:1

has_op <- function(x, op) is.environment(x) && x$op == op

# The one node for `op` on `args`, with no simplification. `label` is a leaf's name, or whatever
# else tells apart two nodes with the same arguments.
intern <- function(op, args = list(), label = NULL, level = 0L, sign = 0L, field = NULL) {
  graph <- the$graph
  key <- if (is.null(label)) {
    op
  } else {
    paste(c(op, field, if (!isTRUE(label)) nchar(label), label), collapse = " ")
  }
  children <- integer()
  for (arg in args) {
    key <- paste(key, key_of(arg))
    if (is.environment(arg)) {
      children <- c(children, arg$id)
      level <- max(level, arg$level)
    }
  }
  found <- graph$table[[key]]
  if (!is.null(found)) {
    return(found)
  }
  id <- length(graph$nodes) + 1L
  if (id > max_nodes) {
    abort_mcerror(
      c("The calculation needs more than {max_nodes} operations.", i = "Ask for fewer terms."),
      "too_large"
    )
  }
  made <- list2env(
    list(
      id = id,
      key = as.character(id),
      op = op,
      args = args,
      label = label,
      field = field,
      level = level,
      sign = sign
    ),
    parent = emptyenv()
  )
  graph$table[[key]] <- made
  # Taken out of the graph while they grow, or R would copy them each time.
  nodes <- graph$nodes
  edges <- graph$children
  graph$nodes <- graph$children <- NULL
  nodes[[id]] <- made
  edges[[id]] <- children
  graph$nodes <- nodes
  graph$children <- edges
  made
}

# `kind` is "parameter" (fixed for a run), "column" (of a table of rows or time steps), "state"
# (carried along a path) or "input" (a path's random numbers).
# What users name, and a table's plain columns, are in the `field` "named". The package's own
# quantities have other fields, and a name or a position as their `label`, so nothing can clash.
leaf <- function(kind, label, field = "named") {
  intern(kind, label = label, level = levels_of[[kind]], field = field)
}

leaves <- function(kind, labels, field = "named") {
  lapply(
    if (is.character(labels)) stats::setNames(nm = labels) else labels,
    leaf,
    kind = kind,
    field
  )
}

# The node that has this key.
node_of <- function(key) the$graph$nodes[[as.integer(key)]]

keys_of <- function(nodes) vapply(nodes, key_of, "", USE.NAMES = FALSE)

ids_of <- function(values) {
  ids <- integer()
  for (value in values) {
    if (is.environment(value)) ids <- c(ids, value$id)
  }
  ids
}

# Every node that the list `roots` is computed from, arguments first.
reachable <- function(roots) {
  frontier <- ids_of(roots)
  graph <- the$graph
  seen <- logical(length(graph$nodes))
  while (length(frontier) > 0) {
    seen[frontier] <- TRUE
    frontier <- unlist(graph$children[frontier])
    frontier <- unique(frontier[!seen[frontier]])
  }
  graph$nodes[seen]
}

# An empty list with a place for each node built so far.
per_node <- function() vector("list", length(the$graph$nodes))

find_nodes <- function(roots, op) Filter(function(x) x$op == op, reachable(roots))

find_leaves <- function(roots, kind, field) {
  Filter(function(x) x$field == field, find_nodes(roots, kind))
}

leaf_names <- function(roots, kind) vapply(find_leaves(roots, kind, "named"), `[[`, "", "label")

# Whether `x` is computed from any node in the list `on`.
depends_on <- function(x, on) any(ids_of(on) %in% ids_of(reachable(list(x))))

# Rebuilds the list `roots`, simplifying as it goes. `replacement(node, args)` may return a value
# to stand for a node whose rebuilt arguments are `args`.
rewrite <- function(roots, replacement) {
  nodes <- reachable(roots)
  rebuilt <- per_node()
  current <- function(x) if (is.environment(x)) rebuilt[[x$id]] else x
  for (old in nodes) {
    args <- lapply(old$args, current)
    rebuilt[[old$id]] <- replacement(old, args) %||%
      if (identical(args, old$args)) old else apply_op(old$op, args, old$label)
  }
  lapply(roots, current)
}

# `x`, with each node of the list `from` replaced by the matching value of the list `to`.
replace_nodes <- function(x, from, to) {
  ids <- ids_of(from)
  rewrite(list(x), function(old, args) if (old$id %in% ids) to[[match(old$id, ids)]])[[1]]
}

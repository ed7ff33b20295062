# Rewrites sums and products as the interpreter's fused instructions. Each instruction is a pass
# over a block's lanes, so their number sets the speed.

# Rebuilds the nodes of `roots` that are at `level`. Lower nodes become their operands.
fuse <- function(roots, level) {
  nodes <- Filter(function(x) x$level == level, reachable(roots))
  children <- the$graph$children[ids_of(nodes)]
  uses <- tabulate(c(unlist(children), ids_of(roots)), length(the$graph$nodes))
  is_private <- function(x, op) has_op(x, op) && x$level == level && uses[[x$id]] == 1

  # From the roots down, each node that is still needed takes in the nodes that only it uses.
  plans <- per_node()
  needed <- seq_along(uses) %in% ids_of(roots)
  for (x in rev(nodes)) {
    if (!needed[[x$id]]) {
      next
    }
    plans[[x$id]] <- switch(
      x$op,
      add = sum_terms(x, level, is_private),
      mul = list(product_factors(x$args, level, is_private)),
      list(x$args)
    )
    needed[ids_of(unlist(plans[[x$id]]))] <- TRUE
  }

  fused <- per_node()
  current <- function(x) if (level_of(x) == level) fused[[x$id]] else x
  for (x in nodes[needed[ids_of(nodes)]]) {
    parts <- lapply(plans[[x$id]], lapply, current)
    fused[[x$id]] <- if (x$op %in% c("add", "mul")) {
      fused_sum(parts)
    } else {
      intern(x$op, parts[[1]], x$label, field = x$field)
    }
  }
  lapply(roots, current)
}

# Up to three factors, which one instruction can multiply.
product_factors <- function(factors, level, is_private) {
  factors <- Filter(function(x) !is_number(x, 1), factors)
  repeat {
    open <- Position(function(x) is_private(x, "mul"), factors)
    if (is.na(open) || length(factors) == 3) {
      break
    }
    factors <- c(factors[-open], factors[[open]]$args)
  }
  factors
}

# The terms of a sum, each a list of factors. Terms that differ only in a factor below `level`
# are collected, so kappa * (mu - x) * h + x takes one instruction.
sum_terms <- function(x, level, is_private) {
  weights <- list()
  atoms <- list()
  pending <- lapply(x$args, function(arg) list(1, arg))
  while (length(pending) > 0) {
    item <- pending[[1]]
    pending <- pending[-1]
    part <- split_factor(item[[2]], level)
    weight <- node_mul(item[[1]], part[[1]])
    atom <- part[[2]]
    if (is_private(atom, "add") && (same(atom, item[[2]]) || is_private(item[[2]], "mul"))) {
      pending <- c(lapply(atom$args, function(arg) list(weight, arg)), pending)
    } else {
      key <- key_of(atom)
      weights[[key]] <- node_add(weights[[key]] %||% 0, weight)
      atoms[[key]] <- atom
    }
  }
  kept <- !vapply(weights, is_number, NA, 0)
  terms <- Map(
    function(weight, atom) {
      if (is_node(atom)) product_factors(list(weight, atom), level, is_private) else list(weight)
    },
    weights[kept],
    atoms[kept]
  )
  if (length(terms) == 0) list(list(0)) else unname(terms)
}

fused_sum <- function(terms) {
  terms <- terms[order(lengths(terms))]
  sizes <- lengths(terms)
  opens_with_dot <- length(terms) > 1 && all(sizes[1:2] == 2)
  total <- if (opens_with_dot) {
    intern("dot", c(terms[[1]], terms[[2]]))
  } else if (sizes[[1]] == 1) {
    terms[[1]][[1]]
  } else {
    intern(c("mul", "mul3")[[sizes[[1]] - 1]], terms[[1]])
  }
  for (term in terms[-seq_len(1 + opens_with_dot)]) {
    total <- if (length(term) == 2 && is_number(term[[1]], -1)) {
      intern("sub", list(total, term[[2]]))
    } else {
      intern(c("add", "fma", "fma3")[[length(term)]], c(term, list(total)))
    }
  }
  total
}

# Where a formula kinks or steps.

# The nodes whose signs change where the list `roots` kinks or steps in the leaf `x`, inner ones
# first, for find_breaks() in src/transform/breaks.h. A curved one comes after its own derivative,
# whose roots part its pairs of roots. With `landmarks`, the arguments of smooth functions are there
# too, whose roots are where a narrow bump or a steep rise may hide between a quadrature's nodes.
switches_of <- function(roots, x, landmarks = FALSE) {
  moves <- logical(length(the$graph$nodes))
  found <- list()
  for (y in reachable(without_custom_derivatives(roots))) {
    args <- y$args
    moving <- vapply(args, function(arg) is_node(arg) && isTRUE(moves[arg$id]), NA)
    moves[y$id] <- same(y, x) || any(moving)
    own <- switch(
      y$op,
      less = ,
      equal = ,
      min = ,
      max = ,
      if_less = if (any(moving[1:2])) list(node_sub(args[[1]], args[[2]])),
      select = if (moving[[1]] && !is_binary(args[[1]])) args[1],
      abs = ,
      sqrt = ,
      pow = if (moving[[1]]) args[1],
      div = if (moving[[2]]) args[2],
      add = NULL,
      mul = if (landmarks && all(moving)) args,
      if (landmarks) args[moving]
    )
    for (one in Filter(is_node, own)) {
      slope <- derivative_of(one, x)
      found <- c(found, if (!is_number(derivative_of(slope, x), 0)) list(slope), list(one))
    }
  }
  Filter(function(y) sign_of(y) < 2 && !is_binary(y), unique(found))
}

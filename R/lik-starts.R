# Starting values for models with jumps.

# Hints (see balance()) under which the diffusion is as large as the calm steps, and the jumps as
# large and as frequent as the rest.
jump_hints <- function(model, series, fixed, moves, table) {
  large <- table$excess >= min(0.75, sort(table$excess, decreasing = TRUE)[5], na.rm = TRUE)
  rate <- 1.5 * sum(large) / sum(table$step) / length(model$jumps)
  with_graph({
    free <- leaves("parameter", setdiff(model$parameters, names(fixed)))
    # Each source's typical mark is a further unknown.
    marks <- leaves("parameter", seq_along(model$jumps), "mark")
    goals <- diffusion_goals(model, series, fixed)
    graph <- step_graph(model, fixed)
    aim <- function(root, size) {
      if (!is_known(root) && isTRUE(size > 0)) {
        goals$roots <<- c(goals$roots, list(root))
        goals$sizes <<- c(goals$sizes, size)
      }
    }
    jumps <- lapply(model$jumps, function(source) {
      moves[[names(source$effect)[[1]]]]$surprise[large]
    })
    for (k in seq_along(marks)) {
      source <- model$jumps[[k]]
      aim(
        source_effects(source, graph, marks[[k]])$moves[[names(source$effect)[[1]]]],
        typical_size(jumps[[k]])
      )
      aim(parse_expr(source$rate %||% 1, graph$values), rate)
      aim(marks[[k]], known_mark_size(source$law, graph$values))
    }
    sizes <- balance(goals, c(marks, free))$scales[seq_along(marks)]
    for (k in seq_along(marks)) {
      sample <- jumps[[k]] * sizes[[k]] / typical_size(jumps[[k]])
      aim(marks[[k]], sizes[[k]])
      wanted <- mark_goals(model$jumps[[k]], sample, rate, graph$values)
      Map(aim, wanted$roots, wanted$sizes)
    }
    hints <- balance(goals, c(marks, free))
    replace(hints, "scales", list(hints$scales[-seq_along(marks)]))
  })
}

# The size of a mark whose law has no free parameter, or whose standard deviation has none.
known_mark_size <- function(law, values) {
  if (is.null(law)) {
    return(NULL)
  }
  args <- law_arguments(law, values)
  entry <- law_table[[law$name]]
  size <- if (is.null(entry$normal)) entry$mean(args) else entry$normal(args)$sd
  if (!is_node(size) && is.finite(size) && size > 0) size
}

# The `roots` and `sizes` that make a source's marks like `sample`.
mark_goals <- function(source, sample, rate, values) {
  if (is.null(source$law)) {
    size <- typical_size(sample)
    side <- if (source$support[[2]] > 0) 1 else -1
    density <- parse_expr(source$density, c(list(z = side * size), values))
    return(list(roots = list(density), sizes = rate / size))
  }
  entry <- law_table[[source$law$name]]
  if (is.null(entry$normal) && !entry$flat) {
    sample <- abs(sample)
  }
  sizes <- abs(suppressWarnings(entry$start(sample)))
  list(roots = law_arguments(source$law, values), sizes = sizes)
}

# The density of a Levy increment by Fourier inversion (src/transform/levy_increment.h).

# Whether the noise of a step, jumps included, has a law that depends on the step's length alone.
has_levy_increments <- function(model, graph) {
  if (length(model$states) > 1) {
    return(FALSE)
  }
  parts <- lapply(model$jumps, function(source) {
    effects <- source_effects(source, graph, mark_leaf())
    c(effects$moves, list(parse_expr(source$rate %||% 1, graph$values)))
  })
  all(column_places(c(do.call(c, parts), graph$covariance)) %in% "step")
}

# A jump's age is the share of the step that is left after it, in which a linear drift scales it.
compile_fourier <- function(model, graph, parameters) {
  move <- graph$moves[[1]]
  along <- leaves("parameter", parameters)
  decay <- node(exp(move$growth * leaf("column", "age", "rule")))
  sources <- lapply(model$jumps, function(source) {
    one <- source_graph(source, graph)
    count <- node(one$rate * graph$step * one$weight)
    parts <- jump_parts(count, one$moves[[1]], one$owed[[1]], decay)
    list(quadrature = one$quadrature, parts = compile_duals(parts, along))
  })
  by_deviation <- node_mul(leaf("column", 1L, "supplied"), move$deviation)
  variance <- graph$covariance[[1]]
  list(
    density = node_add(supplied_dual(1, parameters), custom_derivative(0, by_deviation)),
    deviation = compile_rows(list(move$deviation)),
    diffusion = compile_rows(c(list(move$growth), gradient_of(variance, along), list(variance))),
    sources = sources,
    rounding = 1e-13,
    supply = supply_fourier
  )
}

supply_fourier <- function(data, theta, settings) {
  deviations <- map_rows(data$deviation, theta, data$table, settings)
  columns <- increment_densities(data, theta, deviations, data$table$step, settings)
  if (!is.null(columns)) list(supplied = columns)
}

# As cpp_increment_densities(), for `deviations` over steps of these `lengths`.
increment_densities <- function(data, theta, deviations, lengths, settings) {
  # Steps that differ by rounding alone share a law.
  steps <- unique(lengths)
  rounded <- signif(steps, 7)
  laws <- list(step = steps[!duplicated(rounded)])
  diffusion <- map_rows(data$diffusion, theta, laws, settings)
  cpp_increment_densities(
    lapply(data$sources, bind_jumps, theta, laws),
    diffusion[, -1, drop = FALSE],
    diffusion[, 1],
    deviations,
    match(rounded, unique(rounded))[match(lengths, steps)],
    settings
  )
}

# Compiles what R/solve-transform-structure.R has recognised, as src/r_transform.cpp reads it.

# As kDirections in src/transform/dual.h.
max_directions <- 8L

# `shape` has the family's `kind`, `expr` and the names of its `numbers`.
compile_transform <- function(setting, shape) {
  found <- recognise_term(setting, shape)
  if (is.character(found)) {
    return(list(reason = found))
  }
  statistic <- match(shape$kind, c("quantile", "shortfall"), 0L) + 1L + (shape$kind == "capital")
  payoff <- piecewise(found$payoff, is_monotone = statistic > 1)
  law <- found$law
  law$sources <- lapply(law$sources, function(source) {
    source$effect <- piecewise(source[["effect"]], is_monotone = TRUE)
    source$compensated <- piecewise(source[["compensated"]], is_monotone = FALSE)
    source
  })
  effects <- lapply(law$sources, `[[`, "effect")
  if (any(vapply(c(list(payoff), effects), function(x) isTRUE(x$is_periodic), NA))) {
    return(list(reason = "it may step or turn at infinitely many points"))
  }
  roots <- Filter(is_node, c(payoff$value, leaves_of_list(law)))
  used <- intersect(setting$model$parameters, names(parameters_behind(roots)))
  chunks <- unname(split(used, (seq_along(used) - 1) %/% max_directions))
  passes <- lapply(if (length(used) > 0) chunks else list(character()), function(parameters) {
    along <- leaves("parameter", parameters)
    list(
      parameters = parameters,
      law = with_programs(function(add) compile_law(law, along, add)),
      payoff = with_programs(function(add) {
        c(compile_mapping(payoff, along, add), statistic = statistic)
      })
    )
  })
  list(
    passes = passes,
    law_key = rlang::hash(lapply(passes, `[`, c("parameters", "law"))),
    seconds = found$seconds,
    scheme = found$scheme
  )
}

leaves_of_list <- function(x) {
  if (is.list(x)) unlist(lapply(unname(x), leaves_of_list), FALSE) else list(x)
}

compile_law <- function(law, along, add) {
  list(
    variable = match(law$variable, c("draw", "sum", "maximum")),
    sources = lapply(law$sources, compile_source, along, add),
    numbers = add(with_derivatives(as.list(law$numbers), along)),
    switches = add(switches_of(as.list(law$numbers), variable_leaf(), landmarks = TRUE)),
    size = add(with_derivatives(as.list(law[["size"]]), along)),
    entries = law$entries,
    states = law$states,
    in_logs = law$in_logs,
    is_positive = law$is_positive
  )
}

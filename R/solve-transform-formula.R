# Compiles what R/solve-transform-structure.R has recognised, as src/r_transform.cpp reads it.

# As kDirections in src/transform/dual.h.
max_directions <- 8L

# The one variable of every program: a mark, the time, or the number that a payoff reads.
variable_leaf <- function() leaf("column", "variable")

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

# The list `make(add)`, with its `programs`. `add(outputs)` compiles one and gives its place.
with_programs <- function(make) {
  programs <- list()
  made <- make(function(outputs) {
    if (length(outputs) > 0) {
      programs[[length(programs) + 1]] <<- compile_rows(outputs)
      length(programs)
    }
  })
  c(made, list(programs = programs))
}

# Each of the list `values`, followed by its derivatives in the leaves `along`.
with_derivatives <- function(values, along) {
  derivatives <- gradients_of(values, along)
  unlist(Map(function(x, d) c(list(x), unname(d)), unname(values), derivatives), FALSE)
}

# A function of the variable, with the `switches` that cut it into smooth pieces, and into
# monotone ones if asked. Quadrature is needless if it `is_linear` on each.
piecewise <- function(f, is_monotone) {
  if (is.null(f)) {
    return(NULL)
  }
  x <- variable_leaf()
  is_straight <- function(y) is_number(derivative_of(derivative_of(y, x), x), 0)
  slope <- derivative_of(f, x)
  switches <- moving_switches(list(f), landmarks = FALSE)
  is_linear <- all(vapply(c(list(f), switches), is_straight, NA))
  if (!is_linear) {
    switches <- moving_switches(list(f, if (is_monotone) less(slope, 0) else 0), landmarks = TRUE)
  }
  list(
    value = list(f, slope),
    switches = switches,
    is_linear = is_linear,
    is_periodic = any(each_depends_on(find_nodes(switches, c("sin", "cos")), list(x)))
  )
}

# As switches_of(), but with the derivatives of any externals, which move the breaks.
moving_switches <- function(roots, landmarks) {
  externals <- find_nodes(roots, "custom_derivative")
  held <- leaves("parameter", seq_along(externals), "held")
  switches <- switches_of(replace_in(roots, externals, held), variable_leaf(), landmarks)
  replace_in(switches, held, externals)
}

compile_mapping <- function(mapping, along, add) {
  if (is.null(mapping)) {
    return(NULL)
  }
  switches <- mapping$switches
  slopes <- lapply(switches, derivative_of, variable_leaf())
  moves <- any(lengths(jacobian(switches, along)) > 0)
  list(
    value = add(with_derivatives(mapping$value, along)),
    switches = add(switches),
    motions = if (moves) add(with_derivatives(c(rbind(switches, slopes)), along)),
    is_linear = mapping$is_linear
  )
}

compile_law <- function(law, along, add) {
  sources <- lapply(law$sources, function(source) {
    list(
      marks = match(source$marks, c("continuous", "count", "density")),
      formula = add(c(with_derivatives(source$formula[1], along), source$formula[2])),
      ends = add(source$ends),
      effect = compile_mapping(source[["effect"]], along, add),
      compensated = compile_mapping(source[["compensated"]], along, add)
    )
  })
  list(
    variable = match(law$variable, c("draw", "sum", "maximum")),
    sources = sources,
    numbers = add(with_derivatives(as.list(law$numbers), along)),
    switches = add(switches_of(as.list(law$numbers), variable_leaf(), landmarks = TRUE)),
    size = add(with_derivatives(as.list(law[["size"]]), along)),
    entries = law$entries,
    states = law$states,
    in_logs = law$in_logs,
    is_positive = law$is_positive
  )
}

# A law and typed functions of its marks, compiled as src/transform/ reads them.

# The one variable of every program: a mark, the time, or the number that a payoff reads.
variable_leaf <- function() leaf("column", "variable")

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

law_source <- function(mark) {
  x <- variable_leaf()
  log_tail <- mark$log_tail(x)
  list(
    marks = if (mark$discrete) "count" else "continuous",
    formula = if (mark$discrete) {
      list(mark$log_density(x), log_tail)
    } else {
      list(log_tail, derivative_of(log_tail, x))
    },
    ends = mark$support
  )
}

# `source` is from law_source(), with its `effect` and what is `compensated` from piecewise().
compile_source <- function(source, along, add) {
  list(
    marks = match(source$marks, c("continuous", "count", "density")),
    formula = add(c(with_derivatives(source$formula[1], along), source$formula[2])),
    ends = add(source$ends),
    effect = compile_mapping(source[["effect"]], along, add),
    compensated = compile_mapping(source[["compensated"]], along, add)
  )
}

# `part` is from with_programs(). Its `columns`, if any, are those of each program.
bind_programs <- function(part, values) {
  for (k in seq_along(part$programs)) {
    bound <- bind_externals(part$programs[[k]], values)
    part$programs[[k]] <- c(bound, list(columns = as.list(part$columns[[k]])))
  }
  part
}

# Numbers and curves that R computes from the parameters just before a run: a law's quantiles, a
# mean by quadrature. The graph reads them as further parameters, with their derivatives.

# `compute` names a function of `spec` and of a list of values by field, and returns a named list of
# results. The values are those of the nodes `inputs` and `constants`, which depend on parameters
# alone. An input is in the field "named" under its name or, if it has none, is a leaf and keeps its
# place. Each constant is a field of its own. Derivatives are central differences with the relative
# `step`, in the inputs, unless the result `is_constant`. A result may give its own instead, in the
# attribute "gradient": a matrix with a column for each input.
external <- function(compute, spec, inputs, constants = list(), is_constant = FALSE, step = 1e-4) {
  id <- rlang::hash(list(compute, spec))
  nodes <- unname(c(inputs, constants))
  name <- rlang::hash(list(id, keys_of(nodes)))
  if (is.null(the$graph$externals[[name]])) {
    place <- function(x, name) if (nzchar(name)) list("named", name) else list(x$field, x$label)
    places <- unname(Map(place, inputs, rlang::names2(inputs)))
    program <- compile_rows(nodes)
    the$graph$externals[[name]] <- list(
      id = id,
      compute = compute,
      spec = spec,
      inputs = program,
      places = c(places, lapply(names(constants), list, 1L)),
      step = step,
      is_constant = is_constant
    )
  }
  list(name = name, inputs = inputs, varies = which(!is_constant & vapply(inputs, is_node, NA)))
}

# The parameters that the list `roots` depends on, through externals too, as inputs for external().
# A constant external counts as a parameter itself, so that it stays put while the others move.
parameters_behind <- function(roots) {
  behind <- function(x) {
    owner <- if (x$field == "external") {
      the$graph$externals[[the$graph$external_outputs[[x$label]]$owner]]
    }
    if (is.null(owner) || owner$is_constant) {
      return(list(x))
    }
    labels <- c(list(named = owner$inputs$parameters), owner$inputs$fields$parameter)
    lapply(unlist(Map(leaves, "parameter", labels, names(labels))), behind)
  }
  found <- unique(as.list(unlist(lapply(find_nodes(roots, "parameter"), behind))))
  stats::setNames(found, vapply(found, function(x) if (x$field == "named") x$label else "", ""))
}

# One output of an external: its `result`, read as a `kind`, or the derivative of that in an input.
external_leaf <- function(handle, kind, result, input = 0) {
  output <- list(owner = handle$name, kind = kind, result = result, input = input)
  label <- rlang::hash(output)
  the$graph$external_outputs[[label]] <- output
  leaf("parameter", label, "external")
}

# The externals that the outputs with these `labels` come from, each with those `wanted` of it.
externals_behind <- function(labels) {
  if (length(labels) == 0) {
    return(list())
  }
  outputs <- the$graph$external_outputs[labels]
  owners <- vapply(outputs, `[[`, "", "owner")
  lapply(unique(owners), function(owner) {
    c(the$graph$externals[[owner]], list(wanted = outputs[owners == owner]))
  })
}

with_input_derivatives <- function(handle, read) {
  shadow <- read(0)
  for (k in handle$varies) {
    shadow <- node(shadow + stop_gradient(read(k)) * handle$inputs[[k]])
  }
  custom_derivative(read(0), shadow)
}

external_number <- function(handle, field) {
  with_input_derivatives(handle, function(k) external_leaf(handle, "number", field, k))
}

# Interpolates a field that holds a function's values at `knots`, which are evenly spaced.
# Beyond them the function is constant.
external_curve <- function(handle, field, x, knots) {
  last <- length(knots) - 1
  position <- node(pmin(pmax((x - knots[[1]]) * (last / diff(range(knots))), 0), last - 1e-9))
  with_input_derivatives(handle, function(k) {
    intern("curve", list(position, external_leaf(handle, "curve", field, k)))
  })
}

# How many of a field's falling numbers are above x.
external_count <- function(handle, field, x) {
  place <- lapply(c("list", "length"), external_leaf, handle = handle, result = field)
  intern("count_above", c(list(x), place))
}

# `values` as a list by field.
as_fields <- function(values) if (is.list(values)) values else list(named = values)

# The `program` with its table filled in, and the `values` of all its parameters in order.
bind_externals <- function(program, values) {
  values <- as_fields(values)
  for (x in program$externals) {
    if (all(names(x$wanted) %in% names(values[["external"]]))) {
      next
    }
    results <- external_results(x, map_rows(x$inputs, values)[1, ])
    laid <- cpp_lay_out_table(program$table, results, vapply(x$wanted, `[[`, "", "kind"))
    program$table <- laid$table
    values[["external"]][names(x$wanted)] <- laid$values
  }
  own <- in_fields(values, program$fields$parameter)
  list(program = program, values = as.double(c(values[["named"]][program$parameters], own)))
}

# The elements of `values` with the `labels`, in order. Both are lists by field.
in_fields <- function(values, labels) {
  found <- NULL
  for (field in names(labels)) {
    found <- c(found, values[[field]][labels[[field]]])
  }
  found
}

# What is wanted of the external `x`, at these values of its inputs and constants.
external_results <- function(x, inputs) {
  compute <- function(inputs) {
    values <- list()
    for (k in seq_along(inputs)) {
      values[[x$places[[k]][[1]]]][x$places[[k]][[2]]] <- inputs[[k]]
    }
    do.call(x$compute, list(x$spec, values))
  }
  at <- function(inputs) cached("externals", list(x$id, inputs), compute(inputs))
  centre <- at(inputs)
  lapply(x$wanted, function(output) {
    value <- centre[[output$result]]
    if (output$input == 0) {
      value
    } else if (!is.null(attr(value, "gradient"))) {
      attr(value, "gradient")[, output$input]
    } else {
      cached(
        "externals",
        list(x$id, inputs, output$result, output$input),
        derivative_in(function(moved) at(moved)[[output$result]], inputs, output$input, x$step)
      )
    }
  })
}

# The derivative of `at(inputs)` in one input, by a central difference. The relative `step` is
# widened until the result moves in its eighth digit, which leaves the difference the other eight.
# A result that is a sum with cancellation gives the `size` of its parts as an attribute.
derivative_in <- function(at, inputs, input, step) {
  difference <- function(shift) {
    moved <- shift * (seq_along(inputs) == input)
    low <- at(inputs - moved)
    change <- as.vector(at(inputs + moved) - low)
    # A table's far ends are noisy, and count for less.
    felt <- max(stats::median(abs(change)), mean(abs(change)) / 100)
    size <- max(mean(abs(low)), attr(low, "size"), 1e-300)
    list(derivative = change / (2 * shift), effect = felt / size)
  }
  first <- if (inputs[[input]] == 0) 1e-21 else step * abs(inputs[[input]])
  found <- difference(first)
  if (isTRUE(found$effect < 1e-8)) {
    # A wider step may leave the parameters' domain.
    effect <- function(shift) {
      tryCatch(suppressWarnings(difference(shift)$effect), error = function(e) NA)
    }
    found <- suppressWarnings(difference(difference_step(effect, first, least = 1e-8, most = Inf)))
  }
  found$derivative
}

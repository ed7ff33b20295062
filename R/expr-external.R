# Numbers and curves that R computes from the parameters just before a run: a law's quantiles, a
# mean by quadrature. The graph reads them as further parameters, with their derivatives.

# `compute` names a function of `spec` and the values of the nodes `inputs`, which depend on
# parameters alone. It returns a named list of fields. Derivatives are central differences with the
# relative `step`, in the inputs that `varies` marks.
external <- function(compute, spec, inputs, varies = TRUE, step = 1e-4) {
  id <- rlang::hash(list(compute, spec))
  name <- paste0("<", rlang::hash(list(id, vapply(inputs, key_of, ""))), ">")
  if (is.null(the$graph$externals[[name]])) {
    program <- compile_rows(inputs)
    the$graph$externals[[name]] <- list(
      id = id,
      compute = compute,
      spec = spec,
      inputs = program,
      names = names(inputs),
      step = step,
      is_constant = !any(varies)
    )
  }
  list(name = name, inputs = inputs, varies = which(varies & vapply(inputs, is_node, NA)))
}

# The parameters that the list `roots` depends on, through externals too, as leaves. An external
# with no derivatives counts as a parameter itself, so that it stays put while the others move.
parameters_behind <- function(roots) {
  ordinary <- function(names, externals) {
    externals <- Filter(function(x) !x$is_constant, externals)
    inner <- lapply(externals, function(x) ordinary(x$inputs$parameters, x$inputs$externals))
    union(setdiff(names, unlist(lapply(externals, `[[`, "wanted"))), unlist(inner))
  }
  names <- leaf_names(roots, "parameter")
  leaves("parameter", as.character(ordinary(names, externals_behind(names))))
}

# A leaf is named for its external, its kind, its field, and the input that it is a derivative in.
external_leaf <- function(handle, kind, field, input = 0) {
  leaf("parameter", paste(handle$name, kind, field, input))
}

# The externals that `parameters` come from, each with those that are `wanted` of it.
externals_behind <- function(parameters) {
  owner <- sub(" .*", "", parameters)
  used <- the$graph$externals[intersect(owner, names(the$graph$externals))]
  Map(function(x, name) c(x, list(wanted = parameters[owner == name])), used, names(used))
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
  place <- lapply(c("list", "length"), external_leaf, handle = handle, field = field)
  intern("count_above", c(list(x), place))
}

# The `program` with its table filled in, and the `values` of all its parameters in order.
bind_externals <- function(program, values) {
  table <- list(program$table)
  for (x in program$externals) {
    if (all(x$wanted %in% names(values))) {
      next
    }
    inputs <- stats::setNames(map_rows(x$inputs, values)[1, ], x$names)
    for (name in x$wanted) {
      parts <- strsplit(name, " ", fixed = TRUE)[[1]]
      field <- external_field(x, inputs, parts[[3]], as.integer(parts[[4]]))
      values[[name]] <- switch(
        parts[[2]],
        number = field,
        length = length(field),
        sum(lengths(table)) / 4
      )
      table <- c(
        table,
        switch(
          parts[[2]],
          curve = list(cubic_pieces(field)),
          list = list(c(field, numeric(-length(field) %% 4)))
        )
      )
    }
  }
  program$table <- unlist(table)
  list(program = program, values = values[program$parameters])
}

external_field <- function(x, inputs, field, input) {
  at <- function(inputs) {
    cached("externals", list(x$id, inputs), do.call(x$compute, list(x$spec, inputs)))[[field]]
  }
  if (input == 0) {
    return(at(inputs))
  }
  cached("externals", list(x$id, inputs, field, input), derivative_in(at, inputs, input, x$step))
}

# The derivative of `at(inputs)` in one input. A share of an input that is all but zero would be
# lost in rounding, so the shift grows until it is felt, unless that finds an edge or a sudden
# change. A field that is a sum with cancellation gives the `size` of its parts as an attribute.
derivative_in <- function(at, inputs, input, step) {
  difference <- function(shift) {
    moved <- shift * (seq_along(inputs) == input)
    low <- at(inputs - moved)
    change <- as.vector(at(inputs + moved) - low)
    # A table's far ends are noisy, and count for less.
    felt <- max(stats::median(abs(change)), mean(abs(change)) / 100)
    list(slope = change / (2 * shift), felt = felt / max(mean(abs(low)), attr(low, "size"), 1e-300))
  }
  shift <- if (inputs[[input]] == 0) 1e-21 else step * inputs[[input]]
  found <- difference(shift)
  for (round in 1:11) {
    if (!isTRUE(found$felt < 1e-8)) {
      break
    }
    wider <- tryCatch(suppressWarnings(difference(shift <- 1e3 * shift)), error = function(e) NULL)
    if (!isTRUE(wider$felt < 3e3 * max(found$felt, 1e-11))) {
      break
    }
    found <- wider
  }
  found$slope
}

# The coefficients of the interpolating spline, four to a piece.
cubic_pieces <- function(y) {
  n <- length(y)
  if (!all(is.finite(y))) {
    return(rep(NaN, 4 * n))
  }
  slope <- stats::splinefun(seq_len(n), y)(seq_len(n), deriv = 1)
  rise <- diff(y)
  c(rbind(y[-n], slope[-n], 3 * rise - 2 * slope[-n] - slope[-1], slope[-n] + slope[-1] - 2 * rise))
}

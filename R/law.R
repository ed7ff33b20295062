# A law in a model: its `name` in the table, an expression for each of its `args`, and the
# `implicit` parameters, whose names the user did not type.

read_law <- function(law, name) {
  expr <- if (rlang::is_string(law)) {
    as.name(law)
  } else if (rlang::is_formula(law, lhs = FALSE)) {
    law[[2]]
  }
  head <- if (is.call(expr)) expr[[1]] else expr
  if (!is.symbol(head)) {
    abort_argument(law, name, "a law's name, or a formula such as ~ norm(m, 1)")
  }
  family <- as.character(head)
  if (!family %in% names(law_table)) {
    abort_mcerror(
      c(
        "{.arg {name}} names the unknown law {.val {family}}.",
        i = "Use one of {.val {names(law_table)}}."
      ),
      "unknown_law"
    )
  }
  wanted <- names(law_table[[family]]$lower)
  if (length(expr) == 1) {
    return(list(name = family, args = sapply(wanted, as.name, simplify = FALSE), implicit = wanted))
  }
  signature <- rlang::new_function(rlang::rep_named(wanted, list(rlang::missing_arg())), NULL)
  args <- tryCatch(as.list(match.call(signature, expr))[-1], error = function(e) NULL)
  if (!setequal(names(args), wanted)) {
    abort_mcerror(
      "In {.arg {name}}, {.fn {family}} takes exactly the argument{?s} {.arg {wanted}}.",
      "bad_formula"
    )
  }
  for (arg in args) {
    check_syntax(arg, name, formula_functions)
  }
  list(name = family, args = args[wanted], implicit = character())
}

# The bounds on one `side` of the parameters that are themselves arguments of any of `laws`.
law_bounds <- function(laws, side = "lower") {
  bounds <- unlist(lapply(unname(laws), function(law) {
    own <- c(numeric(), law_table[[law$name]][[side]])
    bare <- Filter(is.symbol, law$args[names(own)])
    stats::setNames(own[names(bare)], vapply(bare, as.character, ""))
  }))
  bounds <- sort(c(numeric(), bounds), decreasing = side == "lower")
  bounds[!duplicated(names(bounds)) & names(bounds) != "pi"]
}

# `parts` is a named list of the names that each part of a model uses, and `implicit` a list of
# those among them that the user did not type.
check_no_clash <- function(parts, implicit) {
  for (k in seq_along(parts)) {
    shared <- intersect(implicit[[k]], unlist(parts[-k]))
    if (length(shared) > 0) {
      abort_mcerror(
        c(
          "{.var {shared}} would be a parameter of {names(parts)[[k]]} and of another part.",
          i = "Write the law as a formula with names of your own, as in {.code ~ pois(lambda = m)}."
        ),
        "name_clash"
      )
    }
  }
}

check_parameters_only <- function(exprs, moving, where) {
  used <- intersect(names_in(exprs), moving)
  if (length(used) > 0) {
    abort_mcerror("{.arg {where}} may use parameters only, not {.var {used}}.", "bad_formula")
  }
}

# The table's law, given that its value is at least `truncation` if that is not NULL.
recorded_law <- function(name, truncation) {
  if (is.null(truncation)) law_table[[name]] else truncated_law(law_table[[name]], truncation)
}

# The law's arguments in the current graph.
law_arguments <- function(law, parameters) lapply(law$args, parse_expr, parameters)

# Stops unless the law's arguments are in range at the named vector `values`.
check_law_values <- function(law, values) {
  args <- unlist(with_graph(law_arguments(law, as.list(values))))
  entry <- law_table[[law$name]]
  lower <- replace(entry$lower, names(entry$above), args[entry$above])
  bad <- names(args)[!is.finite(args) | args <= lower]
  if (length(bad) > 0) {
    abort_mcerror(
      "The {law$name} law needs {.var {bad}} above {lower[bad]}, not {args[bad]}.",
      "out_of_bounds"
    )
  }
  whole <- args[entry$whole]
  if (any(args[names(entry$upper)] > entry$upper) || any(whole != round(whole))) {
    abort_mcerror(
      "The {law$name} law needs a whole {.var {entry$whole}}, and {.var {names(entry$upper)}} at
       most {entry$upper}.",
      "out_of_bounds"
    )
  }
}

# Stops if any of `laws` has a whole number that depends on the parameters `free`.
check_whole_given <- function(laws, free) {
  for (law in laws) {
    unknown <- intersect(names_in(law$args[law_table[[law$name]]$whole]), free)
    if (length(unknown) > 0) {
      abort_mcerror(
        c(
          "A {law$name} law's size is not estimated.",
          i = "Give {.var {unknown}} in {.arg fixed}."
        ),
        "missing_parameter"
      )
    }
  }
}

# For a law that is normal in some `coordinate` of its value, the `mean` and `sd` there, and the
# `natural` value at a coordinate. Otherwise NULL.
gaussian_form <- function(name, args) {
  switch(
    name,
    norm = c(args, coordinate = identity, natural = identity),
    lnorm = list(
      mean = args$meanlog,
      sd = args$sdlog,
      coordinate = function(x) node(log(x)),
      natural = function(z) node(exp(z))
    )
  )
}

format_law <- function(law) {
  args <- vapply(law$args, deparse1, "")
  sprintf(
    "%s(%s)",
    law$name,
    toString(ifelse(args == names(args), args, paste(names(args), "=", args)))
  )
}

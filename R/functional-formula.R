# Reads a functional's formula, and later matches its names to a model's.

# The calls that look along a path. Their `dates` arguments are ordinary R, evaluated at once.
path_functions <- local({
  dated <- structure(function(expr, times = NULL) NULL, dates = "times")
  list(
    at = structure(function(expr, s) NULL, dates = "s"),
    integral = function(expr) NULL,
    average = dated,
    maximum = dated,
    minimum = dated
  )
})

# The formula's `expr` with its dates filled in, and the `numbers` that its names have in its
# environment. The environment itself is not kept.
read_functional <- function(formula, name) {
  expr <- read_formula(formula, name, path_functions)
  envir <- environment(formula) %||% baseenv()
  expr <- fill_dates(expr, envir)
  numbers <- lapply(stats::setNames(nm = setdiff(all.vars(expr), c("x", "t"))), function(symbol) {
    # A name may be an argument that was never given, and still be a parameter of the model.
    value <- tryCatch(get0(symbol, envir, mode = "numeric"), error = function(e) NULL)
    as.double(utils::head(as.vector(value), max_terms + 1))
  })
  list(expr = expr, numbers = numbers[lengths(numbers) > 0])
}

fill_dates <- function(expr, envir) {
  if (!is.call(expr)) {
    return(expr)
  }
  definition <- path_functions[[as.character(expr[[1]])]]
  if (is.null(definition)) {
    for (k in seq_along(expr)[-1]) {
      expr[[k]] <- fill_dates(expr[[k]], envir)
    }
    return(expr)
  }
  args <- match.call(definition, expr)
  name <- attr(definition, "dates") %||% "times"
  times <- tryCatch(eval(args[[name]], envir), error = function(e) {
    abort_mcerror(
      c("Can't find the times in {.code {deparse1(expr)}}.", x = "{conditionMessage(e)}"),
      "unknown_name"
    )
  })
  check_numbers(times, from = 0, single = name == "s", null = name != "s", name = name)
  if (length(times) > max_steps) {
    abort_mcerror("A formula may have {max_steps} dates.", "too_large")
  }
  as.call(c(expr[[1]], fill_dates(args$expr, envir), if (!is.null(times)) list(as.double(times))))
}

# A named list of terms from a functional or a named list of them, each with only the numbers that
# `model` leaves for it, one value apiece.
resolve_terms <- function(functional, model) {
  terms <- flatten_terms(functional)
  resolved <- unname(Map(
    function(term, label) {
      term$numbers <- own_numbers(term, model)
      if (!is.null(term$until)) {
        term$until$numbers <- own_numbers(term$until, model)
      }
      numbers <- c(term$numbers, term$until$numbers)
      numbers <- numbers[!duplicated(Map(list, names(numbers), numbers))]
      cases <- side_by_side(numbers[lengths(numbers) > 1])
      pick <- function(numbers, i) {
        lapply(numbers, function(values) values[[min(i, length(values))]])
      }
      stats::setNames(
        lapply(seq_along(cases), function(i) {
          term$numbers <- pick(term$numbers, i)
          if (!is.null(term$until)) {
            term$until$numbers <- pick(term$until$numbers, i)
          }
          term
        }),
        paste0(label, names(cases))
      )
    },
    terms,
    names(terms)
  ))
  check_term_count(sum(lengths(resolved)))
  do.call(c, resolved)
}

flatten_terms <- function(functional) {
  if (inherits(functional, "mcerror_functional")) {
    return(functional$terms)
  }
  if (
    !rlang::is_bare_list(functional) ||
      length(functional) == 0 ||
      !all(vapply(functional, inherits, NA, "mcerror_functional"))
  ) {
    abort_argument(
      functional,
      "functional",
      "a functional, such as expected_value(~ x, horizon = 1), or a named list of them"
    )
  }
  do.call(
    c,
    unname(Map(
      function(one, name) {
        terms <- one$terms
        if (nzchar(name)) {
          names(terms) <- if (length(terms) == 1) name else paste0(name, ": ", names(terms))
        }
        terms
      },
      functional,
      rlang::names2(functional)
    ))
  )
}

own_numbers <- function(formula, model) {
  wanted <- setdiff(names_in(list(formula$expr)), c(model$states, "t", model$parameters))
  unknown <- setdiff(wanted, names(formula$numbers))
  if (length(unknown) > 0) {
    abort_mcerror(
      c(
        "The functional uses the unknown name{?s} {.var {unknown}}.",
        i = "A name must be a state ({.var {model$states}}), a parameter
             ({.var {model$parameters}}), or a number where the formula was written."
      ),
      "unknown_name"
    )
  }
  numbers <- formula$numbers[wanted]
  absent <- wanted[vapply(numbers, anyNA, NA)]
  if (length(absent) > 0) {
    abort_mcerror("The functional uses {.var {absent}}, which {?is/are} NA.", "bad_argument")
  }
  numbers
}

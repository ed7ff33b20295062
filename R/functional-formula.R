# Reads a functional's formula, and later matches its names to a model's.

# The calls that look along a path. Their `dates` arguments are ordinary R, evaluated at once.
path_functions <- local({
  dated <- structure(function(expr, times = NULL) NULL, dates = "times")
  list(
    at = structure(function(expr, s) NULL, dates = "s"),
    integral = function(expr) NULL,
    total = dated,
    average = dated,
    maximum = dated,
    minimum = dated
  )
})

# `.env$name` and `.model$name` say whose name it is. Neither side of them is a formula.
pronoun_syntax <- list(`$` = structure(function(whose, name) NULL, dates = c("whose", "name")))

# The formula's `expr` with its dates filled in, and its `scope`: what each of its names stands for
# in its environment. The environment itself is not kept.
read_functional <- function(formula, name) {
  expr <- read_formula(formula, name, c(path_functions, pronoun_syntax))
  envir <- environment(formula) %||% baseenv()
  expr <- fill_dates(expr, envir)
  list(expr = expr, scope = lapply(stats::setNames(nm = all.vars(expr)), read_variable, envir))
}

# The nearest binding of `name`, or NULL if there is none. It has its `numbers`, or else a
# `description` of what it holds instead, and `is_own` unless it lies beyond the workspace.
read_variable <- function(name, envir) {
  is_own <- TRUE
  while (!identical(envir, emptyenv()) && !exists(name, envir, inherits = FALSE)) {
    is_own <- is_own && !identical(envir, globalenv())
    envir <- parent.env(envir)
  }
  if (identical(envir, emptyenv())) {
    return(NULL)
  }
  # A name may be an argument that was never given, and still be a parameter of the model.
  value <- from_integer64(tryCatch(get(name, envir), error = function(e) NULL))
  is_own <- is_own && !isNamespace(envir) && !identical(envir, baseenv())
  if ((is.numeric(value) || is.logical(value)) && length(value) > 0) {
    numbers <- as.double(value[seq_len(min(length(value), max_terms + 1))])
    list(numbers = numbers, is_own = is_own && is.numeric(value))
  } else {
    list(description = describe_value(value), is_own = FALSE)
  }
}

fill_dates <- function(expr, envir) {
  if (!is.call(expr)) {
    return(expr)
  }
  if (identical(expr[[1]], quote(`$`))) {
    if (!rlang::is_symbol(expr[[2]], c(".env", ".model")) || !is.symbol(expr[[3]])) {
      abort_mcerror(
        c(
          "Can't use {.code {deparse1(expr)}} in a formula.",
          i = "Only {.code .env$name} and {.code .model$name} may use {.code $}. Put the value in a
               variable first."
        ),
        "unknown_function"
      )
    }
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
  dates <- args[[name]]
  times <- if (!is.null(dates)) {
    tryCatch(rlang::eval_tidy(dates, list(), envir), error = function(e) {
      abort_mcerror(
        c("Can't find the times in {.code {deparse1(expr)}}.", x = "{conditionMessage(e)}"),
        "unknown_name"
      )
    })
  }
  check_numbers(times, from = 0, single = name == "s", null = name != "s", name = name)
  if (length(times) > max_steps) {
    abort_mcerror("A formula may have {max_steps} dates.", "too_large")
  }
  as.call(c(expr[[1]], fill_dates(args$expr, envir), if (!is.null(times)) list(as.double(times))))
}

# The families of a functional or a named list of them, as `model` reads their names. `clock` is the
# model's time at the start of the paths.
resolve_terms <- function(functional, model, clock) {
  renumber(lapply(families_of(functional), resolve_names, model, clock))
}

# The family with each bare name left to the model, and every other number as `.env$name`.
resolve_names <- function(family, model, clock) {
  found <- list()
  labels <- character()
  variable <- function(name, scope) {
    values <- variable_numbers(name, scope[[name]], model)
    known <- which(labels == name & vapply(found, identical, NA, values))
    if (length(known) == 0) {
      taken <- c("x", "t", names(family$numbers), names(found))
      found[[make.unique(c(taken, name))[[length(taken) + 1]]]] <<- values
      labels <<- c(labels, name)
    }
    call("$", quote(.env), as.name(names(found)[[c(known, length(found))[[1]]]]))
  }
  resolve <- function(expr, scope) {
    if (is.symbol(expr)) {
      name <- as.character(expr)
      return(if (is_models(name, scope[[name]], model)) expr else variable(name, scope))
    }
    if (!is.call(expr)) {
      return(expr)
    }
    if (!identical(expr[[1]], quote(`$`))) {
      for (k in seq_along(expr)[-1]) {
        expr[[k]] <- resolve(expr[[k]], scope)
      }
      return(expr)
    }
    switch(
      as.character(expr[[2]]),
      .term = call("$", quote(.env), expr[[3]]),
      .env = variable(as.character(expr[[3]]), scope),
      .model = models_own(as.character(expr[[3]]), model, clock)
    )
  }
  family["expr"] <- list(resolve(family$expr, family$scope$expr))
  family["until"] <- list(resolve(family$until, family$scope$until))
  family["scope"] <- list(NULL)
  if (length(found) == 0) family else cross_terms(family, side_by_side(found), "numbers")
}

# Whether the bare `name` is the model's. `variable` is its binding where the formula was written.
is_models <- function(name, variable, model) {
  if (name %in% model$parameters && isTRUE(variable$is_own) && length(variable$numbers) == 1) {
    abort_mcerror(
      c(
        "{.var {name}} is both a parameter of the model and a variable of yours.",
        i = "Write {.code {paste0('.model$', name)}} for the parameter, or
             {.code {paste0('.env$', name)}} for your {variable$numbers}."
      ),
      "name_clash"
    )
  }
  name %in% c(model$states, "t", "pi", model$parameters)
}

models_own <- function(name, model, clock) {
  if (name %in% c(model$states, model$parameters)) {
    as.name(name)
  } else if (name == "t") {
    call("+", quote(t), clock)
  } else {
    abort_mcerror(
      c(
        "The model has no state or parameter called {.var {name}}.",
        i = "It has {.var {c(model$states, model$parameters)}}."
      ),
      "unknown_name"
    )
  }
}

variable_numbers <- function(name, variable, model) {
  if (is.null(variable$numbers)) {
    abort_mcerror(
      c(
        if (is.null(variable)) {
          "The functional uses the unknown name {.var {name}}."
        } else {
          "The functional uses {.var {name}}, which is {variable$description}, not a number."
        },
        i = "A name must be a state ({.var {model$states}}), a parameter
             ({.var {model$parameters}}), or a number where the formula was written."
      ),
      "unknown_name"
    )
  }
  if (anyNA(variable$numbers)) {
    abort_mcerror("The functional uses {.var {name}}, which is NA.", "bad_argument")
  }
  variable$numbers
}

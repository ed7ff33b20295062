# What every kind of model has: named parameters with bounds.

max_parameters <- 500L

# `parts` holds expressions and numbers only, so that a saved model carries no environment.
new_model <- function(kind, name, parts, parameters, lower = NULL, upper = NULL) {
  if (length(parameters) > max_parameters) {
    abort_mcerror("A model may have {max_parameters} parameters.", "too_large")
  }
  bounds <- function(given, default, name) {
    given <- as_named_numbers(given, parameters, finite = FALSE, name = name)
    replace(stats::setNames(rep(default, length(parameters)), parameters), names(given), given)
  }
  lower <- bounds(lower, -Inf, "lower")
  upper <- bounds(upper, Inf, "upper")
  crossed <- parameters[lower >= upper]
  if (length(crossed) > 0) {
    abort_mcerror("{.arg lower} must be below {.arg upper} for {.var {crossed}}.", "bad_argument")
  }
  structure(
    c(
      list(name = name),
      parts,
      list(parameters = parameters, lower = lower, upper = upper, format = format_version)
    ),
    class = c(paste0("mcerror_", kind), "mcerror_model")
  )
}

# The user's bounds on one `side`, and the `natural` ones of the other parameters.
merged_bounds <- function(given, natural, parameters, side) {
  merged <- c(as_named_numbers(given, parameters, finite = FALSE, name = side), natural)
  merged[!duplicated(names(merged))]
}

# Every law that the model draws from.
model_laws <- function(model) {
  parts <- c(list(model), model$jumps, model$steps, model$first, model$observe)
  Filter(Negate(is.null), lapply(parts, `[[`, "law"))
}

check_model <- function(model) {
  check_class(model, "mcerror_model", "a model, such as gbm_model()")
  check_format(model, "model")
}

# Bounds are inclusive.
check_bounds <- function(model, values) {
  for (name in names(values)) {
    low <- model$lower[[name]]
    high <- model$upper[[name]]
    if (values[[name]] < low || values[[name]] > high) {
      abort_mcerror(
        "{.var {name}} is {values[[name]]}, but must lie between {low} and {high}.",
        "out_of_bounds"
      )
    }
  }
}

# Each parameter in the current graph: a number if it is in `fixed`, else a leaf.
parameter_values <- function(model, fixed) {
  c(leaves("parameter", setdiff(model$parameters, names(fixed))), as.list(fixed))
}

# Stops unless the named vector `values`, which has every parameter, makes sense as a whole.
check_values <- function(model, values) {
  check_bounds(model, values)
  for (law in model_laws(model)) {
    if (all(names_in(law$args) %in% names(values))) check_law_values(law, values)
  }
  if (!is.null(model$correlation)) check_correlation_values(model$correlation, values)
}

# The model contract: all that the rest of the package knows of a kind of model. Higher layers
# implement its functions, and R/api-kinds.R puts each kind together.

#   read            (model, data, value, ...) the fields of a fit that hold its data. It names those
#                   arguments of fit_model() that it has a use for.
#   likelihood      (model, series, fixed, method, hints, rows) the objective to maximise
#   residuals       (fit) a vector, or a matrix with a column for each state
#   dynamics        (model, parameters, setting) its equations in the current graph, or NULL if its
#                   outcomes come from R
#   started_states  (model) the states whose start is the user's to give
#   check_terms     (family, model) the family of terms as the model answers it, or an error
#   design          (fit, n, dt, x0) how new records are simulated
#   at_values       (model, values) the model, once it has proved to work at these parameters
#   equations       (model) lines of text
#   describe        (fit, number) what a fit was fitted to, as text
#   filter          (model, frame) NULL, or its likelihood where states are hidden (R/lik-filter.R)
#   start_law       (setting, parameters, states) NULL, or the start of states that are not given
#   is_discrete     whether it moves in whole steps
#   is_series       whether its data are its states, observed in time
#   has_claims      whether its data are claims, whose truncation its paths keep
new_model_kind <- function(
  read,
  likelihood,
  residuals,
  dynamics,
  started_states,
  check_terms,
  design,
  equations,
  describe,
  at_values = function(model, values) model,
  filter = NULL,
  start_law = NULL,
  is_discrete = FALSE,
  is_series = FALSE,
  has_claims = FALSE
) {
  kind <- mget(names(formals()))
  flags <- c("is_discrete", "is_series", "has_claims")
  optional <- c("dynamics", "filter", "start_law")
  check_fields(kind, "model kind", is.function, setdiff(names(kind), c(flags, optional)))
  check_fields(kind, "model kind", rlang::is_bool, flags)
  check_fields(kind, "model kind", or_null(is.function), optional)
  kind
}

model_kind <- function(model) the$model_kinds[[class(model)[[1]]]]

started_states <- function(model) model_kind(model)$started_states(model)

is_series <- function(fit) model_kind(fit$model)$is_series

# Whether a fit's `series` has a filter for its likelihood.
is_filtered <- function(series) isTRUE(series$is_filtered)

# Whether the paths of `fit` may start with only some of the states given.
has_start_law <- function(fit) model_kind(fit$model)$is_discrete || is_filtered(fit$series)

no_started_states <- function(model) character()

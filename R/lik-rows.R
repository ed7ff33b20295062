# The objective whose terms are a compiled program's outputs on the rows of a table. Its data are
# what compile_density() gives, and:
#
#   table      the rows, with their columns by field (R/expr-run.R)
#   constants  NULL, or a list by field of the values that the program reads beside the parameters
#   supply     NULL, or (data, theta, settings) further columns, which depend on the parameters, or
#              NULL where there is no likelihood. It may keep fields of its own in the data.
#   rounding   NULL, or the relative error of the log-likelihood if `supply` adds to it

# `...` are further fields of new_objective().
row_objective <- function(data, model, ...) {
  has_supply <- !is.null(data[["supply"]])
  new_objective(
    parameters = data$parameters,
    lower = model$lower[data$parameters],
    upper = model$upper[data$parameters],
    data = data,
    rows = table_length(data$table),
    scores = program_scores,
    sums = if (!has_supply) program_sums,
    select = function(data, rows) replace(data, "table", list(table_rows(data$table, rows))),
    jumps = data$jumps,
    thresholds = data$thresholds,
    kinked = data$kinked,
    rounding = data[["rounding"]] %||% 1e-15,
    alternatives = if (!is.null(data$features)) program_alternatives,
    ...
  )
}

# The `program` of a row's scores and log-density, and what the graph shows of their shape.
compile_density <- function(density, parameters) {
  scores <- gradient_of(density, leaves("parameter", parameters))
  inside <- function(ops) {
    intersect(parameters, leaf_names(find_nodes(list(density), ops, 2L), "parameter"))
  }
  jumps <- inside("less")
  list(
    program = compile_rows(c(scores, list(density))),
    parameters = parameters,
    jumps = jumps,
    thresholds = jumps[vapply(scores[jumps], is_number, NA, 0)],
    kinked = length(inside(c("less", "abs", "min", "max"))) > 0,
    features = compile_features(density, parameters)
  )
}

table_rows <- function(table, rows) {
  lapply(table, function(column) if (is.list(column)) lapply(column, `[`, rows) else column[rows])
}

# For each column that `roots` read, its place in a table, as `[[` takes it.
column_places <- function(roots) {
  lapply(find_nodes(roots, "column"), function(x) c(if (x$field != "named") x$field, x$label))
}

# A program's values, from the parameters and a list of `constants` by field.
with_constants <- function(theta, constants) c(list(named = theta), constants)

program_sums <- function(data, theta, settings) {
  sum_rows(data$program, with_constants(theta, data[["constants"]]), data$table, settings)
}

program_scores <- function(data, theta, settings) {
  run_on_rows(data$program, data, theta, settings) %||%
    matrix(NaN, table_length(data$table), length(theta) + 1)
}

program_alternatives <- function(data, theta, settings) {
  outputs <- run_on_rows(data$features$program, data, theta, settings)
  if (!is.null(outputs) && is.finite(sum(outputs))) likely_values(data$features, outputs, theta)
}

# The outputs of `program` on each row, or NULL where there is no likelihood.
run_on_rows <- function(program, data, theta, settings) {
  table <- data$table
  if (!is.null(data[["supply"]])) {
    columns <- data$supply(data, theta, settings)
    if (is.null(columns)) {
      return(NULL)
    }
    table <- c(table, columns)
  }
  map_rows(program, with_constants(theta, data[["constants"]]), table, settings)
}

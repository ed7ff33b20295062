# Runs compiled programs. `values` holds at least a program's parameters, as a list of vectors by
# field, or as one named vector if all are "named". `table` is a named list of equally long double
# vectors. A column of another field is in a list, by label, under the field's name.

# The program's columns, in order.
bind_columns <- function(program, table) {
  c(table[program$columns], in_fields(table, program$fields$column))
}

table_length <- function(table) {
  if (length(table) == 0) 1L else length(if (is.list(table[[1]])) table[[1]][[1]] else table[[1]])
}

# A matrix with the program's outputs for each row of the table.
map_rows <- function(program, values, table = list(), settings = engine_settings()) {
  bound <- bind_externals(program, values)
  columns <- bind_columns(program, table)
  cpp_map_rows(bound$program, bound$values, columns, table_length(table), settings)
}

# The sums of the program's outputs over the table. The "named" values may be a matrix with named
# rows: the result has a column for each of its columns. The program has no externals.
sum_rows <- function(program, values, table, settings = engine_settings()) {
  values <- as_fields(values)
  named <- as.matrix(values$named)[program$parameters, , drop = FALSE]
  own <- as.double(in_fields(values, program$fields$parameter))
  values <- rbind(named, matrix(own, length(own), ncol(named)))
  cpp_sum_rows(program, values, bind_columns(program, table), table_length(table), settings)
}

# `grid` comes from path_grid(). `draw` has the `seed`, whether to use `sobol` points, the range of
# paths (`first` and `paths`) and, if there are any, about how many `events` a path has.
run_paths <- function(engine, program, values, grid, draw, settings) {
  job <- list(
    schedule = grid$schedule,
    times = bind_columns(program, grid$times),
    rows = length(grid$times$to),
    ends = grid$times$to,
    steps = grid$steps,
    sobol = draw$sobol,
    seed = draw$seed + 2^52,
    first = draw$first,
    paths = draw$paths,
    events = draw$events %||% 0
  )
  bound <- bind_externals(program, c(as_fields(values), grid$values))
  tryCatch(
    engine(bound$program, bound$values, job, settings),
    `mcerror::TooManyEvents` = function(e) abort_too_many_events()
  )
}

abort_too_many_events <- function() {
  abort_mcerror(
    c(
      "A path may have {the$engine$max_events} jumps or claims.",
      i = "Check the intensity, or shorten the horizon."
    ),
    "too_large"
  )
}

# A matrix with the outputs of each path.
keep_paths <- function(program, values, grid, draw, settings = engine_settings()) {
  run_paths(cpp_keep_paths, program, values, grid, draw, settings)
}

# `means`, a matrix of each output's mean in each independent group of paths, and `scatter`, each
# output's sum of squares about its mean over all paths.
average_paths <- function(program, values, grid, draw, settings = engine_settings()) {
  run_paths(cpp_average_paths, program, values, grid, draw, settings)
}

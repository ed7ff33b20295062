# Threads, seeds and the calls into C++. `values` is a named vector that holds at least a program's
# parameters, and `table` a named list of equally long double vectors that holds its columns.

# `progress` is a function of the share done, called about ten times a second.
engine_settings <- function(threads = NULL, progress = NULL) {
  threads <- threads %||% getOption("mcerror.threads")
  check_number(threads, from = 1, whole = TRUE, null = TRUE)
  limited <- !tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_")) %in% c("", "false")
  threads <- min(threads %||% if (limited) 2L else the$cores, 1024L)
  # The thread pool does not survive fork().
  if (Sys.getpid() != the$process) {
    threads <- 1L
  }
  sets <- the$engine$instruction_sets
  set <- getOption("mcerror.instruction_set", sets[[1]])
  check_choice(set, sets, "mcerror.instruction_set")
  list(threads = as.integer(threads), instruction_set = set, progress = progress)
}

# Any whole number maps to a key for the engine's streams. With none, R's generator draws it.
as_seed <- function(seed) {
  check_number(seed, from = -2^52, below = 2^52, whole = TRUE, null = TRUE)
  seed %||% sample.int(.Machine$integer.max, 1)
}

# A matrix with the program's outputs for each row of the table.
map_rows <- function(program, values, table = list(), settings = engine_settings()) {
  rows <- if (length(table) == 0) 1L else length(table[[1]])
  cpp_map_rows(program, values[program$parameters], table[program$columns], rows, settings)
}

# The sums of the program's outputs over the table. `values` may be a matrix with named rows: the
# result has a column for each of its columns.
sum_rows <- function(program, values, table, settings = engine_settings()) {
  values <- as.matrix(values)[program$parameters, , drop = FALSE]
  cpp_sum_rows(program, values, table[program$columns], length(table[[1]]), settings)
}

# `grid` has the `schedule`, the table of `times` and the finest `steps`. `draw` has the `seed`,
# whether to use `sobol` points, and the range of paths: `first` and `paths`.
path_job <- function(program, grid, draw) {
  list(
    schedule = grid$schedule,
    times = grid$times[program$columns],
    rows = length(grid$times[[1]]),
    steps = grid$steps,
    sobol = draw$sobol,
    seed = draw$seed + 2^52,
    first = draw$first,
    paths = draw$paths
  )
}

# A matrix with the outputs of each path.
keep_paths <- function(program, values, grid, draw, settings = engine_settings()) {
  cpp_keep_paths(program, values[program$parameters], path_job(program, grid, draw), settings)
}

# `means`, a matrix of each output's mean in each independent group of paths, and `scatter`, each
# output's sum of squares about its mean over all paths.
average_paths <- function(program, values, grid, draw, settings = engine_settings()) {
  cpp_average_paths(program, values[program$parameters], path_job(program, grid, draw), settings)
}

# gradient %*% covariance %*% t(gradient), exactly symmetric.
delta_covariance <- function(gradient, covariance) {
  result <- cpp_delta_covariance(gradient, covariance)
  dimnames(result) <- list(rownames(gradient), rownames(gradient))
  result
}

# NULL unless `information` is positive definite.
invert_information <- function(information) {
  inverse <- cpp_invert_information(information)
  if (nrow(inverse) == nrow(information)) inverse
}

# The variance of the sum of the rows of `scores`, with Bartlett's weights up to `lag`. Only the
# first `columns` columns are read, which saves copying a long matrix.
score_variance <- function(scores, columns, lag = 0L) cpp_score_variance(scores, columns, lag)

bartlett_lag <- function(scores, columns) cpp_bartlett_lag(scores, columns)

# The `estimate` and `se` of each parameter after each row of `terms`, and the last `sums`.
running_estimates <- function(terms, sums, theta, lower, upper) {
  cpp_running_estimates(terms, sums, theta, lower, upper)
}

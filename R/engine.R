# Threads, workers, seeds and the calls into C++. `values` is a named vector that holds at least a
# program's parameters, and `table` a named list of equally long double vectors with its columns.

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

# `code`, with R's generator set from `seed` and then put back as it was.
with_seed <- function(seed, code) {
  saved <- globalenv()$.Random.seed
  on.exit(
    if (is.null(saved)) {
      rm(".Random.seed", envir = globalenv())
    } else {
      assign(".Random.seed", saved, envir = globalenv()) # nolint: object_name_linter.
    }
  )
  set.seed(seed %% .Machine$integer.max, "Mersenne-Twister", "Inversion", "Rejection")
  code
}

# Different seeds for `count` tasks.
child_seeds <- function(seed, count) with_seed(seed, sample.int(.Machine$integer.max, count))

# A plan can have been set only if future is loaded.
has_workers <- function() isNamespaceLoaded("future") && !inherits(future::plan(), "sequential")

# lapply(), over the workers of the future plan if there are any.
spread <- function(items, work, ...) {
  if (length(items) < 2 || !has_workers()) {
    return(lapply(items, work, ...))
  }
  rlang::check_installed("future.apply", "to spread work over a future plan.")
  inherited <- options()[startsWith(names(options()), "mcerror.")]
  inherited$mcerror.threads <- 1L
  tryCatch(
    future.apply::future_lapply(
      items,
      work_with_options,
      work,
      list(...),
      inherited,
      future.globals = FALSE,
      future.packages = "mcerror",
      future.seed = NULL
    ),
    FutureError = function(e) {
      abort_mcerror(
        c(
          "A worker died or could not be reached, so there is no answer.",
          x = "{conditionMessage(e)}",
          i = "Check the workers' memory, set {.fn future::plan} again, and repeat the call."
        ),
        "worker"
      )
    }
  )
}

work_with_options <- function(item, work, arguments, inherited) {
  saved <- options(inherited)
  on.exit(options(saved))
  do.call(work, c(list(item), arguments), quote = TRUE)
}

# A matrix with the program's outputs for each row of the table.
map_rows <- function(program, values, table = list(), settings = engine_settings()) {
  rows <- if (length(table) == 0) 1L else length(table[[1]])
  bound <- bind_externals(program, values)
  cpp_map_rows(bound$program, bound$values, table[program$columns], rows, settings)
}

# The sums of the program's outputs over the table. `values` may be a matrix with named rows: the
# result has a column for each of its columns.
sum_rows <- function(program, values, table, settings = engine_settings()) {
  values <- as.matrix(values)[program$parameters, , drop = FALSE]
  cpp_sum_rows(program, values, table[program$columns], length(table[[1]]), settings)
}

# `grid` comes from path_grid(). `draw` has the `seed`, whether to use `sobol` points, the range of
# paths (`first` and `paths`) and, if there are any, about how many `events` a path has.
run_paths <- function(engine, program, values, grid, draw, settings) {
  job <- list(
    schedule = grid$schedule,
    times = grid$times[program$columns],
    rows = length(grid$times$to),
    ends = grid$times$to,
    steps = grid$steps,
    sobol = draw$sobol,
    seed = draw$seed + 2^52,
    first = draw$first,
    paths = draw$paths,
    events = draw$events %||% 0
  )
  bound <- bind_externals(program, c(values, grid$values))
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

# See src/stats/increments.h for these three.
poisson_mixture <- function(inputs) cpp_poisson_mixture(inputs)

spread_on_lattice <- function(positions, values, cells) cpp_spread(positions, values, cells)

gather_from_lattice <- function(positions, lattice) cpp_gather(positions, lattice)

# The `estimate` and `se` of each parameter after each row of `terms`, and the last `sums`.
running_estimates <- function(terms, sums, theta, lower, upper) {
  cpp_running_estimates(terms, sums, theta, lower, upper)
}

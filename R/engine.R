# Threads, workers and seeds.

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
map_workers <- function(items, work, ...) {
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

# Threads, workers and seeds.

#' The package in an R session
#'
#' @section Threads:
#' The number of threads is the call's `threads`; else `options(mcerror.threads)`; else what
#' [RcppParallel::setThreadOptions()] has set; else every core. It does not change the result.
#'
#' @section Seeds:
#' A `seed` gives the same result under any [RNGkind()], and leaves R's generator as it was.
#'
#' @section Workers:
#' Under a `future::plan()`, bootstraps, coverage studies and long simulations are spread over the
#' workers, with the same result as in one process. Your functions see there the attached packages,
#' and the variables and functions of the workspace that they name. A variable that is reached only
#' through `get()` is not sent.
#'
#' @section Stopping a call:
#' A call stops on an interrupt, and with R's own error at a limit from [setTimeLimit()].
#'
#' @section With yuima:
#' yuima masks `simulate()` with a function for its own classes alone. Once it is attached, write
#' `stats::simulate(fit)`.
#'
#' @name mcerror_session
NULL

# `progress` is a function of the share done, called about ten times a second.
engine_settings <- function(threads = NULL, progress = NULL) {
  threads <- threads %||% getOption("mcerror.threads") %||% shared_threads()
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

# The number that RcppParallel::setThreadOptions() has set for all packages, or NULL.
shared_threads <- function() {
  threads <- strtoi(Sys.getenv("RCPP_PARALLEL_NUM_THREADS"), 10L)
  if (isTRUE(threads >= 1)) threads
}

# Any whole number maps to a key for the engine's streams. With none, R's generator draws it.
as_seed <- function(seed) {
  check_number(seed, from = -2^52, below = 2^52, whole = TRUE, null = TRUE)
  seed %||% sample.int(.Machine$integer.max, 1)
}

# `code`, with R's default generator set from `seed`. The user's is then put back as it was.
with_seed <- function(seed, code) {
  saved <- globalenv()$.Random.seed
  kinds <- if (is.null(saved)) RNGkind()
  on.exit(
    if (is.null(saved)) {
      # The kinds are kept in the seed if there is one. R warns whenever an outdated one is set.
      suppressWarnings(do.call(RNGkind, as.list(kinds)))
      rm(".Random.seed", envir = globalenv())
    } else {
      assign(".Random.seed", saved, envir = globalenv()) # nolint: object_name_linter.
      # This makes R read the kinds back from the seed.
      RNGkind()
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
  needed <- workspace_needs(list(work, ...))
  tryCatch(
    future.apply::future_lapply(
      items,
      work_with_options,
      work,
      list(...),
      inherited,
      future.globals = needed$globals,
      future.packages = union("mcerror", needed$packages),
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

# What the functions and formulas within `objects` would not find on a worker: the `globals` that
# they read from the workspace, directly or through others, and the attached `packages`. Their other
# environments travel with them. future's own search does not look inside lists.
workspace_needs <- function(objects) {
  found <- list2env(list(globals = list(), packages = character(), seen = list()))
  visit <- function(object) {
    envir <- environment(object)
    is_seen <- function(other) identical(other, object)
    if (is.null(envir) || isNamespace(envir) || any(vapply(found$seen, is_seen, NA))) {
      return()
    }
    found$seen <- c(found$seen, list(object))
    for (name in if (is.function(object)) globals::findGlobals(object) else all.names(object)) {
      follow(name, envir)
    }
  }
  follow <- function(name, envir) {
    home <- Find(
      function(x) exists(name, x, inherits = FALSE),
      c(envir, rlang::env_parents(envir, emptyenv()))
    )
    if (is.null(home) || isNamespace(home) || identical(home, baseenv())) {
      return()
    }
    place <- Find(function(x) identical(as.environment(x), home), search())
    if (!is.null(place) && startsWith(place, "package:")) {
      found$packages <- union(found$packages, substring(place, nchar("package:") + 1))
      return()
    }
    # A name may be an argument that was never given.
    value <- tryCatch(list(get(name, home)), error = function(e) list(NULL))
    if (!is.null(place)) {
      found$globals[name] <- value
    }
    search_within(value)
  }
  search_within <- function(values) rapply(values, visit, c("function", "formula"), how = "list")
  search_within(objects)
  as.list(found)[c("globals", "packages")]
}

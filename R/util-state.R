# What the package holds between calls.

# What the package holds between calls: the graph being built, compiled programs, the engine's
# description, and the process that loaded it.
the <- new.env(parent = emptyenv())

# Stamped on each object that users may save, for the releases that will reopen it.
format_version <- 2L

# Stops unless this release can read `x`, which is a saved `what`.
check_format <- function(x, what) {
  if (isTRUE(x[["format"]] > format_version)) {
    abort_mcerror(
      c(
        "This {what} has format {x$format}, and this version of mcerror reads up to format
         {format_version}.",
        i = "It was saved by a later version. Update the package."
      ),
      "future_format"
    )
  }
}

# `code`, or its value from one of the last `size` calls with the same `key`.
cached <- function(store, key, code, size = 64) {
  name <- rlang::hash(key)
  if (is.null(the[[store]][[name]])) {
    made <- list(code)
    the[[store]] <- c(utils::tail(the[[store]], size - 1), stats::setNames(made, name))
  }
  the[[store]][[name]]
}

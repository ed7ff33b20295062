# What the package holds between calls.

# What the package holds between calls: the graph being built, compiled programs, the engine's
# description, and the process that loaded it.
the <- new.env(parent = emptyenv())

# Stamped on each model and fit, for the releases that will reopen them.
format_version <- 1L

# `code`, or its value from one of the last few calls with the same `key`.
cached <- function(store, key, code) {
  name <- rlang::hash(key)
  if (is.null(the[[store]][[name]])) {
    made <- list(code)
    the[[store]] <- c(utils::tail(the[[store]], 63), stats::setNames(made, name))
  }
  the[[store]][[name]]
}

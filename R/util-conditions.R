# Errors and warnings. Messages are cli templates written by us; what users typed reaches them only
# as interpolated values.

abort_mcerror <- function(message, code, envir = parent.frame()) {
  cli::cli_abort(
    message,
    class = c(paste0("mcerror_", code), "mcerror_error"),
    call = user_call(),
    .envir = envir
  )
}

warn_mcerror <- function(message, code, envir = parent.frame()) {
  cli::cli_warn(message, class = c(paste0("mcerror_", code), "mcerror_warning"), .envir = envir)
}

# The call by which the user's code entered the package, found by following callers upwards.
user_call <- function() {
  parents <- sys.parents()
  frame <- sys.nframe()
  found <- NULL
  while (frame > 0) {
    if (identical(environment(sys.function(frame)), topenv())) {
      found <- sys.call(frame)
    }
    frame <- if (parents[[frame]] < frame) parents[[frame]] else 0
  }
  found
}

# The value of `code` with the package's warnings silenced, or the package's error that stopped it.
attempt <- function(code) {
  tryCatch(suppressWarnings(code, classes = "mcerror_warning"), mcerror_error = identity)
}

has_failed <- function(result) inherits(result, "mcerror_error")

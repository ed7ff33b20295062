#' Simulate paths from a fit
#'
#' By default the paths are new records like the one that was fitted: they have its times and start
#' at its first value. With `n` or `dt`, or from [as_fit()], they start as in [mc_error()]. A model
#' with no exact scheme takes several small steps between observations.
#'
#' @param object A fit, from [fit_model()] or [as_fit()].
#' @param nsim A whole number: how many paths.
#' @param seed A whole number, or `NULL` to draw one from R's generator.
#' @param n A whole number, or `NULL`: observations on each path, the start included.
#' @param dt A positive number, or `NULL`: the time between them.
#' @param x0 A number, or `NULL`: the start.
#' @param ... Not used.
#' @return A data frame with a column for each path and a row for each observation. Its attribute
#'   `"time"` holds the times.
#' @examples
#' fit <- as_fit(ou_model(), c(kappa = 0.5, mu = 0.05, sigma = 0.02))
#' paths <- simulate(fit, nsim = 5, seed = 1, n = 241, dt = 1 / 12, x0 = 0.03)
#' matplot(attr(paths, "time"), paths, type = "l")
#' fit_model(ou_model(), paths$sim_1, dt = 1 / 12)
#' @export
simulate.mcerror_fit <- function(
  object,
  nsim = 1,
  seed = NULL,
  n = NULL,
  dt = NULL,
  x0 = NULL,
  ...
) {
  rlang::check_dots_empty()
  check_number(nsim, from = 1, to = 1e8, whole = TRUE)
  check_number(n, from = 2, to = max_steps + 1, whole = TRUE, null = TRUE)
  check_number(dt, above = 0, null = TRUE)
  check_number(x0, null = TRUE)
  seed <- as_seed(seed)
  series <- object$series
  if (is.null(n) && is.null(dt) && !is.null(series)) {
    time <- series$time
    x0 <- x0 %||% unname(series$values[1, ])
    object$end <- time[[1]]
  } else {
    n <- n %||% nrow(series$values)
    dt <- dt %||% object$dt
    if (is.null(n) || is.null(dt)) {
      abort_mcerror("This fit has no data to copy, so give {.arg n} and {.arg dt}.", "bad_argument")
    }
    time <- dt * (seq_len(n) - 1)
  }
  if (nsim * length(time) > 1e9) {
    abort_mcerror("{.fn simulate} returns at most 1e9 values.", "too_large")
  }
  values <- t(record_paths(object, read_starts(object, x0)[[1]], time - time[[1]], nsim, seed))
  colnames(values) <- paste0("sim_", seq_len(nsim))
  structure(as.data.frame(values), time = time, seed = seed)
}

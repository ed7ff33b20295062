#' Simulate records from a fit
#'
#' By default each record is like the one that was fitted. A series has its times and starts at its
#' first value; a sample has its size and truncation, but is not censored; claims have its exposure
#' and truncation. With `n` or `dt`, or from [as_fit()], a series starts as in [mc_error()], and
#' claims are recorded until the `n`-th. A model with no exact scheme takes several small steps
#' between observations.
#'
#' @param object A fit, from [fit_model()] or [as_fit()].
#' @param nsim A whole number: how many records.
#' @param seed A whole number, or `NULL` to draw one from R's generator.
#' @param n A whole number, or `NULL`: observations in each record, a series' start included.
#' @param dt A positive number, or `NULL`: the time between those of a series.
#' @param x0 A number, a named vector for several states, or `NULL`: the start of a series.
#' @param ... Not used.
#' @return A data frame with a column for each record and a row for each observation. For several
#'   states each column is a matrix. Its attribute `"time"` holds a series' times, and
#'   `"truncation"` a sample's thresholds. For a [risk_model()], a list of data frames with each
#'   claim's `time` and `value`, and the attribute `"exposure"`.
#' @examples
#' fit <- as_fit(ou_model(), c(kappa = 0.5, mu = 0.05, sigma = 0.02))
#' paths <- simulate(fit, nsim = 5, seed = 1, n = 241, dt = 1 / 12, x0 = 0.03)
#' matplot(attr(paths, "time"), paths, type = "l")
#' fit_model(ou_model(), paths$sim_1, dt = 1 / 12)
#'
#' insurer <- as_fit(risk_model("exp"), c(lambda = 3, rate = 0.1))
#' simulate(insurer, n = 5, seed = 1)$sim_1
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
  check_format(object, "fit")
  check_number(nsim, from = 1, to = 1e8, whole = TRUE)
  design <- record_design(object, n, dt, x0)
  if (nsim * design$size > 1e9) {
    abort_mcerror("{.fn simulate} returns at most 1e9 values.", "too_large")
  }
  seed <- as_seed(seed)
  records <- stats::setNames(design$draw(design, nsim, seed), paste0("sim_", seq_len(nsim)))
  if (model_kind(object$model)$has_claims) {
    return(structure(records, seed = seed))
  }
  structure(
    records,
    class = "data.frame",
    row.names = seq_len(design$size),
    time = design$time,
    truncation = design$truncation,
    seed = seed
  )
}

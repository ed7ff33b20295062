#' Fit a model to data
#'
#' Maximum likelihood, conditional on the first observation. It needs no starting values, and the
#' data may be in any units: they are never rescaled.
#'
#' @section Data:
#' Numbers held as text or factors are converted, with `""`, `"NA"` and `"."` as missing. Rows are
#' put in time order, and a missing value makes a longer step.
#'
#' @section Time:
#' The steps come from `dt`; else from the frequency of a `ts`; else from a numeric `time`; else
#' from dates, in years of 365.25 days. Dates are `Date`, `POSIXct`, or text that starts with the
#' year, such as `"1946-12"` or `"2020-04-03 16:30"`. Monthly and quarterly dates are equal steps.
#' Daily dates that skip weekends run on trading time, with as many rows a year as the data show;
#' only a hole of more than two weeks is then a longer step.
#'
#' The model's `t` is 0 at the first observation, except that a numeric `time` stands as it is.
#'
#' @section Likelihoods:
#' The likelihood is exact when the coefficients are free of `t` and, once `fixed` is filled in,
#' * the drift is linear in `x` and the diffusion is constant (Brownian motion, Ornstein-Uhlenbeck),
#' * the same holds for `log(x)` (geometric Brownian motion, Gompertz growth), or
#' * the drift is linear and the diffusion is proportional to `sqrt(x)` (Cox-Ingersoll-Ross).
#'
#' Any other model has Euler's likelihood, which holds the coefficients still over each step. Its
#' bias does not shrink with more data: a rate of mean reversion `kappa` comes out too low by a
#' share of about `kappa * dt / 2`.
#'
#' Parameters that are not identified, or that run away because there is no maximum, are named in
#' an error, and an estimate on a bound in a warning. A threshold, such as `c` in
#' `ifelse(x < c, a, b)`, is found on a grid, and its standard error is the spread of the
#' likelihood about it.
#'
#' @param model A model, such as [gbm_model()] or one from [sde_model()].
#' @param data A vector, matrix, `ts`, `zoo`, `xts` or data frame: the observations.
#' @param value A string, or `NULL` if there is no choice: the column that holds the state.
#' @param time A string that names the column of times, a vector of numbers or dates, or `NULL`.
#' @param dt A positive number, or `NULL`: the time from one row to the next.
#' @param start A named numeric vector, or `NULL`: starting values for any of the parameters. Given
#'   for all of them, they select the maximum that lies nearest.
#' @param fixed A named numeric vector, or `NULL`: parameters that are constants, not estimated.
#' @param method A string: `"exact"`, `"euler"`, or `"auto"` for the exact likelihood if there is
#'   one. With jumps also `"mixture"`, `"fourier"` or `"threshold"`: see [fitting_jumps].
#' @return A fit, for [mc_error()] and the methods in [mcerror_fit].
#' @seealso [as_fit()] for parameters estimated elsewhere.
#' @examples
#' fit_model(gbm_model(), EuStockMarkets[, "DAX"])
#'
#' lake <- data.frame(year = 1875:1972, level = as.numeric(LakeHuron))
#' trend <- sde_model(drift = ~ kappa * (mu + b * (t - 1900) - x), diffusion = ~sigma)
#' summary(fit_model(trend, lake, value = "level", time = "year"))
#' @export
fit_model <- function(
  model,
  data,
  value = NULL,
  time = NULL,
  dt = NULL,
  start = NULL,
  fixed = NULL,
  method = "auto"
) {
  check_model(model)
  check_choice(method, c("auto", "exact", "euler", jump_methods))
  fixed <- as_named_numbers(fixed, model$parameters)
  start <- as_named_numbers(start, model$parameters)
  check_apart(start, fixed, "start")
  check_bounds(model, c(start, fixed))
  kind <- model_kind(model)
  record <- kind$read(model, data, value, time, dt)
  likelihood <- kind$likelihood(model, record$series, fixed, method, rows = record$rows)
  check_enough_rows(likelihood)
  peak <- maximise(likelihood, start)
  report_peak(peak)
  new_fit(
    model,
    peak$theta,
    fixed,
    peak$covariances,
    robust = if (length(peak$theta) > 0) (if (likelihood$dependent) "hac" else "sandwich"),
    last = record$last,
    end = record$end,
    dt = record$dt,
    series = record$series,
    notes = record$notes,
    nobs = row_count(likelihood),
    loglik = peak$value,
    method = likelihood$method,
    hints = likelihood$hints,
    lag = peak$lag,
    on_bound = peak$on_bound
  )
}

check_enough_rows <- function(likelihood) {
  count <- length(likelihood$parameters)
  if (row_count(likelihood) <= count) {
    abort_mcerror(
      c(
        "There are too few observations: {row_count(likelihood)} term{?s} in the likelihood, for
         {count} parameter{?s}.",
        i = "Give more data, or hold some parameters in {.arg fixed}."
      ),
      "too_little_data"
    )
  }
}

#' Fit a model to data
#'
#' Maximum likelihood, for a series conditional on the first observation. It needs no starting
#' values, and the data may be in any units: they are never rescaled.
#'
#' @section Data and time:
#' [mcerror_data] says how columns, numbers and dates are read, and how dates become steps.
#'
#' @section Starting values:
#' The search starts from sizes that follow from the data's units, and ends when several starts
#' agree. A frequency, such as `w` in `sin(w * x)`, is also sought in the residuals' periodogram,
#' and the place of a bump, such as `m` in `exp(-(t - m)^2)`, where their local sums stand out.
#'
#' @section Likelihoods:
#' By default the estimate is within a fifth of a standard error of the exact likelihood's maximum,
#' however long the steps are. Once `fixed` is filled in, a diffusion has one of these likelihoods.
#'
#' * `"exact"`, if the drift is linear in the states or their logarithms and the diffusion is then
#'   free of them. The coefficients may depend on `t`. With one state and no `t`, the diffusion may
#'   also be proportional to `sqrt(x)` (Cox-Ingersoll-Ross).
#' * `"bridge"`, for any other. It integrates over the path between two observations, at substeps,
#'   by importance sampling. Its numbers are fixed, so it neither needs nor disturbs R's seed.
#' * `"euler"`, which freezes the coefficients over each step. Its bias does not shrink with more
#'   data: a rate of mean reversion `kappa` comes out too low by a share of about `kappa * dt / 2`.
#'
#' Unless the exact transition has a closed form, `"auto"` starts with Euler's and audits the
#' maximum. If a finer transition would move it by a tenth of a standard error, that one is
#' maximised and audited in turn. The fit names the likelihood that passed. A bridge has at most 32
#' substeps in a usual step, and fewer on a very long record. If they do not pass, a warning gives
#' the size of the error. That happens with several nonlinear states that revert within a step, or a
#' state that often touches the end of its range. A diffusion that steps as a state crosses a
#' threshold has only Euler's likelihood.
#'
#' `residuals()` of one state are the normal scores of its one-step law. Those of several states,
#' or under a closed form, are standardised by that law's mean and variance.
#'
#' Parameters that are not identified, or that run away because there is no maximum, are named in
#' an error, and an estimate on a bound in a warning. A threshold that makes the likelihood jump,
#' as `c` in `ifelse(x < c, a, b)` does Euler's, is found on a grid, and its standard error is the
#' likelihood's root mean square distance from it.
#'
#' @section Independent values:
#' For an [iid_model()] the order of the rows means nothing, and missing values are left out with a
#' message. With `truncation`, only values at or above it were recorded, and the estimates are those
#' of the ground-up law. It also sets `loc` of `gpd` and `min` of `pareto1`, unless `fixed` does. A
#' `censored` value says that the true one was at least as large.
#'
#' The ends of a `unif` law must be linear in the parameters. They are estimated by the extremes of
#' the data, so their errors are one-sided; the standard error is the likelihood's root mean
#' square distance from the estimate, which includes its bias.
#'
#' @section Claims:
#' For a [risk_model()] each row is a claim, with its amount before any retention. `lambda` is the
#' intensity of the recorded claims. Claims say nothing about `sigma` or a name in `retained`, so
#' these go in `fixed`.
#'
#' With `time`, claims are counted by calendar year, or between whole numbers. The record is taken
#' to start or end with such a period if `exposure` allows; partial periods count for their length.
#' `counts = "nbinom"` is fitted to these counts. With Poisson counts, the `"sandwich"` variance of
#' `lambda` is multiplied by their ratio of variance to mean, if that is above 1, and the printed
#' fit says so if the excess is significant at 1%.
#'
#' @param model A model, such as [gbm_model()] or one from [sde_model()], [iid_model()] or
#'   [risk_model()].
#' @param data A vector, matrix, `ts`, `zoo`, `xts`, `Surv` object or data frame: the
#'   observations.
#' @param value A string, or `NULL` if there is no choice: the column that holds the state.
#' @param time A string that names the column of times, a vector of numbers or dates, or `NULL`.
#' @param dt A positive number, or `NULL`: the time from one row to the next.
#' @param start A named numeric vector, or `NULL`: starting values for any of the parameters. Given
#'   for all of them, they select the maximum that lies nearest.
#' @param fixed A named numeric vector, or `NULL`: parameters that are constants, not estimated.
#' @param method A string: `"auto"`, `"exact"`, `"bridge"` or `"euler"`: see Likelihoods.
#'   With jumps also `"mixture"`, `"fourier"` or `"threshold"`: see [fitting_jumps].
#' @param truncation A number, or `NULL`: the threshold below which nothing was recorded. For an
#'   [iid_model()], also a numeric vector or a column's name, with a threshold for each row. Claims
#'   below it are left out, and so are draws under a `gpd` or `pareto1` law.
#' @param censored A logical or 0/1 vector, a string that names such a column, or `NULL`: which
#'   values are only lower bounds.
#' @param exposure A positive number, or `NULL` for the span of `time`: the length of a record of
#'   claims, in years if `time` holds dates.
#' @return A fit, for [mc_error()] and the methods in [mcerror_fit].
#' @references Durham, G. B. and Gallant, A. R. (2002). Numerical techniques for maximum likelihood
#'   estimation of continuous-time diffusion processes. *Journal of Business and Economic
#'   Statistics* 20, 297-338.
#' @seealso [as_fit()] for parameters estimated elsewhere, and [mcerror_data].
#' @examples
#' fit_model(gbm_model(), EuStockMarkets[, "DAX"])
#'
#' lake <- data.frame(year = 1875:1972, level = as.numeric(LakeHuron))
#' trend <- sde_model(drift = ~ kappa * (mu + b * (t - 1900) - x), diffusion = ~sigma)
#' summary(fit_model(trend, lake, value = "level", time = "year"))
#'
#' # Rivers of at least 300 miles, with those over 2000 known only to be so.
#' long <- rivers[rivers >= 300]
#' fit_model(iid_model("pareto"), pmin(long, 2000), truncation = 300, censored = long > 2000)
#'
#' claims <- data.frame(
#'   date = c("2021-03-02", "2021-09-17", "2022-01-30", "2022-06-11", "2022-06-11", "2023-10-05"),
#'   paid = c(12.5, 3.1, 48, 7.7, 1.9, 20.4)
#' )
#' fit_model(risk_model("lnorm", loading = 0.2), claims, time = "date", exposure = 3)
#' @export
fit_model <- function(
  model,
  data,
  value = NULL,
  time = NULL,
  dt = NULL,
  start = NULL,
  fixed = NULL,
  method = "auto",
  truncation = NULL,
  censored = NULL,
  exposure = NULL
) {
  check_model(model)
  check_choice(method, c("auto", "exact", "bridge", "euler", jump_methods))
  fixed <- as_named_numbers(fixed, model$parameters)
  start <- as_named_numbers(start, model$parameters)
  kind <- model_kind(model)
  record <- read_record(
    model,
    data,
    value,
    list(time = time, dt = dt, truncation = truncation, censored = censored, exposure = exposure)
  )
  fixed <- c(fixed, implied_threshold(model, names(fixed), record$series$truncation))
  check_whole_given(model_laws(model), setdiff(model$parameters, names(fixed)))
  check_apart(start, fixed, "start")
  check_bounds(model, c(start, fixed))
  likelihood <- kind$likelihood(model, record$series, fixed, method, rows = record$rows)
  check_enough_rows(first_part(likelihood))
  audited <- audit_optimum(likelihood, maximise(likelihood, start), method != "auto")
  likelihood <- audited$likelihood
  optimum <- audited$optimum
  report_optimum(optimum)
  warn_if_unsettled(audited$shift)
  with_clusters(new_fit(
    model,
    optimum$theta,
    fixed,
    optimum$covariances,
    robust = if (length(optimum$theta) > 0) (if (likelihood$dependent) "hac" else "sandwich"),
    last = record$last,
    end = record$end %||% 0,
    truncation = record$truncation,
    exposure = record$exposure,
    dt = record$dt,
    series = record$series,
    notes = record$notes,
    nobs = row_count(likelihood),
    loglik = optimum$value,
    method = likelihood$method,
    hints = likelihood$hints,
    lag = optimum$lag,
    on_bound = optimum$on_bound
  ))
}

# The data as the model's kind reads them. An option that it has no use for is refused.
read_record <- function(model, data, value, options) {
  read <- model_kind(model)$read
  used <- names(options) %in% names(formals(read))
  idle <- names(Filter(Negate(is.null), options[!used]))
  if (length(idle) > 0) {
    abort_mcerror(
      c(
        "{.arg {idle}} {?has/have} no meaning for this model ({model$name}).",
        i = "Its data are described by {.arg {c('value', names(options)[used])}}."
      ),
      "bad_argument"
    )
  }
  read_with <- function(...) read(model, data, value, ...)
  do.call(read_with, options[used], quote = TRUE)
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

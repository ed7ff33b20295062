#' The estimate at every moment of a record
#'
#' Kutoyants' MLE-process for an ergodic diffusion with one state: after a learning interval, an
#' estimate at every observation that is about as good as maximum likelihood on the data so far,
#' from running sums of the score and the information. [update()][mcerror_process] adds new
#' observations, and [mc_error()] gives a functional's value and interval at any time.
#'
#' @section Methods:
#' Each starts from a preliminary estimate on the learning interval, of length `L`.
#' * `"doubling"` takes one scoring step from an anchor, and moves the anchor to the estimate at
#'   `L`, `2 L`, `4 L` and so on. It moves it sooner if one step would miss the maximum by a tenth
#'   of a standard error, as it may while the data say little or when the model is wrong. At `4 L`
#'   and `16 L` it looks for a higher maximum elsewhere.
#' * `"one_step"` takes one step from the preliminary estimate. It needs `delta` in (1/2, 1).
#' * `"two_step"` takes a second step from the first. It needs `delta` in (1/4, 1/2].
#'
#' The last two are the paper's. They are efficient in the limit, but on a finite record they can
#' miss by many standard errors. Estimates are kept within the model's bounds.
#'
#' While the data leave a parameter open, as they do `mu` in `kappa * (mu - x)` when `kappa` is near
#' 0, one step may be right for each parameter alone and wrong for them together. [mc_error()]
#' checks a doubling estimate for that, and uses the maximum instead.
#'
#' @section The learning interval:
#' By default it is measured in the record's relaxation times, its quadratic variation over twice
#' its variance, and so does not depend on units. For `"doubling"` it is the first of 32, 64, 128,
#' ... steps that holds ten of them, or the last within a fifth of the record. For the other methods
#' it is the paper's `T^delta` in relaxation times, with `delta` at 3/4 and 1/2. It is doubled until
#' the likelihood has a maximum. [update()][mcerror_process] never changes it.
#'
#' @section Coarse sampling:
#' The score is that of the exact transition if it has a closed form. Otherwise it is Euler's or a
#' bridge's, audited as in [fit_model()] at `L`, `2 L`, `4 L` and so on. When an audit calls for a
#' finer transition, the whole process is computed again with it, so [update()][mcerror_process] may
#' revise earlier estimates. A bridge's empirical information is the outer product of its scores.
#'
#' Euler's bias does not shrink with more data. Where that likelihood is used, `print()` shows the
#' bias to first order in the step, and there is a warning if it is over half a standard error and
#' 1% of the estimate.
#'
#' @inheritParams fit_model
#' @param model A diffusion with one state, no jumps and a stationary law, such as [ou_model()] or
#'   one from [sde_model()]. Its diffusion may have free parameters.
#' @param delta A number, or `NULL`: the learning interval is `T^delta` long, where `T` is the
#'   length of the record in the data's unit of time.
#' @param learning A positive number, or `NULL`: the length of the learning interval.
#' @param method A string: `"doubling"`, `"one_step"` or `"two_step"`.
#' @param information A string: `"empirical"` sums the information over the observations, and
#'   `"stationary"` integrates it against the stationary density.
#' @param preliminary A named numeric vector; a function of the learning interval's values and `dt`
#'   that returns one; or `NULL`. Parameters that it leaves out are estimated by maximum likelihood
#'   on the learning interval.
#' @param likelihood A string: `"exact"`, `"euler"` for the paper's continuous-record formulas, or
#'   `"auto"` for the exact transition or an audited approximation to it.
#' @return An MLE-process, for [mc_error()] and the methods in [mcerror_process].
#' @references Kutoyants, Yu. A. (2015). \doi{10.48550/arXiv.1504.01869}
#' @examples
#' cubic <- sde_model(drift = ~ -(x - theta)^3, diffusion = ~1)
#' x <- simulate(as_fit(cubic, c(theta = 1)), seed = 1, n = 10001, dt = 0.02, x0 = 1)$sim_1
#' process <- mle_process(cubic, x, dt = 0.02)
#' process
#' mc_error(process, probability(~ x > 2, horizon = 1), at = c(50, 100, 200), x0 = 1, seed = 1)
#'
#' # The paper's process: the method of moments, then one step.
#' mle_process(
#'   cubic, x,
#'   dt = 0.02, method = "one_step", delta = 0.75, information = "stationary",
#'   preliminary = function(values, dt) c(theta = mean(values))
#' )
#' @export
mle_process <- function(
  model,
  data,
  value = NULL,
  time = NULL,
  dt = NULL,
  delta = NULL,
  learning = NULL,
  method = "doubling",
  information = "empirical",
  preliminary = NULL,
  fixed = NULL,
  likelihood = "auto"
) {
  check_ergodic_form(model)
  check_choice(method, names(process_methods))
  check_choice(information, c("empirical", "stationary"))
  check_choice(likelihood, c("auto", "exact", "euler"))
  check_learning(method, delta, learning)
  fixed <- as_named_numbers(fixed, model$parameters)
  check_bounds(model, fixed)
  free <- setdiff(model$parameters, names(fixed))
  if (length(free) == 0) {
    abort_mcerror(
      c("The model has no free parameter to estimate.", i = "Leave one out of {.arg fixed}."),
      "bad_argument"
    )
  }
  record <- read_sde_data(model, data, value, time, dt)
  process <- structure(
    list(
      model = model,
      fixed = fixed,
      free = free,
      method = method,
      information = information,
      likelihood = likelihood,
      audited = if (likelihood == "auto") 0,
      dt = record$dt,
      notes = record$notes,
      reader = new_reader(record, data, value, time),
      format = format_version
    ),
    class = "mcerror_process"
  )
  series <- with_dates(record$series, record$clock$stamps, record$clock$present)
  check_domain(process, series$values, record$rows)
  process <- learn(process, series, delta, learning, preliminary)
  even <- !is.null(record$clock$step) && is.null(record$clock$present)
  process <- audit_process(start_process(process, series, even))
  last <- estimate_at(process, process$count)
  check_stationary(process, last$theta)
  warn_if_coarse(process, last)
  process
}

check_ergodic_form <- function(model) {
  if (!inherits(model, "mcerror_model") || !model_kind(model)$is_series) {
    abort_argument(model, "model", "a diffusion, such as ou_model()")
  }
  check_format(model, "model")
  cure <- "Use {.fn fit_model} for this model."
  if (model_kind(model)$is_discrete || !is.null(model$observe)) {
    abort_mcerror(c("An MLE-process needs a diffusion that is observed.", i = cure), "bad_argument")
  }
  if (length(model$jumps) > 0) {
    abort_mcerror(c("An MLE-process needs a model with no jumps.", i = cure), "has_jumps")
  }
  if (length(model$states) > 1) {
    abort_mcerror(c("An MLE-process needs a model with one state.", i = cure), "several_states")
  }
  if ("t" %in% names_in(c(model$drift, model$diffusion))) {
    abort_mcerror(
      c("The model depends on {.var t}, so it has no stationary law.", i = cure),
      "not_stationary"
    )
  }
}

check_domain <- function(process, values, rows) {
  if (compile_process(process)$positive) check_positive(process$model, values, rows)
}

# A short stretch of an ergodic record may look explosive, so one estimate with no stationary law
# does not condemn the model.
check_stationary <- function(process, theta) {
  has_law <- function(theta) !is.null(stationary_law(process, theta, process$probe$from[[1]]))
  if (!anyNA(theta) && has_law(theta)) {
    return(invisible())
  }
  if (!has_law(process$preliminary)) {
    abort_not_stationary(if (anyNA(theta)) process$preliminary else theta)
  }
  warn_mcerror(
    c(
      "The last estimate has no stationary law: {format_values(theta)}.",
      i = "Its standard errors assume one. Check whether the record has a trend."
    ),
    "not_stationary"
  )
}

abort_not_stationary <- function(theta, cure = "{.fn fit_model} has no such need.") {
  abort_mcerror(
    c(
      "The model has no stationary law at {format_values(theta)}.",
      i = "An MLE-process needs a drift that pulls the state back, as in {.fn ou_model}.",
      i = cure
    ),
    "not_stationary"
  )
}

warn_if_coarse <- function(process, last) {
  warn_if_unsettled(process$unsettled)
  bias <- euler_bias(process, last$theta) %||% 0
  se <- sqrt(diag(last$covariance))
  large <- which(abs(bias) > pmax(0.5 * se, 0.01 * abs(last$theta)))
  if (length(large) > 0) {
    warn_mcerror(
      c(
        "The sampling is too coarse for Euler's likelihood, which biases
         {describe_bias(bias, last$theta, se)[large]}.",
        i = "A longer record will not reduce the bias. Sample more often, or use
             {.code likelihood = \"auto\"} with a continuous diffusion."
      ),
      "coarse_sampling"
    )
  }
}

describe_bias <- function(bias, theta, se) {
  sprintf(
    "%s by about %.2g (%.0f%%, %.1f standard errors)",
    names(theta),
    bias,
    abs(100 * bias / (theta - bias)),
    abs(bias) / se
  )
}

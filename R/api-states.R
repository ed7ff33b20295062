#' The hidden states of a fit
#'
#' The law of each state that the data do not show, at the fitted parameters. The filtered law at a
#' row uses the data up to that row, and the smoothed law uses them all. Neither includes the
#' parameters' error.
#'
#' A state has the value that it holds once the row's step has run. An update that the data decide,
#' such as GARCH's variance, has a standard deviation of 0. A first row that the likelihood takes as
#' given has `NA`. In a linear Gaussian model, an update that is not linear is left out.
#'
#' @param fit A fit from [fit_model()], of a [discrete_model()] or of an [sde_model()] with hidden
#'   states.
#' @return A data frame with a row for each row of the data and each state, in time order: `time`,
#'   `state`, and the means and standard deviations `filtered`, `filtered_sd`, `smoothed` and
#'   `smoothed_sd`. `plot(fit, type = "states")` draws them.
#' @examples
#' model <- discrete_model(level ~ norm(level, eta), flow ~ norm(level, tau))
#' tail(hidden_states(fit_model(model, Nile)))
#' @export
hidden_states <- function(fit) {
  check_class(fit, "mcerror_fit", "a fit from fit_model()")
  check_format(fit, "fit")
  check_has_hidden(fit)
  found <- filtered_states(fit)
  time <- fit$series$stamps %||% fit$series$time
  by_time <- function(values) replace(c(t(values)), is.nan(t(values)), NA)
  list2DF(list(
    time = rep(time, each = length(found$shown)),
    state = rep(found$shown, length(time)),
    filtered = by_time(found$filtered$mean),
    filtered_sd = by_time(found$filtered$sd),
    smoothed = by_time(found$smoothed$mean),
    smoothed_sd = by_time(found$smoothed$sd)
  ))
}

check_has_hidden <- function(fit) {
  if (!is_filtered(fit$series) || length(filter_of(fit$model, fit$series, fit$fixed)$shown) == 0) {
    abort_mcerror(
      c(
        "This fit has no hidden states.",
        i = "They come from {.fn fit_model}, where a state has no column in the data."
      ),
      "bad_argument"
    )
  }
}

#' Pictures of fits and answers
#'
#' `plot()` draws with base graphics, and `ggplot2::autoplot()` gives the same picture as a ggplot.
#' At most 12 panels are drawn.
#'
#' @section A fit:
#' `"qq"`, `"residuals"` and `"tail"` show the [residuals][mcerror_fit], with bands that hold each
#' point 95% of the time if the model is right; `"diagnostics"` is all three. In `"tail"`, a point
#' above the band is a value that the fit takes for rarer than it is: its tail is too light. Counts
#' and censored values take a random place among the probabilities that they stand for. The
#' residuals of a model with jumps include the jumps, and so leave the bands. Of more than 4,000
#' points, the extremes and a spread of the others are drawn.
#'
#' `"states"` shows each of a fit's [hidden_states()]: its filtered mean, and normal bands about the
#' filtered and the smoothed mean.
#'
#' `"fan"` shows the median and the central `level` of 8,000 paths at the estimate. Behind them, in
#' a paler colour, are as many with the parameters drawn from the normal law of their estimate.
#'
#' @section Rejecting a model:
#' The printed `summary()` of a fit says if the data reject it, by three tests at 0.1% each:
#' Anderson-Darling on the residuals, unless the model has jumps, and for a series Ljung-Box on the
#' ranks of the residuals and of their sizes.
#'
#' @section An answer:
#' `"estimate"` draws the estimates and their intervals against what varies between the terms: a
#' strike, a horizon, `x0`, or the time of an MLE-process. If nothing does, each term has a panel,
#' with a row for each model. `"budget"` sets a term's three errors side by side, with the `stat_se`
#' that each of its five leading parameters would give alone, which may exceed the whole if their
#' errors offset. `"auto"` is the budget for one term, and the estimates for several.
#'
#' @param x,object A fit, or an answer from [mc_error()].
#' @param type A string. For a fit `"diagnostics"`, `"qq"`, `"residuals"`, `"tail"`, `"fan"` or
#'   `"states"`; for
#'   an answer `"auto"`, `"estimate"` or `"budget"`.
#' @param horizon A positive number: how far ahead the fan goes.
#' @param x0 A numeric vector, or `NULL`: the fan's start, as in [mc_error()].
#' @param level A number between 0 and 1: the share of paths inside the fan.
#' @param seed A whole number, or `NULL` to draw one from R's generator.
#' @param against A string, or `NULL` for the first: which of the varying arguments is on the axis.
#' @param ... For `plot()`, graphical parameters such as `main` or `ylim`. `autoplot()` takes none.
#' @return `plot()` returns the picture's data, invisibly: a data frame with the columns `panel`,
#'   `xlab`, `ylab`, `layer`, `x`, `y`, `lower`, `upper` and `label`. `autoplot()` returns a ggplot.
#' @examples
#' fit <- fit_model(gbm_model(), EuStockMarkets[, "DAX"])
#' plot(fit)
#' plot(fit, "fan", horizon = 5, seed = 1)
#'
#' calls <- mc_error(fit, european_option(seq(5000, 7000, 500), 1, 0.04), seed = 1)
#' plot(calls)
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' ggplot2::autoplot(calls, "budget")
#' @name pictures
NULL

#' @rdname pictures
#' @export
plot.mcerror_fit <- function(
  x,
  type = "diagnostics",
  horizon = 1,
  x0 = NULL,
  level = 0.95,
  seed = NULL,
  ...
) {
  draw_picture(as_picture(fit_panels(x, type, horizon, x0, level, seed)), ...)
}

#' @rdname pictures
#' @export
plot.mcerror_answer <- function(x, type = "auto", against = NULL, ...) {
  draw_picture(as_picture(answer_panels(x, type, against)), ...)
}

# nolint start: object_name_linter. The generic is in a suggested package.

#' @rdname pictures
#' @exportS3Method ggplot2::autoplot
autoplot.mcerror_fit <- function(
  object,
  type = "diagnostics",
  horizon = 1,
  x0 = NULL,
  level = 0.95,
  seed = NULL,
  ...
) {
  rlang::check_dots_empty()
  ggplot_picture(as_picture(fit_panels(object, type, horizon, x0, level, seed)))
}

#' @rdname pictures
#' @exportS3Method ggplot2::autoplot
autoplot.mcerror_answer <- function(object, type = "auto", against = NULL, ...) {
  rlang::check_dots_empty()
  ggplot_picture(as_picture(answer_panels(object, type, against)))
}
# nolint end

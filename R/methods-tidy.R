#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' A fit as a table
#'
#' @param x A fit.
#' @param conf.int `TRUE` or `FALSE`: whether to add the intervals of [confint.mcerror_fit()].
#' @param conf.level A number between 0 and 1: their level.
#' @param type A string: the covariance, as in [vcov.mcerror_fit()]. If it is given, the intervals
#'   use it too. If not, they take the more cautious of the model-based and the robust one.
#' @param ... Ignored.
#' @param interval A string: the kind of interval, as in [confint.mcerror_fit()].
#' @return A data frame. `tidy()` has a row for each free parameter, with the columns `term`,
#'   `estimate`, `std.error`, and perhaps `conf.low` and `conf.high`. `glance()` has one row, with
#'   `model`, `df`, `logLik`, `AIC`, `BIC` and `nobs`.
#' @examples
#' fit <- fit_model(iid_model("lnorm"), rivers)
#' tidy(fit, conf.int = TRUE)
#' glance(fit)
#' @export
# nolint start: object_name_linter. The arguments have broom's names.
tidy.mcerror_fit <- function(
  x,
  conf.int = FALSE,
  conf.level = 0.95,
  type = "information",
  ...,
  interval = "auto"
) {
  # nolint end
  check_flag(conf.int)
  check_number(conf.level, above = 0, below = 1)
  table <- data.frame(
    term = as.character(names(x$coef)),
    estimate = unname(x$coef),
    std.error = sqrt(diag(stats::vcov(x, type = type), names = FALSE))
  )
  if (conf.int) {
    vcov <- if (missing(type)) "auto" else type
    ends <- stats::confint(x, level = conf.level, interval = interval, vcov = vcov)
    table$conf.low <- unname(ends[, 1])
    table$conf.high <- unname(ends[, 2])
  }
  table
}

#' @rdname tidy.mcerror_fit
#' @export
glance.mcerror_fit <- function(x, ...) {
  check_format(x, "fit")
  data.frame(
    model = x$model$name,
    df = length(x$coef),
    logLik = as.numeric(stats::logLik(x)),
    AIC = stats::AIC(x),
    BIC = stats::BIC(x),
    nobs = stats::nobs(x)
  )
}

#' An answer as a table
#'
#' @param x An answer from [mc_error()].
#' @param conf.level A number between 0 and 1: the intervals' level.
#' @param ... Ignored.
#' @return A data frame: that of `as.data.frame()`, with `conf.low` and `conf.high` for `lower` and
#'   `upper`, and `std.error`, the statistical and Monte Carlo errors combined.
#' @examples
#' fit <- fit_model(iid_model("lnorm"), rivers)
#' tidy(mc_error(fit, probability(~ x > 1000), seed = 1))
#' @export
# nolint start: object_name_linter. The argument has broom's name.
tidy.mcerror_answer <- function(x, conf.level = x$level, ...) {
  # nolint end
  check_number(conf.level, above = 0, below = 1)
  table <- as.data.frame(x)
  table$std.error <- sqrt(table$stat_se^2 + table$mc_se^2)
  table[c("conf.low", "conf.high")] <- unname(stats::confint(x, level = conf.level))
  table[setdiff(names(table), c("lower", "upper"))]
}

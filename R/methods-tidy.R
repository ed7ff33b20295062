#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' A fit as a table
#'
#' @param x A fit.
#' @param conf.int `TRUE` or `FALSE`: whether to add Wald intervals.
#' @param conf.level A number between 0 and 1: their level.
#' @param type A string: the covariance, as in [vcov.mcerror_fit()].
#' @param ... Ignored.
#' @return A data frame. `tidy()` has a row for each free parameter, with the columns `term`,
#'   `estimate`, `std.error`, and perhaps `conf.low` and `conf.high`. `glance()` has one row, with
#'   `model`, `df`, `logLik`, `AIC`, `BIC` and `nobs`.
#' @examples
#' fit <- fit_model(iid_model("lnorm"), rivers)
#' tidy(fit, conf.int = TRUE)
#' glance(fit)
#' @export
# nolint start: object_name_linter. The arguments have broom's names.
tidy.mcerror_fit <- function(x, conf.int = FALSE, conf.level = 0.95, type = "information", ...) {
  # nolint end
  check_flag(conf.int)
  check_number(conf.level, above = 0, below = 1)
  table <- data.frame(
    term = as.character(names(x$coef)),
    estimate = unname(x$coef),
    std.error = sqrt(diag(stats::vcov(x, type = type), names = FALSE))
  )
  if (conf.int) {
    margin <- stats::qnorm((1 + conf.level) / 2) * table$std.error
    table$conf.low <- table$estimate - margin
    table$conf.high <- table$estimate + margin
  }
  table
}

#' @rdname tidy.mcerror_fit
#' @export
glance.mcerror_fit <- function(x, ...) {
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

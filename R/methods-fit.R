#' Methods for a fit
#'
#' What [fit_model()] and [as_fit()] return. A fit from [as_fit()] has no data, so its `logLik()`
#' and `nobs()` are `NA` and it has no residuals.
#'
#' @param x,object A fit.
#' @param type A string: `"information"` for the inverse of the observed information, which trusts
#'   the model; `"sandwich"`, which allows for a wrong law, such as fat tails; or
#'   for a series `"hac"`, which also allows for serial dependence, such as clusters of volatility
#'   (Bartlett's weights, with the automatic lag of Newey and West). Those weights miss much of a
#'   volatility that fades slowly. `"garch"` adds what they miss, from a GARCH(1, 1) working model
#'   of the residuals, and is `"hac"` if the residuals show no clusters. A fit from [as_fit()] has
#'   only the covariances that it was given, or zeros, as `"information"`.
#' @param parm A character or numeric vector: the parameters wanted. By default, all.
#' @param level A number between 0 and 1: the intervals' coverage.
#' @param interval A string: `"auto"`, `"profile"` or `"wald"`, as in [mc_error()].
#' @param vcov A string: a `type`, or `"auto"` for the more cautious of the model-based and the
#'   robust covariance.
#' @param seed A whole number: the seed of the records that calibrate an interval.
#' @param digits A whole number: the significant digits to print.
#' @param ... Ignored.
#' @return
#' * `coef()`: the free parameters, as a named vector. `vcov()`: their covariance matrix.
#' * `confint()`: a matrix of intervals, by default from the profile likelihood.
#' * `logLik()`: the log-likelihood of the values as given, not of their returns. For a risk model
#'   it is that of the amounts plus that of the arrival times, which with Poisson counts is
#'   `n log(lambda) - lambda exposure`.
#' * `nobs()`: the number of its terms, which for a series is the number of steps, and for a risk
#'   model the number of claims.
#' * `residuals()`: each step less its mean, over its standard deviation, under the fitted
#'   transition law (that of `log(x)` where it is lognormal). For independent values and claims,
#'   the normal quantile of each one's probability under the fitted law, given its truncation. A
#'   count or a censored value takes the middle of the probabilities that it stands for, and a value
#'   on an end of the range the probability `1 / (2 n)` from that end.
#' * `summary()`: a list whose `coefficients` is a matrix of the estimates and each kind of
#'   standard error. When printed it says if the data reject the model: see [pictures].
#' @references Newey, W. K. and West, K. D. (1994). Automatic lag selection in covariance matrix
#'   estimation. *Review of Economic Studies* 61, 631-653.
#' @examples
#' fit <- fit_model(gbm_model(), EuStockMarkets[, "DAX"])
#' summary(fit)
#' sqrt(diag(vcov(fit, type = "hac")))
#' confint(fit)
#' AIC(fit)
#' qqnorm(residuals(fit))
#' @name mcerror_fit
NULL

#' @rdname mcerror_fit
#' @export
coef.mcerror_fit <- function(object, ...) {
  check_format(object, "fit")
  object$coef
}

#' @rdname mcerror_fit
#' @export
vcov.mcerror_fit <- function(object, type = "information", ...) {
  check_format(object, "fit")
  check_choice(type, c("information", "sandwich", "hac", "garch"))
  if (type == "garch") {
    object <- current_fit(object)
    type <- if (is.null(object$covariances$garch)) "hac" else type
  }
  free <- names(object$coef)
  if (length(object$covariances) == 0) {
    return(matrix(0, length(free), length(free), dimnames = list(free, free)))
  }
  object$covariances[[if (type == "information") 1 else type]] %||%
    abort_mcerror(
      c(
        "This fit has no {.val {type}} covariance.",
        i = if (is.null(object[["loglik"]])) {
          "That needs the data: use {.fn fit_model}, or leave {.arg type} out."
        } else {
          "The order of independent rows means nothing. Use {.code type = \"sandwich\"}."
        }
      ),
      "no_covariance"
    )
}

#' @rdname mcerror_fit
#' @export
confint.mcerror_fit <- function(
  object,
  parm,
  level = 0.95,
  interval = "auto",
  vcov = "auto",
  seed = 1,
  ...
) {
  object <- current_fit(object)
  check_number(level, above = 0, below = 1)
  check_choice(interval, setdiff(interval_kinds, "bootstrap"))
  check_choice(vcov, covariance_kinds)
  free <- names(object$coef)
  gradient <- matrix(diag(length(free)), length(free), dimnames = list(free, free))
  if (!missing(parm)) {
    if (!is.character(parm) && !is.numeric(parm)) {
      abort_argument(parm, "parm", "a character or numeric vector")
    }
    gradient <- pick_rows(gradient, parm)
  }
  covariances <- candidate_covariances(object, vcov)
  ends <- parameter_intervals(object, gradient, covariances, interval, level, as_seed(seed))
  `dimnames<-`(ends, list(rownames(gradient), end_labels(level)))
}

#' @rdname mcerror_fit
#' @export
logLik.mcerror_fit <- function(object, ...) {
  check_format(object, "fit")
  structure(
    object[["loglik"]] %||% NA_real_,
    df = length(object$coef),
    nobs = stats::nobs(object),
    class = "logLik"
  )
}

#' @rdname mcerror_fit
#' @importFrom stats nobs
#' @export
nobs.mcerror_fit <- function(object, ...) {
  check_format(object, "fit")
  object[["nobs"]] %||% NA_integer_
}

#' @rdname mcerror_fit
#' @export
residuals.mcerror_fit <- function(object, ...) {
  check_format(object, "fit")
  if (is.null(object[["loglik"]])) {
    abort_mcerror(
      c("This fit has no data, and so no residuals.", i = "Use {.fn fit_model}."),
      "no_data"
    )
  }
  model_kind(object$model)$residuals(object)
}

#' @rdname mcerror_fit
#' @export
summary.mcerror_fit <- function(object, ...) {
  check_format(object, "fit")
  errors <- lapply(object$covariances, function(covariance) sqrt(diag(covariance)))
  names(errors) <- c("se", paste0("se_", names(errors)[-1]))[seq_along(errors)]
  structure(
    list(fit = object, coefficients = do.call(cbind, c(list(estimate = object$coef), errors))),
    class = "mcerror_fit_summary"
  )
}

#' @rdname mcerror_fit
#' @export
print.mcerror_fit <- function(x, digits = 4, ...) {
  table <- summary(x)$coefficients
  shown <- colnames(table) %in% c("estimate", "se", paste0("se_", x$robust))
  print_estimates(x, table[, shown, drop = FALSE], digits)
  invisible(x)
}

#' @rdname mcerror_fit
#' @export
print.mcerror_fit_summary <- function(x, digits = 4, ...) {
  fit <- x$fit
  print_estimates(fit, x$coefficients, digits)
  if (!is.null(fit[["lag"]])) {
    writeLines(sprintf("The HAC errors use %d lags.", fit$lag))
  }
  if (identical(fit$robust, "garch")) {
    writeLines("Volatility comes in clusters, and se_garch adds what those lags miss.")
  }
  if (nrow(x$coefficients) > 1 && all(diag(stats::vcov(fit)) > 0)) {
    writeLines("\nCorrelations of the estimates:")
    print(round(stats::cov2cor(stats::vcov(fit)), 2))
  }
  writeLines(describe_checks(fit))
  invisible(x)
}

print_estimates <- function(fit, table, digits) {
  check_number(digits, from = 1, to = 22, whole = TRUE)
  number <- function(values) vapply(values, format, "", digits = digits)
  fitted <- !is.null(fit[["loglik"]])
  kind <- model_kind(fit$model)
  origin <- if (fitted) {
    paste("fitted to", kind$describe(fit, number))
  } else {
    paste("with", if (length(fit$covariances) > 0) "given estimates" else "known parameters")
  }
  writeLines(c(paste0(fit$model$name, ", ", origin), paste0("  ", kind$equations(fit$model)), ""))
  if (nrow(table) > 0) {
    print(array(number(table), dim(table), dimnames(table)), quote = FALSE, right = TRUE)
  }
  writeLines(as.character(c(
    if (length(fit$fixed) > 0) paste("Fixed:", toString(format_values(fit$fixed, digits))),
    if (!fitted && !is.null(fit$truncation)) paste("Claims are at least", number(fit$truncation)),
    if (length(fit$on_bound) > 0) paste("On a bound:", toString(fit$on_bound)),
    if (fitted) sprintf("\nLog-likelihood %.3f, AIC %.3f", fit$loglik, stats::AIC(fit)),
    fit$notes
  )))
}

#' A fit from parameters estimated elsewhere
#'
#' @section Fitted objects:
#' `coef` may be anything with `coef()` and `vcov()` methods, such as a fit from fitdistrplus, MASS,
#' stats4 or yuima. Arguments that fitdistrplus, stats4 or yuima held fixed stay fixed; MASS does
#' not record them, so give them in `fixed`. For a law given by name, the `scale` of `gamma`, the
#' `rate` of `burr`, the `dispersion` of `invgauss` and the `prob` of `nbinom` are converted to the
#' arguments in [laws], and the covariance by the delta method.
#'
#' @param model A model, such as [gbm_model()] or one from [sde_model()].
#' @param coef A named numeric vector of the parameters' values, or a fitted object.
#' @param vcov A numeric matrix, or `NULL`: their covariance, matched to them by its row and column
#'   names. With `NULL` a fitted object gives its own; otherwise the parameters are known and the
#'   statistical error is 0.
#' @param fixed A named numeric vector, or `NULL`: parameters that are constants, with no gradient.
#' @param truncation A number, or `NULL`. For a [risk_model()]: claims are those at or above it, and
#'   `lambda` is their intensity. It sets the threshold of a `gpd` or `pareto1` law if nothing else
#'   does.
#' @return A fit, for [mc_error()].
#' @examples
#' covariance <- diag(c(0.01, 0.0004))
#' dimnames(covariance) <- rep(list(c("mu", "sigma")), 2)
#' as_fit(gbm_model(), c(mu = 0.08, sigma = 0.25), covariance)
#'
#' as_fit(risk_model("gpd"), c(lambda = 10, scale = 7, shape = 0.5), truncation = 10)
#' @examplesIf requireNamespace("MASS", quietly = TRUE)
#' as_fit(iid_model("lnorm"), MASS::fitdistr(rivers, "lognormal"))
#' @export
as_fit <- function(model, coef, vcov = NULL, fixed = NULL, truncation = NULL) {
  check_model(model)
  check_number(truncation, null = TRUE)
  if (!is.null(truncation) && !model_kind(model)$has_claims) {
    abort_argument(truncation, "truncation", "NULL for any model but a risk_model()")
  }
  if (is_fitted_object(coef)) {
    found <- read_fitted_object(coef, model, vcov, fixed)
    if (inherits(coef, "mcerror_fit") && model_kind(model)$has_claims) {
      truncation <- truncation %||% coef$truncation
    }
    return(as_fit(model, found$coef, found$vcov, found$fixed, truncation))
  }
  fixed <- as_named_numbers(fixed, model$parameters)
  coef <- as_named_numbers(coef, model$parameters)
  check_apart(coef, fixed, "coef")
  if (!is.null(truncation)) {
    fixed <- c(fixed, implied_threshold(model, names(c(coef, fixed)), truncation))
  }
  free <- setdiff(model$parameters, names(fixed))
  absent <- setdiff(free, names(coef))
  if (length(absent) > 0) {
    abort_mcerror(
      c(
        "The parameter{?s} {.var {absent}} {?is/are} missing.",
        i = "Give a value in {.arg coef} or {.arg fixed}. In a model's formulas every name but the
             states, {.var t} and {.var pi} is a parameter."
      ),
      "missing_parameter"
    )
  }
  check_values(model, c(coef, fixed))
  model <- model_kind(model)$at_values(model, c(coef, fixed))
  covariances <- if (!is.null(vcov)) list(given = read_covariance(vcov, free))
  new_fit(model, coef[free], fixed, covariances, truncation = truncation)
}

check_apart <- function(values, fixed, name) {
  twice <- intersect(names(values), names(fixed))
  if (length(twice) > 0) {
    abort_mcerror(
      "{.var {twice}} {?is/are} in both {.arg {name}} and {.arg fixed}.",
      "bad_argument"
    )
  }
}

# `covariances` is a named list of matrices, and is empty if the parameters are known. The first is
# the model-based one. `robust` names the one that mc_error() sets beside it by default.
# `last` is the last observation of each state, and `end` its time on the model's clock.
new_fit <- function(model, coef, fixed, covariances, robust = NULL, last = NULL, end = 0, ...) {
  structure(
    list(
      model = model,
      coef = coef,
      fixed = fixed,
      covariances = covariances,
      robust = robust,
      last = last,
      end = end,
      ...,
      format = format_version
    ),
    class = "mcerror_fit"
  )
}

read_covariance <- function(vcov, free) {
  if (is.numeric(vcov) && length(vcov) == 1 && length(free) == 1 && is.null(dimnames(vcov))) {
    vcov <- matrix(vcov, dimnames = list(free, free))
  }
  if (!is.matrix(vcov) || !is.numeric(vcov)) {
    abort_argument(vcov, "vcov", "a numeric matrix")
  }
  absent <- setdiff(free, intersect(rownames(vcov), colnames(vcov)))
  if (length(absent) > 0) {
    abort_mcerror(
      c(
        "{.arg vcov} has no row and column named {.val {absent}}.",
        i = "Name them with {.code dimnames(vcov) <- list(names(coef), names(coef))}."
      ),
      "bad_covariance"
    )
  }
  vcov <- vcov[free, free, drop = FALSE] + 0
  if (!all(is.finite(vcov))) {
    abort_mcerror("{.arg vcov} has values that are not finite.", "bad_covariance")
  }
  # Judged as correlations, so that the parameters' units do not matter.
  size <- sqrt(abs(diag(vcov)))
  scaled <- ifelse(vcov == 0, 0, vcov / outer(size, size))
  if (isTRUE(any(abs(scaled - t(scaled)) > 1e-6))) {
    abort_mcerror("{.arg vcov} is not symmetric, so it is not a covariance.", "bad_covariance")
  }
  if (!all(is.finite(scaled)) || (length(free) > 0 && min(eigen(scaled, TRUE)$values) < -1e-8)) {
    abort_mcerror(
      c(
        "{.arg vcov} is not positive semidefinite, so it is not a covariance.",
        i = "Check that no variance is negative, and that the fit it came from had converged."
      ),
      "bad_covariance"
    )
  }
  (vcov + t(vcov)) / 2
}

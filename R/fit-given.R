#' A fit from parameters estimated elsewhere
#'
#' @section Fitted objects:
#' `coef` may be anything with `coef()` and `vcov()` methods, or one of these.
#'
#' | package | what is read |
#' | --- | --- |
#' | mcerror | every covariance, the fixed parameters and the claims' truncation |
#' | fitdistrplus | `fitdist()` and `fitdistcens()`, with their law, weights and `fix.arg` |
#' | MASS | `fitdistr()`. It does not record fixed arguments, so give them in `fixed` |
#' | stats4, yuima | `mle()` and `qmle()`, with what they held fixed |
#' | fGarch | `garchFit()`, under its own names, for a [simulator_model()] |
#' | evd, evir | `fpot()`, `fgev()`, `fgumbel()`; `gpd()`, `gev()`, `gumbel()`, `pot()` |
#'
#' Coefficients that the model lacks are left out, and the printed fit names them. For a law given
#' by name, the `scale` of `gamma`, the `rate` of `burr`, the `dispersion` of `invgauss` and the
#' `prob` of `nbinom` are converted to the arguments in [laws], and the covariance by the delta
#' method. evir's `xi`, `beta`, `sigma` and `mu` serve as `shape`, `scale` and `loc`. The threshold
#' of a fit to peaks is the default of `loc`, and of `truncation` for a [risk_model()].
#'
#' @section Checks of a fitted object:
#' * A fit that records another law, or another diffusion coefficient, is refused: a Weibull's shape
#'   and scale are not a gamma's. To use the numbers anyway, pass them in `coef` and `vcov`.
#' * A maximum likelihood fit of fitdistrplus, stats4, evd or evir holds its data. Its information
#'   is recomputed, and replaces a covariance that is missing or more than 1% off. An estimate more
#'   than a standard error from the maximum is refused.
#' * MASS records neither its law nor its data. Its fit is refused if the correlations of the
#'   estimates are not those of the model's law, which tells most laws apart but not all. Where the
#'   units are too large or small for its Hessian, the law's expected information is used.
#' * A variance of 0 for an estimated parameter is refused. It marks a failed Hessian.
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
    return(fit_from_object(model, coef, vcov, fixed, truncation))
  }
  fixed <- as_named_numbers(fixed, model$parameters)
  coef <- as_named_numbers(coef, model$parameters)
  fit <- fit_at(model, coef, fixed, truncation)
  if (!is.null(vcov)) {
    fit$covariances <- list(given = read_covariance(vcov, names(fit$coef)))
  }
  fit
}

# A fit with known parameters.
fit_at <- function(model, coef, fixed, truncation) {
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
  new_fit(model, coef[free], fixed, NULL, truncation = truncation)
}

fit_from_object <- function(model, object, vcov, fixed, truncation) {
  found <- recorded <- read_estimates(object)
  check_same_laws(recorded, model)
  if (is.null(vcov)) {
    found <- with_own_information(found)
  } else {
    found[c("covariances", "robust", "count")] <- list(list(given = vcov), NULL, NULL)
  }
  found <- in_model_terms(found, model, fixed, is_given = !is.null(vcov))
  truncation <- if (model_kind(model)$has_claims) claims_truncation(found, truncation)
  fit <- fit_at(model, found$coef, found$fixed, truncation)
  free <- names(fit$coef)
  covariances <- lapply(found$covariances, function(x) x[free, free, drop = FALSE])
  fit[c("covariances", "robust", "notes")] <- list(covariances, found$robust, found$notes)
  if (!is.null(covariances$garch) && all(free %in% rownames(found$clusters$shifts))) {
    fit$clusters <- found$clusters
    fit$clusters$shifts <- found$clusters$shifts[free, , drop = FALSE]
  }
  check_same_arguments(recorded, fit)
  check_same_diffusion(recorded, fit)
  check_same_density(recorded, fit)
  with_expected_information(fit, found)
}

claims_truncation <- function(found, truncation) {
  is_moved <- !is.null(truncation) && !isTRUE(truncation == found$truncation)
  if (
    found$has_claims && is_moved && !is.null(found$truncation) && "lambda" %in% names(found$coef)
  ) {
    abort_mcerror(
      c(
        "{.arg truncation} is {truncation}, but the fit's {.var lambda} counts the claims of at
         least {found$truncation}.",
        i = "Fit the claims again with {.code truncation = {truncation}}."
      ),
      "bad_argument"
    )
  }
  truncation %||% found$truncation
}

# `found` with the model's parameters alone, under their names, and with the user's `fixed`. If the
# covariance `is_given` by the user, zeros in it are meant.
in_model_terms <- function(found, model, fixed, is_given) {
  change <- if (length(model$law$implicit) > 0) other_arguments[[model$law$name]]
  wanted <- union(model$parameters, all.vars(change$formula))
  fixed <- as_named_numbers(fixed, wanted)
  estimated <- names(found$coef)
  found$covariances <- lapply(found$covariances, with_names, estimated)
  rename <- function(names) {
    ours <- found$aliases[names]
    ifelse(!names %in% wanted & ours %in% setdiff(wanted, estimated), ours, names)
  }
  own <- function(values) {
    values <- c(numeric(), values)
    names(values) <- rename(rlang::names2(values))
    values[names(values) %in% wanted]
  }
  kept <- estimated[rename(estimated) %in% wanted]
  found$covariances <- lapply(found$covariances, function(covariance) {
    covariance <- object_covariance(covariance, kept, is_given)
    `dimnames<-`(covariance, rep(list(rename(kept)), 2))
  })
  found$coef <- as_named_numbers(own(found$coef), wanted, name = "coef")
  found$left_out <- setdiff(estimated, kept)
  if (length(found$left_out) > 0) {
    found$notes <- c(
      found$notes,
      paste("Left out, as the model lacks them:", toString(found$left_out))
    )
  }
  held <- own(found$fixed)
  both <- intersect(names(held), names(fixed))
  check_apart(held[both][held[both] != fixed[both]], fixed, "coef")
  fixed <- c(held, fixed, own(found$defaults))
  found$fixed <- fixed[!duplicated(names(fixed))]
  in_our_arguments(found, change)
}

# A covariance that lacks the names of its rows or columns is in the order of the `estimated`.
with_names <- function(covariance, estimated) {
  if (!is.matrix(covariance) || any(dim(covariance) != length(estimated))) {
    return(covariance)
  }
  either <- rownames(covariance) %||% colnames(covariance) %||% estimated
  `dimnames<-`(covariance, list(either, colnames(covariance) %||% either))
}

object_covariance <- function(covariance, free, is_given) {
  if (!is_given && !is.matrix(covariance)) {
    abort_mcerror(
      c(
        "The fitted object has no covariance.",
        i = "Fit it by maximum likelihood, or give {.arg vcov}. To take its parameters as known,
             pass them as a named vector."
      ),
      "no_covariance"
    )
  }
  covariance <- read_covariance(covariance, free)
  if (!is_given && any(diag(covariance) == 0)) {
    abort_zero_variance(free[diag(covariance) == 0])
  }
  covariance
}

# The covariances are carried over by the delta method. `change` is one of `other_arguments`.
in_our_arguments <- function(found, change) {
  values <- c(found$coef, found$fixed)
  inputs <- all.vars(change$formula)
  if (is.null(change) || !all(inputs %in% names(values))) {
    return(found)
  }
  if (change$ours %in% names(values)) {
    abort_mcerror(
      "{.var {change$ours}} and {.var {change$theirs}} are both given, and one sets the other.",
      "bad_argument"
    )
  }
  value <- eval(stats::deriv(change$formula, inputs), as.list(values[inputs]), baseenv())
  free <- names(found$coef)
  moving <- intersect(inputs, free)
  kept <- setdiff(free, change$theirs)
  found$fixed <- found$fixed[names(found$fixed) != change$theirs]
  if (length(moving) == 0) {
    found$fixed[[change$ours]] <- value[[1]]
    return(found)
  }
  jacobian <- matrix(0, length(kept) + 1, length(free), dimnames = list(c(kept, change$ours), free))
  jacobian[cbind(kept, kept)] <- 1
  jacobian[change$ours, moving] <- attr(value, "gradient")[, moving]
  found$coef <- c(found$coef[kept], stats::setNames(value[[1]], change$ours))
  found$covariances <- lapply(found$covariances, function(x) delta_covariance(jacobian, x))
  found
}

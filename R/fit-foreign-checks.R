# Whether the estimates `found` in a fitted object (see new_estimates()) are what the model needs,
# and their covariance is theirs.

abort_other_model <- function(fault) {
  abort_mcerror(
    c(
      "{fault}",
      i = "Fit the model itself with {.fn fit_model}. If these numbers are meant, pass them as a
           named vector, with their {.arg vcov}."
    ),
    "bad_argument"
  )
}

abort_zero_variance <- function(names) {
  abort_mcerror(
    c(
      "The fitted object's covariance gives {.var {names}} a variance of zero, as a failed Hessian
       does.",
      i = "Fit it again, or give {.arg vcov}. To take its parameters as known, pass them as a named
           vector."
    ),
    "bad_covariance"
  )
}

# The recorded laws that `law` of the model would take its parameters from.
laws_behind <- function(law, found, model) {
  is_sole <- identical(law, model$law) && length(found$laws) == 1
  Filter(function(theirs) is_sole || any(theirs$parameters %in% names_in(law$args)), found$laws)
}

# Many laws have a shape and a scale, so names alone would let one pass for another.
check_same_laws <- function(found, model) {
  for (law in laws_of(model)) {
    names <- vapply(laws_behind(law, found, model), `[[`, "", "name")
    if (length(names) > 0 && !law$name %in% names) {
      abort_other_model(sprintf(
        "`coef` is a fit of the %s law, but the model's is %s.",
        names[[1]],
        law$name
      ))
    }
  }
}

# An estimate that is itself an argument of a law must be the one that was fitted there. It is not
# in ~ gamma(shape, scale), whose second argument is the rate.
check_same_arguments <- function(found, fit) {
  for (law in laws_of(fit$model)) {
    bare <- vapply(Filter(is.symbol, law$args), as.character, "")
    bare <- bare[bare %in% names(fit$coef)]
    differing <- lapply(laws_behind(law, found, fit$model), function(theirs) {
      bare[which(abs(fit$coef[bare] - theirs$arguments[names(bare)]) > 1e-9 * abs(fit$coef[bare]))]
    })
    if (length(differing) > 0 && all(lengths(differing) > 0)) {
      abort_other_model(sprintf(
        "The model has `%s` as the %s of its %s law, but in the fit it is not that.",
        differing[[1]][[1]],
        names(differing[[1]])[[1]],
        law$name
      ))
    }
  }
}

# The sigma of an Ornstein-Uhlenbeck process is not that of a square-root one. The coefficients are
# compared at a few states, since one formula has many spellings.
check_same_diffusion <- function(found, fit) {
  ours <- diffusion_of(fit$model)
  theirs <- found$diffusion
  shared <- intersect(names_in(list(ours$expr)), names_in(list(theirs$expr)))
  if (!any(shared %in% names(fit$coef))) {
    return()
  }
  at_states <- function(diffusion, values) {
    at <- function(x) {
      values <- c(stats::setNames(list(x, 0.5), c(diffusion$state, "t")), as.list(values))
      with_graph(parse_expr(diffusion$expr, values))
    }
    # A formula of another package may have functions that ours lack.
    if (!has_failed(attempt(check_syntax(diffusion$expr, "coef", formula_functions)))) {
      abs(vapply(c(0.03, 0.7, 40), at, 0))
    }
  }
  mine <- at_states(ours, c(fit$coef, fit$fixed))
  if (any(abs(mine - at_states(theirs, c(found$coef, found$fixed))) > 1e-9 * mine, na.rm = TRUE)) {
    abort_other_model(sprintf(
      "`coef` is a fit of another law: its diffusion is %s, and the model's is %s.",
      deparse1(theirs$expr),
      deparse1(ours$expr)
    ))
  }
}

# The model's law alone, at the fit's values, if the model gives it by name.
law_fit <- function(fit) {
  law <- fit$model$law
  if (length(law$implicit) > 0) {
    own <- function(values) values[names(values) %in% law$implicit]
    new_fit(iid_model(law$name), own(fit$coef), own(fit$fixed), NULL)
  }
}

sample_likelihood <- function(fit, values) {
  model_kind(fit$model)$likelihood(fit$model, list(values = as.double(values)), fit$fixed, "auto")
}

# Packages differ on what a name such as "pareto" means, and the log-likelihood shows it.
check_same_density <- function(found, fit) {
  law <- law_fit(fit)
  if (is.null(law) || is.null(found$sample) || !isTRUE(is.finite(found$loglik))) {
    return()
  }
  ours <- attempt(log_likelihood(sample_likelihood(law, found$sample), law$coef)$value)
  if (has_failed(ours) || !is_same_loglik(ours, found$loglik)) {
    abort_other_model(sprintf(
      "`coef` is a fit of a law that is called %s, but its density is not the one in ?laws.",
      law$model$law$name
    ))
  }
}

is_same_loglik <- function(ours, theirs) isTRUE(abs(ours - theirs) <= 1e-6 * (1 + abs(theirs)))

# How far `covariance` is from the inverse of `information`: the largest relative error that it
# gives the standard error of any linear combination.
covariance_error <- function(covariance, information) {
  if (!identical(dim(covariance), dim(information)) || !all(is.finite(covariance))) {
    return(Inf)
  }
  root <- chol(information)
  ratios <- eigen(root %*% covariance %*% t(root), symmetric = TRUE, only.values = TRUE)$values
  max(abs(sqrt(pmax(ratios, 0)) - 1))
}

definite_inverse <- function(information) {
  `dimnames<-`(chol2inv(chol(information)), dimnames(information))
}

is_positive_definite <- function(x) {
  all(is.finite(x)) && all(diag(x) > 0) && min(eigen(stats::cov2cor(x), TRUE, TRUE)$values) > 1e-12
}

# `found`, with the inverse of its likelihood's information if its own covariance is not that. The
# likelihood is used only if it still gives the recorded value: its data or its density may be gone.
with_own_information <- function(found) {
  theta <- found$coef
  theirs <- found$covariances$given
  loglik <- function(theta) {
    tryCatch(suppressWarnings(found$likelihood(c(theta, found$fixed))), error = function(e) NaN)
  }
  if (
    is.null(found$likelihood) || length(theta) == 0 || !is_same_loglik(loglik(theta), found$loglik)
  ) {
    return(found)
  }
  if (length(theirs) > 0 && isTRUE(all(theirs == 0))) {
    abort_zero_variance(names(theta))
  }
  local <- quadratic_at(loglik, theta)
  # On an edge of the law's range there are no derivatives.
  if (is.null(local)) {
    return(found)
  }
  covariance <- if (is_positive_definite(local$information)) definite_inverse(local$information)
  if (is.null(covariance) || drop(local$gradient %*% covariance %*% local$gradient) > 1) {
    abort_other_model(
      "`coef` is not within a standard error of a regular maximum, as if it had not converged."
    )
  }
  found["count"] <- list(NULL)
  if (covariance_error(theirs, local$information) > 0.01) {
    found$covariances <- list(given = covariance)
    found$notes <- "The covariance is recomputed from the fitted object's data."
  }
  found
}

# The `gradient` and the `information` of `loglik`, or NULL if it is not finite around `theta`. A
# step is about a hundredth of a standard error, at which the second difference is 1e-4.
quadratic_at <- function(loglik, theta) {
  top <- loglik(theta)
  sides <- function(k, step) {
    vapply(c(-1, 1) * step, function(x) loglik(replace(theta, k, theta[[k]] + x)), 0)
  }
  steps <- vapply(seq_along(theta), FUN.VALUE = 0, function(k) {
    effect <- function(step) sqrt(abs(sum(sides(k, step) - top)))
    difference_step(effect, if (theta[[k]] == 0) 1e-3 else 1e-3 * abs(theta[[k]]), 0.005, 0.02)
  })
  gradient <- vapply(seq_along(theta), function(k) diff(sides(k, steps[[k]])), 0) / (2 * steps)
  hessian <- tryCatch(
    stats::optimHess(theta, loglik, control = list(ndeps = steps)),
    error = function(e) NULL
  )
  if (!is.null(hessian) && all(is.finite(c(gradient, hessian)))) {
    list(gradient = gradient, information = -hessian)
  }
}

# The draws that estimate a law's expected information, to about 1% in a standard error.
information_draws <- 2^16

# `fit`, checked against the expected information of its law, where only the size of the sample is
# known. The observed information differs from it, but little in its correlations: the shape and
# scale of a Weibull law have 0.31, those of a gamma law below -0.4 and those of a Lomax law above
# 0.7.
with_expected_information <- function(fit, found) {
  law <- if (!is.null(found$count)) law_fit(fit)
  if (is.null(law) || length(law$coef) == 0) {
    return(fit)
  }
  free <- names(law$coef)
  information <- attempt({
    design <- record_design(law, information_draws, NULL, NULL)
    scores <- row_scores(sample_likelihood(law, design$draw(design, 1, 1)[[1]]), law$coef)
    crossprod(scores[, seq_along(free), drop = FALSE]) * found$count / information_draws
  })
  theirs <- fit$covariances$given[free, free, drop = FALSE]
  is_known <- !has_failed(information) && is_positive_definite(information)
  expected <- if (is_known) definite_inverse(information) else theirs
  is_other <- length(found$left_out) > 0 ||
    max(abs(stats::cov2cor(theirs) - stats::cov2cor(expected))) > 0.35
  if (is_other && length(found$laws) == 0) {
    abort_other_model(sprintf(
      "`coef` does not record its law, and its estimates and covariance are not those of a %s law.",
      law$model$law$name
    ))
  }
  if (is_known && found$is_suspect && covariance_error(theirs, information) > 0.04) {
    fit$covariances$given[free, free] <- expected
    fit$notes <- c(fit$notes, "The covariance is the inverse of the law's expected information.")
  }
  fit
}

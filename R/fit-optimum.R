# Whether a point is a proper maximum, and the covariances there.

# A list of `theta`, the log-likelihood's `value`, and either a `fault` (its `kind` and the
# `parameters` to blame) or the `covariances`, their HAC `lag` and the parameters `on_bound`.
inspect_optimum <- function(likelihood, point, settings) {
  optimum <- point[c("theta", "value")]
  if (point$value == -Inf) {
    return(c(
      optimum,
      list(fault = list(kind = "no_likelihood", parameters = likelihood$parameters))
    ))
  }
  if (length(point$theta) == 0) {
    return(optimum)
  }
  scores <- row_scores(likelihood, point$theta, settings)
  products <- score_variance(scores, length(point$theta))
  held <- has_score(likelihood) & on_bound(likelihood, point)
  frame <- whiten(likelihood, point$theta, products, has_score(likelihood) & !held)
  curvature <- observed_information(likelihood, point$theta, frame$basis, settings)
  covariance <- covariance_from(curvature, frame, lenient = likelihood$kinked)
  proper <- is_maximum(likelihood, point, frame, curvature, covariance)
  if (proper && any(held)) {
    whole <- whiten(likelihood, point$theta, products, has_score(likelihood))
    curvature <- observed_information(likelihood, point$theta, whole$basis, settings)
    covariance <- covariance_from(curvature, whole, lenient = TRUE)
  }
  if (!proper || is.null(covariance)) {
    return(c(optimum, list(fault = find_fault(likelihood, point, frame, settings))))
  }
  c(
    optimum,
    list(on_bound = likelihood$parameters[held]),
    all_covariances(likelihood, point$theta, covariance, scores, products, settings)
  )
}

# Minus the Hessian in the coordinates of `basis`, by central differences of the exact gradient.
# Where the gradient jumps, only steps of the order of a standard error average the jumps out.
observed_information <- function(likelihood, theta, basis, settings) {
  if (ncol(basis) == 0) {
    return(matrix(0, 0, 0))
  }
  reach <- apply(abs(basis) / pmax.int(abs(theta), likelihood$hints$scales / 100), 2, max)
  steps <- (if (likelihood$kinked) 0.25 else 1e-4) / pmax.int(reach, 1)
  moves <- basis * rep(steps, each = nrow(basis))
  gradients <- log_likelihood(likelihood, cbind(theta - moves, theta + moves), settings)$gradient
  change <- crossprod(basis, gradients[, seq_along(steps)] - gradients[, -seq_along(steps)]) /
    rep(2 * steps, each = length(steps))
  (change + t(change)) / 2
}

# On a bound or at a kink, a maximum need not be curved like one. If `lenient`, the scores' outer
# product then stands in for the observed information.
covariance_from <- function(information, frame, lenient) {
  inverse <- invert_information(information)
  if (!is.null(inverse)) {
    delta_covariance(frame$basis, inverse)
  } else if (lenient && !any(frame$flat)) {
    tcrossprod(frame$basis)
  }
}

# A standard error as small as rounding means that the model passes through observations exactly.
fits_exactly <- function(point, frame) any(abs(point$theta) * frame$size > 1e13)

is_maximum <- function(likelihood, point, frame, curvature, covariance) {
  if (is.null(covariance)) {
    return(FALSE)
  }
  # The squared distance to the top, in standard errors.
  distance <- sum(point$gradient * (covariance %*% point$gradient))
  # Data with two distinct steps have scores that are collinear, or nearly, although the likelihood
  # is curved.
  curved <- !is_astray(likelihood, point$theta) & diag(curvature) * collinear_limit >= 1e-3
  flat <- frame$flat & !curved
  # On a bent ridge the curvature hides a gradient that the scores still show.
  whitened <- crossprod(frame$basis, point$gradient)
  distance <- max(distance, sum(whitened[!frame$flat & !curved]^2) / 10)
  near <- distance < (if (likelihood$kinked) 1 else 1e-5)
  isTRUE(near && !any(flat) && !fits_exactly(point, frame))
}

all_covariances <- function(likelihood, theta, information, scores, products, settings) {
  covariances <- list(information = information, sandwich = delta_covariance(information, products))
  lag <- if (likelihood$dependent) bartlett_lag(scores, length(theta))
  if (likelihood$dependent) {
    covariances$hac <- delta_covariance(information, score_variance(scores, length(theta), lag))
  }
  own <- stats::setNames(numeric(length(theta)), names(theta))
  for (name in likelihood$thresholds) {
    own[[name]] <- threshold_variance(likelihood, theta, name, settings)
  }
  covariances <- lapply(covariances, function(covariance) {
    matrix(covariance + diag(own, length(own)), length(own), dimnames = rep(list(names(own)), 2))
  })
  list(covariances = covariances, lag = lag)
}

# A threshold has no information matrix, and converges faster than the other parameters and
# independently of them. Its variance is the likelihood's mean square about the estimate.
threshold_variance <- function(likelihood, theta, name, settings) {
  mean_square_about(zoom_along(likelihood, theta, name, settings), theta[[name]])
}

# The parameters that take part in the `columns` of a frame's basis.
taking_part <- function(likelihood, frame, columns) {
  shares <- abs(frame$basis[, columns, drop = FALSE]) * frame$size
  likelihood$parameters[which(rowSums(sweep(shares, 2, apply(shares, 2, max), "/") > 0.01) > 0)]
}

# Scores that are collinear wherever one looks are the model's fault. Otherwise the data have
# drawn some parameters away to where they no longer matter.
find_fault <- function(likelihood, point, frame, settings) {
  if (likelihood$dependent && fits_exactly(point, frame)) {
    return(list(kind = "no_noise", parameters = likelihood$parameters))
  }
  starts <- lapply(seq_len(search_plan()$starts), trial_start, likelihood = likelihood)
  frames <- lapply(starts, function(theta) {
    information <- rough_information(likelihood, theta, settings)
    if (all(is.finite(information))) whiten(likelihood, theta, information, has_score(likelihood))
  })
  frames <- Filter(Negate(is.null), frames)
  flats <- vapply(frames, function(one) sum(one$flat), 0)
  if (length(frames) > 0 && min(flats) > 0) {
    plainest <- frames[[which.min(flats)]]
    blamed <- taking_part(likelihood, plainest, plainest$flat)
    return(list(kind = "not_identified", parameters = blamed))
  }
  blamed <- likelihood$parameters[far_from_scale(likelihood, point$theta)]
  if (any(frame$flat) || (length(blamed) == 0 && length(frame$flat) > 0)) {
    weakest <- frame$flat | seq_along(frame$flat) == length(frame$flat)
    blamed <- union(blamed, taking_part(likelihood, frame, weakest))
  }
  list(kind = "no_maximum", parameters = if (length(blamed) > 0) blamed else likelihood$parameters)
}

# Tells the user what inspect_optimum() found.
report_optimum <- function(optimum) {
  if (!is.null(optimum$repeated)) {
    warn_mcerror(
      c(
        "{signif(100 * optimum$repeated, 2)}% of the values repeat the one before. That draws the
         diffusion towards 0, and leaves the other moves to the jumps.",
        i = "Drop the rows that were filled in or are stale, such as weekends and holidays, or set
             them to {.code NA}."
      ),
      "repeated_values"
    )
  }
  if (length(optimum$on_bound) > 0) {
    warn_mcerror(
      c(
        "The estimate is on a bound: {format_values(optimum$theta[optimum$on_bound])}.",
        i = "Standard errors are only a rough guide there. Widen the bound, or use {.arg fixed}."
      ),
      "on_bound"
    )
  }
  if (is.null(optimum$fault)) {
    return(invisible())
  }
  abort_mcerror(
    switch(
      optimum$fault$kind,
      not_identified = c(
        "{.var {optimum$fault$parameters}} {?is/are} not identified: other values fit
         equally well.",
        i = "Give one a value in {.arg fixed}, or write the model with fewer parameters."
      ),
      no_maximum = c(
        "The likelihood has no maximum within reach: it keeps rising, or goes flat, as
       {.var {optimum$fault$parameters}} run{?s/} away.",
        x = "The search ended at {format_values(optimum$theta[optimum$fault$parameters])}.",
        i = "These data cannot settle that much. Give a value in {.arg fixed}, or try a simpler
           model, more data or another {.arg start}."
      ),
      no_jumps = c(
        "The record shows no jumps, or too few of some source, to estimate their law.",
        i = "Fit the model without {.arg jumps}, or give their parameters in {.arg fixed}."
      ),
      not_levy = c(
        "The jumps' {.arg density} is not a Levy density at any parameter values that were tried.",
        i = "It must not be negative, and the effect must have a finite variance over the small
             jumps and a finite mean over the large ones. Correct it, or give {.arg start}."
      ),
      no_noise = c(
        "The model passes through every observation, so there is no randomness to estimate.",
        i = "Check that {.arg data} holds the observations, not their times or a fitted curve."
      ),
      no_likelihood = c(
        "The likelihood is not finite at any parameter values that were tried.",
        i = "Check that the model is defined, with some randomness, at every observation, or give
           {.arg start}."
      )
    ),
    optimum$fault$kind
  )
}

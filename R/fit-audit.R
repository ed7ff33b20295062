# The audit of a maximum whose likelihood is an approximation. A finer one must move it by less than
# a tenth of a standard error, in any direction. Otherwise the finer one takes its place.

# How far the next level may move a maximum, in standard errors. Each level at least halves the
# error, so the exact maximum is within twice this. A likelihood called exact is held closer.
audit_tolerance <- function(likelihood) if (likelihood$method == "exact") 0.01 else 0.1

# The `likelihood` that passes the audit and its `optimum`, from those of the first approximation,
# which is kept if it passes and is not `barred`. If none within reach passes, the last `shift`.
audit_optimum <- function(likelihood, optimum, barred = FALSE, settings = engine_settings()) {
  if (is.null(likelihood$finer) || length(likelihood$parameters) == 0) {
    return(list(likelihood = likelihood, optimum = optimum))
  }
  if (!is.null(optimum$fault)) {
    return(audit_fault(likelihood, optimum, settings))
  }
  if (!is.null(likelihood$hints$blur)) {
    return(audit_blur(likelihood, optimum, settings))
  }
  faults <- 0
  repeat {
    chosen <- sufficient_level(likelihood, optimum, barred, settings)
    if (!chosen$is_new) {
      return(list(likelihood = likelihood, optimum = optimum, shift = chosen$shift))
    }
    likelihood <- chosen$likelihood
    # A bridge that leaves the model's range drops out, which leaves a small step in the likelihood.
    likelihood$kinked <- likelihood$kinked || faults > 0
    found <- finish(likelihood, optimum$theta, settings)
    # The search may have gone where this level no longer serves, so the next is tried too.
    barred <- !is.null(found$fault)
    faults <- faults + barred
    if (barred && (faults == 2 || is.null(likelihood$finer(likelihood)))) {
      return(list(likelihood = likelihood, optimum = found))
    }
    if (!barred) {
      optimum <- found
    }
  }
}

# A peak of a blurred likelihood (R/lik-blur.R) narrows with each level, so each is maximised from
# the last. A parameter whose standard error narrows with it is being fixed exactly, as a drift is
# by steps with no jump, and its shift does not count.
audit_blur <- function(likelihood, optimum, settings) {
  errors <- function(optimum) sqrt(diag(optimum$covariances$information))
  shift <- NULL
  repeat {
    finer <- likelihood$finer(likelihood)
    found <- if (!is.null(finer)) finish(finer, optimum$theta, settings)
    if (is.null(found) || !is.null(found$fault)) {
      break
    }
    regular <- errors(found) > errors(optimum) * sqrt(blur_ratio)
    before <- shift %||% Inf
    shift <- max(0, (abs(found$theta - optimum$theta) / errors(found))[regular])
    likelihood <- finer
    optimum <- found
    # The error comes from a few tiny jumps, so one small shift may be chance.
    if (max(before, shift) < audit_tolerance(likelihood)) break
  }
  list(likelihood = likelihood, optimum = optimum, shift = shift)
}

# Euler's step has no density if noise reaches a state only through the drift of another. The exact
# step of a linear model has one.
audit_fault <- function(likelihood, optimum, settings) {
  kept <- list(likelihood = likelihood, optimum = optimum)
  if (optimum$fault$kind != "no_likelihood") {
    return(kept)
  }
  for (level in 1:3) {
    likelihood <- likelihood$finer(likelihood)
  }
  found <- if (likelihood$method == "exact") maximise(likelihood, settings = settings)
  if (is.null(found) || !is.null(found$fault)) {
    kept
  } else {
    audit_optimum(likelihood, found, FALSE, settings)
  }
}

# The first `likelihood`, from this one on, whose maximum the next would not move, as judged by a
# scoring step from the `optimum`; whether it `is_new`; and its `shift` if that is still too large.
sufficient_level <- function(likelihood, optimum, barred, settings) {
  theta <- optimum$theta
  covariance <- optimum$covariances$information
  # A threshold has no score in Euler's likelihood.
  gradient_of_level <- function(level) {
    point <- point_at(level, theta, settings)
    if (point$value == -Inf) NaN * theta else point$gradient * has_score(likelihood)
  }
  length_of <- function(gradient) sqrt(abs(sum(gradient * (covariance %*% gradient))))
  gradient <- gradient_of_level(likelihood)
  chosen <- list(likelihood = likelihood, is_new = FALSE)
  current <- likelihood
  repeat {
    finer <- current$finer(current)
    if (is.null(finer)) {
      return(chosen)
    }
    change <- gradient_of_level(finer) - gradient
    shift <- length_of(change)
    is_new <- !identical(current$hints, likelihood$hints)
    # Far from its maximum a new level need only lead the right way. It is audited again there.
    tolerance <- max(audit_tolerance(current), is_new * length_of(gradient) / 2)
    if (isTRUE(shift < tolerance) && (is_new || !barred)) {
      return(list(likelihood = current, is_new = is_new))
    }
    if (!is.na(shift)) {
      chosen <- list(likelihood = current, is_new = is_new, shift = shift)
    }
    gradient <- if (anyNA(change)) gradient_of_level(finer) else gradient + change
    current <- finer
  }
}

warn_if_unsettled <- function(shift) {
  if (isTRUE(shift > 0.1)) {
    warn_mcerror(
      c(
        "This model's likelihood cannot be computed closely for these data: the finest
         approximation still moves the estimate by {signif(shift, 2)} standard errors.",
        i = "The estimate may be off by about twice that. Shorter steps make a diffusion easier."
      ),
      "coarse_sampling"
    )
  }
}

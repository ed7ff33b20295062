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
  audit_substeps(likelihood, optimum, barred, settings)
}

# Maximises one sufficient level after another. `kept` is the last that had a proper maximum.
audit_substeps <- function(likelihood, optimum, barred, settings) {
  faults <- 0
  kept <- list(likelihood = likelihood, optimum = optimum)
  repeat {
    chosen <- sufficient_level(likelihood, kept$optimum, barred, settings)
    if (!chosen$is_new) {
      return(replace(kept, "shift", list(kept$shift %||% chosen$shift)))
    }
    kept$shift <- kept$shift %||% chosen$first
    likelihood <- chosen$likelihood
    # A bridge that leaves the model's range drops out, which leaves a small step in the likelihood.
    likelihood$kinked <- likelihood$kinked | faults > 0
    found <- finish(likelihood, kept$optimum$theta, settings)
    # The search may have gone where this level no longer serves, so the next is tried too.
    barred <- TRUE
    if (is_spurious(likelihood, kept$optimum$theta, found$theta, settings)) {
      next
    }
    if (is.null(found$fault)) {
      kept <- list(likelihood = likelihood, optimum = found)
      barred <- FALSE
    } else if (faults == 0) {
      faults <- 1
    } else {
      is_close <- !is.null(kept$likelihood$hints$transition) && isTRUE(kept$shift < 1)
      return(if (is_close) kept else list(likelihood = likelihood, optimum = found))
    }
  }
}

# Whether the next level shows that the move `from` one point `to` another was no gain. A loss of 1
# is allowed, as two levels may place a maximum differently.
is_spurious <- function(likelihood, from, to, settings) {
  finer <- likelihood$finer(likelihood)
  if (is.null(finer) || is.null(finer$finer(finer))) {
    return(FALSE)
  }
  heights <- log_likelihood(finer, cbind(from, to), settings)$value
  heights[[2]] < heights[[1]] - 1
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
# scoring step from the `optimum`; whether it `is_new`; its `shift` if that is still too large; and
# the `first` level's shift.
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
  chosen <- list(likelihood = likelihood, is_new = FALSE, shift = Inf)
  current <- likelihood
  first <- NULL
  repeat {
    finer <- current$finer(current)
    if (is.null(finer)) {
      return(chosen)
    }
    change <- gradient_of_level(finer) - gradient
    shift <- length_of(change)
    first <- first %||% shift
    is_new <- !identical(current$hints, likelihood$hints)
    # Far from its maximum a new level is maximised first, and audited there.
    is_far <- is_new && (barred || !isTRUE(first < 5)) && isTRUE(length_of(gradient) > 5)
    tolerance <- if (is_far) Inf else audit_tolerance(current)
    if (isTRUE(shift < tolerance) && (is_new || !barred)) {
      return(list(likelihood = current, is_new = is_new, first = first))
    }
    # Where no level passes, the finest may be the noisiest.
    if (isTRUE(shift < chosen$shift) && (is_new || !barred)) {
      chosen <- list(likelihood = current, is_new = is_new, shift = shift, first = first)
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

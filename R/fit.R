# What every fit has, and checks of its parts.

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

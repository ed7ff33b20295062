# Whether a fit's residuals look as they would if the model were right.

# The upper 0.1% point of the Anderson-Darling statistic for a known law. Fitting makes the
# statistic smaller, so a right model is rejected less often than that.
anderson_darling_limit <- 6
check_level <- 0.001

# A matrix with a column for each state. A count or a censored value takes a random place among the
# probabilities that it stands for, as only then is its residual normal.
checked_residuals <- function(fit) {
  residuals <- stats::residuals(fit)
  if (!is_series(fit)) {
    # Not a seed that users pick: data drawn from the same uniforms would fail the tests.
    places <- with_seed(739184627, stats::runif(length(residuals)))
    residuals <- iid_residuals(fit, places)
  }
  as.matrix(residuals)
}

anderson_darling <- function(z) {
  z <- sort(z)
  logs <- stats::pnorm(z, log.p = TRUE) + stats::pnorm(-rev(z), log.p = TRUE)
  -length(z) - mean((2 * seq_along(z) - 1) * logs)
}

# On ranks, so that the test keeps its level under jumps and fat tails.
is_autocorrelated <- function(x) {
  x <- x[!is.na(x)]
  lag <- min(10, length(x) %/% 5)
  lag > 0 && isTRUE(stats::Box.test(rank(x), lag, "Ljung-Box")$p.value < check_level)
}

# For each test that applies, whether it rejects. It is named by what rejection means.
fit_checks <- function(fit) {
  residuals <- checked_residuals(fit)
  c(
    `the residuals do not follow the fitted law` = if (!has_jumps(fit$model)) {
      any(apply(residuals, 2, anderson_darling) > anderson_darling_limit)
    },
    if (is_series(fit)) {
      c(
        `the residuals are autocorrelated` = any(apply(residuals, 2, is_autocorrelated)),
        `large residuals come in clusters` = any(apply(abs(residuals), 2, is_autocorrelated))
      )
    }
  )
}

describe_checks <- function(fit) {
  if (is.null(fit[["loglik"]])) {
    return(character())
  }
  failed <- names(which(fit_checks(fit)))
  verdict <- if (length(failed) == 0) {
    "Tests of the residuals do not reject the model."
  } else {
    paste0(
      "The data reject this model: ",
      paste(failed, collapse = "; "),
      ". No standard error covers the bias of a wrong model. See plot(), and compare other models."
    )
  }
  c("", strwrap(verdict))
}

ends_of <- function(answer) unname(confint(answer))

# The covariance of independent estimates with these standard errors.
uncorrelated <- function(...) {
  se <- c(...)
  matrix(diag(se^2, length(se)), length(se), dimnames = list(names(se), names(se)))
}

# Calls `check(solver)` for the default solver and for Monte Carlo.
for_both_solvers <- function(check) lapply(c("auto", "monte_carlo"), check)

# Fits with known parameters, closed forms, and the comparison of an answer with a known value.

known_stock <- as_fit(gbm_model(), c(mu = 0.08, sigma = 0.25))
known_motion <- as_fit(brownian_model(), c(mu = 0.5, sigma = 1))

named_diagonal <- function(...) {
  variances <- c(...)
  structure(diag(variances, length(variances)), dimnames = rep(list(names(variances)), 2))
}

# `truth` holds the value and then each derivative. A figure must be right, within four of its own
# standard errors plus a slack for the grid, and precise, so that a vague answer fails too.
expect_figures <- function(answer, truth, theta, term = 1, label = NULL) {
  row <- as.data.frame(answer)[term, ]
  slope <- truth[-1]
  size <- ifelse(theta == 0, 1, abs(theta))
  # A derivative near zero is judged against a twentieth of the largest elasticity.
  scale <- c(abs(truth[[1]]), pmax(abs(slope), 0.05 * max(abs(slope) * size) / size))
  found <- c(row$estimate, answer$gradient[term, names(theta)])
  se <- c(row$mc_se, answer$gradient_se[term, names(theta)])
  is_value <- seq_along(truth) == 1
  right <- abs(found - truth) <= 4 * se + ifelse(is_value, 0.002, 0.01) * scale
  precise <- se <= ifelse(is_value, 0.01, 0.05) * scale
  faults <- sprintf(
    "%s: %s is %.6g (se %.2g), and should be %.6g",
    label %||% row$term,
    c("estimate", paste0("d/d", names(theta))),
    found,
    se,
    truth
  )[!(right & precise) %in% TRUE]
  testthat::expect(length(faults) == 0, paste(faults, collapse = "\n"))
}

# `exact` takes the fit's parameters by name, and gives the value of each term.
expect_closed_form <- function(fit, functional, exact, ...) {
  answer <- mc_error(fit, functional, ..., seed = 1)
  theta <- coef(fit)
  at <- function(shift) do.call(exact, as.list(theta + shift))
  slope <- function(k) {
    step <- 1e-5 * (seq_along(theta) == k)
    (at(step) - at(-step)) / 2e-5
  }
  truth <- do.call(cbind, c(list(at(0)), lapply(seq_along(theta), slope)))
  testthat::expect_length(coef(answer), nrow(truth))
  for (term in seq_len(nrow(truth))) {
    expect_figures(answer, truth[term, ], theta, term)
  }
}

expect_estimate <- function(answer, value) {
  table <- as.data.frame(answer)
  allowed <- 4 * table$mc_se + answer$tolerance + 1e-13 * abs(value)
  testthat::expect_lt(max(abs(table$estimate - value) - allowed), 0)
}

quadrature <- function(f, from, to) stats::integrate(f, from, to, rel.tol = 1e-11)$value

# `side` is 1 for a call and -1 for a put.
black_scholes_price <- function(spot, strike, maturity, rate, sigma, dividend = 0, side = 1) {
  forward <- spot * exp((rate - dividend) * maturity)
  sd <- sigma * sqrt(maturity)
  d <- log(forward / strike) / sd + sd / 2
  side * exp(-rate * maturity) * (forward * pnorm(side * d) - strike * pnorm(side * (d - sd)))
}

# A call on a price of 100 at a rate of 5%, as a Poisson mixture of Black and Scholes's prices.
merton_call <- function(strike, maturity, sigma, lambda, meanlog, sdlog) {
  n <- 0:400
  growth <- meanlog + sdlog^2 / 2
  spot <- 100 * exp(n * growth - lambda * maturity * expm1(growth))
  volatility <- sqrt(sigma^2 + n * sdlog^2 / maturity)
  sum(dpois(n, lambda * maturity) * black_scholes_price(spot, strike, maturity, 0.05, volatility))
}

# The probability that mu t + sigma W rises above `level` by `horizon`, by reflection.
passage_probability <- function(level, horizon, mu, sigma) {
  sd <- sigma * sqrt(horizon)
  pnorm((mu * horizon - level) / sd) +
    exp(2 * mu * level / sigma^2 + pnorm((-mu * horizon - level) / sd, log.p = TRUE))
}

# The options and the goal that mc_error() would make, with `...` changed.
default_options <- function(...) {
  defaults <- list(scheme = "auto", sampling = "auto", gradient = "auto", seed = 1, solver = "auto")
  utils::modifyList(c(defaults, list(settings = engine_settings())), list(...))
}

default_goal <- function(fit, ...) new_goal(as.character(names(fit$coef)), engine_settings(), ...)

problem_for <- function(fit, functional, x0 = NULL) {
  pose_problems(fit, resolve_terms(functional, fit$model, 0), x0)[[1]]
}

# A Monte Carlo run that has drawn no path yet.
run_for <- function(fit, functional, x0 = NULL, ...) {
  new_run(problem_for(fit, functional, x0), fit$coef, default_goal(fit), default_options(...))
}

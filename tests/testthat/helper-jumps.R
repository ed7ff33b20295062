# Data with jumps, simulated in plain R.

# The exact path of dx = (drift - pull x) dt + sigma dW + jumps, whose sizes `draw(n)` gives.
jump_path <- function(n, dt, drift, pull, sigma, rate, draw, x0 = 1, seed = 1) {
  withr::with_seed(seed, {
    span <- function(k) if (k == 0) dt else -expm1(-k * dt) / k
    shocks <- stats::rnorm(n, drift * span(pull), sigma * sqrt(span(2 * pull)))
    steps <- rep(seq_len(n), stats::rpois(n, rate * dt))
    sizes <- draw(length(steps)) * exp(-pull * dt * stats::runif(length(steps)))
    shocks[unique(steps)] <- shocks[unique(steps)] + rowsum(sizes, steps)
    c(x0, stats::filter(shocks, exp(-pull * dt), "recursive", init = x0))
  })
}

shocked_ou <- function() sde_model(~ -mu * x, ~sigma, compound_poisson(~lambda, ~ norm(eta, 1)))

shocked_path <- function(n = 2000, dt = 0.02, seed = 1) {
  jump_path(n, dt, 0, 0.5, 0.3, 2, function(count) stats::rnorm(count, 0.4), seed = seed)
}

likelihood_for <- function(model, x, dt, method = "auto") {
  sde_likelihood(model, read_sde_data(model, x, NULL, NULL, dt)$series, numeric(), method)
}

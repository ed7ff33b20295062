#' Standard models
#'
#' Each is an [sde_model()] with bounds on its parameters.
#'
#' | preset | dynamics | parameters |
#' | --- | --- | --- |
#' | `brownian_model()` | mu dt + sigma dW | mu, sigma |
#' | `gbm_model()` | mu x dt + sigma x dW | mu, sigma |
#' | `ou_model()` | kappa (mu - x) dt + sigma dW | kappa, mu, sigma |
#' | `cir_model()` | kappa (mu - x) dt + sigma sqrt(x) dW | kappa, mu, sigma |
#' | `ckls_model()` | kappa (mu - x) dt + sigma x^gamma dW | kappa, mu, sigma, gamma |
#' | `merton_model()` | GBM; x jumps by x expm1(z), z normal | mu, sigma, lambda, meanlog, sdlog |
#' | `kou_model()` | the same, with z exponential | mu, sigma, lambda, p, rate_up, rate_down |
#' | `heston_model()` | x: mu x dt + sqrt(v) x dW | mu, kappa, theta, xi, rho |
#'
#' Kou's jumps are up with probability `p`, else down. Heston's second state has
#' dv = kappa (theta - v) dt + xi sqrt(v) dZ, where Z has the correlation `rho` with W.
#'
#' @return A model, for [fit_model()] or [as_fit()].
#' @examples
#' cir_model()
#' ckls_model()
#' kou_model()
#' heston_model()
#' fit_model(gbm_model(), EuStockMarkets[, "DAX"])
#' @name presets
NULL

preset <- function(name, ...) {
  model <- sde_model(...)
  model$name <- name
  model
}

#' @rdname presets
#' @export
brownian_model <- function() {
  preset("Brownian motion", ~mu, ~sigma, lower = c(sigma = 0))
}

#' @rdname presets
#' @export
gbm_model <- function() {
  preset("Geometric Brownian motion", ~ mu * x, ~ sigma * x, lower = c(sigma = 0))
}

#' @rdname presets
#' @export
ou_model <- function() {
  preset("Ornstein-Uhlenbeck process", ~ kappa * (mu - x), ~sigma, lower = c(sigma = 0))
}

#' @rdname presets
#' @export
cir_model <- function() {
  preset(
    "Cox-Ingersoll-Ross process",
    ~ kappa * (mu - x),
    ~ sigma * sqrt(x),
    lower = c(kappa = 0, mu = 0, sigma = 0)
  )
}

#' @rdname presets
#' @export
ckls_model <- function() {
  preset("CKLS process", ~ kappa * (mu - x), ~ sigma * x^gamma, lower = c(sigma = 0))
}

#' @rdname presets
#' @export
merton_model <- function() {
  jumps <- compound_poisson(~lambda, ~ norm(meanlog, sdlog), ~ x * expm1(z))
  preset("Merton jump diffusion", ~ mu * x, ~ sigma * x, jumps, lower = c(sigma = 0))
}

#' @rdname presets
#' @export
kou_model <- function() {
  jumps <- list(
    compound_poisson(~ lambda * p, ~ exp(rate_up), ~ x * expm1(z)),
    compound_poisson(~ lambda * (1 - p), ~ exp(rate_down), ~ x * expm1(-z))
  )
  preset(
    "Kou jump diffusion",
    ~ mu * x,
    ~ sigma * x,
    jumps,
    lower = c(sigma = 0, lambda = 0, p = 0),
    upper = c(p = 1)
  )
}

#' @rdname presets
#' @export
heston_model <- function() {
  preset(
    "Heston stochastic volatility",
    list(x ~ mu * x, v ~ kappa * (theta - v)),
    list(x ~ sqrt(v) * x, v ~ xi * sqrt(v)),
    correlation = ~rho,
    lower = c(kappa = 0, theta = 0, xi = 0)
  )
}

#' Standard diffusion models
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
#'
#' @return A model, for [fit_model()] or [as_fit()].
#' @examples
#' cir_model()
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
    "Cox-Ingersoll-Ross process", ~ kappa * (mu - x), ~ sigma * sqrt(x),
    lower = c(kappa = 0, mu = 0, sigma = 0)
  )
}

#' @rdname presets
#' @export
ckls_model <- function() {
  preset("CKLS process", ~ kappa * (mu - x), ~ sigma * x^gamma, lower = c(sigma = 0))
}

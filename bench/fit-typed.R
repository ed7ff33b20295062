# Typed models fitted to 200,000 points with no start, against optim() on a vectorised R likelihood
# started at 1.3 times the truth. Usage: Rscript bench/fit-typed.R

library(mcerror)
options(mcerror.threads = 1)

cases <- list(
  cubic = list(~ -k * (x - m)^3, ~s, c(k = 1, m = 0.5, s = 1)),
  ckls = list(~ k * (m - x), ~ s * x^g, c(k = 1, m = 1, s = 0.3, g = 0.8)),
  hyperbolic = list(~ -k * x / sqrt(1 + x^2), ~s, c(k = 2, s = 0.7)),
  logistic = list(~ r * x * (1 - x / m), ~ s * x, c(r = 1, m = 2, s = 0.3)),
  tanh = list(~ -k * tanh(b * x), ~s, c(k = 1, b = 2, s = 0.8)),
  kinked = list(~ -k * x - j * pmax(x, 0), ~s, c(k = 1, j = 2, s = 0.5))
)
dt <- 0.01

for (name in names(cases)) {
  case <- cases[[name]]
  model <- sde_model(case[[1]], case[[2]])
  x <- simulate(as_fit(model, case[[3]]), seed = 1, n = 2e5, dt = dt, x0 = 1)[[1]]
  before <- x[-length(x)]
  change <- diff(x)
  deviance <- function(theta) {
    values <- c(as.list(theta), list(x = before))
    sd <- abs(eval(case[[2]][[2]], values)) * sqrt(dt)
    -sum(stats::dnorm(change, eval(case[[1]][[2]], values) * dt, sd, log = TRUE))
  }
  theirs <- system.time(
    peer <- stats::optim(1.3 * case[[3]], deviance, method = "BFGS", hessian = TRUE)
  )
  ours <- system.time(fit <- fit_model(model, x, dt = dt, method = "euler"))
  cat(sprintf(
    "%-12s %5.1f times faster; log-likelihood higher by %.2g\n",
    name,
    theirs[["user.self"]] / ours[["user.self"]],
    logLik(fit) + peer$value
  ))
}

# Coverage of the default interval for forecasts from a filter. Prints a line of docs/series.md for
# each case. The truth differs by record: it is the forecast from that record at the true
# parameters.
#
#   Rscript bench/coverage-series.R [replications] [case ...]

library(mcerror)
options(mcerror.threads = 1, cli.progress_show_after = Inf)

ten_days <- value_at_risk(~ -total(r), 0.99, horizon = 10)
noisy_ou <- sde_model(~ kappa * (mu - x), ~sigma, observe = y ~ norm(x, tau))
passage <- probability(~ minimum(x) < 4.2, horizon = 1)
garch <- function(alpha, beta) {
  theta <- c(mu = 0.05, omega = 1 - alpha - beta, alpha = alpha, beta = beta)
  list(model = garch_model(), theta = theta, term = ten_days, n = 1500)
}
ou <- function(tau) {
  theta <- c(kappa = 2, mu = 5, sigma = 1, tau = tau)
  list(model = noisy_ou, theta = theta, term = passage, n = 1000, dt = 0.1, x0 = 5)
}

cases <- list(
  garch = garch(0.08, 0.88),
  garch_near_unit_root = garch(0.08, 0.915),
  sv = list(
    model = sv_model(),
    theta = c(mu = 0.05, sigma = 0.9, phi = 0.95, eta = 0.25),
    term = ten_days,
    n = 1000
  ),
  noisy_ou = ou(0.3),
  ou_with_no_noise = ou(1e-4)
)

# Whether the truth is below, in or above the interval, as -1, 0 or 1, or NA on an error.
verdict <- function(seed, case) {
  source <- as_fit(case$model, case$theta)
  record <- simulate(source, seed = seed, n = case$n, dt = case$dt, x0 = case$x0)$sim_1
  # Importance sampling would triple the time, and these events are not rare.
  ask <- function(fit, ...) {
    as.data.frame(mc_error(fit, case$term, ..., sampling = "sobol", seed = seed))
  }
  tryCatch(
    suppressWarnings({
      found <- ask(fit_model(case$model, record, dt = case$dt))
      known <- fit_model(case$model, record, dt = case$dt, fixed = case$theta)
      truth <- ask(known, tolerance = found$stat_se / 20)$estimate
      (truth > found$upper) - (truth < found$lower)
    }),
    mcerror_error = function(e) {
      message("Seed ", seed, ": ", conditionMessage(e))
      NA
    }
  )
}

args <- commandArgs(trailingOnly = TRUE)
count <- as.integer(c(args, 500)[[1]])
for (name in if (length(args) > 1) args[-1] else names(cases)) {
  seconds <- system.time(found <- vapply(seq_len(count), verdict, 0, cases[[name]]))[[1]]
  shares <- 100 * vapply(c(0, -1, 1), function(side) mean(found == side, na.rm = TRUE), 0)
  figures <- c(name, count, sprintf("%.1f", shares), sum(is.na(found)), round(seconds))
  cat("|", paste(figures, collapse = " | "), "|\n")
}

# The cost of the default interval against Wald's, and of a coverage study on two workers.

library(mcerror)
options(mcerror.threads = 1, cli.progress_show_after = Inf)

seconds <- function(run, times) {
  run()
  system.time(replicate(times, run()))[["user.self"]] / times
}

# Prints a line of docs/intervals.md.
compare <- function(label, times, ...) {
  costs <- sapply(c("wald", "auto"), function(interval) {
    seconds(function() mc_error(..., interval = interval, seed = 1), times)
  })
  solver <- mc_error(..., interval = "wald", seed = 1)$solver[[1]]
  writeLines(sprintf("| %s | %s | %.3f | %.3f |", label, solver, costs[1], costs[2]))
}

dax <- fit_model(gbm_model(), EuStockMarkets[, "DAX"])
compare("DAX Asian call", 30, dax, asian_option(5473.72, 1, 0.04, 12))
compare("the same, 21 strikes", 10, dax, asian_option(seq(4500, 6500, 100), 1, 0.04, 12))
compare("the same, 2,000 strikes", 2, dax, asian_option(4501:6500, 1, 0.04, 12))
compare("DAX maximum, 600 horizons", 2, dax, expected_value(~ maximum(x), 1:600 / 600))

data(danishuni, package = "fitdistrplus")
insurer <- risk_model("pareto", premium = 800)
danish <- fit_model(insurer, danishuni, "Loss", "Date", exposure = 11, truncation = 1)
compare("Danish ruin, 1 and 10 years", 2, danish, ruin_probability(c(1, 10)), x0 = 500)
compare("Danish capital", 2, danish, required_capital(0.005, 1))
compare("lognormal quantile", 20, fit_model(iid_model("lnorm"), rivers), value_at_risk(~x, 0.995))

vasicek <- as_fit(ou_model(), c(kappa = 0.3, mu = 0.05, sigma = 0.02))
rates <- simulate(vasicek, n = 241, dt = 1 / 12, x0 = 0.03, seed = 2)$sim_1
compare("Vasicek bond, calibrated", 5, fit_model(ou_model(), rates, dt = 1 / 12), bond_price(5))

# Give the argument `workers` to time these too.
study <- function(replications) {
  system.time(coverage_study(
    vasicek,
    bond_price(5),
    241,
    1 / 12,
    replications,
    x0 = 0.03,
    seed = 1
  ))
}
for (workers in if ("workers" %in% commandArgs(TRUE)) 1:2) {
  future::plan(future::multisession, workers = workers)
  study(4)
  writeLines(sprintf("%d worker(s): %.1f s", workers, study(150)[["elapsed"]]))
}

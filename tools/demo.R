# Three answers, each from a fitted model. Run by tools/demo.

library(mcerror)
set.seed(1)

report <- function(title, label, answer) {
  cat("\n== ", title, "\n\n", sep = "")
  print(answer)
  cat("\n", label, ": ", format(coef(answer), digits = 5), "\n", sep = "")
}

dax <- fit_model(gbm_model(), EuStockMarkets[, "DAX"])
report(
  "An Asian call on the DAX, from 1,860 daily closes",
  "Asian price",
  mc_error(dax, asian_option(strike = 5473.72, maturity = 1, rate = 0.04, fixings = 12))
)

insurer <- as_fit(brownian_model(), c(mu = 0.5, sigma = 1))
surplus <- simulate(insurer, n = 601, dt = 1 / 12, x0 = 10)$sim_1
report(
  "Ruin within 5 years from a capital of 2, from 50 years of simulated monthly surplus",
  "Ruin probability",
  mc_error(fit_model(brownian_model(), surplus, dt = 1 / 12), ruin_probability(5), x0 = 2)
)

market <- as_fit(cir_model(), c(kappa = 0.5, mu = 0.05, sigma = 0.1))
rates <- simulate(market, n = 481, dt = 1 / 12, x0 = 0.03)$sim_1
report(
  "A 10-year bond under CIR, from 40 years of simulated monthly rates",
  "Bond price",
  mc_error(fit_model(cir_model(), rates, dt = 1 / 12), bond_price(10))
)

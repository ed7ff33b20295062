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

data("danishuni", package = "fitdistrplus")
insurer <- risk_model("pareto", premium = 800)
danish <- fit_model(insurer, danishuni, "Loss", "Date", exposure = 11, truncation = 1)
report(
  "Ruin within a year from a capital of 500, from 2,167 Danish fire claims",
  "Ruin probability",
  mc_error(danish, ruin_probability(1), x0 = 500)
)

market <- as_fit(cir_model(), c(kappa = 0.5, mu = 0.05, sigma = 0.1))
rates <- simulate(market, n = 481, dt = 1 / 12, x0 = 0.03)$sim_1
report(
  "A 10-year bond under CIR, from 40 years of simulated monthly rates",
  "Bond price",
  mc_error(fit_model(cir_model(), rates, dt = 1 / 12), bond_price(10))
)

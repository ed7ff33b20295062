# Coverage of the default interval beside Wald's. Prints a line of docs/intervals.md for each case.
#
#   Rscript bench/coverage.R [replications] [case ...]

library(mcerror)
options(mcerror.threads = 1, cli.progress_show_after = Inf)

exponential_ruin <- function(n) {
  list(
    as_fit(risk_model("exp", premium = 1.5), c(lambda = 1, rate = 1)),
    ruin_probability(Inf),
    n = n,
    x0 = 10,
    truth = exp(-10 / 3) / 1.5
  )
}

lognormal <- as_fit(iid_model("lnorm"), c(meanlog = 0, sdlog = 1))
far <- qlnorm(0.995)

vasicek_bond <- function(months) {
  b <- -expm1(-1.5) / 0.3
  list(
    as_fit(ou_model(), c(kappa = 0.3, mu = 0.05, sigma = 0.02)),
    bond_price(5),
    n = months + 1,
    dt = 1 / 12,
    x0 = 0.03,
    truth = exp((0.05 - 0.02^2 / 0.18) * (b - 5) - 0.02^2 * b^2 / 1.2 - 0.03 * b)
  )
}

cir_bond <- function(kappa, mu, sigma, x0, maturity) {
  h <- sqrt(kappa^2 + 2 * sigma^2)
  d <- 2 * h + (kappa + h) * expm1(h * maturity)
  (2 * h * exp((kappa + h) * maturity / 2) / d)^(2 * kappa * mu / sigma^2) *
    exp(-2 * expm1(h * maturity) / d * x0)
}

stock <- as_fit(gbm_model(), c(mu = 0.08, sigma = 0.2))
asian <- asian_option(strike = 100, maturity = 1, rate = 0.04, fixings = 12)

# GARCH(1, 1) with Student's innovations and the stock's mean and variance. A fall adds `gamma` to
# `alpha`, as in the model of Glosten, Jagannathan and Runkle.
garch_prices <- function(n, alpha = 0.08, beta = 0.88, freedom = 8, gamma = 0) {
  shocks <- rt(n + 499, freedom) * sqrt(1 - 2 / freedom)
  variance <- 1
  for (k in seq_along(shocks)) {
    shocks[[k]] <- sqrt(variance) * shocks[[k]]
    news <- (alpha + gamma * (shocks[[k]] < 0)) * shocks[[k]]^2
    variance <- 1 - alpha - gamma / 2 - beta + news + beta * variance
  }
  100 * exp(cumsum(c(0, 0.06 / 252 + 0.2 / sqrt(252) * shocks[-(1:500)])))
}

# Ten years of claims, whose yearly counts have a mean of 50 and five times that variance.
clustered_claims <- function(n) {
  year <- rep(0:9, rnbinom(10, mu = 50, size = 12.5))
  structure(
    data.frame(time = year + runif(length(year)), value = rexp(length(year))),
    exposure = 10
  )
}

jumping <- sde_model(
  ~ -mu * x,
  ~sigma,
  jumps = compound_poisson(~lambda, ~ norm(eta, 1)),
  lower = c(sigma = 0, lambda = 0)
)

cases <- list(
  ruin_100 = exponential_ruin(100),
  ruin_1000 = exponential_ruin(1000),
  lognormal_tail = list(lognormal, probability(~ x > far), n = 50, truth = 0.005),
  lognormal_quantile = list(lognormal, value_at_risk(~x, 0.995), n = 50, truth = far),
  vasicek_240 = vasicek_bond(240),
  vasicek_600 = vasicek_bond(600),
  asian = list(stock, asian, n = 253, dt = 1 / 252, x0 = 100),
  brownian_ruin = list(
    as_fit(brownian_model(), c(mu = 0.5, sigma = 1)),
    ruin_probability(5),
    n = 121,
    dt = 1 / 12,
    x0 = 2,
    truth = pnorm(-4.5 / sqrt(5)) + exp(-2) * pnorm(0.5 / sqrt(5))
  ),
  lomax_ruin = list(
    as_fit(risk_model("pareto", premium = 13), c(lambda = 10, shape = 3, scale = 2)),
    ruin_probability(1),
    n = 500,
    x0 = 15
  ),
  cir_bond = list(
    as_fit(cir_model(), c(kappa = 0.3, mu = 0.05, sigma = 0.08)),
    bond_price(5),
    n = 601,
    dt = 1 / 12,
    x0 = 0.03,
    truth = cir_bond(0.3, 0.05, 0.08, 0.03, 5)
  ),
  example_5_2 = list(
    as_fit(jumping, c(mu = 0.5, sigma = 0.3, lambda = 2, eta = 0.4)),
    discounted_cost(~x, rate = 0.05, horizon = 5),
    n = 3001,
    dt = 0.1,
    x0 = 1,
    truth = 0.6 * expm1(-2.75) / 0.55 + 1.6 * -expm1(-0.25) / 0.05
  ),
  garch = list(stock, asian, n = 1861, dt = 1 / 252, x0 = 100, generate = garch_prices),
  garch_persistent = list(stock, asian, n = 1001, dt = 1 / 252, x0 = 100, generate = function(n) {
    garch_prices(n, beta = 0.9, freedom = 6)
  }),
  garch_asymmetric = list(stock, asian, n = 2521, dt = 1 / 252, x0 = 100, generate = function(n) {
    garch_prices(n, alpha = 0.02, beta = 0.9, freedom = 10, gamma = 0.1)
  }),
  garch_short_memory = list(stock, asian, n = 757, dt = 1 / 252, x0 = 100, generate = function(n) {
    garch_prices(n, alpha = 0.15, beta = 0.7, freedom = Inf)
  }),
  overdispersed_sample = list(
    as_fit(iid_model("pois"), c(lambda = 5)),
    probability(~ x > 9),
    n = 100,
    truth = ppois(9, 5, lower.tail = FALSE),
    generate = function(n) rnbinom(n, mu = 5, size = 2.5)
  ),
  overdispersed_claims = list(
    as_fit(risk_model("exp"), c(lambda = 50, rate = 1)),
    expected_value(~loss, horizon = 1),
    n = 500,
    truth = 50,
    generate = clustered_claims
  )
)

arguments <- commandArgs(trailingOnly = TRUE)
replications <- if (length(arguments) > 0) as.numeric(arguments[[1]]) else 1000
for (name in if (length(arguments) > 1) arguments[-1] else names(cases)) {
  settings <- list(replications = replications, interval = c("auto", "wald"), seed = 1)
  table <- as.data.frame(do.call(coverage_study, c(cases[[name]], settings)))
  cells <- with(
    table,
    sprintf("%.1f | %.1f, %.1f | %.3g", 100 * coverage, 100 * below, 100 * above, median_width)
  )
  cells <- c(name, replications, table$failures[[1]], cells)
  writeLines(paste("|", paste(cells, collapse = " | "), "|"))
}

# Shimizu's Examples 5.2 and 5.3, from simulated discrete data through each likelihood to
# mc_error(): is the reported stat_se the spread of the estimates, and is the error normal?
# Usage: Rscript bench/jump-errors.R [DATA_SETS]

library(mcerror)
options(mcerror.threads = 1)
sets <- as.integer(c(commandArgs(trailingOnly = TRUE), 500)[[1]])

examples <- list(
  `5.2` = list(
    model = sde_model(~ -mu * x, ~sigma, compound_poisson(~lambda, ~ norm(eta, 1))),
    theta = c(mu = 0.5, sigma = 0.3, lambda = 2, eta = 0.4),
    functional = discounted_cost(~x, rate = 0.05, horizon = 5),
    x0 = 1,
    truth = 6.0572053,
    methods = c("mixture", "fourier", "threshold")
  ),
  `5.3` = list(
    model = sde_model(~mu, ~sigma, compound_poisson(~2, ~ exp(rate = 2), ~ eta * z)),
    theta = c(mu = 1, sigma = 0.5, eta = -0.8),
    functional = ruin_probability(horizon = 5),
    x0 = 2,
    truth = 0.20189244,
    methods = c("fourier", "threshold")
  )
)

study <- function(example, method) {
  truth <- as_fit(example$model, example$theta)
  rows <- lapply(seq_len(sets), function(seed) {
    data <- simulate(truth, seed = seed, n = 4001, dt = 0.05, x0 = example$x0)[[1]]
    tryCatch(
      {
        fit <- fit_model(example$model, data, dt = 0.05, method = method, start = example$theta)
        as.data.frame(mc_error(
          fit,
          example$functional,
          example$x0,
          interval = "wald",
          paths = 8192,
          seed = seed
        ))
      },
      mcerror_error = function(e) NULL
    )
  })
  table <- do.call(rbind, rows)
  z <- (table$estimate - example$truth) / table$stat_se
  data.frame(
    method,
    sets = nrow(table),
    se_over_spread = mean(table$stat_se) / sd(table$estimate),
    bias_over_spread = (mean(table$estimate) - example$truth) / sd(table$estimate),
    z_sd = sd(z),
    z_skew = mean(scale(z)^3),
    within_1.96 = mean(abs(z) < 1.96)
  )
}

for (name in names(examples)) {
  for (method in examples[[name]]$methods) {
    print(cbind(example = name, study(examples[[name]], method)), digits = 3, row.names = FALSE)
  }
}

# Coverage of the default interval for the extinction risk of logistic growth that is seen once a
# year, beside that from Euler's likelihood. Records come from the equation's solution along 200
# Brownian steps a year.
#
#   Rscript bench/coverage-coarse.R [replications] [years] [method ...]

library(mcerror)
options(mcerror.threads = 1, cli.progress_show_after = Inf)

arguments <- commandArgs(trailingOnly = TRUE)
replications <- if (length(arguments) > 0) as.numeric(arguments[[1]]) else 500
years <- if (length(arguments) > 1) as.numeric(arguments[[2]]) else 200

model <- sde_model(~ r * x * (1 - x / K), ~ sigma * x, lower = c(sigma = 0))
extinction <- ruin_probability(20, 60)
known <- as_fit(model, c(r = 0.8, K = 100, sigma = 0.2))
truth <- as.data.frame(mc_error(known, extinction, x0 = 100))$estimate

next_year <- function(x, year) {
  growth <- exp(cumsum(c(0, rnorm(200, 0.78 / 200, 0.2 / sqrt(200)))))
  x * growth[[201]] / (1 + x * 0.008 * mean(growth[-1] + growth[-201]) / 2)
}

for (method in if (length(arguments) > 2) arguments[-(1:2)] else c("auto", "euler")) {
  sides <- vapply(
    seq_len(replications),
    function(seed) {
      set.seed(seed)
      record <- Reduce(next_year, seq_len(years - 1), 100, accumulate = TRUE)
      answer <- mc_error(fit_model(model, record, dt = 1, method = method), extinction, x0 = 100)
      ends <- confint(answer)
      (truth > ends[[2]]) - (truth < ends[[1]])
    },
    0
  )
  cat(sprintf(
    "%s: %.1f%% of %d intervals cover %.4f; %d are too low and %d too high.\n",
    method,
    100 * mean(sides == 0),
    replications,
    truth,
    sum(sides > 0),
    sum(sides < 0)
  ))
}

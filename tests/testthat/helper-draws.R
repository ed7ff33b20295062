# Random numbers for generated problems.

log_uniform <- function(low, high) exp(stats::runif(1, log(low), log(high)))

# How often the estimate plus or minus 1.96 mc_se covers the known value, across seeds, on default
# sampling with the paths given. Cases whose grid has a bias are left out.
# Usage: Rscript bench/error-bars.R [SEEDS] [PATHS], from the package's root

library(mcerror)
options(mcerror.threads = 1)
settings <- replace(c(200, 2^13), seq_along(commandArgs(TRUE)), as.numeric(commandArgs(TRUE)))
known <- utils::read.csv("tests/testthat/known-values.csv")

for (rows in split(known, factor(known$case, unique(known$case)))) {
  field <- function(column) eval(str2lang(rows[[column]][[1]]))
  fit <- as_fit(field("model"), field("coef"))
  run <- function(seed) {
    mc_error(fit, field("functional"), field("x0"), paths = settings[[2]], seed = seed)$table
  }
  if (run(1)$grid_bias != 0) {
    next
  }
  table <- do.call(rbind, lapply(seq_len(settings[[1]]), run))
  truth <- rows$value[rows$quantity == "estimate"]
  # The known values have eight digits.
  covered <- abs(table$estimate - truth) <= 1.96 * table$mc_se + 5e-8 * abs(truth)
  cat(sprintf("%-30s %5.1f%%\n", rows$case[[1]], 100 * mean(covered)))
}

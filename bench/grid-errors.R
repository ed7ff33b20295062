# Whether the grid solver's grid_bias is a true account of its error, on random problems whose
# answers are known without the package. The tolerances take turns: the default, 1e-3 of the value,
# and 1e-6 of it.
# Usage: Rscript bench/grid-errors.R [problems of each kind] [first seed] [kinds, as a pattern]

library(mcerror)
options(mcerror.threads = 1, width = 160)
source("tests/testthat/helper-grid.R")
args <- c(commandArgs(trailingOnly = TRUE), NA, NA, NA)
each <- if (is.na(args[[1]])) 30L else as.integer(args[[1]])
first <- if (is.na(args[[2]])) 20001L else as.integer(args[[2]])
kinds <- grep(if (is.na(args[[3]])) "" else args[[3]], names(grid_problems), value = TRUE)

runs <- expand.grid(seed = first + seq_len(each) - 1L, kind = kinds, stringsAsFactors = FALSE)
found <- Map(runs$kind, runs$seed, f = function(kind, seed) {
  set.seed(seed)
  problem <- grid_problems[[kind]]()
  tryCatch(
    try_grid_problem(problem, list(NULL, 1e-3, 1e-6)[[seed %% 3 + 1]]),
    mcerror_error = function(e) {
      cat(kind, seed, "is passed on:", gsub("\\s+", " ", conditionMessage(e)), "\n")
      rep(NA_real_, 5)
    }
  )
})
runs[c("truth", "error", "bias", "slope_error", "seconds")] <- do.call(rbind, found)
# The truths have about eleven digits.
runs$ratio <- pmax(abs(runs$error) - 1e-11 * abs(runs$truth), 0) / pmax(abs(runs$bias), 1e-300)

summary_of <- function(own) {
  solved <- own[!is.na(own$truth), ]
  data.frame(
    problems = nrow(own),
    solved = nrow(solved),
    within_twice = sum(solved$ratio <= 2),
    worst_ratio = max(solved$ratio, 0),
    median_error = median(abs(solved$error / solved$truth)),
    worst_gradient = max(solved$slope_error, 0),
    least_value = min(abs(solved$truth), Inf),
    median_ms = 1e3 * median(solved$seconds),
    most_ms = 1e3 * max(solved$seconds, 0)
  )
}
print(do.call(rbind, lapply(c(split(runs, runs$kind), list(all = runs)), summary_of)), digits = 2)
doubtful <- which(runs$ratio > 1 | runs$slope_error > 2e-3)
if (length(doubtful) > 0) {
  print(runs[doubtful, ], digits = 3, row.names = FALSE)
}

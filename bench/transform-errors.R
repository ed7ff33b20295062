# The transform solver's true error against the one that it reports, on random problems whose
# answers are known without it (tests/testthat/helper-transform.R).
# Usage, from the package's root: Rscript bench/transform-errors.R [FIRST_SEED] [PROBLEMS] [KIND]
# Half of the problems have the default tolerance, and half a random one.

library(mcerror)
options(mcerror.threads = 1)
helpers <- new.env()
for (name in c("draws", "transform")) {
  sys.source(sprintf("tests/testthat/helper-%s.R", name), helpers)
}
args <- commandArgs(trailingOnly = TRUE)
given <- function(k, otherwise) if (length(args) >= k) args[[k]] else otherwise
seeds <- as.integer(given(1, 500001)) + seq_len(as.integer(given(2, 700))) - 1
kinds <- grep(given(3, ""), names(helpers$transform_generators), value = TRUE)

one_problem <- function(seed) {
  set.seed(seed)
  kind <- kinds[[1 + seed %% length(kinds)]]
  case <- helpers$transform_generators[[kind]]()
  size <- abs(case$truth(as.list(case$coef)))
  tolerance <- if (runif(1) < 0.5 && size > 0) size * helpers$log_uniform(1e-7, 1e-2)
  found <- tryCatch(
    helpers$solve_transform_case(case, tolerance = tolerance),
    mcerror_solver = function(e) {
      cat("seed", seed, kind, gsub("\\s+", " ", conditionMessage(e)), "\n")
      list(estimate = NA, truth = NA, bias = NA, gradient_error = NA)
    }
  )
  data.frame(seed, kind, is_default = is.null(tolerance), found)
}

found <- do.call(rbind, lapply(seeds, one_problem))
error <- abs(found$estimate - found$truth)
# The truths themselves are good to about nine digits.
found$ratio <- pmax(error - 1e-9 * abs(found$truth), 0) / (abs(found$bias) + 1e-300)
found$relative <- ifelse(error == 0, 0, error / abs(found$truth))
summarise <- function(rows) {
  solved <- rows[!is.na(rows$estimate), ]
  data.frame(
    problems = nrow(rows),
    resolved = nrow(solved),
    within_2 = sum(solved$ratio <= 2),
    worst_ratio = max(solved$ratio),
    worst_default_error = max(0, solved$relative[solved$is_default]),
    worst_default_gradient = max(0, solved$gradient_error[solved$is_default])
  )
}
options(width = 130)
print(do.call(rbind, lapply(c(split(found, found$kind), list(all = found)), summarise)), digits = 2)
odd <- which(found$ratio > 2 | found$gradient_error > 2e-3)
if (length(odd) > 0) {
  print(found[odd, ], digits = 8)
}

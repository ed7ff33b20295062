# Draws problems from the grammar of the tests, and counts how their checks come out.
# Usage: Rscript bench/generative.R [FIRST_SEED [COUNT]]

library(mcerror)
options(mcerror.threads = 1, cli.progress_show_after = 1e6)
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
helpers <- new.env(parent = asNamespace("mcerror"))
for (file in c("helper-draws.R", "helper-answer.R", "helper-generative.R")) {
  sys.source(file.path(here, "..", "tests", "testthat", file), helpers)
}

args <- as.numeric(commandArgs(trailingOnly = TRUE))
seeds <- c(args, 1e6)[[1]] + seq_len(c(args[-1], 2000)[[1]]) - 1
rows <- lapply(seeds, function(seed) {
  setTimeLimit(cpu = as.numeric(Sys.getenv("PROBLEM_SECONDS", "120")))
  row <- helpers$check_generated(seed)
  setTimeLimit()
  if (row$outcome != "held" || row$seconds > 3) {
    writeLines(strtrim(do.call(paste, format(row, digits = 2)), 200))
  }
  row
})
rows <- do.call(rbind, rows)
print(addmargins(table(
  rows$property,
  factor(rows$outcome, c("held", "warned", "refused", "wrong"))
)))
cat(sprintf(
  "%.0f s in all; the median problem took %.2f s\n",
  sum(rows$seconds),
  median(rows$seconds)
))

# Runs lintr on all R code, and codetools on the installed package. Run by tools/lint.

library(mcerror)
library(testthat)

# The usage linter looks names up from the global environment, so it must see the tests' helpers.
helpers <- new.env(parent = asNamespace("mcerror"))
invisible(source_test_helpers("tests/testthat", helpers))

findings <- character()
codetools::checkUsagePackage(
  "mcerror",
  report = function(text) findings <<- c(findings, text),
  suppressPartialMatchArgs = FALSE,
  # It cannot see what a message interpolates. lintr has the same check, and takes exceptions.
  suppressLocalUnused = TRUE
)

# R keeps the last of two definitions without a word.
assigned <- unlist(lapply(list.files("R", full.names = TRUE), function(file) {
  lapply(parse(file), function(code) if (rlang::is_call(code, "<-")) deparse1(code[[2]]))
}))
findings <- c(findings, sprintf("%s is defined twice\n", assigned[duplicated(assigned)]))
cat(findings, sep = "")

folders <- c("R", "tests", "bench", "tools", "vignettes")
files <- list.files(folders, "[.](R|Rmd)$", recursive = TRUE, full.names = TRUE)
lints <- parallel::mclapply(setdiff(files, "R/RcppExports.R"), function(file) {
  if (startsWith(file, "tests/")) {
    list2env(as.list(helpers), globalenv())
    on.exit(rm(list = names(helpers), envir = globalenv()))
  }
  describe <- function(lint) {
    sprintf("%s:%d: [%s] %s", file, lint$line_number, lint$linter, lint$message)
  }
  vapply(lintr::lint(file), describe, "")
})
writeLines(as.character(unlist(lints)))
quit(status = as.integer(length(findings) + length(unlist(lints)) > 0))

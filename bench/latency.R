# The time that the README's two lines take, and the memory that more paths take. Each figure comes
# from a new R process, so nothing is compiled beforehand. Memory is read from Linux's /proc.
# Usage: Rscript latency.R

in_new_process <- function(code) {
  script <- tempfile(fileext = ".R")
  on.exit(unlink(script))
  writeLines(c("library(mcerror)", deparse(code)), script)
  as.numeric(system2(file.path(R.home("bin"), "Rscript"), shQuote(script), stdout = TRUE))
}

two_lines <- function(...) {
  option <- quote(asian_option(strike = 5473.72, maturity = 1, rate = 0.04, fixings = 12))
  bquote(
    {
      fit <- fit_model(gbm_model(), EuStockMarkets[, "DAX"])
      answer <- mc_error(fit, .(option), ..(list(...)))
    },
    splice = TRUE
  )
}

peak_megabytes <- function(paths) {
  in_new_process(bquote({
    .(two_lines(paths = paths))
    peak <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
    cat(as.numeric(gsub("[^0-9]", "", peak)) / 1024)
  }))
}

seconds <- replicate(5, in_new_process(bquote(cat(system.time(.(two_lines()))[["elapsed"]]))))
figures <- data.frame(
  check = c("first fit and answer, median seconds of 5", "peak MB, 1e7 paths less 1e4"),
  measured = c(median(seconds), peak_megabytes(1e7) - peak_megabytes(1e4)),
  limit = c(0.25, 50)
)
print(figures, digits = 3, row.names = FALSE)
quit(status = as.integer(any(figures$measured > figures$limit)))

# The R packages that DESCRIPTION asks for and that are absent or too old. Run by tools/setup.
# Usage: Rscript tools/packages.R debian|cran minimal|all
#   debian  prints their Debian names
#   cran    installs them from CRAN

linters <- c("codetools", "cyclocomp", "lintr (>= 3.0.0)")

# Tests that use these are skipped without them.
too_slow_to_build <- "yuima"

declared <- function(fields) {
  text <- read.dcf("DESCRIPTION", fields)
  entries <- trimws(unlist(strsplit(text[!is.na(text)], ",")))
  entries[nzchar(entries)]
}

absent <- function(entries) {
  names <- sub("[[:space:](].*", "", entries)
  oldest <- ifelse(grepl(">=", entries), gsub(".*>=|[[:space:])]", "", entries), "0.0")
  is_there <- function(name, version) {
    name == "R" || (nzchar(system.file(package = name)) && packageVersion(name) >= version)
  }
  unique(names[!mapply(is_there, names, oldest)])
}

# R leaves the user's library off its search path until the folder exists.
ensure_writable_library <- function() {
  if (file.access(.libPaths()[[1]], 2) != 0) {
    own <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][[1]]
    dir.create(own, recursive = TRUE, showWarnings = FALSE)
    .libPaths(c(own, .libPaths()))
  }
}

install_from_cran <- function(entries) {
  ensure_writable_library()
  needed <- function() setdiff(absent(entries), too_slow_to_build)
  if (length(needed()) > 0) {
    if (!any(getOption("repos") != "@CRAN@")) {
      chooseCRANmirror(ind = 1, local.only = TRUE)
    }
    install.packages(needed(), Ncpus = max(parallel::detectCores(), 1, na.rm = TRUE))
  }
  if (length(needed()) > 0) {
    stop("Could not install ", toString(needed()), call. = FALSE)
  }
}

args <- commandArgs(trailingOnly = TRUE)
entries <- c(
  declared(c("Depends", "Imports", "LinkingTo")),
  if (args[[2]] == "all") c(declared("Suggests"), linters)
)
switch(
  args[[1]],
  debian = writeLines(sprintf("r-cran-%s", tolower(absent(entries)))),
  cran = install_from_cran(entries)
)

# Checks that the files of R/ keep to their layers (docs/architecture.md). Run by tools/lint.
# Usage: Rscript tools/layers.R [FOLDER]

layers <- c(
  "util",
  "engine",
  "expr",
  "law",
  "model",
  "functional",
  "path",
  "solve",
  "data",
  "lik",
  "fit",
  "interval",
  "process",
  "api",
  "methods"
)
largest_cycle <- 4

# These two have the names that Rcpp and roxygen give them.
named_by_tools <- c(RcppExports = "engine", `mcerror-package` = "api")

layer_of <- function(file) {
  stem <- tools::file_path_sans_ext(file)
  match(
    if (stem %in% names(named_by_tools)) named_by_tools[[stem]] else sub("-.*", "", stem),
    layers
  )
}

# The names that `code` takes from outside itself. Code inside node() and bquote() counts too.
free_names <- function(code, bound = character()) {
  if (is.symbol(code)) {
    return(setdiff(as.character(code), bound))
  }
  if (!is.call(code) && !is.pairlist(code)) {
    return(character())
  }
  parts <- as.list(code)
  head <- if (is.call(code) && is.symbol(code[[1]])) as.character(code[[1]]) else ""
  if (head == "function") {
    locals <- suppressWarnings(codetools::findFuncLocals(code[[2]], code[[3]]))
    bound <- c(bound, names(code[[2]]), locals)
  }
  parts <- switch(head, `$` = , `@` = parts[2], `::` = , quote = , `~` = list(), parts)
  unique(unlist(lapply(parts, free_names, bound), use.names = FALSE))
}

# A row for each name that one file takes from another.
find_uses <- function(folder) {
  files <- list.files(folder, "[.]R$")
  code <- lapply(file.path(folder, files), parse, keep.source = FALSE)
  defined <- lapply(code, function(statements) {
    assignments <- Filter(function(x) is.call(x) && identical(x[[1]], quote(`<-`)), statements)
    vapply(assignments, function(x) deparse1(x[[2]]), "")
  })
  home <- stats::setNames(rep(files, lengths(defined)), unlist(defined))
  used <- lapply(code, function(statements) {
    intersect(unlist(lapply(statements, free_names)), names(home))
  })
  uses <- data.frame(from = rep(files, lengths(used)), name = as.character(unlist(used)))
  uses$to <- unname(home[uses$name])
  uses[uses$from != uses$to, ]
}

# The sets of files that all reach one another.
find_cycles <- function(uses) {
  files <- union(uses$from, uses$to)
  reach <- matrix(diag(length(files)), length(files), dimnames = list(files, files))
  reach[cbind(uses$from, uses$to)] <- 1
  for (doubling in seq_len(ceiling(log2(length(files) + 1)))) {
    reach <- sign(reach %*% reach)
  }
  unique(lapply(files, function(file) files[reach[file, ] * reach[, file] > 0]))
}

folder <- c(commandArgs(trailingOnly = TRUE), "R")[[1]]
files <- list.files(folder, "[.]R$")
rank <- vapply(files, layer_of, 0L)
uses <- find_uses(folder)
upward <- uses[which(rank[uses$from] < rank[uses$to]), ]
cycles <- Filter(function(cycle) length(cycle) > largest_cycle, find_cycles(uses))
faults <- c(
  sprintf("%s is in no layer", files[is.na(rank)]),
  sprintf("%s uses %s, from the higher layer of %s", upward$from, upward$name, upward$to),
  sprintf("A cycle of %d files: %s", lengths(cycles), vapply(cycles, toString, ""))
)
writeLines(faults)
quit(status = as.integer(length(faults) > 0))

# The points at which a formula steps or kinks, such as the times at which a condition on t changes.

# A program that finds where the list `roots` steps or kinks in the leaf `along`, or NULL if it does
# so nowhere. A condition that reads any other column, state or input has no fixed place, and is
# left out.
compile_breaks <- function(roots, along) {
  switches <- Filter(function(x) reads_only(x, along), switches_of(roots, along))
  if (length(switches) == 0) {
    return(NULL)
  }
  guides <- switches_of(switches, along, landmarks = TRUE)
  column <- list(leaf("column", "x"))
  outputs <- lapply(c(guides, switches), replace_nodes, list(along), column)
  c(compile_rows(outputs), list(guides = length(guides)))
}

# Whether `x` varies with the leaf `along`, and with nothing else but parameters.
reads_only <- function(x, along) {
  moving <- Filter(function(y) y$op %in% c("column", "state", "input"), reachable(list(x)))
  identical(keys_of(moving), along$key)
}

# The increasing break points strictly inside `range`, at the parameters' `values`.
breaks_in <- function(program, values, range, settings = engine_settings()) {
  if (is.null(program)) {
    return(numeric())
  }
  bound <- bind_externals(program, values)
  cpp_find_breaks(bound$program, bound$values, program$guides, range[[1]], range[[2]], settings)
}

# The correlation of a model's Brownian motions: a list matrix of expressions, or NULL.

read_correlation <- function(correlation, states) {
  if (is.null(correlation)) {
    return(NULL)
  }
  count <- length(states)
  if (!is.matrix(correlation) && count == 2) {
    correlation <- matrix(list(1, correlation, correlation, 1), 2)
  }
  if (count == 1 || !is.matrix(correlation) || any(dim(correlation) != count)) {
    abort_mcerror(
      "{.arg correlation} needs several states, and a row and a column for each of the {count}.",
      "bad_correlation"
    )
  }
  correlation <- in_state_rows(correlation, states)
  entries <- matrix(lapply(correlation, correlation_entry), count)
  alike <- function(a, b) isTRUE(all.equal(a, b))
  if (
    !all(mapply(alike, entries, t(entries))) ||
      !all(vapply(entries[row(entries) == col(entries)], alike, NA, 1))
  ) {
    abort_mcerror(
      "{.arg correlation} must be symmetric, with 1 on its diagonal.",
      "bad_correlation"
    )
  }
  if (length(names_in(entries)) == 0) {
    check_correlation_values(entries, numeric())
  }
  entries
}

# A matrix with names is read by them. Names on one side alone serve for both, as it is symmetric.
in_state_rows <- function(correlation, states) {
  rows <- rownames(correlation) %||% colnames(correlation) %||% states
  columns <- colnames(correlation) %||% rows
  if (!setequal(rows, states) || !setequal(columns, states)) {
    abort_mcerror(
      c(
        "{.arg correlation} has the names {.val {union(rows, columns)}}, which are not the states.",
        i = "Name its rows and columns {.val {states}}, or leave them unnamed in that order."
      ),
      "bad_correlation"
    )
  }
  correlation[match(states, rows), match(states, columns)]
}

# Text is a number or a parameter's name, and is never parsed.
correlation_entry <- function(entry) {
  if (rlang::is_string(entry) && nzchar(entry)) {
    number <- suppressWarnings(as.numeric(entry))
    if (is.na(number) && make.names(entry) == entry) {
      return(as.name(entry))
    }
    entry <- if (is.na(number)) entry else number
  }
  read_formula(entry, "correlation")
}

check_correlation_values <- function(entries, values) {
  numbers <- matrix(with_graph(vapply(entries, parse_expr, 0, as.list(values))), nrow(entries))
  if (!all(is.finite(numbers)) || min(eigen(numbers, TRUE, TRUE)$values) < -1e-10) {
    abort_mcerror(
      c(
        "{.arg correlation} is not a correlation matrix: it is not positive semidefinite.",
        i = "Each entry must lie between -1 and 1, and they must be possible together."
      ),
      "bad_correlation"
    )
  }
}

# The rows of Cholesky's factor, on the graph, so that they can be differentiated.
correlation_loadings <- function(entries, count, parameters) {
  rows <- rep(list(rep(list(0), count)), count)
  for (i in seq_len(count)) {
    for (j in seq_len(i)) {
      entry <- if (is.null(entries)) as.double(i == j) else parse_expr(entries[[i, j]], parameters)
      rest <- node_sub(entry, sum_of_products(rows[[i]], rows[[j]]))
      rows[[i]][[j]] <- if (i == j) {
        node(sqrt(pmax(rest, 0)))
      } else {
        if_less(1e-7, rows[[j]][[j]], node(rest / rows[[j]][[j]]), 0)
      }
    }
  }
  rows
}

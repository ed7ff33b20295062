# Batches of paths, and the samples that sum them up (src/engine/accumulator.h).

group_sizes <- function(paths, groups = the$engine$groups) {
  (paths + groups - seq_len(groups)) %/% groups
}

# `means` has a row for each group of paths, and a column for each quantity: every term's value,
# then every term's first derivative, and so on. `scatter` is NA where single paths were not seen.
new_batch <- function(sizes, means, scatter = NA_real_) {
  list(sizes = sizes, means = means, scatter = rep_len(scatter, ncol(means)))
}

merge_batches <- function(earlier, later) {
  if (is.null(earlier)) later else cpp_merge_batches(earlier, later)
}

# The columns of the terms `which`, out of `count`, among `columns` in all.
term_columns <- function(which, count, columns) {
  which + rep(seq(0, columns - 1, count), each = length(which))
}

pick_batch <- function(batch, which, count) {
  columns <- term_columns(which, count, ncol(batch$means))
  new_batch(batch$sizes, batch$means[, columns, drop = FALSE], batch$scatter[columns])
}

# The `mean`, `se` and other figures of each column of one batch.
summarise_batch <- function(batch) cpp_summarise(list(batch), rep(Inf, ncol(batch$means)), FALSE)

# What paths have shown of some terms. The figures of src/engine/accumulator.h are matrices with a
# row for each term, and a column for the value and each derivative. Besides those:
#   rows        the terms'
#   can_vary    whether paths could have given other values, so that agreement proves nothing
#   baseline    the value that most paths give, or 0
#   is_searched whether tilts have been tried
#   thinness    for a rare term, the root of how many times too few paths carry it
#   is_flat     as in an estimate
#   root_error  the relative error that a quantile's own error puts in its gradient
new_sample <- function(
  summary,
  rows,
  can_vary = TRUE,
  baseline = 0,
  is_flat = FALSE,
  root_error = 0
) {
  figures <- setdiff(names(summary), c("deviations", "bias_deviations"))
  summary[figures] <- lapply(summary[figures], matrix, nrow = length(rows))
  c(
    summary,
    list(
      rows = rows,
      can_vary = can_vary,
      baseline = rep_len(baseline, length(rows)),
      is_searched = FALSE,
      thinness = 0,
      is_flat = is_flat,
      root_error = root_error
    )
  )
}

# The upper tail of weighted `values`, in the engine's groups (src/engine/sample.h).
read_tail <- function(values, probability, weights = numeric()) {
  cpp_read_tail(values, weights, probability, min(the$engine$groups, length(values)), 30L)
}

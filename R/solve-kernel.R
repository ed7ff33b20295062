# Kernels for the derivative of an inequality at the horizon (Liu and Hong 2011), and their audit.

# Below this share of its first bandwidth, a kernel gives way to differences.
narrowest_kernel <- 1 / 300

kernel_stage <- function() {
  new_stage(
    "kernel",
    applies = function(run) !is.null(run$plan$gaps),
    tune = tune_bandwidths,
    extend_graph = function(ending, path, request) {
      terms <- Map(kernel_term, ending$comparisons, seq_along(ending$comparisons))
      replace(ending, "shadow", list(Reduce(node_add, terms, ending$shadow)))
    },
    each_batch = TRUE
  )
}

# Has the derivative rise * kernel(gap) * d(gap). The kernel has no second moment, so its bias falls
# as the fourth power of the bandwidth.
kernel_term <- function(comparison, k) {
  bandwidth <- leaf("column", k, "bandwidth")
  square <- node((comparison$gap / bandwidth)^2)
  kernel <- node(15 / 32 * (1 - square) * (3 - 7 * square) / bandwidth)
  node_mul(stop_gradient(if_less(square, 1, node_mul(kernel, comparison$rise), 0)), comparison$gap)
}

tune_bandwidths <- function(run, paths) {
  part <- run$plan$gaps
  kernels <- run$plan$kernels[run$terms$family]
  size <- floor(max(min(paths / 16, 2^21 / sum(kernels + 1), 2^17), 2048))
  pilot <- keep_pilot(run, part, size)
  for (k in seq_len(max(kernels))) {
    own <- which(kernels >= k)
    before <- pilot$offsets[own]
    widths <- cpp_kernel_bandwidths(pilot$kept, before + k, before + part$width, paths)
    if (anyNA(widths)) {
      return(without_kernels(run))
    }
    run$terms$columns$bandwidth[[k]][own] <- widths * run$narrowing[own]
  }
  run
}

without_kernels <- function(run) replan(run, may_smooth = FALSE, may_invert = FALSE)

# The run's terms and then, if it has kernels, each again at half its bandwidths.
with_halved_kernels <- function(run) {
  terms <- run$terms
  if (is.null(run$plan$gaps)) {
    return(terms)
  }
  count <- length(terms$row)
  terms <- pick_run_terms(terms, rep(seq_len(count), 2))
  terms$columns$bandwidth <- lapply(terms$columns$bandwidth, `*`, rep(c(1, 0.5), each = count))
  terms
}

# A kernel is right only while the density and the rise are smooth across it. Where they are not,
# halving the bandwidth moves the derivative. `gradient` has the run's derivatives, and `change` the
# summary of what halving does to them. Returns NULL if all is well, or else a mended run.
audit_kernels <- function(run, gradient, change) {
  allowed <- thresholds$audit_errors * change$se + thresholds$audit_share * abs(gradient)
  fails <- rowSums(matrix(abs(change$mean) > allowed, nrow(gradient))) > 0
  if (!any(fails)) {
    return(NULL)
  }
  run$narrowing[fails] <- run$narrowing[fails] / 4
  if (min(run$narrowing) < narrowest_kernel) without_kernels(run) else restart(run)
}

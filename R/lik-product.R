# The objective of independent parts that share no parameter. Its terms are theirs, part after part.

product_objective <- function(parts, parameters) {
  gather <- function(field) unlist(unname(lapply(parts, `[[`, field)))
  new_objective(
    parameters = parameters,
    lower = gather("lower")[parameters],
    upper = gather("upper")[parameters],
    data = parts,
    rows = sum(gather("rows")),
    scores = product_scores,
    sums = product_sums,
    dependent = parts[[1]]$dependent,
    method = parts[[1]]$method,
    jumps = gather("jumps"),
    thresholds = gather("thresholds"),
    kinked = any(gather("kinked")),
    rounding = max(gather("rounding")),
    parts = parts,
    hints = lapply(parts, `[[`, "hints")
  )
}

product_scores <- function(parts, theta, settings) {
  blocks <- lapply(unname(parts), function(part) {
    own <- match(part$parameters, names(theta))
    block <- matrix(0, part$rows, length(theta) + 1)
    block[, c(own, ncol(block))] <- row_scores(part, theta[own], settings)
    block
  })
  do.call(rbind, blocks)
}

product_sums <- function(parts, theta, settings) {
  last <- nrow(theta) + 1
  sums <- matrix(0, last, ncol(theta))
  for (part in parts) {
    own <- match(part$parameters, rownames(theta))
    found <- log_likelihood(part, theta[own, , drop = FALSE], settings)
    sums[own, ] <- found$gradient
    sums[last, ] <- sums[last, ] + found$value
  }
  sums
}

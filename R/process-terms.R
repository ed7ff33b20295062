# What one step adds to the sums of an MLE-process: its score in each parameter, then the lower
# triangle of its information, by columns. `even_step` is the step's length if all are equal.

compile_process <- function(process) {
  remember(process_key(process, "terms"), {
    law <- process_law(process)
    scores <- gradient_of(law$density, leaves("parameter", process$free))
    information <- information_terms(law, process$free)
    list(
      program = compile_rows(c(scores, information)),
      method = law$method,
      positive = law$positive,
      has_cycles = length(frequencies_of(compile_features(law$density, process$free))) > 0
    )
  })
}

process_transition <- function(process) {
  if (compile_process(process)$method == "exact") {
    "exact"
  } else if (is.null(process$transition)) {
    "Euler"
  } else {
    "bridge"
  }
}

process_key <- function(process, what) {
  list(what, process$model, process$fixed, process$likelihood, is.null(process$even_step))
}

process_law <- function(process) {
  transition_law(process$model, process$fixed, process$likelihood, !is.null(process$even_step))
}

# The values of a process's programs at `theta`, a vector or a matrix with a column for each point.
process_values <- function(process, theta) with_constants(theta, step_constants(process$even_step))

# A matrix of the terms at `theta` for each step of the `table`. A transition with substeps has no
# information in closed form, and takes the outer product of its scores.
step_terms <- function(process, kit, theta, table) {
  if (is.null(process$transition)) {
    return(map_rows(kit$program, process_values(process, theta), table, kit$settings))
  }
  with_products(substep_scores(transition_data(process, table), theta, kit$settings))
}

# Their sums.
summed_terms <- function(process, kit, theta, table) {
  if (is.null(process$transition)) {
    sum_rows(kit$program, process_values(process, theta), table, kit$settings)[, 1]
  } else {
    colSums(step_terms(process, kit, theta, table))
  }
}

transition_data <- function(process, table) {
  data <- substep_data(process$model, process$fixed, table, process$even_step)
  replace(data, "transition", list(process$transition))
}

# The terms, from a matrix with the scores and then the log-density.
with_products <- function(scores) {
  size <- ncol(scores) - 1
  pairs <- which(lower.tri(diag(size), diag = TRUE), arr.ind = TRUE)
  columns <- function(k) scores[, k, drop = FALSE]
  cbind(columns(seq_len(size)), columns(pairs[, 1]) * columns(pairs[, 2]))
}

# Fisher's information given the step's start: a weighted outer product for each of two orthogonal
# parameters of its law. A noncentral chi-squared law has none in closed form, and takes that of the
# gamma law with its mean and variance, which it equals at zero and approaches far from zero.
information_terms <- function(law, free) {
  if (is.null(law$normal)) {
    shape <- node(law$skewed$mean^2 / law$skewed$variance)
    moments <- list(law$skewed$mean, shape)
    weights <- node(list(1 / law$skewed$variance, trigamma(shape) - 1 / shape))
  } else {
    moments <- law$normal
    weights <- node(list(exp(-law$normal$log_sd)^2, 2))
  }
  derivatives <- lapply(moments, gradient_of, leaves("parameter", free))
  along <- function(j) lapply(derivatives, `[[`, j)
  pairs <- which(lower.tri(diag(length(free)), diag = TRUE), arr.ind = TRUE)
  Map(
    function(i, j) sum_of_products(Map(node_mul, weights, along(j)), along(i)),
    pairs[, 1],
    pairs[, 2]
  )
}

information_in <- function(sums, size) {
  information <- matrix(0, size, size)
  information[lower.tri(information, diag = TRUE)] <- sums[-seq_len(size)]
  information + t(information) - diag(diag(information), size)
}

# The scoring `step` that `sums` ask for, its squared length in standard errors (`distance`), and
# the `covariance`. All are NaN if the information is singular.
scoring_step <- function(sums, size) {
  covariance <- invert_information(information_in(sums, size)) %||% matrix(NaN, size, size)
  step <- drop(covariance %*% sums[seq_len(size)])
  list(step = step, distance = sum(step * sums[seq_len(size)]), covariance = covariance)
}

# The bias of Euler's estimate to first order in the step h, or NULL for any other transition.
# By Dynkin's formula, with the drift a and v the squared diffusion, a step's mean exceeds Euler's
# by h^2 G(a) / 2 and its variance by h^2 (v a' + G(v) / 2), where G is the generator. That gives
# the score a mean, and the bias is the scoring step that the mean asks for.
euler_bias <- function(process, theta) {
  if (process_transition(process) != "Euler") {
    return(NULL)
  }
  program <- remember(process_key(process, "bias"), {
    law <- process_law(process)
    along <- leaves("parameter", process$free)
    x <- state_column("from", process$model$states)
    h <- step_leaf(!is.null(process$even_step))
    equation <- equation_at(process, x)
    v <- square_of(equation$diffusion)
    generator <- function(f) {
      first <- derivative_of(f, x)
      node(equation$drift * first + v / 2 * derivative_of(first, x))
    }
    excess <- node(list(
      -h * generator(equation$drift) / (2 * v),
      h * (derivative_of(equation$drift, x) + generator(v) / (2 * v))
    ))
    derivatives <- lapply(law$normal, gradient_of, along)
    means <- Map(
      function(a, b) sum_of_products(excess, list(a, b)),
      derivatives[[1]],
      derivatives[[2]]
    )
    compile_rows(c(means, information_terms(law, process$free)))
  })
  table <- sample_steps(process, process$count, 16384)
  sums <- sum_rows(program, process_values(process, theta), table)
  stats::setNames(scoring_step(sums, length(theta))$step, process$free)
}

# The graphs of the `drift` and the `diffusion` at the node `x`.
equation_at <- function(process, x) {
  sde <- sde_graph(process$model, parameter_values(process$model, process$fixed), 0)
  lapply(sde[c("drift", "diffusion")], function(f) replace_nodes(f[[1]], sde$states, list(x)))
}

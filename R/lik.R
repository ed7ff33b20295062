# A likelihood is a plain list, and all that the estimation code knows of a model:
#
# program     outputs each row's score in each parameter, and last its log-likelihood
# table       the rows
# constants   named values that the program reads beside the parameters
# parameters  the free parameters' names, with their `lower` and `upper` bounds
# jumps       the parameters in which the log-likelihood may jump
# thresholds  those of them that act through jumps alone, and so have no score
# kinked      whether a score may jump
# hints       `scales`, each parameter's likely size, and `landmarks`, a list of sorted likely
#             values for those that mark a place among the data, and perhaps a `start` for some
# dependent   whether the rows are a series, as opposed to independent
# method      "exact", "euler", or one of `jump_methods`
# supply      optional: (likelihood, theta, settings) gives further columns, which depend on the
#             parameters, or NULL where there is no likelihood
# unimodal    optional: whether the first proper maximum needs no second start to confirm it
# weights     optional: a weight for each row
# rounding    optional: the relative error of the log-likelihood, if it is more than a double's
# search      optional: takes the place of the search for starting values in maximise()
# solver      if the maximum is not found by climbing, the function(likelihood, settings) for it
#
# A product of likelihoods that share no parameter has them as `parts`, in place of a program and
# a table. It serves log_likelihood() and maximise(), and its rows are those of its first part.

# The likelihood behind `fit`, or the same likelihood on other data in the form of `fit$series`.
likelihood_of <- function(fit, series = fit$series) {
  model_kind(fit$model)$likelihood(fit$model, series, fit$fixed, fit$method, fit$hints)
}

# The fields of a likelihood that follow from the graph of one row's log-density.
compile_density <- function(density, parameters) {
  along <- leaves("parameter", parameters)
  scores <- gradient_of(density, along)
  on_rows <- Filter(function(x) x$level > 1, reachable(list(density)))
  inside <- function(ops) {
    intersect(parameters, leaf_names(Filter(function(x) x$op %in% ops, on_rows), "parameter"))
  }
  jumps <- inside("less")
  list(
    program = compile_rows(c(scores, list(density))),
    parameters = parameters,
    jumps = jumps,
    thresholds = jumps[vapply(scores[jumps], is_number, NA, 0)],
    kinked = length(inside(c("less", "abs", "min", "max"))) > 0
  )
}

join_likelihoods <- function(parts, parameters) {
  gather <- function(field) unlist(unname(lapply(parts, `[[`, field)))[parameters]
  list(
    parts = parts,
    parameters = parameters,
    lower = gather("lower"),
    upper = gather("upper"),
    hints = lapply(parts, `[[`, "hints"),
    dependent = parts[[1]]$dependent,
    method = parts[[1]]$method
  )
}

first_part <- function(likelihood) likelihood$parts[[1]] %||% likelihood

row_count <- function(likelihood) length(first_part(likelihood)$table[[1]])

# Evenly spread positions, at most `size` of them. The golden ratio keeps them out of step with any
# season in the data.
even_rows <- function(count, size) {
  if (count <= size) {
    return(seq_len(count))
  }
  k <- seq_len(size)
  ceiling((k - (k * 0.6180339887498949) %% 1) * (count / size))
}

thin <- function(likelihood, size) {
  if (row_count(likelihood) > size) {
    likelihood$table <- lapply(likelihood$table, `[`, even_rows(row_count(likelihood), size))
  }
  likelihood
}

# The `value` of the log-likelihood and its `gradient` at each column of `theta`, whose rows are the
# parameters in order. The value is -Inf wherever either is not finite.
log_likelihood <- function(likelihood, theta, settings = engine_settings()) {
  if (!is.null(likelihood$parts)) {
    return(sum_over_parts(likelihood, as.matrix(theta), settings))
  }
  count <- length(likelihood$parameters)
  constants <- likelihood$constants
  values <- matrix(c(numeric(count), constants), count + length(constants), NCOL(theta))
  values[seq_len(count), ] <- theta
  rownames(values) <- c(likelihood$parameters, names(constants))
  sums <- if (is.null(likelihood$supply) && is.null(likelihood$weights)) {
    sum_rows(likelihood$program, values, likelihood$table, settings)
  } else {
    sum_at <- function(k) {
      scores <- row_scores(likelihood, values[seq_len(count), k], settings)
      colSums(scores * (likelihood$weights %||% 1))
    }
    matrix(vapply(seq_len(ncol(values)), sum_at, numeric(count + 1)), count + 1)
  }
  value <- sums[count + 1, ]
  value[!is.finite(.colSums(sums, count + 1, length(value)))] <- -Inf
  list(value = value, gradient = sums[seq_len(count), , drop = FALSE])
}

sum_over_parts <- function(likelihood, theta, settings) {
  total <- list(value = 0, gradient = theta)
  rownames(total$gradient) <- NULL
  for (part in likelihood$parts) {
    own <- match(part$parameters, likelihood$parameters)
    found <- log_likelihood(part, theta[own, , drop = FALSE], settings)
    total$value <- total$value + found$value
    total$gradient[own, ] <- found$gradient
  }
  total
}

# A matrix with the program's outputs for each row.
row_scores <- function(likelihood, theta, settings = engine_settings()) {
  table <- likelihood$table
  if (!is.null(likelihood$supply)) {
    theta <- stats::setNames(theta, likelihood$parameters)
    columns <- likelihood$supply(likelihood, theta, settings)
    if (is.null(columns)) {
      return(matrix(NaN, row_count(likelihood), length(theta) + 1))
    }
    table <- c(table, columns)
  }
  map_rows(likelihood$program, c(theta, likelihood$constants), table, settings)
}

# The mean squared distance from `centre` under a likelihood whose logarithm has each `value` at
# each `place` of the `line`.
spread_about <- function(line, centre) {
  ranks <- order(line$place)
  gaps <- diff(line$place[ranks])
  weights <- exp(line$value[ranks] - max(line$value)) * (c(0, gaps) + c(gaps, 0))
  stats::weighted.mean((line$place[ranks] - centre)^2, weights)
}

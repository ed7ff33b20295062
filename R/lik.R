# The objective contract: all that fitting and intervals know of a model and its data. Row programs
# (R/lik-rows.R) and products (R/lik-product.R) implement it. An objective is never saved.

# What is maximised:
#   parameters     the free parameters' names
#   lower, upper   their bounds, as named vectors
#   data           whatever the functions below need. Nothing else reads it.
#   rows           the number of terms in the log-likelihood
#   scores         (data, theta, settings) a matrix with a row for each term: its derivative in each
#                  parameter, and last its value. NaN where there is no likelihood.
#   sums           (data, theta, settings) the sums of those columns at each column of the matrix
#                  `theta`, or NULL if adding up `scores` is as quick
#   select         (data, rows) the data of those terms alone, or NULL if they can't be taken apart
#   chained        whether a term depends on all before it, as a filter's does, so that only the
#                  leading terms can be selected
#   weights        NULL, or a weight for each term
#   dependent      whether the terms are a series, as opposed to independent
#   method         the name that a fit gives for the likelihood, such as "exact" or "euler"
#   finer          NULL, or (objective) a closer approximation to the same likelihood, or NULL if
#                  there is none within reach. See audit_optimum().
#
# Its shape:
#   jumps          the parameters in which the log-likelihood may jump
#   thresholds     those of them that act through jumps alone, and so have no score
#   kinked         whether a score may jump
#   rounding       the relative error of the log-likelihood
#   edges          NULL, or the ends of a uniform law (see uniform_edges())
#   parts          NULL, or the objectives of which this is the product
#
# Where to start:
#   hints          `scales`, each parameter's likely size; `landmarks`, a list of sorted likely
#                  values for those that mark a place among the data; and a `start` for any of them.
#                  A fit saves these.
#   search         see search_plan()
#   alternatives   NULL, or (data, theta, settings) where other maxima may lie: see likely_values()
#   optimum        NULL, or (objective, settings) the maximum, if it is known without a search
#   diagnose       (objective, optimum) the optimum, with a fault of the model's own if one applies
new_objective <- function(
  parameters,
  lower,
  upper,
  data,
  rows,
  scores,
  dependent,
  method,
  hints,
  sums = NULL,
  select = NULL,
  chained = FALSE,
  weights = NULL,
  finer = NULL,
  jumps = character(),
  thresholds = character(),
  kinked = FALSE,
  rounding = 1e-15,
  edges = NULL,
  parts = NULL,
  search = search_plan(agreeing = 2L + kinked),
  alternatives = NULL,
  optimum = NULL,
  diagnose = function(objective, optimum) optimum
) {
  objective <- mget(names(formals()))
  check <- function(test, ...) check_fields(objective, "objective", test, c(...))
  by_parameter <- function(x) length(x) == length(parameters) && all(names(x) == parameters)
  check(is.character, "parameters", "method")
  check(by_parameter, "lower", "upper")
  check(function(x) all(x %in% parameters), "jumps", "thresholds")
  check(function(x) is.numeric(x) && length(x) == 1 && x >= 0, "rows", "rounding")
  check(rlang::is_bool, "chained", "dependent", "kinked")
  check(is.function, "scores", "diagnose")
  check(or_null(is.function), "sums", "select", "finer", "alternatives", "optimum")
  check(or_null(function(x) length(x) == rows), "weights")
  check(or_null(is.list), "edges", "parts")
  check(function(x) !is.null(parts) || by_parameter(x$scales), "hints")
  check(is.list, "search")
  objective
}

# How the highest maximum is sought:
#   starts       the most starting points that are tried
#   agreeing     how many of them must reach the best maximum before it is accepted
#   near         whether the hints are within a small factor of the maximum. Otherwise they may be
#                off by powers of ten.
#   informative  the share of the rows that bear on the parameter which fewest do. A sample of the
#                rows is made larger in proportion.
search_plan <- function(starts = 16L, agreeing = 2L, near = FALSE, informative = 1) {
  list(starts = starts, agreeing = agreeing, near = near, informative = informative)
}

# The likelihood behind `fit`, or the same likelihood on other data in the form of `fit$series`.
likelihood_of <- function(fit, series = fit$series) {
  check_format(fit, "fit")
  model_kind(fit$model)$likelihood(fit$model, series, fit$fixed, fit$method, fit$hints)
}

# The part of a product that holds the observations, or any other likelihood itself.
first_part <- function(likelihood) likelihood$parts[[1]] %||% likelihood

# The number of observations.
row_count <- function(likelihood) first_part(likelihood)$rows

# Evenly spread positions, at most `size` of them. The golden ratio keeps them out of step with any
# season in the data.
even_rows <- function(count, size) {
  if (count <= size) {
    return(seq_len(count))
  }
  k <- seq_len(size)
  ceiling((k - (k * 0.6180339887498949) %% 1) * (count / size))
}

# The likelihood of a sample of the rows, of which about `size` bear on each parameter.
thin <- function(likelihood, size) {
  size <- ceiling(size / likelihood$search$informative)
  if (likelihood$rows <= size || is.null(likelihood$select)) {
    return(likelihood)
  }
  rows <- if (likelihood$chained) seq_len(size) else even_rows(likelihood$rows, size)
  likelihood[c("data", "rows", "weights")] <- list(
    likelihood$select(likelihood$data, rows),
    size,
    likelihood$weights[rows]
  )
  likelihood
}

# A matrix with each row's score in each parameter, and last its log-likelihood, before any weight.
row_scores <- function(likelihood, theta, settings = engine_settings()) {
  names(theta) <- likelihood$parameters
  likelihood$scores(likelihood$data, theta, settings)
}

# The `value` of the log-likelihood and its `gradient` at each column of `theta`, whose rows are the
# parameters in order. The value is -Inf wherever either is not finite.
log_likelihood <- function(likelihood, theta, settings = engine_settings()) {
  count <- length(likelihood$parameters)
  points <- NCOL(theta)
  theta <- matrix(as.double(theta), count, points, dimnames = list(likelihood$parameters, NULL))
  sums <- if (!is.null(likelihood$sums) && is.null(likelihood$weights)) {
    likelihood$sums(likelihood$data, theta, settings)
  } else {
    sum_at <- function(k) {
      scores <- row_scores(likelihood, theta[, k], settings)
      colSums(if (is.null(likelihood$weights)) scores else scores * likelihood$weights)
    }
    matrix(vapply(seq_len(points), sum_at, numeric(count + 1)), count + 1)
  }
  value <- sums[count + 1, ]
  value[!is.finite(.colSums(sums, count + 1, points))] <- -Inf
  list(value = value, gradient = sums[seq_len(count), , drop = FALSE])
}

# The mean squared distance from `centre` under a likelihood whose logarithm has each `value` at
# each `place` of the `line`.
mean_square_about <- function(line, centre) {
  ranks <- order(line$place)
  gaps <- diff(line$place[ranks])
  weights <- exp(line$value[ranks] - max(line$value)) * (c(0, gaps) + c(gaps, 0))
  stats::weighted.mean((line$place[ranks] - centre)^2, weights)
}

# By how many powers of ten each parameter exceeds its likely size.
decades <- function(likelihood, theta) log10(abs(theta) / likelihood$hints$scales)

# The law of a step given its start, for the likelihoods of R/lik-substeps.R.

# Matrices of the `means` and `sds` of each state after each step of `data`, and of the `scores`
# that they give its end. They are those of the logarithm if it is `logged`.
step_margins <- function(model, fixed, data, theta, settings) {
  even <- !is.null(data$constants)
  moments <- remember(list("moments", model, fixed, even), {
    compile_moments(step_graph(model, fixed, even = even), character())
  })
  margins <- by_step_length(data, function(table, factor) {
    count <- min(factor * 2^(data$transition$level + 1), 16 * max_moment_substeps)
    run_moments(moments, "margins", with_constants(theta, data$constants), table, count, settings)
  })
  logged <- moments$logged | (moments$positive & !data$linear)
  ends <- do.call(cbind, on_scales(data$table$to, logged))
  starts <- do.call(cbind, on_scales(data$table$from, logged))
  means <- margins[, seq_len(ncol(ends)), drop = FALSE]
  sds <- margins[, -seq_len(ncol(ends)), drop = FALSE]
  # Any other positive state is taken to be lognormal.
  for (k in which(logged & !moments$logged)) {
    sds[, k] <- sqrt(log1p((sds[, k] / means[, k])^2))
    means[, k] <- log(pmax(means[, k], 0)) - sds[, k]^2 / 2
  }
  # The linearised equation may be too stiff from a start at the edge of the state's range.
  lost <- !is.finite(means + log(sds))
  means[lost] <- starts[lost]
  sds[lost] <- sqrt(colMeans((ends - starts)^2))[col(sds)[lost]]
  list(means = means, sds = sds, scores = (ends - means) / sds, logged = logged)
}

# As substep_scores() for one state, had each step ended at these `scores` of its `margins`. The
# density is on the margins' scale.
scores_at_ends <- function(data, theta, margins, scores, settings) {
  places <- c(margins$means + margins$sds * scores)
  data$table$to[[1]] <- if (margins$logged) exp(places) else places
  found <- substep_scores(data, theta, settings)
  found[, ncol(found)] <- found[, ncol(found)] + margins$logged * places
  found
}

# Each state's step, standardised. One state that has bridges takes the normal score of its law.
substep_residuals <- function(fit, settings = engine_settings()) {
  table <- substep_table(fit$series)
  data <- substep_data(fit$model, fit$fixed, table, common_step(fit$series), free = character())
  data$transition <- fit$hints$transition
  margins <- step_margins(fit$model, fit$fixed, data, fit$coef, settings)
  if (data$linear || length(table$to) > 1) {
    return(margins$scores)
  }
  data$transition$level <- min(data$transition$level, 3)
  log_density <- function(scores) scores_at_ends(data, fit$coef, margins, scores, settings)[, 1]
  cbind(normal_scores(c(margins$scores), log_density))
}

# The normal scores of the points `at` under laws of about unit variance, which have the vectorised
# `log_density`, but for a constant. The mass on each side is a Gauss rule in asinh(x / 2).
normal_scores <- function(at, log_density) {
  rule <- cpp_gauss_rule(c(0, 0.4, 1))
  middle <- asinh(at / 2)
  height <- log_density(at)
  mass <- function(end) {
    total <- 0
    for (k in seq_along(rule$nodes)) {
      place <- middle + rule$nodes[[k]] * (end - middle)
      density <- exp(pmin(log_density(2 * sinh(place)) - height, 600))
      total <- total + rule$weights[[k]] * cosh(place) * replace(density, is.na(density), 0)
    }
    total * abs(end - middle)
  }
  below <- mass(pmin(middle - 0.7, -2.3))
  above <- mass(pmax(middle + 0.7, 2.3))
  scores <- sign(above - below) * stats::qnorm(pmin(below, above) / (below + above))
  ifelse(is.finite(scores), scores, at)
}

# The law of a step given its start, for the likelihoods with substeps or jumps.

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

# Each state's step, standardised. One state that has bridges takes the normal score of its law,
# unless the residuals may be `rough`.
substep_residuals <- function(fit, rough = FALSE, settings = engine_settings()) {
  table <- substep_table(fit$series)
  data <- substep_data(fit$model, fit$fixed, table, common_step(fit$series), free = character())
  data$transition <- fit$hints$transition
  margins <- step_margins(fit$model, fit$fixed, data, fit$coef, settings)
  if (rough || data$linear || length(table$to) > 1) {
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
  scores <- score_between(below, above)
  ifelse(is.finite(scores), scores, at)
}

# The normal score of a point that has these masses `below` and `above` it.
score_between <- function(below, above) {
  sign(below - above) * -stats::qnorm(pmax(pmin(below, above) / (below + above), 1e-300))
}

# The normal scores of the steps of a fit by the Poisson mixture or by Fourier inversion.
jump_residuals <- function(fit, settings = engine_settings()) {
  data <- likelihood_of(fit)$data
  table <- data$table
  if (fit$method == "mixture") {
    counts <- map_rows(data$inputs, fit$coef, table, settings)[, 3]
    jumps <- rbind(jumps = 0:stats::qpois(1e-30, max(counts), lower.tail = FALSE))
    start <- constant_duals(list(0, 0), character(), length(counts))
    tails <- carry_rows(data$tails, list(named = fit$coef), jumps, start, table, settings)
    return(score_between(tails[, 1], tails[, 2]))
  }
  deviations <- map_rows(data$deviation, fit$coef, table, settings)[, 1]
  lengths <- signif(table$step, 7)
  split(deviations, lengths) <- Map(
    increment_scores,
    split(deviations, lengths),
    split(table$step, lengths),
    MoreArgs = list(data, fit$coef, settings)
  )
  deviations
}

# The normal scores of `deviations` over equal `steps`, by the trapezoid rule. Its points are the
# deviations and a grid that reaches well beyond them.
increment_scores <- function(deviations, steps, data, theta, settings) {
  variance <- map_rows(data$diffusion, theta, list(step = steps[[1]]), settings)
  width <- sqrt(variance[[length(variance)]])
  centre <- stats::median(deviations)
  for (beyond in c(2, 1)) {
    reach <- beyond * (max(abs(deviations - centre)) + 6 * width)
    grid <- centre + width * sinh(seq(-1, 1, length.out = 4097) * asinh(reach / width))
    points <- sort(c(deviations, grid))
    columns <- increment_densities(data, theta, points, rep(steps[[1]], length(points)), settings)
    if (!is.null(columns)) break
  }
  density <- exp(columns[[length(columns)]])
  density[is.na(density)] <- 0
  masses <- diff(points) * (density[-1] + density[-length(points)]) / 2
  # What lies beyond the grid is shared by the densities at its ends.
  ends <- density[c(1, length(points))] + 1e-300
  outside <- ends * pmin(max(1 - sum(masses), 0) / sum(ends), 10 * reach)
  rows <- match(deviations, points)
  below <- cumsum(c(outside[[1]], masses))
  score_between(below[rows], rev(cumsum(rev(c(masses, outside[[2]]))))[rows])
}

# The statistical error of a term that is flat or kinked at the estimate, as a quantile on an atom
# is. The delta method means nothing there, so stat_se is the standard deviation of the value over
# the parameters' sampling law: normal, and kept to their bounds.

sampled_points <- 64

# The terms whose solver says that they are flat, or whose gradient can't be told from zero.
may_be_flat <- function(answer) {
  table <- answer$table
  error <- pmax.int(abs(table$grid_bias), 1e-6 * abs(table$estimate), na.rm = TRUE)
  is_zero <- rowSums(abs(answer$gradient) > 4 * answer$gradient_se) == 0
  answer$is_flat | answer$is_sampled | is_zero | table$stat_se <= error
}

is_noiseless <- function(answer) rowSums(answer$gradient_se) == 0

# The answer with `is_sampled`, the terms whose stat_se is found so. If there are any, it also has
# the `mean_gradient`, in which their rows are averaged over the sampling law.
with_sampled_errors <- function(answer, settings) {
  answer$is_sampled <- logical(nrow(answer$table))
  if (!is_uncertain(answer$covariances)) {
    return(answer)
  }
  is_suspect <- may_be_flat(answer)
  for (j in seq_along(answer$question$jobs)) {
    rows <- problem_rows(answer$question$jobs[[j]]$problem)
    if (any(is_suspect[rows])) {
      answer <- sample_job(answer, j, which(is_suspect[rows]), settings)
    }
  }
  answer
}

# `suspects` are places among the terms of the `j`-th job.
sample_job <- function(answer, j, suspects, settings) {
  solve <- job_solver(answer, j, settings)
  rows <- problem_rows(answer$question$jobs[[j]]$problem)[suspects]
  tolerance <- answer$question$options$tolerance[rep(1, length(rows))]
  evaluate <- function(theta) solve(theta, names(theta), tolerance, which = suspects)
  probe <- probe_flat_terms(answer, evaluate, rows, settings)
  still <- rows[answer$is_flat[rows] & probe$change == 0]
  answer$table$stat_se[still] <- 0
  answer$is_sampled[still] <- TRUE
  moving <- which(probe$change > 0)
  if (length(moving) == 0) {
    return(answer)
  }
  lead <- probe$gradient[moving[[1]], , drop = FALSE]
  type <- statistical_error(lead, answer$covariances)$type
  region <- ellipsoid_region(answer$question$fit, settings, answer$covariances[[type]])
  design <- sampling_design(drop(lead %*% region$basis), answer$seed)
  rows <- rows[moving]
  tolerance <- pmax.int(answer$tolerance[rows], probe$change[moving] / 100)
  values <- vapply(seq_along(design$weights), FUN.VALUE = tolerance, function(k) {
    theta <- within_bounds(region, region$centre + drop(region$basis %*% design$places[k, ]))
    found <- solve(theta, character(), tolerance, which = suspects[moving])
    if (has_failed(found)) NaN * tolerance else found$value
  })
  # A value is undefined only where the model is, or where its mean is infinite. Such draws have no
  # weight, and the interval reports them.
  values <- t(matrix(values, length(rows)))
  weights <- design$weights * is.finite(values)
  weights <- weights / rep(colSums(weights), each = nrow(values))
  values[weights == 0] <- 0
  deviations <- values - rep(colSums(weights * values), each = nrow(values))
  answer$table$stat_se[rows] <- sqrt(colSums(weights * deviations^2))
  answer$vcov[rows] <- type
  answer$is_sampled[rows] <- TRUE
  answer$mean_gradient <- answer$mean_gradient %||% answer$gradient
  answer$mean_gradient[rows, ] <- crossprod(weights * deviations, design$places) %*% region$inverse
  answer
}

# Each suspect term's greatest `change` at the far ends of the sampling law's axes, or 0 if its
# errors and its gradient can explain that, and a `gradient` that points that way.
probe_flat_terms <- function(answer, evaluate, rows, settings) {
  variances <- lapply(answer$covariances, diag)
  widths <- vapply(variances, function(one) sum(one / variances[[1]], na.rm = TRUE), 0)
  widest <- answer$covariances[[which.max(widths)]]
  region <- ellipsoid_region(answer$question$fit, settings, widest)
  table <- answer$table[rows, ]
  noise <- drop(answer$gradient_se[rows, , drop = FALSE] %*% sqrt(diag(widest)))
  linear <- 2 * thresholds$flat_radius * (table$stat_se + 4 * noise) * !answer$is_flat[rows]
  best <- list(change = numeric(length(rows)), gradient = answer$gradient[rows, , drop = FALSE])
  directions <- probe_directions(ncol(region$basis), any(is_noiseless(answer)[rows]))
  moves <- thresholds$flat_radius * region$basis %*% directions
  for (k in seq_len(ncol(moves))) {
    theta <- within_bounds(region, region$centre + moves[, k])
    found <- evaluate(theta)
    if (has_failed(found)) {
      next
    }
    change <- abs(found$value - table$estimate)
    bias <- pmax.int(abs(found$bias) + abs(table$grid_bias), 0, na.rm = TRUE)
    error <- 4 * (found$mc_se + table$mc_se) + 2 * bias + 1e-9 * abs(table$estimate)
    larger <- which(change > pmax.int(linear + error, best$change))
    best$change[larger] <- change[larger]
    # A term that steps from one atom to another has no gradient on either.
    steps <- !(row_norms(found$gradient) > 0) %in% TRUE
    secant <- drop(place_of(region, theta) %*% region$inverse)
    found$gradient[steps, ] <- rep(secant, each = sum(steps))
    best$gradient[larger, ] <- found$gradient[larger, ]
  }
  best
}

# `places`, in rows, and their `weights`, which stand for a standard normal law. They form a Latin
# hypercube (McKay, Beckman and Conover 1979) whose first axis is `direction`. That axis is spread
# half as wide again, since a flat term moves only in a tail.
sampling_design <- function(direction, seed) {
  rank <- length(direction)
  scores <- stats::qnorm((seq_len(sampled_points) - 0.5) / sampled_points)
  others <- with_seed(seed, vapply(seq_len(rank - 1), function(k) sample(scores), scores))
  first <- 1.5 * scores
  axes <- qr.Q(qr(direction), complete = TRUE)
  list(
    places = tcrossprod(cbind(first, others), axes),
    weights = stats::dnorm(first) / stats::dnorm(scores)
  )
}

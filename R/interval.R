# Intervals for an answer's terms and for a fit's parameters.

interval_kinds <- c("auto", "wald", "profile", "bootstrap")
covariance_kinds <- c("auto", "information", "sandwich", "hac")

# The answer with an interval of the kind `interval`. Its field `interval` says what was used.
with_interval <- function(answer, interval, level, settings = engine_settings()) {
  answer$question$interval <- interval
  answer$level <- level
  found <- list(ends = wald_interval(answer, level), method = "wald")
  if (interval != "wald") {
    bias <- abs(answer$table$grid_bias)
    wald <- found$ends + outer(replace(bias, is.na(bias), 0), c(-1, 1))
    found$ends <- wald
    if (is_uncertain(answer$covariances)) {
      find <- if (interval == "bootstrap") bootstrap_interval else profile_interval
      found <- find(answer, new_region(answer$question$fit, settings))
      unseen <- !is.na(answer$unseen_in)
      found$ends[unseen, 1] <- pmin(found$ends[unseen, 1], wald[unseen, 1])
      found$ends[unseen, 2] <- pmax(found$ends[unseen, 2], wald[unseen, 2])
    }
    found$ends <- pmin(pmax(found$ends, answer$range[1, ]), answer$range[2, ])
  }
  answer$table$lower <- found$ends[, 1]
  answer$table$upper <- found$ends[, 2]
  answer$interval <- found$method
  answer
}

is_uncertain <- function(covariances) any(unlist(covariances) != 0)

wald_interval <- function(answer, level) {
  table <- answer$table
  half <- stats::qnorm((1 + level) / 2) * sqrt(table$stat_se^2 + table$mc_se^2)
  # Where all n paths agree, another outcome may still have a probability of about 3 / n.
  unseen <- ifelse(is.na(answer$unseen_in), 0, -expm1(log1p(-level) / answer$unseen_in))
  towards <- function(end) ifelse(is.finite(end), unseen * (end - table$estimate), 0)
  cbind(
    table$estimate - half + towards(answer$range[1, ]),
    table$estimate + half + towards(answer$range[2, ])
  )
}

# The `end` on the side `sign` of the `estimate`, widened by the errors of simulating it.
widen <- function(end, estimate, sign, mc_se, bias, level) {
  noise <- stats::qnorm((1 + level) / 2) * mc_se
  distance <- max(sign * (end - estimate), 0)
  # The root of the sum of squares, less the distance, in a form that keeps a tiny end.
  extra <- if (noise > 0) noise^2 / (sqrt(distance^2 + noise^2) + distance) else 0
  (if (distance > 0) end else estimate) + sign * (extra + max(abs(bias), 0, na.rm = TRUE))
}

# The estimate of the answer's `j`-th job at the parameters `theta`, or the error that it raises.
# `parameters` are those to differentiate in.
rerun_job <- function(answer, j, theta, parameters, settings) {
  question <- answer$question
  job <- question$jobs[[j]]
  table <- answer$table[problem_rows(job$problem), c("stat_se", "mc_se")]
  # The ends of an interval bear more noise than its centre: up to a fifth of the statistical error.
  spare <- min(0.2 * table$stat_se / table$mc_se, 32, question$paths[[j]] / 2048, na.rm = TRUE)
  goal <- new_goal(
    parameters,
    settings,
    tolerance = if (all(table$stat_se > 0)) 0.1 * table$stat_se else question$options$tolerance,
    paths = if (question$paths[[j]] > 0) ceiling(question$paths[[j]] / 2^floor(log2(max(spare, 1))))
  )
  attempt({
    check_finite_means(replace(job$problem, "theta", list(theta)))
    solve_job(job, theta, goal, c(question$options, list(settings = settings)))
  })
}

# `value` moved by `change` to first order, on a scale on which it cannot leave its `range`.
move_within <- function(value, change, range) {
  room <- abs(value - range[[1 + (change > 0)]])
  if (room == Inf) {
    value + change
  } else {
    value - sign(change) * room * expm1(-abs(change) / max(room, 1e-300))
  }
}

profile_interval <- function(answer, region) {
  question <- answer$question
  table <- answer$table
  is_slow <- needs_calibration(question$fit, region)
  calibrated <- question$interval == "auto" && is_slow
  stat <- statistical_error(answer$gradient, answer$covariances)
  seed <- if (calibrated) answer$seed
  limits <- cutoffs(question$fit, region, answer$gradient, stat, answer$level, seed)
  region$weak_points <- if (is_slow) weak_points(region, min(limits))
  is_flat <- rowSums(abs(answer$gradient) > 4 * answer$gradient_se) == 0
  ends <- limits
  for (j in seq_along(question$jobs)) {
    read <- shared_estimates(answer, j, region)
    rows <- problem_rows(question$jobs[[j]]$problem)
    for (k in seq_along(rows)) {
      row <- rows[[k]]
      gradient <- if (!is_flat[[row]]) answer$gradient[row, ]
      for (side in 1:2) {
        sign <- 2 * side - 3
        evaluate <- function(point, exactly = FALSE) {
          term_at(read(point, exactly), k, point$theta, answer$range[, row], side)
        }
        end <- extreme_point(region, evaluate, gradient, sign, limits[row, side], 0.01, 6)
        ends[row, side] <- widen(
          end$value,
          table$estimate[[row]],
          sign,
          end$se,
          end$bias,
          answer$level
        )
      }
    }
  }
  method <- if (is.null(region$likelihood)) "ellipsoid" else "profile"
  list(ends = ends, method = if (calibrated) "calibrated" else method)
}

# A function that gives the `j`-th job's estimate at a point or, unless asked `exactly`, at an
# earlier one nearby. Terms whose ends lie close together then share their simulations.
shared_estimates <- function(answer, j, region) {
  estimates <- list()
  function(point, exactly) {
    # A point on a bent ridge has no `place`, and no straight line leads from it to another.
    gap_to <- function(estimate) {
      if (identical(estimate$theta, point$theta)) {
        0
      } else if (is.null(estimate$place) || is.null(point$place)) {
        Inf
      } else {
        sum((estimate$place - point$place)^2)
      }
    }
    gaps <- vapply(estimates, gap_to, 0)
    if (any(gaps <= if (exactly) 0 else 0.01 * sum(point$place^2))) {
      return(estimates[[which.min(gaps)]])
    }
    found <- rerun_job(answer, j, point$theta, names(point$theta), region$settings)
    estimate <- c(
      point[c("theta", "place")],
      if (!has_failed(found)) found[c("value", "gradient", "mc_se", "bias")]
    )
    estimates <<- c(estimates, list(estimate))
    estimate
  }
}

# The `k`-th term at `theta`, from an estimate at or near it. Where the term is infinite or
# undefined, nothing bounds it but its `range`.
term_at <- function(estimate, k, theta, range, side) {
  if (is.null(estimate$value)) {
    return(list(value = range[[side]], gradient = 0 * theta, se = 0, bias = 0))
  }
  gradient <- estimate$gradient[k, ]
  value <- min(max(estimate$value[[k]], range[[1]]), range[[2]])
  list(
    value = move_within(value, sum(gradient * (theta - estimate$theta)), range),
    gradient = gradient,
    se = estimate$mc_se[[k]],
    bias = estimate$bias[[k]]
  )
}

# The ends for each parameter that a row of `gradient` picks out.
parameter_intervals <- function(fit, gradient, covariances, interval, level, seed) {
  stat <- statistical_error(gradient, covariances)
  ends <- drop(gradient %*% fit$coef) + outer(stat$se, c(-1, 1) * stats::qnorm((1 + level) / 2))
  if (interval == "wald" || !is_uncertain(covariances)) {
    return(ends)
  }
  region <- new_region(fit, engine_settings())
  calibrated <- interval == "auto" && needs_calibration(fit, region)
  limits <- cutoffs(fit, region, gradient, stat, level, if (calibrated) seed)
  for (row in which(stat$se > 0)) {
    name <- rownames(gradient)[[row]]
    bounds <- c(fit$model$lower[[name]], fit$model$upper[[name]])
    for (side in 1:2) {
      ends[row, side] <- parameter_end(
        region,
        name,
        2 * side - 3,
        limits[row, side],
        bounds[[side]]
      )
    }
  }
  ends
}

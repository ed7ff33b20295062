# An answer's terms at other parameters, with the safeguards of the answer itself.

# A function that gives the terms `which` of the answer's `j`-th job at `theta`, as
# region_extremes() takes them, or the error that prevents it. `tolerance` has a value for each of
# those terms. Terms whose mean is infinite there are not run, and have the value in `tails`
# (heavy_tails()).
job_solver <- function(answer, j, settings, tails = NULL) {
  question <- answer$question
  job <- question$jobs[[j]]
  rows <- problem_rows(job$problem)
  # A named solver answers at the estimate. Where it fails elsewhere, another stands in.
  options <- replace(question$options, c("solver", "settings"), list("auto", settings))
  first_paths <- end_paths(answer, j)
  solve <- function(theta, goal, which) {
    if (length(which) < length(rows)) {
      part <- new_job(job$solver, pick_problem(job$problem, rows[which]), NULL)
      return(solve_job(part, theta, goal, options))
    }
    found <- run_job(job, theta, goal, options)
    # A solver that fails at one point is likely to fail, and slowly, at the next. Another that does
    # not simulate takes its place.
    successor <- found$jobs[[length(found$jobs)]]
    if (
      successor$solver != job$solver && all(found$estimates[[length(found$jobs)]]$cost$paths == 0)
    ) {
      others <- choose_jobs(job$problem, options, job$solver)
      is_same <- length(others) == 1 && identical(problem_rows(others[[1]]$problem), rows)
      if (is_same && others[[1]]$solver == successor$solver) job <<- others[[1]]
    }
    bind_estimates(
      found$estimates,
      lapply(found$jobs, function(one) match(problem_rows(one$problem), rows))
    )
  }
  solve_terms <- function(
    theta,
    parameters,
    tolerance,
    paths = first_paths,
    which = seq_along(rows)
  ) {
    found <- exact_terms(
      rep_len(tails$value %||% NaN, length(rows))[which],
      matrix(0, length(which), length(parameters))
    )
    found$is_unseen <- logical(length(which))
    is_finite <- moment_margin(job, theta)[which] > 0
    if (!any(is_finite)) {
      return(found)
    }
    covariances <- if (length(parameters) > 0) answer$covariances else list()
    goal <- new_goal(parameters, settings, covariances, tolerance[is_finite], paths)
    estimate <- attempt(solve(theta, goal, which[is_finite]))
    range <- answer$range[, rows[which[is_finite]], drop = FALSE]
    # A capital that is not needed, or is never enough, is refused as an answer but serves as an
    # end.
    side <- inherits(estimate, c("mcerror_least_value", "mcerror_greatest_value"), TRUE) > 0
    if (any(side) && length(which) == 1) {
      return(replace(found, "value", range[side, 1]))
    }
    if (any(side)) {
      alone <- function(k) solve_terms(theta, parameters, tolerance[k], paths, which[[k]])
      return(bind_terms(lapply(seq_along(which), alone)))
    }
    if (has_failed(estimate)) {
      return(estimate)
    }
    found$value[is_finite] <- pmin.int(pmax.int(estimate$value, range[1, ]), range[2, ])
    for (field in c("mc_se", "bias", "is_unseen")) {
      found[[field]][is_finite] <- estimate[[field]]
    }
    found$gradient[is_finite, ] <- estimate$gradient
    found$gradient_se[is_finite, ] <- estimate$gradient_se
    found
  }
  solve_terms
}

# The results of job_solver() for single terms as one, or the first error among them.
bind_terms <- function(parts) {
  Find(has_failed, parts) %||%
    lapply(stats::setNames(nm = names(parts[[1]])), function(field) {
      do.call(if (is.matrix(parts[[1]][[field]])) rbind else c, lapply(parts, `[[`, field))
    })
}

# An end bears twice the error of the estimate: by default a tenth of the statistical error. NULL
# leaves it to the solver, for terms that have neither size nor error at the estimate.
end_tolerance <- function(answer, rows) {
  table <- lapply(answer$table[c("stat_se", "mc_se", "grid_bias")], `[`, rows)
  tolerance <- 2 * answer$tolerance[rows]
  if (is.null(answer$question$options$tolerance)) {
    tolerance <- pmax.int(tolerance, 0.1 * table$stat_se)
  }
  # Where stat_se is next to nothing, the estimate may be far better than its goal. An end that only
  # met the goal would then make the interval many times too wide.
  reached <- pmax.int(0.1 * table$stat_se, 2 * table$mc_se, 2 * abs(table$grid_bias), na.rm = TRUE)
  tolerance <- ifelse(table$mc_se > 0, pmin.int(tolerance, reached), tolerance)
  if (isTRUE(all(tolerance > 0))) tolerance
}

# The share of the `j`-th job's paths that should reach an end's tolerance, or NULL if it had none.
# Where there are many terms, most needed far fewer than the job's greatest number.
end_paths <- function(answer, j) {
  question <- answer$question
  paths <- question$paths[[j]]
  if (paths == 0) {
    return(NULL)
  }
  rows <- problem_rows(question$jobs[[j]]$problem)
  if (length(rows) > most_terms_together && is.null(question$options$paths)) {
    return(fewest_paths / 2)
  }
  spare <- end_tolerance(answer, rows) / answer$table$mc_se[rows]
  ceiling(paths / 2^floor(log2(max(min(spare^2, 32, paths / fewest_paths, na.rm = TRUE), 1))))
}

# The `evaluate` of region_extremes() for the answer's `j`-th job. A value must be known as well,
# for its distance from the estimate, as end_tolerance() asks at two statistical errors. Those that
# the first paths leave noisier are found again by the adaptive driver, unless the user gave
# `paths`.
end_evaluator <- function(answer, j, settings, tails) {
  solve <- job_solver(answer, j, settings, tails)
  rows <- problem_rows(answer$question$jobs[[j]]$problem)
  estimate <- answer$table$estimate[rows]
  tolerance <- end_tolerance(answer, rows)
  least <- tolerance %||% (2 * answer$tolerance[rows])
  share <- pmin.int(
    replace(least, least == 0, NA) / (2 * answer$table$stat_se[rows]),
    0.05,
    na.rm = TRUE
  )
  function(theta) {
    found <- solve(theta, names(theta), tolerance)
    if (has_failed(found)) {
      return(list(failure = conditionMessage(found)))
    }
    goal <- pmax.int(least, share * abs(found$value - estimate))
    # All paths may agree because an event has become rarer. If it should have become more common,
    # they were too few.
    trend <- drop(answer$gradient[rows, , drop = FALSE] %*% (theta - answer$coef))
    is_missed <- found$is_unseen & trend * (estimate - found$value) > 0
    noisy <- which((found$mc_se > thresholds$noisy_end * goal | is_missed) & goal > 0)
    if (length(noisy) > 0 && is.null(answer$question$options$paths)) {
      better <- solve(theta, character(), goal[noisy], NULL, noisy)
      for (field in if (!has_failed(better)) c("value", "mc_se", "bias")) {
        found[[field]][noisy] <- better[[field]]
      }
    }
    found
  }
}

# What the region's search needs of terms whose mean ends where a tail is heavy enough, or NULL if
# the job has none. `centre` has their heaviness, which is 1 there. `sides` says which of their ends
# it makes infinite, and `value` is what they then are.
heavy_tails <- function(job, region, gradient, range) {
  heaviness <- function(theta) 1 - moment_margin(job, theta)
  if (all(heaviness(region$centre) == 0)) {
    return(NULL)
  }
  se <- sqrt(diag(region$covariance))
  evaluate <- function(theta) {
    value <- heaviness(theta)
    derivative <- function(k) {
      step <- 1e-3 * se[[k]] * if (theta[[k]] + 1e-3 * se[[k]] > region$upper[[k]]) -1 else 1
      if (step == 0) 0 * value else (heaviness(replace(theta, k, theta[[k]] + step)) - value) / step
    }
    exact_terms(value, matrix(vapply(seq_along(theta), derivative, value), length(value)))
  }
  centre <- evaluate(region$centre)
  # A term grows without end on the side to which a heavier tail moves it. If that is neither, as
  # with two tails alike, its mean is undefined.
  trend <- drop((gradient * centre$gradient) %*% se^2)
  sides <- is.infinite(range)
  has_both <- sides[, 1] & sides[, 2]
  sides[has_both, ] <- cbind(trend <= 0, trend >= 0)[has_both, ]
  value <- ifelse(sides[, 1] == sides[, 2], NaN, ifelse(sides[, 2], Inf, -Inf))
  list(evaluate = evaluate, centre = centre, sides = sides, value = value)
}

# Which ends are infinite because the region holds parameters at which the term has no mean.
infinite_ends <- function(region, tails, cutoffs) {
  if (is.null(tails)) {
    return(cutoffs < 0)
  }
  cutoffs[!tails$sides | tails$centre$value == 0] <- NA
  wanted <- cbind(NA, pmax(cutoffs[, 1], cutoffs[, 2], na.rm = TRUE))
  anywhere <- cbind(rep(-Inf, nrow(cutoffs)), Inf)
  heaviest <- parameter_extremes(region, tails$evaluate, tails$centre, wanted, anywhere)$value[, 2]
  !is.na(cutoffs) & heaviest >= 1
}

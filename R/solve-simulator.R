# Runs a job for a simulator_model(), in R, and gives the same estimate as the engine's runs.

simulator_batch <- 2^16
most_sorted_outcomes <- 2^22

# What one outcome is charged against the budget, in engine instructions.
outcome_cost <- 5000

# A step may move a term by this share of its mean absolute deviation. A small probability then
# changes by a fifth, and the central difference of an exponential is off by under 1%.
largest_effect <- 0.1

check_simulator_options <- function(options) {
  allowed <- list(
    scheme = "auto",
    sampling = c("auto", "plain"),
    gradient = c("auto", "difference")
  )
  for (name in names(allowed)) {
    if (!options[[name]] %in% allowed[[name]]) {
      wanted <- paste(dQuote(allowed[[name]], FALSE), collapse = " or ")
      abort_argument(options[[name]], name, paste(wanted, "for a simulator_model()"))
    }
  }
  if (!is.null(options$steps)) {
    abort_argument(options$steps, "steps", "NULL for a simulator_model()")
  }
}

simulator_estimate <- function(job, fit, options) {
  check_simulator_options(options)
  run <- simulator_run(job, fit, options)
  steps <- vapply(options$parameters, first_step, 0, run, options$covariances)
  can_widen <- TRUE
  most <- if (is.null(run$level)) max_paths else most_sorted_outcomes
  budget <- work_budget() / outcome_cost / (1 + 2 * length(steps))
  left <- budget
  paths <- min(options$paths %||% max(fewest_paths, ceiling(1000 / run$level$target)), most)
  repeat {
    estimate <- difference_estimate(run, steps, paths)
    left <- left - paths
    better <- better_steps(run, steps, estimate, can_widen)
    can_widen <- FALSE
    if (any(better != steps)) {
      steps <- better
      next
    }
    coef <- fit$coef[options$parameters]
    goals <- judge_estimate(estimate, coef, options$covariances, options$tolerance, run$settled)
    wanted <- options$paths %||% next_paths(paths, goals$shortfall, left - paths, budget, FALSE)
    if (min(wanted, most) <= paths) {
      return(c(estimate, goals, list(paths = paths, steps = 1, ladder = FALSE, run = run)))
    }
    paths <- min(wanted, most)
    options$report(min(1 - left / budget, 1))
  }
}

simulator_run <- function(job, fit, options) {
  model <- fit$model
  first <- job$terms[[1]]
  program <- with_graph({
    known <- c(leaves("column", model$states), leaves("parameter", model$parameters))
    known[model$flags] <- lapply(known[model$flags], truth)
    compile_rows(lapply(unname(job$terms), function(term) {
      value <- parse_expr(term$expr, c(known, term$numbers), refuse_simulated_time)
      check_condition(term, value)
      value
    }))
  })
  list(
    model = model,
    values = c(fit$coef, fit$fixed),
    program = program,
    level = if (!is.null(first$prob)) level_problem(first),
    labels = names(job$terms),
    settled = vapply(
      unname(job$terms),
      function(term) !any(term_names(term) %in% model$states),
      NA
    ),
    seed = options$seed %% .Machine$integer.max,
    settings = options$settings,
    sobol = FALSE,
    request = list(tilts = 0),
    plan = list(scheme = "your simulator")
  )
}

first_step <- function(name, run, covariances) {
  value <- run$values[[name]]
  size <- max(abs(value), vapply(covariances, function(v) sqrt(v[name, name]), 0))
  room <- abs(value - c(run$model$lower[[name]], run$model$upper[[name]]))
  # On a bound the difference is one-sided, and its bias is of the first order.
  share <- if (any(room == 0)) 0.01 else 0.05
  for (step in min(share * if (size == 0) 1 else size, room[room > 0] / 2) / 2^(0:10)) {
    if (can_step(run, name, step)) {
      return(step)
    }
  }
  abort_simulator(
    paste("fails when", name, "moves a little from", value),
    "If that is the edge of its range, set lower or upper. If it is a count, put it in fixed."
  )
}

# The two sets of values between which the difference in `name` is taken.
step_ends <- function(run, name, step) {
  ends <- run$values[[name]] + c(-step, step)
  ends <- pmin(pmax(ends, run$model$lower[[name]]), run$model$upper[[name]])
  lapply(ends, function(end) replace(run$values, name, end))
}

can_step <- function(run, name, step) {
  all(vapply(step_ends(run, name, step), runs_at, NA, model = run$model))
}

# A step shrinks if it surely moves a term too far. One that moves nothing may belong to a parameter
# that is near zero by chance, and gets the step that zero would.
better_steps <- function(run, steps, estimate, can_widen) {
  for (name in names(steps)) {
    effect <- estimate$effects[[name]]
    size <- abs(run$values[[name]])
    if (effect$sure > largest_effect && steps[[name]] > 1e-7 * max(size, 1e-20)) {
      steps[[name]] <- steps[[name]] * max(0.7 * largest_effect / effect$sure, 1 / 16)
    } else if (can_widen && effect$seen < 1e-3 && size < 1 && can_step(run, name, 0.05)) {
      steps[[name]] <- 0.05
    }
  }
  steps
}

difference_estimate <- function(run, steps, paths) {
  groups <- min(the$engine$groups, paths)
  sizes <- diff(round(seq(0, paths, length.out = groups + 1)))
  measure <- if (is.null(run$level)) simulated_means else simulated_tails
  centre <- measure(run, run$values, sizes)
  sides <- lapply(stats::setNames(nm = names(steps)), function(name) {
    ends <- step_ends(run, name, steps[[name]])
    found <- lapply(ends, measure, run = run, sizes = sizes, at = centre$value[[1]])
    list(
      slope = (found[[2]]$smooth - found[[1]]$smooth) / (ends[[2]][[name]] - ends[[1]][[name]]),
      effect = step_effect(centre, found, sizes, run$settled)
    )
  })
  table <- do.call(cbind, c(list(centre$value), lapply(sides, `[[`, "slope")))
  shape <- function(x) matrix(x, length(run$labels))
  deviations <- group_deviations(table[-1, , drop = FALSE], sizes)
  se <- shape(sqrt(colSums(deviations^2)))
  list(
    mean = shape(table[1, ]),
    se = se,
    deviations = deviations,
    spread = cbind(centre$spread),
    bias = 0 * se,
    bias_se = 0 * se,
    correction = 0,
    has_noise = TRUE,
    effects = lapply(sides, `[[`, "effect")
  )
}

# The most that a step moves any term, in mean absolute deviations: as `seen`, and less its noise.
step_effect <- function(centre, found, sizes, settled) {
  change <- do.call(cbind, lapply(found, function(side) side$watched - centre$watched))
  seen <- abs(pooled_mean(change, sizes))
  noise <- sqrt(colSums(group_deviations(change, sizes)^2))
  largest <- function(x) max(0, (x / centre$deviation)[!settled], na.rm = TRUE)
  list(seen = largest(seen), sure = largest(seen - 3 * noise))
}

# For each group of paths, a list with `digest()` of each batch's matrix of terms.
simulated_batches <- function(run, values, sizes, digest) {
  seeds <- withr::with_seed(run$seed, sample.int(2^30, length(sizes)))
  group <- function(size, seed) {
    counts <- diff(unique(c(seq(0, size, by = simulator_batch), size)))
    lapply(seq_along(counts), function(k) {
      outcomes <- draw_outcomes(run$model, values, counts[[k]], seed + k)
      terms <- map_rows(run$program, values, lapply(outcomes, as.double), run$settings)
      broken <- !is.finite(colSums(terms))
      if (any(broken)) {
        abort_not_finite("value", run$labels[broken][[1]])
      }
      digest(terms)
    })
  }
  Map(group, sizes, seeds)
}

# This and simulated_tails() give each term's `value`, and a `smooth` version to difference, with a
# row for the whole sample and one for each group. `watched` has the groups' means of what a step
# must not move far, and `deviation` its mean absolute deviation.
simulated_means <- function(run, values, sizes, at = NULL) {
  digest <- function(terms) {
    means <- rep(colMeans(terms), each = nrow(terms))
    cbind(colSums(terms), colSums(abs(terms - means)))
  }
  sums <- lapply(simulated_batches(run, values, sizes, digest), Reduce, f = `+`)
  means <- do.call(rbind, lapply(sums, function(sum) sum[, 1])) / sizes
  value <- rbind(pooled_mean(means, sizes), means)
  within <- Reduce(`+`, sums)[, 2] / sum(sizes)
  # Groups of one path have no deviation within them.
  deviation <- pmax(within, apply(means, 2, stats::mad, constant = 1))
  list(value = value, smooth = value, watched = means, deviation = deviation, spread = deviation)
}

# What is watched is the probability of exceeding `at`, the term's value at the estimate.
simulated_tails <- function(run, values, sizes, at = NULL) {
  groups <- lapply(simulated_batches(run, values, sizes, c), unlist)
  whole <- unlist(groups)
  tails <- t(vapply(c(list(whole), groups), sample_tail, c(0, 0), run$level))
  above <- vapply(groups, function(x) mean(x > (at %||% tails[[1]])), 0)
  list(
    value = tails[, 1, drop = FALSE],
    smooth = tails[, 2, drop = FALSE],
    watched = cbind(above),
    deviation = 2 * run$level$target * (1 - run$level$target),
    spread = mean(abs(whole - mean(whole)))
  )
}

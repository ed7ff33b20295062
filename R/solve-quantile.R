# Quantiles, shortfalls and capital: a level at which a simulated probability meets its target.

max_level_steps <- 60

# The run at a level that is near enough to start from, or marked as `on_atom`.
first_level <- function(run, times) {
  level <- run$level
  run$level_steps <- 0
  if (level$kind == "capital") {
    run$values[[level$name]] <- first_capital(run, times)
    return(run)
  }
  size <- 2^min(
    max(ceiling(log2(100 / level$target)), 12),
    if (run$rate * max(times) > 50) 13 else 16
  )
  sample <- sort(level$sign * raw_sample(run, times, size), decreasing = TRUE)
  rank <- max(ceiling(size * level$target), 30)
  run$values[[level$name]] <- level$sign * sample[[rank]]
  # Ties near the level, or beyond it where the sample cannot reach, show an atom.
  near <- sample[max(floor(size * level$target - 4 * sqrt(rank)), 1):ceiling(rank + 4 * sqrt(rank))]
  run$on_atom <- sum(diff(near) == 0) > 2
  run
}

# The formula's value on each of `paths` paths.
raw_sample <- function(run, times, paths, values = run$values) {
  raw <- replan(run, terms = list(run$level$raw), parameters = character(), tilts = 0)
  kept <- pilot(keep_paths, raw, raw$plan$main, times, paths, values)
  if (!all(is.finite(kept[, ncol(kept)]))) {
    abort_explosion(max(times))
  }
  if (!all(is.finite(kept[, 1]))) {
    abort_not_finite("value", run$labels[[1]])
  }
  kept[, 1]
}

# A capital at which ruin is common enough to be seen in a few paths.
first_capital <- function(run, times) {
  level <- run$level
  probability <- function(log_excess) {
    values <- replace(run$values, level$name, level$floor + exp(log_excess))
    glimpse_terms(run, times, values = values)$mean
  }
  lowest <- log(max(1e-30, 1e-12 * abs(level$floor)))
  most <- probability(lowest)
  if (most <= level$target) {
    abort_mcerror(
      c(
        "No capital is needed: with none, the probability of ruin is about {signif(most, 2)}.",
        i = "Ask for a smaller {.arg ruin_prob}, or check the model and the {.arg barrier}."
      ),
      "no_capital"
    )
  }
  aim <- min(max(level$target, 0.05), max(0.8 * most, level$target))
  if (
    !is.null(run$plan$heights) &&
      map_rows(run$plan$settled, replace(run$values, level$name, level$floor + 1))[[1]] > 0
  ) {
    abort_mcerror(
      "No capital is enough: the premium does not exceed the mean of the claims.",
      "no_capital"
    )
  }
  # Stepping up from below keeps each trial short, however large the unit of money.
  upper <- lowest
  while (probability(upper <- upper + if (upper < -6) 8 else 2) > aim) {
    if (upper > 100) {
      abort_mcerror(
        "No capital brings the probability of ruin down to {level$target}.",
        "no_capital"
      )
    }
  }
  level$floor +
    exp(stats::uniroot(function(x) probability(x) - aim, c(upper - 8, upper), tol = 0.01)$root)
}

# The term's value and derivatives, from the means of its level problem: a matrix with the columns
# value, parameters, level. Newton's method runs on the log of the probability, which is nearly
# linear.
solve_level <- function(means, level, at) {
  last <- ncol(means)
  probability <- means[1, 1]
  slope <- means[1, last]
  shift <- -log(probability / level$target) * probability / slope
  if (level$kind != "shortfall") {
    return(c(at + shift, -means[1, -c(1, last)] / slope, at + shift))
  }
  # The mean excess and its derivatives, carried from `at` to the quantile.
  above <- level$sign * means[1, -last]
  above[[1]] <- (above[[1]] + (level$sign < 0) + 1 - level$prob) / 2
  excess <- (means[2, -last] - shift * above) / (1 - level$prob)
  c(excess + c(at + shift, numeric(last - 2)), at + shift)
}

# Returns the `run` at a better level and, if the last was close enough, the term's own `estimate`.
step_level <- function(run, estimate, times) {
  level <- run$level
  at <- run$values[[level$name]]
  means <- estimate$mean
  probability <- means[1, 1]
  slope <- means[1, ncol(means)]
  miss <- log(max(probability, 0) / level$target)
  run$level_steps <- run$level_steps + 1
  if (
    run$level_steps > max_level_steps ||
      (is.null(run$last_level) && !(probability > 0 && slope != 0))
  ) {
    abort_mcerror(
      c(
        "Can't find the level for {.val {run$labels}}: too few paths come near it.",
        i = "Use {.code sampling = \"auto\"}, more {.arg paths}, or a less extreme probability."
      ),
      "no_level"
    )
  }
  if (
    probability > 0 &&
      slope != 0 &&
      abs(miss) <= max(1e-3, min(3 * estimate$se[1, 1] / probability, 1))
  ) {
    solved <- solved_estimate(estimate, level, at)
    run$values[[level$name]] <- solved$level
    return(list(run = run, estimate = solved))
  }
  if (probability > 0 && slope != 0) {
    run$last_level <- at
    at <- max(at - sign(miss) * min(abs(miss), 3) * probability / slope, (at + level$floor) / 2)
  } else {
    at <- (at + run$last_level) / 2
  }
  run$values[[level$name]] <- at
  if (abs(miss) > 0.5) {
    run <- choose_tilt(run, times)
  }
  list(run = run)
}

# Carries the errors of the means through solve_level(), by its Jacobian.
solved_estimate <- function(estimate, level, at) {
  means <- estimate$mean
  solved <- solve_level(means, level, at)
  kept <- -length(solved)
  # Linear terms have no scale of their own where they are zero, and any step will do for them.
  steps <- ifelse(means == 0, 1, 1e-5 * abs(means))
  jacobian <- t(matrix(
    vapply(
      seq_along(means),
      function(k) {
        shift <- steps * (seq_along(means) == k)
        (solve_level(means + shift, level, at) - solve_level(means - shift, level, at))[kept] /
          (2 * steps[[k]])
      },
      solved[kept]
    ),
    ncol = length(means)
  ))
  deviations <- estimate$deviations %*% jacobian
  se <- t(sqrt(colSums(deviations^2)))
  astray <- 0
  if (level$kind != "shortfall") {
    # A count that every Sobol group agrees on is still uncertain.
    se[[1]] <- max(se[[1]], abs(jacobian[[1]]) * estimate$se[[1]])
    # The gradient was read at `at`, not at the true level. In a power-law tail it changes by about
    # half as much as the log of the probability does.
    astray <- 0.5 * sqrt(log(means[[1]] / level$target)^2 + (estimate$se[[1]] / means[[1]])^2)
    se[-1] <- sqrt(se[-1]^2 + (astray * solved[kept][-1])^2)
  }
  spread <- sqrt(c(estimate$spread)^2 %*% jacobian^2)
  spread[[1]] <- sum(abs(jacobian[seq_len(nrow(means)), 1]) * estimate$spread[, 1])
  list(
    mean = t(solved[kept]),
    se = se,
    deviations = deviations,
    astray = astray,
    spread = spread,
    bias = c(estimate$bias) %*% jacobian,
    bias_se = t(sqrt(colSums((estimate$bias_deviations %*% jacobian)^2))),
    correction = sum(estimate$correction * jacobian[seq_len(nrow(means)), 1]),
    has_noise = estimate$has_noise,
    level = solved[[length(solved)]]
  )
}

# The quantile of a sample and the mean above it, and the quantile interpolated between the middles
# of the atoms (Parzen 2004), which moves smoothly with the parameters.
sample_tail <- function(x, level) {
  x <- sort(x)
  n <- length(x)
  quantile <- x[[ceiling(n * level$prob * (1 - 1e-12))]]
  if (level$kind == "shortfall") {
    return(rep(quantile + mean(pmax(x - quantile, 0)) / (1 - level$prob), 2))
  }
  runs <- rle(x)
  middles <- (cumsum(runs$lengths) - runs$lengths / 2) / n
  c(
    quantile,
    if (length(middles) == 1) {
      quantile
    } else {
      stats::approx(middles, runs$values, level$prob, rule = 2)$y
    }
  )
}

# The whole result for a level on an atom, from sorted paths and central differences.
sorted_estimate <- function(run, times, options) {
  groups <- the$engine$groups
  affordable <- 2^floor(log2(5e7 / (length(times) + event_count(run, times))))
  paths <- groups *
    ceiling(
      min(options$paths %||% max(min(affordable, 2^18), 400 / run$level$target), 2^20) / groups
    )
  # For each set of values, a matrix: the whole sample, then each group; exact, then smooth.
  tails <- function(values) {
    x <- raw_sample(run, times, paths, values)
    rbind(sample_tail(x, run$level), t(apply(matrix(x, groups), 1, sample_tail, run$level)))
  }
  centre <- tails(run$values)
  slopes <- vapply(
    options$parameters,
    function(name) {
      value <- run$values[[name]]
      ends <- pmin(
        pmax(value + c(-0.02, 0.02) * if (value == 0) 1 else abs(value), run$lower[[name]]),
        run$upper[[name]]
      )
      at <- lapply(ends, function(end) tails(replace(run$values, name, end))[, 2])
      (at[[2]] - at[[1]]) / diff(ends)
    },
    centre[, 1]
  )
  table <- cbind(centre[, 1], slopes)
  deviations <- group_deviations(table[-1, , drop = FALSE], rep(1, groups))
  se <- t(sqrt(colSums(deviations^2)))
  list(
    mean = unname(table[1, , drop = FALSE]),
    se = unname(se),
    deviations = deviations,
    bias = 0 * se + if (is.infinite(min(run$plan$orders))) 0 else NA,
    tolerance = NA,
    unseen = FALSE,
    missed = cbind(mc_se = FALSE, grid_bias = FALSE, gradient = FALSE),
    paths = paths,
    steps = length(times) - 1,
    ladder = FALSE,
    run = run
  )
}

# The means from which a term with a `prob` is solved. The first is a probability that must come to
# `target` as the parameter `name` moves. It is that of the rarer side, whose `sign` is 1 above.
level_problem <- function(term) {
  if (term$kind == "capital") {
    return(list(
      terms = list(ruin_term(term$horizon, term$barrier)),
      name = start_name("x"),
      target = term$prob,
      kind = term$kind,
      floor = term$barrier
    ))
  }
  level <- as.name(level_name)
  mean_of <- function(expr, range) new_term(expr, term$horizon, term$numbers, range = range)
  is_upper <- term$prob >= 0.5
  list(
    terms = c(
      list(mean_of(call(if (is_upper) ">" else "<=", term$expr, level), c(0, 1))),
      if (term$kind == "shortfall") {
        list(mean_of(bquote(pmax(.(term$expr) - .(level), 0)), c(0, Inf)))
      }
    ),
    raw = mean_of(term$expr, term$range),
    name = level_name,
    target = min(term$prob, 1 - term$prob),
    sign = if (is_upper) 1 else -1,
    prob = term$prob,
    kind = term$kind,
    floor = -Inf
  )
}

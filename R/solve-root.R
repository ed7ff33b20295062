# The one search for a quantile, a shortfall or a capital by Monte Carlo: Newton's method for the
# root at which a simulated probability meets its target. The gradient follows by the implicit
# function theorem.

max_root_steps <- 60

# The means from which the problem's one term is solved, as a `problem`. The first is a probability
# that must come to `target` as the leaf at `place` moves, above its `floor`. It is that of the
# rarer side, whose `sign` is 1 above.
root_search <- function(problem) {
  family <- problem$families[[1]]
  mean_of <- function(kind, expr, upper) {
    replace(family, c("kind", "expr", "prob", "lower", "upper"), list(kind, expr, NULL, 0, upper))
  }
  search <- list(kind = family$kind, prob = family$prob, row = family$rows, steps = 0)
  if (family$kind == "capital") {
    problem$families <- list(mean_of("ruin", family$expr, 1))
    problem$families[[1]]$start$x <- max(family$numbers$barrier, 0) + 1
    own <- list(place = c("start", "x"), target = family$prob, floor = family$numbers$barrier)
    return(c(search, own, list(problem = problem)))
  }
  number <- make.unique(c(names(family$numbers), "root"))[[length(family$numbers) + 1]]
  root <- call("$", quote(.env), as.name(number))
  is_upper <- family$prob >= 0.5
  problem$families <- c(
    list(mean_of("value", call(if (is_upper) ">" else "<", family$expr, root), 1)),
    if (family$kind == "shortfall") {
      list(mean_of("value", bquote(pmax(.(family$expr) - .(root), 0)), Inf))
    }
  )
  c(
    search,
    list(
      problem = problem,
      place = c("root", "value"),
      number = number,
      target = min(family$prob, 1 - family$prob),
      sign = if (is_upper) 1 else -1,
      floor = -Inf
    )
  )
}

# A run for the `search`, with the tilt that it will want once it is near its root.
root_run <- function(search, theta, goal, options) {
  run <- new_run(search$problem, theta, goal, options, search$place, search$number)
  run$search <- search
  run
}

at_root <- function(run, root) {
  run$values[[run$search$place]] <- root
  if (is.null(run$plan$heights)) run else replan(run)
}

# The tilt is for the last of the means, which is the shortfall's excess if there is one.
with_root_tilt <- function(run, heaviness = 0) {
  sampling <- run$options$sampling
  run$want <- if (heaviness > thresholds$heavy_tail && sampling != "plain") {
    list(heaviness = heaviness)
  } else if (
    sampling == "auto" && is.null(run$plan$heights) && run$search$target < rare_ratio(run)^-2
  ) {
    list(focus = length(run$terms$row), baseline = 0)
  }
  if (is.null(run$want)) run else choose_tilts(run)
}

root_sampler <- function() {
  sampler <- engine_sampler()
  sampler$keep <- NULL
  sampler$opening <- function(run, goal) {
    min(opening_paths(run, replace(goal, "paths", NULL)), goal$paths)
  }
  # Paths run at an earlier root do not count towards the new one.
  sampler$draw <- function(run, paths) {
    run <- draw_paths(restart(run), paths)
    if (is.null(run$sample)) run else step_root(run)
  }
  sampler
}

# The run at a better root, with the term's own sample if the last root was close enough.
step_root <- function(run) {
  search <- run$search
  sample <- run$sample
  at <- run$values[[search$place]]
  probability <- sample$mean[1, 1]
  density <- sample$mean[1, ncol(sample$mean)]
  miss <- log(max(probability, 0) / search$target)
  is_seen <- probability > 0 && density != 0
  run$search$steps <- search$steps + 1
  if (search$steps >= max_root_steps || (is.null(search$last) && !is_seen)) {
    abort_mcerror(
      c(
        "Can't find the level for {.val {run$terms$label[[1]]}}: too few paths come near it.",
        i = "Use {.code sampling = \"auto\"}, more {.arg paths}, or a less extreme probability."
      ),
      "no_level"
    )
  }
  if (is_seen && abs(miss) <= max(1e-3, min(3 * sample$se[1, 1] / probability, 1))) {
    run$values[[search$place]] <- utils::tail(solve_root(sample$mean, search, at), 1)
    run$sample <- solved_sample(sample, search, at)
    return(run)
  }
  if (is_seen) {
    run$search$last <- at
    at <- max(at - sign(miss) * min(abs(miss), 3) * probability / density, (at + search$floor) / 2)
  } else {
    at <- (at + search$last) / 2
  }
  run <- restart(at_root(run, at))
  if (abs(miss) > 0.5 && !is.null(run$want)) choose_tilts(run) else run
}

# The term's value and derivatives and then the root, from the `means` of its search at the root
# `at`. Their columns are the value, the parameters and the root. Newton's method runs on the log of
# the probability, which is nearly linear.
solve_root <- function(means, search, at) {
  last <- ncol(means)
  probability <- means[1, 1]
  density <- means[1, last]
  shift <- -log(probability / search$target) * probability / density
  if (search$kind != "shortfall") {
    return(c(at + shift, -means[1, -c(1, last)] / density, at + shift))
  }
  # The mean excess and its derivatives (Rockafellar and Uryasev 2000), carried to the quantile.
  above <- search$sign * means[1, -last]
  above[[1]] <- (above[[1]] + (search$sign < 0) + 1 - search$prob) / 2
  excess <- (means[2, -last] - shift * above) / (1 - search$prob)
  c(excess + c(at + shift, numeric(last - 2)), at + shift)
}

# Carries the errors of the means through solve_root(), by its Jacobian.
solved_sample <- function(sample, search, at) {
  means <- sample$mean
  solved <- function(means) utils::head(solve_root(means, search, at), -1)
  value <- solved(means)
  # Linear terms have no scale of their own where they are zero, and any step will do for them.
  steps <- ifelse(means == 0, 1, 1e-5 * abs(means))
  partial <- function(k) {
    shift <- steps * (seq_along(means) == k)
    (solved(means + shift) - solved(means - shift)) / (2 * steps[[k]])
  }
  jacobian <- t(matrix(vapply(seq_along(means), partial, value), ncol = length(means)))
  deviations <- sample$deviations %*% jacobian
  se <- sqrt(colSums(deviations^2))
  root_error <- 0
  if (search$kind != "shortfall") {
    # A count that every Sobol group agrees on is still uncertain.
    se[[1]] <- max(se[[1]], abs(jacobian[[1]]) * sample$se[[1]])
    # The gradient was read at `at`, not at the true root. In a power-law tail it changes by about
    # half as much as the log of the probability does.
    root_error <- 0.5 * sqrt(log(means[[1]] / search$target)^2 + (sample$se[[1]] / means[[1]])^2)
    se[-1] <- sqrt(se[-1]^2 + (root_error * value[-1])^2)
  }
  sd <- sqrt(c(sample$sd)^2 %*% jacobian^2)
  sd[[1]] <- sum(abs(jacobian[seq_len(nrow(means)), 1]) * sample$sd[, 1])
  summary <- list(
    mean = value,
    se = se,
    sd = sd,
    bias = c(sample$bias) %*% jacobian,
    bias_se = sqrt(colSums((sample$bias_deviations %*% jacobian)^2)),
    correction = c(sample$correction) %*% jacobian,
    reach = nrow(deviations) * min(max(deviations[, 1]), -min(deviations[, 1])),
    deviations = deviations
  )
  new_sample(summary, search$row, any(sample$can_vary), root_error = root_error)
}

estimate_capital <- function(problem, theta, goal, options) {
  run <- root_run(root_search(problem), theta, goal, options)
  run <- with_root_tilt(at_root(run, first_capital(run)))
  adapt(run, root_sampler(), theta, goal)$estimates[[1]]
}

# A capital at which ruin is common enough to be seen in a few paths.
first_capital <- function(run) {
  search <- run$search
  # `end` is that of the capital's range, which an interval takes as its value there.
  refuse <- function(message, end = "least_value") {
    abort_mcerror(message, c("no_capital", end), parent.frame())
  }
  probability <- function(log_excess) {
    glimpse_terms(at_root(run, search$floor + exp(log_excess)))$mean
  }
  lowest <- log(max(1e-30, 1e-12 * abs(search$floor)))
  nearest <- c(x = search$floor + exp(lowest))
  if (has_failed(attempt(survey_start(run$request$setting, run$values$named, nearest)))) {
    refuse(c(
      "The process never comes near the {.arg barrier} {search$floor}, so no capital is needed.",
      i = "Give a {.arg barrier} that {.var x} can reach."
    ))
  }
  most <- probability(lowest)
  if (most <= search$target) {
    refuse(c(
      "No capital is needed: with none, the probability of ruin is about {signif(most, 2)}.",
      i = "Ask for a smaller {.arg ruin_prob}, or check the model and the {.arg barrier}."
    ))
  }
  if (!is.null(run$plan$heights) && is_settled(at_root(run, search$floor + 1))) {
    refuse(
      "No capital is enough: the premium does not exceed the mean of the claims.",
      "greatest_value"
    )
  }
  aim <- min(max(search$target, 0.05), max(0.8 * most, search$target))
  # Stepping up from below keeps each trial short, however large the unit of money.
  upper <- lowest
  while (probability(upper <- upper + if (upper < -6) 8 else 2) > aim) {
    if (upper > 100) {
      refuse("No capital brings the probability of ruin down to {search$target}.", "greatest_value")
    }
  }
  miss <- function(x) probability(x) - aim
  search$floor + exp(stats::uniroot(miss, c(upper - 8, upper), tol = 0.01)$root)
}

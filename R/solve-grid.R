# The grid solver: backward and forward equations for one state. See docs/grid.md.

grid_solver <- function() {
  new_solver(
    "grid",
    supports = grid_objection,
    cost = grid_cost,
    prepare = function(problem, options) {
      lapply(problem$families, function(family) {
        own <- replace(problem, "families", list(list(family)))
        new_job("grid", own, grid_plan(problem$setting, family))
      })
    },
    evaluate = evaluate_grid
  )
}

grid_objection <- function(problem, options) {
  family <- problem$families[[1]]
  plan <- grid_plan(problem$setting, family)
  if (!is.null(plan$reason)) {
    plan$reason
  } else if (
    family$horizon[[1]] == Inf && (plan$pieces[[1]]$is_mixed || plan$pieces[[1]]$motion_varies)
  ) {
    "an infinite horizon needs Poisson counts and a model that is constant in time"
  } else if (plan$is_positive && !isTRUE(all(grid_starts(plan, family, problem$theta) > 0))) {
    paste(
      "the state is positive, and its",
      if (family$kind == "capital") "barrier" else "start",
      "is not"
    )
  }
}

# Capital is sought from the barrier up.
grid_starts <- function(plan, family, theta) {
  if (family$kind == "capital") {
    family$numbers$barrier
  } else if (is.null(plan$initial)) {
    family$start[[plan$state]]
  } else {
    rep(map_rows(plan$initial, theta)[[1]], term_count(family))
  }
}

# A sweep with no jumps is banded. With jumps it is dense, and is factorised again at each step if
# the motion changes in time. Each parameter adds a coarse sweep.
grid_cost <- function(problem, options) {
  family <- problem$families[[1]]
  plan <- grid_plan(problem$setting, family)
  count <- term_count(family)
  each <- vapply(plan$pieces, FUN.VALUE = 0, function(piece) {
    numbers <- family$numbers[piece$shaping[seq_along(family$numbers)]]
    solves <- length(unique(first_alike(numbers, count)))
    dense <- if (length(piece$sources) > 0) 10 else 1
    times <- (1 + length(piece$dates) / 10) *
      (1 + 5 * piece$is_mixed) *
      (1 + 9 * piece$motion_varies)
    solves * dense * times * 7e-4 + count * 5e-6
  })
  sum(each) * (2 + length(problem$theta) / 2)
}

evaluate_grid <- function(job, theta, goal) {
  family <- job$problem$families[[1]]
  estimate_within <- function(tolerance) {
    solves <- grid_solves(job$plan, family, theta, tolerance)
    found <- lapply(solves, run_solve, theta, goal$settings)
    total <- function(read) sum_solves(solves, lapply(found, read), term_count(family))
    sums <- list(
      value = total(function(one) one$value),
      error = total(function(one) abs(one$error)),
      sign = sign(total(function(one) one$error)),
      scale = total(function(one) one$scale),
      is_flat = total(function(one) one$is_flat) > 0,
      is_short = total(function(one) !((abs(one$error) <= one$tolerance) %in% TRUE)) > 0,
      solves = solves,
      found = found
    )
    sums$size <- if (length(job$plan$pieces) == 1) {
      sums$scale
    } else {
      pmax.int(abs(sums$value), 1e-6 * sums$scale)
    }
    solves_at <- function(theta) {
      if (is.null(job$plan$initial)) solves else grid_solves(job$plan, family, theta, NaN)
    }
    sums$gradient <- grid_gradient(job, solves_at, sums, theta, goal)
    sums
  }
  sums <- estimate_within(goal$tolerance %||% NaN)
  tolerance <- grid_tolerance(goal, sums)
  # The default tolerance is known only once the gradient is, and pieces may cancel.
  is_improvable <- (sums$error > tolerance & !sums$is_short) %in% TRUE
  if (any(is_improvable)) {
    sums <- estimate_within(ifelse(sums$is_short | is.na(tolerance), Inf, tolerance / 2))
    tolerance <- grid_tolerance(goal, sums)
  }
  if (family$kind == "ruin" && family$horizon[[1]] == Inf) {
    is_certain <- which(1 - sums$value <= pmin.int(2 * sums$error, 1e-5) & !sums$is_short)
    sums$gradient[is_certain, ] <- 0
    if (length(is_certain) > 0 && model_kind(job$problem$setting$model)$has_claims) {
      warn_certain_ruin(family$labels[is_certain])
    }
  }
  grid_estimate(sums, tolerance, family)
}

# The gradient's own error gives a statistical error of about 1e-7 where there is none.
grid_tolerance <- function(goal, sums) {
  tolerance <- goal_tolerance(
    goal,
    sums$value,
    replace(sums$gradient, is.na(sums$gradient), 0),
    sums$size
  )
  if (is.null(goal$tolerance)) pmax.int(tolerance, 1e-6 * sums$size) else tolerance
}

grid_estimate <- function(sums, tolerance, family) {
  # No solver could meet a tolerance below rounding.
  is_missed <- sums$error > tolerance
  is_good <- is.finite(sums$value) & (!is_missed | sums$error <= 1e-9 * sums$scale) %in% TRUE
  failure <- rep(NA_character_, length(is_good))
  failure[is.na(.rowSums(
    sums$gradient,
    length(is_good),
    ncol(sums$gradient)
  ))] <- "it has no derivative on a fixed grid"
  failure[!is_good] <- "it needs too fine a grid"
  for (k in seq_along(sums$solves)) {
    found <- sums$found[[k]]
    terms <- sums$solves[[k]]$term[!(abs(found$error) <= found$tolerance) %in% TRUE]
    failure[terms[!is_good[terms]]] <- found$failure
  }
  if (family$kind == "capital") {
    failure[sums$is_flat] <- "no capital is needed"
  }
  new_estimate(
    pmin.int(pmax.int(sums$value, family$lower), family$upper),
    sums$gradient,
    bias = sums$error * ifelse(sums$sign < 0, -1, 1),
    tolerance = tolerance,
    cost = list(paths = 0, steps = max(vapply(sums$found, `[[`, 0, "steps"))),
    method = list(sampling = "none", scheme = "spectral elements"),
    missed = c(logical(length(is_good)), is_missed %in% TRUE, logical(length(is_good))),
    failure = failure,
    is_flat = sums$is_flat
  )
}

# A solve for each piece and each set of its shaping numbers. It has the `piece`, its `question`,
# and for each of the question's terms the family's `term` that it adds to with this `weight`.
grid_solves <- function(plan, family, theta, tolerance) {
  count <- term_count(family)
  start <- grid_starts(plan, family, theta)
  rate <- if (is.null(family$until)) family$measure$rate
  discount <- if (is.null(rate)) rep(1, count) else exp(-rate * family$horizon)
  tolerance <- rep_len(tolerance, count) / discount / length(plan$pieces)
  solves <- lapply(plan$pieces, function(piece) {
    dates <- max(length(piece$sum_dates), 1)
    term <- rep(seq_len(count), each = dates)
    horizon <- rep_len(piece$sum_dates %||% family$horizon, length(term))
    numbers <- c(lapply(family$numbers, `[`, term), list(horizon, start[term]))
    own <- seq_along(numbers)
    numbers[!piece$reads[own]] <- list(numeric(length(term)))
    payoff <- first_alike(numbers[piece$reads[own]], length(term))
    numbers <- do.call(rbind, c(unname(numbers), list(NaN, 0)))
    terms <- cbind(horizon, start[term], family$prob[term] %||% NaN, tolerance[term])
    group <- first_alike(lapply(which(piece$shaping), function(k) numbers[k, ]), length(term))
    lapply(
      if (all(group == 1)) list(seq_along(term)) else split(seq_along(term), group),
      function(rows) {
        distinct <- unique(payoff[rows])
        question <- list(
          kind = match(piece$kind, grid_kinds) - 1L,
          dates = piece$dates,
          payoffs = numbers[, distinct, drop = FALSE],
          terms = cbind(terms[rows, , drop = FALSE], payoff = match(payoff[rows], distinct) - 1)
        )
        list(
          piece = piece,
          question = question,
          term = term[rows],
          weight = discount[term[rows]] / dates
        )
      }
    )
  })
  unlist(solves, recursive = FALSE)
}

run_solve <- function(solve, theta, settings) {
  if (solve$piece$kind != "constant") {
    return(cpp_grid_solve(bind_piece(solve$piece, theta), solve$question, settings))
  }
  value <- constant_values(solve, theta, settings)
  zero <- 0 * value
  list(
    value = value,
    error = zero,
    tolerance = zero,
    scale = abs(value),
    is_flat = zero,
    steps = 0,
    failure = "it is not finite"
  )
}

# The estimates of an MLE-process, from its anchors: at one time, or at every time in one pass.

# `theta` and its `covariance` after `steps` steps. A functional needs the parameters to be right
# `jointly`, which one step does not ensure: near kappa = 0, kappa * mu can be far off. Checking
# that takes a pass over the data, so otherwise it is done only if the probe shows a gross miss.
estimate_at <- function(process, steps, jointly = FALSE) {
  kit <- pass_kit(process)
  step_from <- function(anchor, sums = anchor$sums) {
    scoring <- scoring_step(sums, length(process$free))
    dimnames(scoring$covariance) <- list(process$free, process$free)
    list(theta = within_bounds(kit, anchor$theta + scoring$step), covariance = scoring$covariance)
  }
  sums_from <- function(anchor) anchor$sums + sum_steps(process, kit, anchor, anchor$steps, steps)
  anchor <- anchor_at(process, steps)
  sums <- if (steps == process$count) process$sums else sums_from(anchor)
  first <- step_from(anchor, sums)
  if (process$method == "two_step") {
    second <- paper_anchor(process, kit, first$theta)
    return(step_from(second, sums_from(second)))
  }
  is_doubling <- process$method == "doubling"
  if (is_doubling && (jointly || step_miss(process, kit, anchor$theta, sums, steps) > 1)) {
    anchor <- next_anchor(process, kit, first$theta, steps, anchor$theta)
    if (!is.null(anchor) && !identical(anchor$theta, first$theta)) {
      return(step_from(anchor))
    }
  }
  first
}

anchor_steps <- function(process) vapply(process$anchors, `[[`, 0, "steps")

anchor_at <- function(process, steps) process$anchors[[findInterval(steps, anchor_steps(process))]]

# `estimate` and `se` after each step beyond the learning interval, the parameters varying fastest.
every_estimate <- function(process) {
  kit <- pass_kit(process)
  # An anchor serves at its own step too, so the one before it stops a step short.
  starts <- pmax(anchor_steps(process) - 1, process$learning_steps)
  ends <- c(starts[-1], process$count)
  pieces <- Map(estimates_from, process$anchors, starts, ends, MoreArgs = list(process, kit))
  first <- join_estimates(unlist(pieces, recursive = FALSE))
  if (process$method == "two_step") second_steps(process, kit, first$estimate) else first
}

join_estimates <- function(pieces) {
  lapply(c(estimate = "estimate", se = "se"), function(name) unlist(lapply(pieces, `[[`, name)))
}

# A list of pieces with the estimates from `anchor` after each step beyond `from`, up to `to`.
estimates_from <- function(anchor, from, to, process, kit) {
  sums <- if (from < anchor$steps) {
    anchor$sums - sum_steps(process, kit, anchor, from, anchor$steps)
  } else {
    anchor$sums + sum_steps(process, kit, anchor, anchor$steps, from)
  }
  lapply(pages_between(process, from, to), function(page) {
    terms <- step_terms(process, kit, anchor$theta, page)
    if (!is.null(anchor$rate)) {
      terms[, -seq_along(anchor$theta)] <- rep(anchor$rate, each = nrow(terms))
    }
    piece <- running_estimates(terms, sums, anchor$theta, kit$lower, kit$upper)
    sums <<- piece$sums
    piece
  })
}

max_knots <- 512

# A second step costs a pass over the data, so it is taken only at knots, of which the last step is
# one. Before a knot the score is linear in the first estimate's distance from the knot's, and the
# share of that distance that a step leaves is the learning interval's share of the record.
second_steps <- function(process, kit, first) {
  learning <- process$learning_steps
  first <- matrix(first, length(process$free), dimnames = list(process$free, NULL))
  knots <- if (ncol(first) <= max_knots) {
    learning + seq_len(ncol(first))
  } else {
    unique(round(exp(seq(log(learning + 1), log(process$count), length.out = max_knots))))
  }
  pieces <- Map(
    function(from, to) {
      theta <- stats::setNames(first[, to - learning], process$free)
      anchor <- paper_anchor(process, kit, theta)
      piece <- join_estimates(estimates_from(anchor, from, to, process, kit))
      steps <- (from + 1):to
      left <- (first[, steps - learning] - theta) * rep(learning / steps, each = length(theta))
      piece$estimate <- within_bounds(kit, piece$estimate + c(left))
      piece
    },
    c(learning, knots[-length(knots)]),
    knots
  )
  lapply(join_estimates(pieces), unname)
}

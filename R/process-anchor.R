# The running sums of an MLE-process, and the anchors at which they are taken.
#
# An anchor has its `theta`, the number of `steps` from which it serves, the `sums` over those
# steps, and the `rate` of stationary information a step if that is used. The process's `summed` has
# the sums at the last review or the last end of a page. Neither place depends on how the data
# arrived, so no sum does, even in its rounding.

checks_per_doubling <- 8

watched_steps <- 16384

searched_doublings <- c(2, 4)

# What a pass over the data needs, gathered once.
pass_kit <- function(process) {
  list(
    program = compile_process(process)$program,
    settings = engine_settings(),
    lower = process$model$lower[process$free],
    upper = process$model$upper[process$free]
  )
}

# The sums at `anchor` over the steps after `from`, up to `to`.
sum_steps <- function(process, kit, anchor, from, to) {
  size <- length(anchor$theta)
  sums <- numeric(size * (size + 3) / 2)
  for (page in pages_between(process, from, to)) {
    sums <- sums + summed_terms(process, kit, anchor$theta, page)
  }
  if (!is.null(anchor$rate)) {
    sums[-seq_len(size)] <- (to - from) * anchor$rate
  }
  sums
}

new_anchor <- function(process, kit, theta, steps) {
  anchor <- list(theta = theta, steps = steps)
  if (process$information == "stationary") {
    anchor$rate <- stationary_information(process, theta, steps)
  }
  anchor$sums <- sum_steps(process, kit, anchor, 0, steps)
  anchor
}

# The paper's processes leave out the score of the learning interval, but not its information.
paper_anchor <- function(process, kit, theta) {
  anchor <- new_anchor(process, kit, theta, process$learning_steps)
  anchor$sums[seq_along(theta)] <- 0
  anchor
}

# Fills a process that has its preliminary estimate with the whole of `series`. `even` says that
# its steps are known to be equal, which saves comparing them.
start_process <- function(process, series, even = FALSE) {
  steps <- process$learning_steps
  step <- common_step(series_rows(series, seq_len(steps + 1)))
  empty <- list(
    even_step = if (even || keeps_step(series, step)) step,
    first = series_rows(series, 1),
    pages = list(),
    open = NULL,
    count = 0,
    anchors = list(),
    check = 1
  )
  process[names(empty)] <- empty
  process <- add_steps(process, series)
  kit <- pass_kit(process)
  anchor <- if (process$method == "doubling") {
    first <- new_anchor(process, kit, process$preliminary, steps)
    next_anchor(process, kit, one_step(kit, first$theta, first$sums), steps, first$theta) %||% first
  } else {
    paper_anchor(process, kit, process$preliminary)
  }
  process <- advance(set_anchor(process, anchor), kit)
  if (anyNA(scoring_step(process$sums, length(process$free))$step)) {
    abort_mcerror(
      c(
        "The information is singular at {format_values(process$anchor$theta)}, so no step can be
         taken from there.",
        i = "Change {.arg preliminary}, or put a parameter that is not identified in {.arg fixed}."
      ),
      "not_identified"
    )
  }
  process
}

keeps_step <- function(series, step) isTRUE(abs(common_step(series) / step - 1) <= 1e-8)

one_step <- function(kit, theta, sums) {
  within_bounds(kit, theta + scoring_step(sums, length(theta))$step)
}

# `series` holds the new observations only.
extend_process <- function(process, series) {
  join <- function(old) {
    old$time <- c(old$time, series$time)
    old$values <- rbind(old$values, series$values)
    old$date <- c(old$date, series$date)
    old
  }
  joined <- join(process$last)
  process <- if (is.null(process$even_step) || keeps_step(joined, process$even_step)) {
    advance(add_steps(process, joined), pass_kit(process))
  } else {
    # The first uneven step changes the columns that every page needs. That happens only once.
    start_process(process, join(series_until(process, process$count)))
  }
  audit_process(process)
}

# The `probe` is a sample of the steps up to the anchor.
set_anchor <- function(process, anchor) {
  process$anchors <- c(process$anchors, list(anchor))
  process$anchor <- anchor
  process$summed <- anchor[c("steps", "sums")]
  process$probe <- sample_steps(process, anchor$steps, probe_size)
  process
}

# Brings the anchors and the `sums` up to the last step.
advance <- function(process, kit) {
  sums_until <- function(steps) {
    process$summed$sums + sum_steps(process, kit, process$anchor, process$summed$steps, steps)
  }
  repeat {
    checkpoint <- if (process$method == "doubling") {
      round(process$learning_steps * 2^(process$check / checks_per_doubling))
    }
    steps <- min(checkpoint, (process$summed$steps %/% page_size + 1) * page_size)
    lurch <- if (!is.null(checkpoint)) first_lurch(process, kit, min(steps, process$count))
    steps <- lurch %||% steps
    if (steps > process$count) {
      break
    }
    process$summed <- list(steps = steps, sums = sums_until(steps))
    on_time <- isTRUE(steps == checkpoint)
    if (on_time || !is.null(lurch)) {
      process <- review_anchor(process, kit, on_time && process$check %% checks_per_doubling == 0)
    }
    if (on_time && process$check %% checks_per_doubling == 0) {
      process <- search_again(process, kit, process$check / checks_per_doubling)
    }
    process$check <- process$check + on_time
  }
  process$sums <- sums_until(process$count)
  if (!all(is.finite(process$sums))) {
    abort_mcerror(
      c(
        "The likelihood is not finite at {format_values(process$anchor$theta)}.",
        i = "Check that the model is defined, with some randomness, at every observation."
      ),
      "no_likelihood"
    )
  }
  process
}

# In a short record a few steps can move the estimate far, so there it is watched at every step.
# This is the first step up to `to` that takes it most of a standard error from where it was last
# summed, or NULL.
first_lurch <- function(process, kit, to) {
  summed <- process$summed
  if (summed$steps >= watched_steps || to <= summed$steps) {
    return(NULL)
  }
  anchor <- replace(process$anchor, names(summed), summed)
  path <- join_estimates(estimates_from(anchor, summed$steps, to, process, kit))
  far <- match(TRUE, abs(path$estimate - one_step(kit, anchor$theta, summed$sums)) > 0.75 * path$se)
  if (!is.na(far)) summed$steps + ceiling(far / length(anchor$theta))
}

# Moves the anchor to the estimate where it was last summed, if that is `due` or the anchor is
# stale.
review_anchor <- function(process, kit, due) {
  theta <- process$anchor$theta
  summed <- process$summed
  anchor <- if (due || step_miss(process, kit, theta, summed$sums, summed$steps) >= 0.01) {
    next_anchor(process, kit, one_step(kit, theta, summed$sums), summed$steps, theta)
  }
  if (is.null(anchor)) process else set_anchor(process, anchor)
}

# Scoring steps never leave a local maximum, and the highest one on the learning interval may be
# luck. The exact transitions are all of linear equations, and have only one. A weak cycle may show
# only in a long record, so frequencies are sought at every doubling.
search_again <- function(process, kit, doublings) {
  compiled <- compile_process(process)
  is_due <- doublings %in% searched_doublings
  if (compiled$method == "exact" || !(is_due || compiled$has_cycles)) {
    return(process)
  }
  # The search is on Euler's likelihood, as a fit's is.
  rough <- likelihood_until(process[names(process) != "transition"], process$summed$steps)
  theta <- if (is_due) {
    search_from(thin(rough, 8192), rough, NULL, kit$settings)$theta
  } else {
    search_alternatives(rough, process$anchor$theta, kit$settings)
  }
  likelihood <- if (is.null(process$transition)) rough else likelihood_until(process, rough$rows)
  values <- log_likelihood(likelihood, cbind(process$anchor$theta, theta), kit$settings)$value
  anchor <- if (values[[2]] > values[[1]] + 1) {
    next_anchor(process, kit, theta, process$summed$steps, theta)
  }
  if (is.null(anchor)) process else set_anchor(process, anchor)
}

likelihood_until <- function(process, steps) {
  series <- series_until(process, steps)
  hints <- if (!is.null(process$transition)) {
    c(sde_hints(process$model, series, process$fixed), process["transition"])
  }
  sde_likelihood(process$model, series, process$fixed, process$likelihood, hints)
}

# Audits the transition (R/fit-audit.R) at the end of the learning interval and at each doubling of
# it, beyond the steps already `audited`. A finer `transition` starts the sums again. A process
# without that count keeps its likelihood.
audit_process <- function(process) {
  if (is.null(process$audited) || process_transition(process) == "exact") {
    return(process)
  }
  repeat {
    steps <- max(2 * process$audited, process$learning_steps)
    if (steps > process$count) {
      return(process)
    }
    estimate <- estimate_at(process, steps)
    likelihood <- likelihood_until(process, steps)
    optimum <- list(theta = estimate$theta, covariances = list(information = estimate$covariance))
    chosen <- if (!is.null(likelihood$finer) && !anyNA(estimate$theta)) {
      sufficient_level(likelihood, optimum, FALSE, engine_settings())
    }
    if (isTRUE(chosen$is_new)) {
      process$transition <- chosen$likelihood$hints$transition
      process <- start_process(process, series_until(process, process$count))
    } else {
      process$audited <- steps
      process$unsettled <- chosen$shift
    }
  }
}

# By how many standard errors, squared, a scoring step from `theta` with the `sums` of that many
# `steps` would miss the maximum. It misses by about half the step times the change in the
# information along it, which the probe measures.
step_miss <- function(process, kit, theta, sums, steps) {
  size <- length(theta)
  scoring <- scoring_step(sums, size)
  probed <- function(theta) summed_terms(process, kit, theta, process$probe)
  change <- information_in(probed(one_step(kit, theta, sums)) - probed(theta), size) *
    (steps / length(process$probe$end))
  miss <- change %*% scoring$step / 2
  max(sum(miss * (scoring$covariance %*% miss)), if (anyNA(miss)) Inf, na.rm = TRUE)
}

# An anchor at the estimate `theta`, if that is within a third of a standard error of the maximum,
# and else at the maximum itself, sought from `start`. NULL if the first `steps` have none.
next_anchor <- function(process, kit, theta, steps, start) {
  size <- length(theta)
  anchor <- new_anchor(process, kit, theta, steps)
  if (isTRUE(scoring_step(anchor$sums, size)$distance < 0.1)) {
    return(anchor)
  }
  optimum <- maximise(likelihood_until(process, steps), start)
  if (is.null(optimum$fault)) {
    anchor <- new_anchor(process, kit, optimum$theta, steps)
    if (!anyNA(scoring_step(anchor$sums, size)$step)) anchor
  }
}

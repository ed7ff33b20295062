# Decides which terms need importance sampling (R/functional-tilt.R), and sets their tilts.

# The job's terms in groups: those with a heavy tail, each rare one alone, and the rest.
separate_hard_terms <- function(job, fit, options) {
  if (is.null(model_kind(fit$model)$dynamics)) {
    return(list(job))
  }
  inverted_or_singly(job, function(job) group_by_hardness(job, fit, options))
}

group_by_hardness <- function(job, fit, options) {
  run <- new_run(job, fit, options)
  if (!is.null(run$plan$heights)) {
    return(list(job))
  }
  times <- grid_times(run, options$steps, 0)
  heaviness <- utils::tail(tail_heaviness(run, times), length(job$terms))
  heaviness[vapply(job$terms, function(term) all(is.finite(term$range)), NA)] <- 0
  check_heaviness(heaviness, names(job$terms), run$survey$tail_index, options$sampling)
  heavy <- heaviness > 0.2 & options$sampling != "plain"
  rare <- !heavy & options$sampling == "auto"
  if (any(rare)) {
    rare <- rare & is_rare(run, times)
  }
  groups <- split(seq_along(job$terms), ifelse(rare, seq_along(rare), -heavy))
  lapply(unname(groups), function(group) {
    first <- group[[1]]
    job[c("terms", "rows")] <- list(job$terms[group], job$rows[group])
    job$wants_tilt <- if (heavy[[first]]) {
      max(heaviness[group])
    } else if (rare[[first]]) {
      "rare"
    }
    job
  })
}

# The power at which each term grows with the size of the marks, over the order at which their
# moments end. A term has a mean below 1, and a variance below 1/2.
tail_heaviness <- function(run, times) {
  if (is.infinite(run$survey$tail_index)) {
    return(numeric(length(run$plan$horizons)))
  }
  sizes <- lapply(c(1e20, 1e24), function(stretch) {
    glimpse <- glimpse_terms(run, times, 256, replace(run$values, "<stretch>", stretch))
    abs(glimpse$mean) + ifelse(is.finite(glimpse$spread), glimpse$spread, 0)
  })
  growth <- ifelse(sizes[[2]] == 0, 0, log10(sizes[[2]] / sizes[[1]]) / 4)
  # A term that is undefined at ordinary sizes too has another fault, which the run will name.
  if (anyNA(growth) || any(is.infinite(growth))) {
    growth[!is.finite(growth)] <- ifelse(is.nan(glimpse_terms(run, times, 256)$mean), 0, Inf)[
      !is.finite(growth)
    ]
  }
  # A logarithm grows as a very small power over this range.
  ifelse(growth < 0.03, 0, round(growth, 6)) / run$survey$tail_index
}

check_heaviness <- function(heaviness, labels, tail_index, sampling) {
  if (any(heaviness >= 1)) {
    abort_mcerror(
      c(
        "{.val {labels[heaviness >= 1]}} {?has/have} an infinite mean:
         the law's moments end at order {signif(tail_index, 4)}.",
        i = "Cap the amounts with {.fn pmin}, or ask for a {.fn value_at_risk}."
      ),
      "infinite_mean"
    )
  }
  untrusted <- heaviness >= if (sampling == "plain") 0.5 else 0.96
  if (any(untrusted)) {
    warn_mcerror(
      c(
        "{.val {labels[untrusted]}} {?has/have} an infinite variance,
         so {.field mc_se} can't be trusted.",
        i = if (sampling == "plain") "{.code sampling = \"auto\"} removes the tail's variance."
      ),
      "infinite_variance"
    )
  }
}

# Whether a few paths carry each term. Sobol points do well enough for longer where nothing jumps.
is_rare <- function(run, times) {
  ratio <- if (run$rate > 0) 3 else 8
  if (!is.null(run$level)) {
    return(run$level$target < 1 / ratio^2)
  }
  glimpse <- glimpse_terms(run, times, if (run$rate > 0) 1024 else 2048)
  settled <- map_rows(run$plan$settled, c(list(named = run$values), grid_values(times)))[1, ] > 0
  # A mean near zero has a large relative spread too, but a tilt is refused for it later.
  (glimpse$spread >= ratio * abs(glimpse$mean) & !settled) %in% TRUE
}

tilted_drifts <- function(run) drift_names(run$plan$main$program$paths$inputs - 1)

neutral_tilt <- function(run) {
  c(rate = 1, power = 1, share = 1, rlang::rep_named(as.character(tilted_drifts(run)), 0))
}

set_tilt <- function(values, tilt, set) replace(values, tilt_name(names(tilt), set), tilt)

# The run with the tilt that it `wants_tilt`, or with none if none helps.
choose_tilt <- function(run, times) {
  wanted <- run$wants_tilt
  if (is.null(wanted)) {
    return(run)
  }
  run$values[edge_names] <- phase_edges(times)
  tilted <- replan(run, tilts = 1)
  marks <- max(run$rate * max(times), 1)
  tilts <- if (is.numeric(wanted)) {
    # At this power a term times its weight is bounded, however large one mark is.
    bounded <- c(power = min(max(1 / (1 - wanted), 4), 16), share = 0.5 / marks)
    list(replace(neutral_tilt(run), names(bounded), bounded))
  } else {
    # A few paths can miss a good tilt by chance, so a refusal is checked on others.
    again <- replace(tilted, "seed", tilted$seed + 2^41)
    fit_tilts(tilted, times, marks) %||% fit_tilts(again, times, marks)
  }
  if (run$plan$is_inverted) {
    check_increment_tilts(tilts, times)
  }
  run <- replan(run, tilts = length(tilts))
  for (set in seq_along(tilts)) {
    run$values <- set_tilt(run$values, tilts[[set]], set)
  }
  # A rare term is 0 on the paths whose weights are large, and a centre would undo that.
  run$values[centre_name(seq_along(run$plan$horizons))] <- 0
  run$has_centres <- identical(wanted, "rare") && !is.null(tilts)
  run
}

# Gathers the jobs' estimates into one answer, and warns of what falls short.

new_answer <- function(fit, jobs, estimates, goal, options, x0) {
  families <- unlist(lapply(jobs, function(job) job$problem$families), recursive = FALSE)
  rows <- lapply(jobs, function(job) problem_rows(job$problem))
  order <- order(unlist(rows))
  estimate <- bind_estimates(estimates, rows)
  counts <- vapply(families, term_count, 0L)
  by_term <- function(field) term_field(families, field)[order]
  by_family <- function(value) rep(vapply(families, value, ""), counts)[order]
  labels <- make.unique(by_term("labels"), sep = " #")
  names <- list(labels, names(fit$coef))
  stat <- statistical_error(estimate$gradient, goal$covariances)
  range <- rbind(by_term("lower"), by_term("upper"))
  paths <- estimate$cost$paths
  solvers <- vapply(jobs, function(job) the$solvers[[job$solver]]$name, "")
  answer <- list(
    table = list2DF(list(
      term = labels,
      estimate = pmin.int(pmax.int(estimate$value, range[1, ]), range[2, ]),
      stat_se = stat$se,
      mc_se = estimate$mc_se,
      grid_bias = estimate$bias
    )),
    gradient = `dimnames<-`(estimate$gradient, names),
    gradient_se = `dimnames<-`(estimate$gradient_se, names),
    solver = rep(solvers, lengths(rows))[order],
    paths = max(paths),
    steps = estimate$cost$steps,
    vcov = stat$type,
    covariances = goal$covariances,
    tolerance = estimate$tolerance,
    coef = fit$coef,
    model = fit$model$name,
    seed = options$seed,
    format = format_version,
    sampling = estimate$method$sampling,
    scheme = estimate$method$scheme,
    range = range,
    is_flat = estimate$is_flat,
    unseen_in = replace(paths, !estimate$is_unseen, NA),
    deviations = estimate$deviations,
    measure = by_family(function(family) describe_measure(lapply(family$measure, `[[`, 1))),
    start = unlist(lapply(jobs, describe_starts, x0))[order],
    notes = unique(unlist(lapply(jobs, describe_surprises, fit))),
    stems = by_family(function(family) family$stem),
    varying = lapply(gather_varying(families, counts), `[`, order),
    # All that an interval needs in order to run the terms at other parameters.
    question = list(
      fit = fit,
      jobs = jobs,
      paths = vapply(estimates, function(one) max(one$cost$paths), 0),
      options = options[names(options) != "settings"]
    )
  )
  class(answer) <- "mcerror_answer"
  warn_unseen(answer, by_family(function(family) family$kind))
  if (options$sampling == "plain") {
    warn_lopsided(answer)
  }
  warn_missed(answer, estimate$missed)
  answer
}

# A solver's plan is its own affair, and may change between releases, so it is not saved.
without_plans <- function(answer) {
  answer$question$jobs <- lapply(answer$question$jobs, replace, "plan", list(NULL))
  answer
}

# Each argument that tells terms apart, for all the terms of `families`, with NA where it does not.
gather_varying <- function(families, counts) {
  names <- unique(unlist(lapply(families, function(family) names(family$varying))))
  lapply(stats::setNames(nm = names), function(name) {
    unlist(Map(
      function(family, count) family$varying[[name]] %||% rep(NA, count),
      families,
      counts
    ))
  })
}

describe_measure <- function(measure) {
  if (!is.null(measure$growth)) {
    dividend <- measure$rate - measure$growth
    paste0(
      "risk-neutral at rate ",
      signif(measure$rate, 7),
      if (dividend != 0) paste(", dividend", signif(dividend, 7))
    )
  } else if (!is.null(measure$premium)) {
    paste("as fitted, less a risk premium of", signif(measure$premium, 7))
  } else {
    "real-world, as fitted"
  }
}

describe_starts <- function(job, x0) {
  clock <- job$problem$setting$clock
  origin <- if (is.null(x0)) "the last observation" else "as given"
  setting <- job$problem$setting
  others <- if (!is.null(setting$given)) setdiff(started_states(setting$model), setting$given)
  drawn <- paste(
    if (length(others) > 0) toString(others) else "none",
    if (is.null(setting$series)) "as the model starts" else "as filtered at the last observation"
  )
  if (length(others) > 0) {
    origin <- paste0(origin, "; ", drawn)
  }
  lapply(job$problem$families, function(family) {
    start <- family$start
    text <- if (!family$needs_start) {
      "none needed"
    } else if (length(start) == 0 && !job$problem$setting$from_initial) {
      drawn
    } else if (length(start) == 0) {
      initial <- vapply(job$problem$setting$model$initial, deparse1, "")
      paste(toString(paste(names(initial), "=", initial)), "(the model's initial)")
    } else {
      distinct <- first_alike(start, term_count(family))
      shown <- lapply(start, function(values) values[unique(distinct)])
      states <- substring(label_suffixes(shown, length(shown[[1]])), 3)
      paste0(states, if (clock != 0) paste(" at t =", signif(clock, 7)), " (", origin, ")")[match(
        distinct,
        unique(distinct)
      )]
    }
    rep_len(text, term_count(family))
  })
}

warn_unseen <- function(answer, kinds) {
  unseen <- which(!is.na(answer$unseen_in))
  if (length(unseen) == 0) {
    return()
  }
  first <- unseen[[1]]
  value <- answer$table$estimate[[first]]
  # nolint start: object_usage_linter. The message uses it.
  event <- if (kinds[[first]] == "ruin") {
    if (value < 0.5) "No path was ruined" else "Every path was ruined"
  } else {
    paste("Every path gave", format(value))
  }
  # nolint end
  warn_mcerror(
    c(
      "{event} in {.val {answer$table$term[unseen]}}, out of
       {format_count(answer$unseen_in[[first]])}.",
      i = "Rarer outcomes were not seen, so the errors of 0 understate the truth. Where the term is
           bounded, its interval is the binomial bound."
    ),
    "unseen"
  )
}

# The groups' means of independent paths should be nearly normal. They are not if one has most of
# the squares, or if they vary by more than their mean and yet keep its sign.
warn_lopsided <- function(answer) {
  table <- answer$table
  is_thin <- table$mc_se > 0.2 * abs(table$estimate) &
    row_max(-t(answer$deviations) * sign(table$estimate)) < abs(table$estimate) / 30
  lopsided <- (is_thin |
    (row_max(t(answer$deviations^2)) >
      thresholds$lopsided_share * colSums(answer$deviations^2)) %in%
      TRUE) &
    is.infinite(colSums(abs(answer$range)))
  if (any(lopsided) && answer$paths >= 1000) {
    warn_mcerror(
      c(
        "A few paths carry {.val {table$term[lopsided]}}, so {.field mc_se} can't be trusted.",
        i = "{.code sampling = \"auto\"} draws more of the paths that matter."
      ),
      "few_paths"
    )
  }
}

warn_missed <- function(answer, missed) {
  if (!any(missed)) {
    return()
  }
  warn_mcerror(
    c(
      "The budget ran out before {.field {colnames(missed)[colSums(missed) > 0]}} met the goal in
       {.val {answer$table$term[rowSums(missed) > 0]}}.",
      i = "The errors reported are those reached. For smaller ones give {.arg paths} and
           {.arg steps}, or raise {.code options(mcerror.budget)}."
    ),
    "tolerance"
  )
}

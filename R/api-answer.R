# Gathers the jobs' estimates into one answer, and warns of what falls short.

new_answer <- function(fit, jobs, estimates, options) {
  order <- order(unlist(lapply(jobs, `[[`, "rows")))
  terms <- do.call(c, lapply(jobs, `[[`, "terms"))[order]
  labels <- make.unique(names(terms), sep = " #")
  stack <- function(name) {
    do.call(rbind, lapply(estimates, function(r) as.matrix(r[[name]])))[order, , drop = FALSE]
  }
  by_term <- function(value) {
    rep(lapply(seq_along(jobs), value), lengths(lapply(jobs, `[[`, "rows")))[order]
  }
  derivatives <- function(name) {
    matrix(stack(name)[, -1], length(terms), dimnames = list(labels, names(fit$coef)))
  }
  gradient <- derivatives("mean")
  stat <- statistical_error(gradient, options$covariances)
  range <- vapply(terms, `[[`, c(0, 0), "range")
  paths <- unlist(by_term(function(j) estimates[[j]]$paths))
  answer <- structure(
    list(
      table = list2DF(list(
        term = labels,
        estimate = unname(pmin(pmax(stack("mean")[, 1], range[1, ]), range[2, ])),
        stat_se = stat$se,
        mc_se = stack("se")[, 1],
        grid_bias = stack("bias")[, 1]
      )),
      gradient = gradient,
      gradient_se = derivatives("se"),
      paths = max(paths),
      steps = max(vapply(estimates, `[[`, 0, "steps")),
      vcov = stat$type,
      covariances = options$covariances,
      tolerance = stack("tolerance")[, 1],
      coef = fit$coef,
      model = fit$model$name,
      seed = options$seed,
      format = format_version,
      sampling = unique(vapply(estimates, describe_sampling, "")),
      range = unname(range),
      unseen_in = ifelse(stack("unseen")[, 1], paths, NA),
      deviations = do.call(
        cbind,
        lapply(estimates, function(r) {
          r$deviations[, seq_len(nrow(r$mean)), drop = FALSE]
        })
      )[, order, drop = FALSE],
      measure = unname(vapply(terms, function(term) describe_measure(term$measure), "")),
      start = unlist(by_term(function(j) {
        describe_start(estimates[[j]]$run$survey$value, jobs[[j]])
      })),
      scheme = unique(vapply(estimates, describe_scheme, "")),
      # All that an interval needs in order to run the terms at other parameters.
      question = list(
        fit = fit,
        jobs = jobs,
        paths = vapply(estimates, `[[`, 0, "paths"),
        options = options[setdiff(names(options), c("settings", "report"))]
      )
    ),
    class = "mcerror_answer"
  )
  warn_unseen(answer, terms)
  if (options$sampling == "plain") {
    warn_lopsided(answer)
  }
  warn_missed(answer, stack("missed"), options)
  answer
}

describe_measure <- function(measure) {
  if (!is.null(measure$growth)) {
    dividend <- measure$rate - measure$growth
    paste0(
      "risk-neutral at rate ",
      format(measure$rate),
      if (dividend != 0) paste(", dividend", format(dividend))
    )
  } else if (!is.null(measure$premium)) {
    paste("as fitted, less a risk premium of", format(measure$premium))
  } else {
    "real-world, as fitted"
  }
}

describe_start <- function(start, job) {
  if (job$origin == "none") {
    return("none needed")
  }
  clock <- job$setting$clock
  paste0(
    toString(paste(names(start), "=", vapply(start, format, ""))),
    if (clock != 0) paste(" at t =", format(clock)),
    " (",
    job$origin,
    ")"
  )
}

describe_sampling <- function(estimate) {
  run <- estimate$run
  is_sobol <- run$sobol && is.null(run$plan$heights)
  paste0(
    if (is_sobol) "Sobol" else "pseudo-random",
    if (run$request$tilts > 0) ", importance-sampled"
  )
}

describe_scheme <- function(estimate) {
  paste0(estimate$run$plan$scheme, if (estimate$ladder) ", extrapolated")
}

warn_unseen <- function(answer, terms) {
  unseen <- which(!is.na(answer$unseen_in))
  if (length(unseen) == 0) {
    return()
  }
  first <- unseen[[1]]
  value <- answer$table$estimate[[first]]
  # nolint start: object_usage_linter. The message uses it.
  event <- if (terms[[first]]$kind == "ruin") {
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
    apply(-t(answer$deviations) * sign(table$estimate), 1, max) < abs(table$estimate) / 30
  lopsided <- (is_thin | (largest_share(answer$deviations) > 0.6) %in% TRUE) &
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

# A user who gives `paths` has chosen the noise, and hears only of a bias that stands out from it.
warn_missed <- function(answer, missed, options) {
  if (!is.null(options$paths)) {
    missed[, c("mc_se", "gradient")] <- FALSE
    missed[, "grid_bias"] <- missed[, "grid_bias"] &
      abs(answer$table$grid_bias) > 3 * answer$table$mc_se
  }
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

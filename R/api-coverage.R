#' How often an interval covers
#'
#' Takes `fit` as the truth. Each replication simulates `n` observations as [simulate.mcerror_fit()]
#' does, fits the model to them, and calls [mc_error()], always from the same start. A replication
#' whose fit or answer fails counts as a miss.
#'
#' Under a `future::plan()` the replications are spread over the workers, each with one thread. The
#' result is the same as from one process.
#'
#' @inheritParams mc_error
#' @param fit A fit, from [fit_model()] or [as_fit()].
#' @param n A whole number: the observations in each record. For a risk model, the claims.
#' @param dt A positive number, or `NULL` for the fit's own: the time step of a series.
#' @param replications A whole number: how many records.
#' @param ... Other arguments of [mc_error()], by name.
#' @param x0 As in [mc_error()]. A series of observations starts there too.
#' @param interval A character vector: the kinds of interval to compare, on the same records.
#' @param truth A numeric vector, or `NULL`: each term's true value. By default it is simulated, to
#'   within 2% of the typical statistical error.
#' @param generate A function, or `NULL`. To study a wrong model: `generate(n)` returns a record in
#'   the form of one from [simulate.mcerror_fit()], using R's generator. `fit` should then hold the
#'   limit of the fitted parameters.
#' @param x A coverage study.
#' @return A coverage study. `as.data.frame()` has a row for each term and interval, with the
#'   columns `term`, `interval`, `coverage`, `coverage_se`, `mean_width`, `failures`,
#'   `median_width`, and the shares of intervals that lay wholly `below` and `above` the `truth`.
#'   `$intervals` holds every interval. `plot()` draws them in the order of their estimates, and
#'   marks the misses.
#' @examples
#' fit <- as_fit(iid_model("lnorm"), c(meanlog = 0, sdlog = 1))
#' study <- coverage_study(fit, probability(~ x > 10), n = 50, replications = 20,
#'                         interval = c("auto", "wald"), seed = 1)
#' study
#' plot(study)
#' @export
coverage_study <- function(
  fit,
  functional,
  n,
  dt = NULL,
  replications = 1000,
  ...,
  x0 = NULL,
  level = 0.95,
  interval = "auto",
  seed = NULL,
  truth = NULL,
  generate = NULL
) {
  check_class(fit, "mcerror_fit", "a fit from fit_model() or as_fit()")
  check_number(n, from = 2, whole = TRUE)
  check_number(replications, from = 1, to = 1e7, whole = TRUE)
  check_number(level, above = 0, below = 1)
  check_numbers(truth, null = TRUE)
  if (!is.character(interval) || length(interval) == 0 || !all(interval %in% interval_kinds)) {
    abort_argument(interval, "interval", paste("among", toString(dQuote(interval_kinds, FALSE))))
  }
  if (!is.null(generate)) {
    check_class(generate, "function", "a function of n, or NULL")
  }
  arguments <- study_arguments(...)
  design <- record_design(fit, n, dt, x0)
  seeds <- child_seeds(as_seed(seed), replications + 1)
  question <- list(functional, x0 = full_start(design, x0), level = level, interval = "wald")
  true_values <- function(...) {
    fit[c("covariances", "robust")] <- list(NULL)
    arguments <- c(list(fit), question, list(..., seed = seeds[[1]], threads = arguments$threads))
    suppressWarnings(do.call(mc_error, arguments), classes = "mcerror_warning")$table
  }
  # A short run first, so that a faulty question is an error and not a failure of each replication.
  terms <- true_values(paths = fewest_paths)$term
  if (!is.null(truth) && length(truth) != length(terms)) {
    abort_argument(truth, "truth", paste("one number for each of the", length(terms), "terms"))
  }
  interval <- unique(interval)
  if (has_workers()) {
    arguments$threads <- NULL
  }
  results <- map_workers(
    seeds[-1],
    replicate_answer,
    design,
    generate,
    c(question, arguments),
    interval
  )
  intervals <- gather_intervals(results, terms, interval)
  if (is.null(truth)) {
    errors <- tapply(intervals$stat_se, intervals$term, stats::median, na.rm = TRUE)
    errors <- errors[which(errors > 0)]
    truth <- true_values(tolerance = if (length(errors) > 0) 0.02 * min(errors))$estimate
  }
  intervals$truth <- truth[match(intervals$term, terms)]
  structure(
    list(
      table = tabulate_coverage(intervals),
      intervals = intervals,
      level = level,
      n = n,
      replications = replications,
      format = format_version
    ),
    class = "mcerror_coverage"
  )
}

# `x0`, with nothing left for a new record's last observation to fill in.
full_start <- function(design, x0) {
  if (length(design$start) > 1) {
    utils::modifyList(as.list(design$start), as.list(x0))
  } else {
    x0 %||% if (length(design$start) == 1) unname(design$start)
  }
}

study_arguments <- function(...) {
  arguments <- list(...)
  known <- setdiff(names(formals(mc_error)), c(names(formals(coverage_study)), "at"))
  if (!all(rlang::names2(arguments) %in% known)) {
    abort_mcerror(
      "Each argument in {.arg ...} must be named as one of {.arg {known}}.",
      "bad_argument"
    )
  }
  arguments
}

# For each kind of `interval`, the figures of one replication's answer, or why there are none.
replicate_answer <- function(seed, design, generate, arguments, interval) {
  seeds <- child_seeds(seed, 2)
  answer <- attempt({
    record <- if (is.null(generate)) {
      design$draw(design, 1, seeds[[1]])[[1]]
    } else {
      with_seed(seeds[[1]], generate(design$size))
    }
    fit <- refit(design, record)
    fit$end <- design$fit$end
    do.call(mc_error, c(list(fit, seed = seeds[[2]]), arguments))
  })
  if (inherits(answer, c("mcerror_bad_argument", "mcerror_no_covariance"))) {
    stop(answer)
  }
  settings <- engine_settings(arguments$threads)
  lapply(interval, function(kind) {
    found <- if (has_failed(answer)) {
      answer
    } else {
      attempt(with_interval(answer, kind, answer$level, settings))
    }
    if (has_failed(found)) conditionMessage(found) else as.matrix(found$table[study_columns])
  })
}

study_columns <- c("estimate", "stat_se", "lower", "upper")

# A row for each replication, interval and term, with NA where it failed.
gather_intervals <- function(results, terms, interval) {
  cases <- expand.grid(
    term = terms,
    interval = interval,
    replication = seq_along(results),
    stringsAsFactors = FALSE,
    KEEP.OUT.ATTRS = FALSE
  )
  results <- unlist(results, recursive = FALSE)
  failed <- vapply(results, is.character, NA)
  if (mean(failed) > 0.05) {
    warn_mcerror(
      c(
        "{round(100 * mean(failed))}% of the replications failed, and count as misses.",
        x = "The first: {results[failed][[1]]}"
      ),
      "failures"
    )
  }
  results[failed] <- list(matrix(NA_real_, length(terms), 4, dimnames = list(NULL, study_columns)))
  cbind(cases, do.call(rbind, results), row.names = NULL)
}

# The intervals of each term and kind, in the order in which they first appear.
split_intervals <- function(intervals) {
  in_order <- function(x) factor(x, unique(x))
  unname(split(intervals, lapply(intervals[c("interval", "term")], in_order)))
}

tabulate_coverage <- function(intervals) {
  rows <- lapply(split_intervals(intervals), function(part) {
    share <- function(holds) sum(holds, na.rm = TRUE) / nrow(part)
    coverage <- share(part$lower <= part$truth & part$truth <= part$upper)
    width <- part$upper - part$lower
    data.frame(
      term = part$term[[1]],
      interval = part$interval[[1]],
      coverage = coverage,
      coverage_se = sqrt(coverage * (1 - coverage) / nrow(part)),
      mean_width = mean(width, na.rm = TRUE),
      failures = sum(is.na(part$estimate)),
      median_width = stats::median(width, na.rm = TRUE),
      below = share(part$upper < part$truth),
      above = share(part$lower > part$truth),
      truth = part$truth[[1]]
    )
  })
  do.call(rbind, rows)
}

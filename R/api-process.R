# An MLE-process as mc_error() reads it: a fit for each time.

# The `fits` at the times `at`, and the `columns` that tell them apart.
process_fits <- function(process, at) {
  process <- current_process(process)
  steps <- if (is.null(at)) process$count else steps_at(process, at)
  list(
    fits = lapply(steps, fit_until, process = process),
    columns = list(time = unname(at %||% process$last$time))
  )
}

# The process's estimate after `steps` steps, with the data and the robust covariances of that time.
fit_until <- function(process, steps) {
  estimate <- estimate_at(process, steps, jointly = TRUE)
  theta <- estimate$theta
  series <- series_until(process, steps)[c("time", "values")]
  end <- series$time[[steps + 1]]
  likelihood <- likelihood_until(process, steps)
  settings <- engine_settings()
  scores <- row_scores(likelihood, theta, settings)
  if (!all(is.finite(scores))) {
    abort_mcerror(
      c(
        "The process has no usable estimate at time {format(end)}: {format_values(theta)}.",
        i = "Choose a later time, a longer learning interval or {.code method = \"doubling\"}."
      ),
      "no_estimate"
    )
  }
  products <- score_variance(scores, length(theta))
  robust <- all_covariances(likelihood, theta, estimate$covariance, scores, products, settings)
  with_clusters(new_fit(
    process$model,
    theta,
    process$fixed,
    robust$covariances,
    robust = "hac",
    last = stats::setNames(series$values[steps + 1, ], process$model$states),
    end = end,
    dt = process$dt,
    series = series,
    notes = process$notes,
    nobs = row_count(likelihood),
    loglik = sum(scores[, length(theta) + 1]),
    method = likelihood$method,
    hints = likelihood$hints,
    lag = robust$lag
  ))
}

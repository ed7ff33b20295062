# The panels (R/picture.R) of a fit: its diagnostics, and the fan of its paths.

most_points <- 4000

fit_panels <- function(fit, type, horizon, x0, level, seed) {
  check_format(fit, "fit")
  check_choice(type, c("diagnostics", "qq", "residuals", "tail", "fan", "states"))
  if (type == "states") {
    return(state_panels(fit, level))
  }
  if (type == "fan") {
    return(fan_panels(fit, horizon, x0, level, seed))
  }
  makers <- list(qq = qq_panel, residuals = residual_panel, tail = tail_panel)
  residuals <- checked_residuals(fit)
  panels <- lapply(seq_len(ncol(residuals)), function(k) {
    lapply(if (type == "diagnostics") makers else makers[type], function(make) {
      panel <- make(residuals[, k], fit)
      panel$panel <- paste0(
        panel$panel,
        if (ncol(residuals) > 1) paste(" of", colnames(residuals)[k])
      )
      panel
    })
  })
  unlist(panels, recursive = FALSE)
}

# The rows to draw of `count` sorted ones: all of both ends, and a spread of those between.
drawn_ranks <- function(count) {
  ends <- seq_len(min(count, most_points / 4))
  sort(unique(c(ends, even_rows(count, most_points / 2), count + 1 - ends)))
}

plotted_times <- function(fit) {
  if (is.numeric(fit$series$stamps)) fit$series$stamps else fit$series$time
}

# Each hidden state's filtered mean, within a band of normal quantiles, and its smoothed band.
state_panels <- function(fit, level) {
  check_number(level, above = 0, below = 1)
  check_has_hidden(fit)
  found <- filtered_states(fit)
  z <- stats::qnorm((1 + level) / 2)
  lapply(seq_along(found$shown), function(k) {
    rows <- which(is.finite(found$filtered$sd[, k]))
    rows <- rows[even_rows(length(rows), most_points)]
    time <- plotted_times(fit)[rows]
    band <- function(name, law) {
      ends <- law$mean[rows, k] + outer(law$sd[rows, k], c(-z, z))
      new_layer(name, time, lower = ends[, 1], upper = ends[, 2])
    }
    new_panel(
      paste0("Filtered ", found$shown[[k]], ", ", 100 * level, "% band (dark: smoothed)"),
      "time",
      found$shown[[k]],
      band("band", found$filtered),
      band("inner band", found$smoothed),
      new_layer("line", time, found$filtered$mean[rows, k])
    )
  })
}

qq_panel <- function(residuals, fit) {
  residuals <- residuals[!is.na(residuals)]
  ranks <- drawn_ranks(length(residuals))
  expected <- stats::qnorm(stats::ppoints(length(residuals))[ranks])
  end <- function(p) stats::qnorm(stats::qbeta(p, ranks, length(residuals) + 1 - ranks))
  new_panel(
    "Normal QQ",
    "normal quantile",
    "residual",
    new_layer("band", expected, lower = end(0.025), upper = end(0.975)),
    new_layer("line", expected, expected),
    new_layer("points", expected, sort(residuals)[ranks])
  )
}

residual_panel <- function(residuals, fit) {
  place <- if (is_filtered(fit$series)) {
    plotted_times(fit)[term_rows(filter_data(fit$model, fit$series, fit$fixed))]
  } else if (is_series(fit)) {
    fit$series$time[-1]
  } else {
    seq_along(residuals)
  }
  rows <- order(residuals)[drawn_ranks(sum(!is.na(residuals)))]
  new_panel(
    "Residuals",
    if (is_series(fit)) "time" else "row",
    "residual",
    new_layer("band", range(place), lower = stats::qnorm(0.025), upper = stats::qnorm(0.975)),
    new_layer("points", place[rows], residuals[rows])
  )
}

# How often the largest fifth of the values, or of a series' residuals, are exceeded: by the fit,
# and in the data. Under the fit that is each one's tail probability, whatever its truncation.
tail_panel <- function(residuals, fit) {
  residuals <- residuals[!is.na(residuals)]
  count <- length(residuals)
  probability <- if (is_series(fit)) 2 * stats::pnorm(-abs(residuals)) else stats::pnorm(-residuals)
  ranks <- drawn_ranks(ceiling(count / 5))
  period <- function(p) -log10(pmax(p, 1e-300))
  seen <- period((ranks - 0.5) / count)
  end <- function(p) period(stats::qbeta(p, ranks, count + 1 - ranks))
  new_panel(
    "Tail",
    "log10 return period in the data",
    "log10 return period by the fit",
    new_layer("band", seen, lower = end(0.975), upper = end(0.025)),
    new_layer("line", seen, seen),
    new_layer("points", seen, period(sort(probability)[ranks]))
  )
}

fan_draws <- 100
fan_paths <- 80
fan_steps <- 40

fan_panels <- function(fit, horizon, x0, level, seed) {
  model <- fit$model
  is_discrete <- model_kind(model)$is_discrete
  if (length(started_states(model)) == 0 && !is_discrete) {
    abort_argument("fan", "type", "a diagnostic for a model with no paths")
  }
  check_number(horizon, above = 0)
  check_number(level, above = 0, below = 1)
  shown <- if (is_series(fit)) model$states else "x"
  model_kind(model)$check_terms(
    new_family("value", as.name(shown[[1]]), "", horizon = horizon),
    model
  )
  start <- first_start(fit, x0)
  times <- if (is_discrete) 0:horizon + 0 else seq(0, horizon, length.out = fan_steps + 1)
  seed <- as_seed(seed) %% .Machine$integer.max
  # Both fans run on the same noise, so that what differs is the parameters' doing.
  quantiles <- function(draws) {
    paths <- lapply(seq_along(draws), function(k) {
      fit$coef <- draws[[k]]
      record_paths(fit, start, times, fan_paths, seed + k)
    })
    apply(do.call(rbind, paths), 2, stats::quantile, (1 + c(-level, 0, level)) / 2, names = FALSE)
  }
  known <- quantiles(rep(list(fit$coef), fan_draws))
  unsure <- if (length(fit$covariances) > 0) quantiles(with_seed(seed, parameter_draws(fit)))
  lapply(shown, function(state) {
    own <- which(rep(model$states, length(times)) == state)
    # A state that is not carried from step to step has no start.
    if (is_discrete && !state %in% model$carried) {
      own <- own[-1]
      times <- times[-1]
    }
    band <- function(name, ends) new_layer(name, times, lower = ends[1, own], upper = ends[3, own])
    new_panel(
      paste0(100 * level, "% of paths", if (!is.null(unsure)) " (pale: with parameter error)"),
      "time ahead",
      state,
      if (!is.null(unsure)) band("band", unsure),
      band("inner band", known),
      new_layer("line", times, known[2, own])
    )
  })
}

# Normal draws in opposite pairs, scaled to have the fit's variances. Those that the model does not
# allow give way to later ones.
parameter_draws <- function(fit) {
  covariance <- stats::vcov(fit)
  se <- pmax(sqrt(diag(covariance)), .Machine$double.xmin^0.25)
  parts <- eigen(covariance / outer(se, se), symmetric = TRUE)
  root <- se * parts$vectors %*% diag(sqrt(pmax(parts$values, 0)), length(se))
  draws <- list()
  for (attempt in 1:20) {
    noise <- matrix(stats::rnorm(length(se) * fan_draws / 2), length(se))
    shifts <- root %*% (cbind(noise, -noise) / sqrt(rowMeans(noise^2)))
    fresh <- lapply(seq_len(fan_draws), function(k) fit$coef + shifts[, k])
    draws <- c(draws, Filter(function(theta) is_allowed(fit, theta), fresh))
    if (length(draws) >= fan_draws) {
      return(draws[seq_len(fan_draws)])
    }
  }
  abort_mcerror(
    c(
      "Nearly all draws of the parameters fall outside their bounds.",
      i = "Check the covariance, or hold the least certain parameters in {.arg fixed}."
    ),
    "out_of_bounds"
  )
}

is_allowed <- function(fit, theta) {
  checked <- tryCatch(check_values(fit$model, c(theta, fit$fixed)), mcerror_error = identity)
  !inherits(checked, "mcerror_error")
}

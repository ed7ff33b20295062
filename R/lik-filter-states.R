# What a filter says once it is fitted: residuals, hidden states, and the law that paths start from.

# The filter's `data`, with its `report` at the fit's parameters.
filter_report <- function(fit) {
  data <- filter_data(fit$model, fit$series, fit$fixed)
  if (any(vapply(law_table[data$filter$laws], `[[`, NA, "discrete"))) {
    # Not a seed that users pick: data drawn from the same uniforms would fail the tests.
    last <- length(data$columns)
    data$columns[[last]] <- with_seed(739184627, stats::runif(length(data$columns[[last]])))
  }
  c(data, list(report = run_filter(data, fit$coef, "report")))
}

# Normal scores of the law of each observation given the rows before it.
filter_residuals <- function(fit) {
  data <- filter_report(fit)
  tables <- data$report$tables
  scores <- if (data$filter$method == "kalman") {
    do.call(cbind, tables$residuals)
  } else {
    tails <- if (data$filter$method == "lattice") {
      do.call(cbind, tables$tails)
    } else {
      recursion_rows(data$filter$rows$tails, data, fit$coef, data$report)
    }
    below <- tails[, c(TRUE, FALSE), drop = FALSE]
    above <- tails[, c(FALSE, TRUE), drop = FALSE]
    sign(above - below) * stats::qnorm(pmax(pmin(below, above), 1e-300))
  }
  scores <- scores[data$ends, , drop = FALSE]
  scores[is.na(fit$series$values)] <- NA
  colnames(scores) <- colnames(fit$series$values)
  scores <- scores[term_rows(data), , drop = FALSE]
  if (ncol(scores) == 1) as.vector(scores) else scores
}

# The rows of the data that have a term in the likelihood.
term_rows <- function(data) which(data$ends %in% (which(data$is_seen) + data$span[[2]]))

# The `filtered` and `smoothed` laws of the states that are `shown`: each has a `mean` and an `sd`,
# with a column for each state.
filtered_states <- function(fit) {
  data <- filter_report(fit)
  filter <- data$filter
  tables <- data$report$tables
  shown <- filter$shown
  law <- function(mean, variance) {
    if (filter$method == "recursion") {
      values <- recursion_rows(filter$rows$shown, data, fit$coef, data$report)
      values[seq_len(max(filter$skipped - 1, filter$begin)), ] <- NA
      values <- values[, seq_along(shown), drop = FALSE]
      return(list(mean = values, sd = 0 * values))
    }
    places <- if (filter$method == "kalman") match(shown, filter$carried) else seq_along(shown)
    mean <- do.call(cbind, mean[places])[data$ends, , drop = FALSE]
    variance <- pmax(do.call(cbind, variance[places])[data$ends, , drop = FALSE], 0)
    if (filter$method == "kalman") {
      logged <- filter$coordinates[places] == "log"
      mean[, logged] <- exp(mean[, logged] + variance[, logged] / 2)
      variance[, logged] <- mean[, logged]^2 * expm1(variance[, logged])
    }
    list(mean = mean, sd = sqrt(variance))
  }
  list(
    shown = shown,
    filtered = law(tables$filtered, tables$filtered_variance),
    smoothed = law(tables$smoothed, tables$smoothed_variance)
  )
}

describe_filtered <- function(fit, number) {
  filter <- filter_of(fit$model, fit$series, fit$fixed)
  hidden <- setdiff(filter$carried, colnames(fit$series$values))
  paste0(
    fit$nobs,
    " steps",
    if (!is.null(fit[["dt"]])) paste0(" (dt = ", number(fit$dt), ")"),
    switch(
      filter$method,
      recursion = " by the exact likelihood",
      kalman = " by Kalman's filter",
      lattice = paste(" by a filter on a grid of", hidden)
    )
  )
}

# The start of the states `wanted`, as with_drawn_start() takes it.
start_law <- function(setting, parameters, wanted) {
  if (is.null(setting$series)) {
    return(prior_start(setting$model, parameters, wanted))
  }
  spec <- setting[c("model", "series", "fixed")]
  filter <- do.call(filter_of, spec)
  handle <- external("last_law", spec, Filter(is_node, parameters), list(unit = 1))
  number <- function(k) external_number(handle, as.integer(k))
  count <- length(filter$carried)
  start <- switch(
    filter$method,
    recursion = list(states = lapply(seq_len(count), number), score = 0),
    kalman = normal_start(number, count, which(filter$carried %in% wanted)),
    lattice = lattice_start(handle, filter)
  )
  for (k in seq_along(filter$coordinates)) {
    start$states[[k]] <- lattice_coordinates[[filter$coordinates[[k]]]]$natural(start$states[[k]])
  }
  names(start$states) <- filter$carried
  start
}

# The states at the `places`, by Cholesky's factor of their covariance. `number(k)` gives the means
# of all `count` states, and then their covariances.
normal_start <- function(number, count, places) {
  states <- as.list(numeric(count))
  rows <- list()
  for (i in places) {
    row <- list()
    for (j in places[places <= i]) {
      entry <- number(count * i + j)
      other <- if (j == i) row else rows[[match(j, places)]]
      rest <- node_sub(entry, sum_of_products(row, other[seq_along(row)]))
      last <- other[length(other)]
      row[[length(row) + 1]] <- if (j == i) {
        if_less(node(1e-12 * abs(entry)), rest, node(sqrt(rest)), 0)
      } else {
        if_less(0, last[[1]], node(rest / last[[1]]), 0)
      }
    }
    rows <- c(rows, list(row))
    states[[i]] <- node_add(number(i), sum_of_products(row, lapply(seq_along(row), start_shock)))
  }
  list(states = states, score = 0)
}

# A continuous state's quantiles are tabulated at these normal scores.
start_knots <- seq(-6, 6, by = 0.125)

count_knots <- function(filter) seq_len(min(filter$options[["highest"]] + 4, lattice_points)) - 1

lattice_start <- function(handle, filter) {
  if (!filter$is_finite) {
    value <- external_curve(handle, "quantiles", start_shock(1), start_knots)
    return(list(states = list(value), score = 0))
  }
  place <- external_count(handle, "tails", node(pnorm(-start_shock(1))))
  probability <- external_curve(handle, "probabilities", place, count_knots(filter))
  list(
    states = list(stop_gradient(node_add(external_number(handle, "first"), place))),
    score = custom_derivative(0, node(log(probability)))
  )
}

# The results of start_law()'s external, with their derivatives.
last_law <- function(spec, values) {
  data <- do.call(filter_data, spec)
  theta <- as.double(values$named)
  report <- run_filter(data, theta, "last")
  if (!all(is.finite(report$sums))) {
    abort_mcerror(
      "The data have no likelihood at {format_values(values$named)}, so the paths have no start.",
      "bad_start"
    )
  }
  last <- do.call(rbind, report$last)
  value <- last[, length(theta) + 1]
  gradient <- last[, seq_along(theta), drop = FALSE]
  with_gradient <- function(value, gradient) structure(value, gradient = gradient)
  if (data$filter$method != "lattice") {
    return(lapply(seq_along(value), function(k) {
      with_gradient(value[[k]], gradient[k, , drop = FALSE])
    }))
  }
  points <- report$tables$points[[1]]
  if (data$filter$is_finite) {
    padding <- length(count_knots(data$filter)) - length(value)
    return(list(
      first = with_gradient(points[[1]], matrix(0, 1, length(theta))),
      tails = c(rev(cumsum(rev(value)))[-1], 0),
      probabilities = with_gradient(
        c(value, numeric(padding)),
        rbind(gradient, matrix(0, padding, length(theta)))
      )
    ))
  }
  kept <- value > 0
  quantiles <- lattice_quantiles(points[kept], value[kept], gradient[kept, , drop = FALSE])
  list(quantiles = with_gradient(quantiles[, 1], quantiles[, -1, drop = FALSE]))
}

# The quantiles at start_knots of the law that has these `weights` at even `points`, and then their
# derivatives. The logarithm of the density is interpolated, and summed in fine cells.
lattice_quantiles <- function(points, weights, gradient) {
  half <- (points[[2]] - points[[1]]) / 2
  edges <- seq(points[[1]] - half, max(points) + half, length.out = 32 * length(points) + 1)
  middles <- edges[-1] - diff(edges) / 2
  quantiles <- function(logs) {
    mass <- exp(stats::spline(points, logs, xout = middles, method = "natural")$y)
    below <- cumsum(mass)[-length(mass)]
    above <- rev(cumsum(rev(mass)))[-1]
    scores <- sign(above - below) * stats::qnorm(pmin(below, above) / sum(mass))
    stats::approx(scores, edges[-c(1, length(edges))], start_knots, rule = 2, ties = "ordered")$y
  }
  logs <- log(weights)
  derivatives <- apply(gradient / weights, 2, function(change) {
    step <- 1e-4 / max(abs(change), 1e-300)
    (quantiles(logs + step * change) - quantiles(logs - step * change)) / (2 * step)
  })
  cbind(quantiles(logs), matrix(derivatives, length(start_knots)))
}

# The start with no data: what `initial` gives without them, else a stationary law that is known.
prior_start <- function(model, parameters, wanted) {
  states <- list()
  score <- 0
  for (state in wanted) {
    step <- model$first[[state]]
    law <- step$law
    if (!is.null(step$expr)) {
      states[[state]] <- if (!"mean" %in% all.names(step$expr)) parse_expr(step$expr, parameters)
      next
    }
    args <- if (is.null(law)) {
      own_stationary_law(model, state, parameters)
    } else {
      law_arguments(law, parameters)
    }
    if (is.list(args)) {
      name <- (law %||% model$steps[[state]]$law)$name
      drawn <- draw_from(name, args, start_shock(match(state, wanted)))
      states[[state]] <- drawn$value
      score <- node_add(score, drawn$score)
    }
  }
  list(states = states, score = score)
}

# As stationary_draw(), for a draw that reads no other state.
own_stationary_law <- function(model, state, parameters) {
  law <- model$steps[[state]]$law
  if (is.null(law) || !all(names_in(law$args) %in% c(state, model$parameters))) {
    return(NULL)
  }
  z <- leaf("state", state)
  own <- stats::setNames(list(if (law$name == "lnorm") node(exp(z)) else z), state)
  stationary_draw(law$name, law_arguments(law, c(own, parameters)), z)
}

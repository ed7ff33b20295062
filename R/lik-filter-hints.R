# Where the search for a filter's maximum starts. A state that is not observed has an unknown size,
# which balance() finds with those of the parameters.

# A hidden state is first taken to forget its past in this many rows.
hidden_memory <- 20

filter_hints <- function(model, series, fixed) {
  rows <- even_rows(length(series$time), 1000)
  columns <- lapply(asplit(series$values[rows, , drop = FALSE], 2), function(x) x[!is.na(x)])
  places <- function(x) sort.int(x)[ceiling(landmark_probabilities * length(x))]
  with_graph({
    free <- leaves("parameter", setdiff(model$parameters, names(fixed)))
    steps <- model$steps %||% model$observe
    is_count <- function(step) !is.null(step$law) && law_table[[step$law$name]]$discrete
    counts <- setdiff(names(Filter(is_count, steps)), names(columns))
    samples <- c(lapply(columns, places), rlang::rep_named(counts, list(rep_len(0:1, 9) + 0)))
    known <- leaves("column", names(samples))
    unknown <- leaves("parameter", setdiff(c(model$states, names(steps)), names(samples)), "size")
    time <- leaf("column", 1L, "time")
    values <- c(known, unknown, list(t = time), parameter_values(model, fixed))
    goals <- c(
      do.call(c, Map(step_goals, steps, names(steps), list(values), list(columns))),
      if (!is.null(model$drift)) equation_goals(model, values, series)
    )
    goals <- Filter(function(goal) is_node(goal[[1]]) && isTRUE(is.finite(goal[[2]])), goals)
    samples <- stats::setNames(c(samples, list(places(series$time))), keys_of(c(known, time)))
    hints <- balance(
      list(
        roots = lapply(goals, `[[`, 1),
        sizes = vapply(goals, `[[`, 0, 2),
        samples = samples,
        in_cycle = function() samples
      ),
      c(free, unknown)
    )
    replace(hints, "scales", list(hints$scales[seq_along(free)]))
  })
}

# A list of goals, each a node and its likely size.
step_goals <- function(step, state, values, columns) {
  own <- values[[state]]
  relative <- function(x, size) list(if (is_node(x)) node(x / own), size)
  if (is.null(step$law)) {
    return(list(relative(parse_expr(step$expr, values), 1)))
  }
  entry <- law_table[[step$law$name]]
  args <- law_arguments(step$law, values)
  if (state %in% names(columns)) {
    sizes <- stats::setNames(entry$start(columns[[state]]), names(args))
    goals <- Map(list, args, sizes)
    # A location is as large as the data, and differs from them by their standard deviation.
    if (!is.null(args[["sd"]])) {
      goals$mean <- list(node_sub(own, args$mean), sizes[["sd"]])
    } else if (!is.null(args[["sdlog"]])) {
      goals$meanlog <- if (has_op(args$meanlog, "log")) {
        list(args$meanlog$args[[1]], exp(sizes[["meanlog"]]))
      } else {
        list(node(log(own) - args$meanlog), sizes[["sdlog"]])
      }
    }
    return(unname(goals))
  }
  if (!is.null(args[["sd"]])) {
    return(list(relative(args$mean, 1), relative(args$sd, 1 / sqrt(hidden_memory))))
  }
  if (!is.null(args[["sdlog"]])) {
    return(list(list(args$meanlog, 1), list(args$sdlog, 1 / sqrt(hidden_memory))))
  }
  unname(lapply(args, list, 1))
}

equation_goals <- function(model, values, series) {
  steps <- diff(series$time)
  rate <- 1 / (hidden_memory * stats::median(steps))
  goals <- lapply(model$states, function(state) {
    drift <- parse_expr(model$drift[[state]], values)
    diffusion <- parse_expr(model$diffusion[[state]], values)
    if (!state %in% colnames(series$values)) {
      own <- values[[state]]
      return(list(list(node(drift / own), rate), list(node(diffusion / own), sqrt(rate))))
    }
    x <- series$values[, state]
    noise <- 1.5 * typical_size(diff(x) / sqrt(steps))
    list(list(drift, noise^2 / typical_size(x - stats::median(x))), list(diffusion, noise))
  })
  correlations <- lapply(model$correlation, function(x) list(parse_expr(x, values), 0.3))
  c(do.call(c, goals), correlations)
}

# A start from which one local optimisation is tried before any search, or NULL if none is found.
# Each parameter in turn takes the best of a few multiples of its size. Those just under 1 suit the
# persistence of a state.
filter_start <- function(likelihood) {
  sample <- thin(likelihood, 512)
  hints <- likelihood$hints
  lower <- likelihood$lower
  upper <- likelihood$upper
  theta <- pmax(0.5 * pmin(hints$scales, upper - lower), lower + 0.5 * hints$scales * (lower > 0))
  theta[names(hints$landmarks)] <- vapply(hints$landmarks, stats::median, 0)
  if (length(theta) == 0 || any(theta <= lower | theta >= upper)) {
    return(NULL)
  }
  # A small noise needs a fine lattice, which is slow.
  is_slow <- likelihood$data$filter$method == "lattice"
  multiples <- c(0.95, 0.2, -0.5, if (!is_slow) c(0.8, 0.05, 0.01, 3))
  for (name in rep(setdiff(names(theta), names(hints$landmarks)), 2 - is_slow)) {
    values <- c(theta[[name]], hints$scales[[name]] * multiples)
    values <- values[values > lower[[name]] & values < upper[[name]]]
    trials <- matrix(theta, length(theta), length(values))
    trials[names(theta) == name, ] <- values
    heights <- log_likelihood(sample, trials)$value
    theta[[name]] <- values[[which.max(heights)]]
  }
  theta
}

# The likely size of each parameter, by dimensional analysis of a model's graph. Terms of a sum are
# about equally large, the argument of exp() or sin() is about 1, and each coefficient is as large
# as the data show. In logarithms these are linear equations, solved by least squares. The sizes
# therefore change with the data's units just as the parameters do.

# The extremes are left out: a threshold there would give a regime to a single observation.
landmark_probabilities <- c(0.02, 0.07, 0.15, 0.3, 0.5, 0.7, 0.85, 0.93, 0.98)

sde_hints <- function(model, series, fixed) {
  with_graph({
    free <- leaves("parameter", setdiff(model$parameters, names(fixed)))
    balance(diffusion_goals(model, series, fixed), free)
  })
}

# The goals of balance() that size the drifts, diffusions and correlations.
diffusion_goals <- function(model, series, fixed) {
  rows <- even_rows(length(series$time) - 1, 1000)
  places <- function(v) sort.int(v[rows])[ceiling(landmark_probabilities * length(rows))]
  values <- as.matrix(series$values)
  states <- stats::setNames(seq_along(model$states), model$states)
  samples <- lapply(states, function(k) places(values[, k]))
  root <- sqrt(series$time[rows + 1] - series$time[rows])
  noise <- vapply(
    states,
    function(k) typical_size((values[rows + 1, k] - values[rows, k]) / root),
    0
  )
  # A drift of this size would hold the state within the range that it shows.
  pull <- noise^2 / vapply(samples, function(x) typical_size(x - x[[5]]), 0)
  sde <- sde_graph(model, parameter_values(model, fixed), leaf("column", "time"))
  correlations <- lapply(model$correlation, parse_expr, parameter_values(model, fixed))
  correlations <- unique(Filter(is_node, correlations))
  # A state is read by its own leaf, or by the column of a step's start.
  starts <- lapply(model$states, state_column, field = "from")
  keyed <- function(by_state, time) {
    stats::setNames(c(by_state, by_state, list(time)), keys_of(c(sde$states, starts, sde$time)))
  }
  list(
    roots = c(sde$drift, sde$diffusion, correlations),
    sizes = c(pull, 1.5 * noise, rep(0.3, length(correlations))),
    samples = keyed(samples, places(series$time)),
    in_cycle = function() {
      centred <- lapply(samples, function(x) x - x[[5]])
      keyed(centred, 1 / strongest_frequency(series$time, values[, 1]))
    }
  )
}

typical_size <- function(values) {
  values <- abs(values[is.finite(values) & values != 0])
  if (length(values) == 0) 1 else exp(sum(log(values)) / length(values))
}

# The angular frequency at which the increments' periodogram stands highest above its neighbours.
strongest_frequency <- function(time, values) {
  even <- stats::approx(time, values, n = length(time))
  moves <- diff(even$y)
  size <- stats::nextn(4 * length(moves))
  power <- Mod(stats::fft(c(moves - mean(moves), numeric(size - length(moves)))))
  power <- power[1 + seq_len(size %/% 2)]
  background <- stats::runmed(power, min(201, 2 * (length(moves) %/% 2) + 1), endrule = "constant")
  2 * pi * max(which.max(power / background), 1) / (size * (even$x[[2]] - even$x[[1]]))
}

# Hints for the list of leaves `parameters`, under which each of the goals' `roots` has the matching
# one of their `sizes`. Their `samples` hold sorted values of every other leaf, by its key, and
# `in_cycle()` gives those to use inside sin() and cos().
balance <- function(goals, parameters) {
  book <- list2env(list(
    parameters = keys_of(parameters),
    samples = goals$samples,
    in_cycle = goals$in_cycle,
    equations = list(),
    landmarks = list()
  ))
  for (k in seq_along(goals$roots)) {
    equate(book, log_form(goals$roots[[k]], book, FALSE), known_form(book, goals$sizes[[k]]))
  }
  count <- length(parameters)
  # The faint last equations leave at 1 whatever the others do not settle.
  system <- rbind(do.call(rbind, book$equations), diag(1e-5, count, count + 1))
  logs <- qr.coef(qr(system[, seq_len(count), drop = FALSE]), -system[, count + 1])
  list(scales = stats::setNames(exp(logs), names(parameters)), landmarks = book$landmarks)
}

# A form is the logarithm of a size: a weight for each parameter's logarithm, and last a constant.
known_form <- function(book, values) c(numeric(length(book$parameters)), log(typical_size(values)))

equate <- function(book, a, b = 0) {
  # Working out a form adds equations of its own, so that comes first.
  equation <- a - b
  book$equations <- c(book$equations, list(equation))
}

is_known <- function(x) length(find_nodes(list(x), "parameter")) == 0

sampled <- function(x, samples) {
  if (!is_node(x)) {
    x
  } else if (length(x$args) == 0) {
    samples[[key_of(x)]]
  } else {
    args <- lapply(x$args, sampled, samples)
    apply_op(x$op, args)
  }
}

log_form <- function(x, book, cyclic) {
  if (is_known(x)) {
    samples <- if (cyclic && is_node(x)) book$in_cycle() else book$samples
    return(known_form(book, sampled(x, samples)))
  }
  form <- function(k) log_form(x$args[[k]], book, cyclic || x$op %in% c("sin", "cos"))
  switch(
    x$op,
    parameter = c(book$parameters == key_of(x), 0),
    mul = form(1) + form(2),
    div = form(1) - form(2),
    sqrt = form(1) / 2,
    abs = form(1),
    pow = if (is_node(x$args[[2]])) {
      equate(book, form(2))
      form(1)
    } else {
      x$args[[2]] * form(1)
    },
    add = ,
    min = ,
    max = matched_form(x$args, x$op == "add", book, cyclic),
    less = ,
    equal = 0 * matched_form(x$args, FALSE, book, cyclic),
    select = form(1) * 0 + matched_form(x$args[2:3], FALSE, book, cyclic),
    {
      equate(book, form(1))
      known_form(book, 1)
    }
  )
}

# The form of two values that are `added`, or else compared.
matched_form <- function(pair, added, book, cyclic) {
  known <- vapply(pair, is_known, NA)
  if (any(known)) {
    given <- pair[known][[1]]
    other <- pair[!known][[1]]
    if (cyclic || is_number(given, 0)) {
      form <- log_form(other, book, cyclic)
      # A shift in time is like the cycle's length, but only where nothing else settles its size.
      if (has_op(given, "column")) {
        equate(book, (form - log_form(given, book, cyclic)) / 100)
      }
      return(form)
    }
    pair <- list(given, other)
  }
  forms <- lapply(pair, log_form, book, cyclic)
  equate(book, forms[[1]], forms[[2]])
  values <- if (any(known) && is_node(given)) note_landmarks(given, other, added, book)
  if (is.null(values)) {
    return((forms[[1]] + forms[[2]]) / 2)
  }
  # Subtracting a parameter from data centres them, and leaves only their variation.
  known_form(book, if (added) values - stats::median(values) else values)
}

# If `other` is a parameter that is compared with the data `given`, or subtracted from them, it
# marks a place among them. Returns their values in that case.
note_landmarks <- function(given, other, added, book) {
  part <- split_factor(other, 1L)
  is_named <- has_op(part[[2]], "parameter") && part[[2]]$field == "named"
  if (!is_named || (added && part[[1]] * split_factor(given, 1L)[[1]] > 0)) {
    return(NULL)
  }
  values <- sampled(given, book$samples)
  values <- values[is.finite(values)]
  if (length(unique(values)) > 1) {
    book$landmarks[[part[[2]]$label]] <- sort(values / if (added) -part[[1]] else part[[1]])
    values
  }
}

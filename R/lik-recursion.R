# Chooses the filter of a discrete model, and builds the one for a model with nothing hidden.

discrete_filter <- function(model, frame) {
  form <- frame$form
  drawn <- union(draws_of(model$steps), draws_of(model$first))
  # A missing value matters only if a formula reads it.
  gaps <- intersect(form$gaps, step_names(model$steps))
  hidden <- c(setdiff(drawn, setdiff(form$observed, draws_of(model$first))), gaps)
  if (length(hidden) == 0) {
    return(recursion_filter(model, frame))
  }
  discrete_kalman(model, frame, gaps) %||% discrete_lattice(model, frame, unique(hidden), gaps)
}

# The observed states whose earlier value is read from the data.
lagged_states <- function(model, frame) {
  setdiff(intersect(model$carried, frame$form$observed), names(model$first))
}

# The `states` after a step from those `before` it, and its `observations`. `hidden(state, name,
# args)` gives the value of each draw but those that are `known`.
observed_step <- function(model, frame, before, hidden = NULL, known = frame$form$observed) {
  lags <- frame$lag[setdiff(lagged_states(model, frame), names(before))]
  observations <- list()
  values <- c(before, lags, list(t = frame$time), frame$parameters)
  states <- run_steps(model$steps, values, function(state, name, args) {
    if (!state %in% known) {
      return(hidden(state, name, args))
    }
    observations[[state]] <<- new_observation(state, name, args)
    frame$value[[state]]
  })
  list(states = states, observations = observations)
}

# The names of the `leaves` that `roots` need, directly or through the `updates` of those leaves.
needed_states <- function(roots, leaves, updates) {
  needed <- character()
  repeat {
    reads <- vapply(leaves, function(x) any(each_depends_on(roots, list(x))), NA)
    found <- setdiff(names(leaves)[reads], needed)
    if (length(found) == 0) {
      return(intersect(names(leaves), needed))
    }
    needed <- c(needed, found)
    roots <- unname(updates[found])
  }
}

recursion_filter <- function(model, frame) {
  step_from <- function(carried, idle = character()) {
    own <- stats::setNames(frame$own(length(carried)), carried)
    c(observed_step(model, frame, c(own, rlang::rep_named(idle, list(NaN)))), list(own = own))
  }
  all <- setdiff(model$carried, lagged_states(model, frame))
  step <- step_from(all)
  # A state that the likelihood does not read and that has no start, such as a price, is left out.
  roots <- c(list(observed_density(step$observations, frame)), step$own[names(model$first)])
  carried <- needed_states(roots, step$own, step$states)
  idle <- vapply(step$states, depends_on, NA, step$own[setdiff(all, carried)])
  shown <- setdiff(model$states[!idle], frame$form$observed)
  step <- step_from(carried, setdiff(all, carried))
  own <- step$own
  updates <- step$states[carried]
  lines <- affine_rows(updates, own)
  terms <- c(updates, list(observed_density(step$observations, frame)))
  unknown <- setdiff(carried, names(model$first))
  depth <- lag_depth(updates[unknown], own[unknown])
  start <- function(mean_of) {
    values <- lapply(model$first, function(step) initial_value(step$expr, frame, mean_of))
    values[unknown] <- if (is.na(depth)) still_values(updates[unknown], own, mean_of) else 0
    values[carried]
  }
  begin <- as.double(length(lagged_states(model, frame)) > 0)
  arguments <- lapply(step$observations, `[[`, "args")
  filter <- new_filter(
    "recursion",
    c(
      compile_start(start, frame),
      list(
        step = compile_jets(
          if (is.null(lines)) updates else do.call(c, lines),
          frame,
          plain = TRUE
        ),
        terms = compile_jets(terms, frame, unname(own))
      )
    ),
    c(is_affine = as.double(!is.null(lines))),
    laws = law_names(step$observations),
    carried = carried,
    shown = shown,
    shape = filter_shape(terms, frame),
    begin = begin,
    skipped = begin + max(depth, 0, na.rm = TRUE),
    has_clusters = moves_scale(step$observations, own)
  )
  # Row programs in the states before each step.
  filter$rows <- list(
    tails = compile_rows(observed_tails(step$observations, frame)),
    shown = compile_rows(unname(c(step$states[shown], 0))),
    arguments = lapply(arguments, function(args) compile_rows(unname(args)))
  )
  filter
}

# After how many steps the `updates` have forgotten the start of their `leaves`, or NA if never.
lag_depth <- function(updates, leaves) {
  depth <- 0
  while (length(leaves) > 0) {
    remembers <- each_depends_on(unname(updates), unname(leaves))
    if (all(remembers)) {
      return(NA)
    }
    updates <- updates[remembers]
    leaves <- leaves[remembers]
    depth <- depth + 1
  }
  depth
}

# The values that affine `updates` leave as they are, on average over the data.
still_values <- function(updates, own, mean_of) {
  states <- names(updates)
  refuse <- function() {
    abort_mcerror(
      c(
        "{.var {states}} need{?s/} a value before the data's first row.",
        i = "Give it in {.arg initial}, as in {.code initial = {states[[1]]} ~ 0}."
      ),
      "no_start"
    )
  }
  lines <- affine_rows(updates, unname(own[states]))
  if (is.null(lines) || any(each_depends_on(do.call(c, lines), unname(own)))) {
    refuse()
  }
  lines <- lapply(lines, lapply, mean_of)
  # Gauss-Jordan elimination: each state in turn is written in the later ones.
  for (k in seq_along(lines)) {
    rest <- node_sub(1, lines[[k]][[k + 1]])
    if (is_number(rest, 0)) {
      refuse()
    }
    solved <- lapply(replace(lines[[k]], k + 1, 0), function(x) node(x / rest))
    lines <- lapply(lines, function(line) {
      Map(function(x, y) node(x + line[[k + 1]] * y), replace(line, k + 1, 0), solved)
    })
    lines[[k]] <- solved
  }
  lapply(lines, `[[`, 1)
}

# Writes families of terms as the values and statistics of a path.

# A template is what is compiled of a family. Numbers that shape a path statistic are `literals`.
# The rest are `columns`, which each term fills in as its ending runs, but for a `root`, which is
# sought and so is a parameter.
new_template <- function(family, root = NULL) {
  shaping <- shaping_numbers(family)
  list(
    kind = family$kind,
    expr = family$expr,
    until = family$until,
    literals = lapply(family$numbers[setdiff(shaping, root)], `[[`, 1),
    columns = setdiff(names(family$numbers), c(shaping, root)),
    root = root,
    rate = family$measure$rate[[1]] %||% 0
  )
}

# The names of the numbers that are read along the path, or compared with an extreme of it.
shaping_numbers <- function(family) {
  if (!is.null(family$until)) {
    return(intersect(names(family$numbers), term_names(family)))
  }
  calls <- calls_in(family$expr)
  names <- call_names(calls)
  has_extreme <- function(call) any(called_in(call) %in% c("maximum", "minimum"))
  shaping <- c(calls[names %in% path_calls], Filter(has_extreme, calls[names %in% inequalities]))
  intersect(names(family$numbers), names_in(shaping))
}

inequalities <- c(">", ">=", "<", "<=")

root_leaf <- function() leaf("parameter", "value", "root")

# A path has its `dynamics`, the `statistics` that its templates need, and each one's `values`.
# `draws` are the uses to which it puts uniform numbers. The rest say how it is sampled: under how
# many `tilts`, whether its arrival times are stratified, and whether rare sources are `boosted`.
new_path <- function(dynamics, templates, tilts = 0, is_boosted = FALSE) {
  path <- list2env(list(
    dynamics = dynamics,
    statistics = list(),
    draws = list(),
    tilts = tilts,
    is_boosted = is_boosted,
    is_stratified = FALSE
  ))
  path$values <- lapply(templates, template_value, path)
  path$is_ruin <- vapply(templates, `[[`, "", "kind") == "ruin"
  path$goal <- if (identical(path$is_ruin, TRUE)) path$values[[1]]
  path$needs <- lapply(path$values, function(value) statistics_of(path, list(value)))
  path$statistics <- statistics_of(path, path$values)
  path$readers <- c(state_readers(dynamics), lapply(path$statistics, `[[`, "read"))
  path
}

template_value <- function(template, path) {
  numbers <- c(template$literals, leaves("column", template$columns, "number"))
  numbers[template$root] <- list(root_leaf())
  parse <- function(expr) {
    parse_term(expr, path$dynamics$names, numbers, function(...) path_function(path, ...))
  }
  value <- parse(template$expr)
  check_condition(template, value)
  value <- node(value * exp(-template$rate * running_time()))
  if (is.null(template$until)) {
    condition_on_barriers(path, value)
  } else {
    stop_statistic(path, value, ways_to_stop(path, template$until, parse))
  }
}

# The value of a call to at(), integral(), total(), average(), maximum() or minimum().
path_function <- function(path, name, x, times) {
  if (!is.null(times)) {
    return(dated_statistic(path, name, x, times))
  }
  if (!is.null(path$dynamics$updates)) {
    return(step_statistic(path, name, x))
  }
  time <- running_time()
  switch(
    name,
    integral = integral_statistic(path, x),
    average = if_less(0, time, node(integral_statistic(path, x) / time), x),
    maximum = maximum_statistic(path, x),
    minimum = node_sub(maximum_statistic(path, node_sub(x)))
  )
}

# The weak order of each template. Two bridges in one step are drawn as if they were independent.
template_orders <- function(path) {
  order_of <- function(statistics) {
    if (!is.null(path$dynamics$updates)) {
      return(Inf)
    }
    bridges <- sum(vapply(statistics, `[[`, NA, "bridged"))
    min(path$dynamics$scheme$order, vapply(statistics, `[[`, 0, "order"), if (bridges > 1) 1)
  }
  vapply(path$needs, order_of, 0)
}

# What the model and the statistics read between dates.
running_nodes <- function(path) {
  undated <- Filter(function(statistic) is.null(statistic$times), path$statistics)
  tests <- unlist(lapply(undated, `[[`, "tests"), recursive = FALSE)
  unname(c(
    path$dynamics$drift,
    path$dynamics$diffusion,
    unlist(lapply(undated, `[[`, "reads")),
    lapply(tests, `[[`, "below"),
    lapply(path$dynamics$sources, `[[`, "rate")
  ))
}

# For each template, whether the start alone may settle it: it reads no state, or a barrier or a
# stop is already behind it. Equal values on all paths are then no surprise.
settled_by_start <- function(path, start) {
  # A start that is drawn settles nothing unless its median does.
  draws <- find_nodes(start, "uniform")
  start <- replace_in(start, draws, as.list(rep(0.5, length(draws))))
  view <- new_view(path$readers, 0, values = start)
  settled <- function(value, statistics, is_ruin) {
    if (is_ruin) {
      return(see(view, value))
    }
    weights <- lapply(unlist(lapply(statistics, `[[`, "weight")), carried, view = view)
    read <- leaf_names(c(list(value), unlist(lapply(statistics, `[[`, "reads"))), "state")
    if (length(read) > 0) node_sub(1, Reduce(node_mul, weights, 1)) else 1
  }
  Map(settled, path$values, path$needs, path$is_ruin)
}

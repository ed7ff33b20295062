# Likelihoods that divide each step of a diffusion into substeps: by the moments of a linear model
# (R/lik-moments.R), and by bridges for any other (R/lik-bridge.R). A fit saves how in
# `hints$transition`:
#
#   level      from 1. Each doubles the substeps, and the samples of a bridge.
#   step       the usual step. A longer one has more substeps in proportion.
#   origin     the time from which rows are counted, to pick a bridge's design
#   typical    for a bridge, a few rows from which the states' rates of reversion are taken

# What the graph shows of a model. Bridges cannot cross a step in the diffusion.
substep_form <- function(model, fixed) {
  remember(list("substep form", model, fixed), {
    graph <- step_graph(model, fixed)
    sde <- graph$sde
    coefficients <- c(sde$drift, sde$diffusion)
    steps <- find_nodes(coefficients, "less", 2L)
    list(
      linear = scaled_equations(graph)$linear,
      possible = length(state_switches(sde$diffusion, sde, "less")) == 0,
      kinked = length(state_switches(coefficients, sde, kink_ops[-1])) > 0,
      jumps = leaf_names(steps, "parameter")
    )
  })
}

# Euler's objective, with the finer ones that follow it. With a saved transition, that one.
with_substeps <- function(euler, model, series, fixed, method) {
  form <- substep_form(model, fixed)
  check_substep_method(method, form)
  if (!form$possible) {
    return(euler)
  }
  objective_at <- function(transition, data) {
    data$transition <- transition
    jumps <- intersect(euler$jumps, form$jumps)
    new_objective(
      euler$parameters,
      euler$lower,
      euler$upper,
      data = data,
      rows = euler$rows,
      scores = substep_scores,
      select = euler$select,
      finer = finer,
      dependent = TRUE,
      method = if (form$linear) "exact" else "bridge",
      hints = replace(euler$hints, "transition", list(transition)),
      jumps = jumps,
      thresholds = intersect(euler$thresholds, jumps),
      kinked = form$kinked || length(jumps) > 0,
      rounding = 1e-14
    )
  }
  series_data <- function() {
    substep_data(model, fixed, substep_table(series, form$linear), common_step(series))
  }
  finer <- function(objective) {
    data <- if (is.null(objective$hints$transition)) series_data() else objective$data
    transition <- next_transition(data)
    if (!is.null(transition)) objective_at(transition, data)
  }
  saved <- euler$hints$transition
  if (is.null(saved)) replace(euler, "finer", list(finer)) else objective_at(saved, series_data())
}

check_substep_method <- function(method, form) {
  if (method == "exact" && !form$linear) {
    abort_mcerror(
      c(
        "This model has no exact likelihood.",
        i = "That needs a drift that is linear in the states or their logarithms, and a diffusion
             that is then free of them. With one state and no {.var t}, the diffusion may also be
             proportional to {.code sqrt(x)}.",
        i = "Use {.code method = \"auto\"}."
      ),
      "no_exact_likelihood"
    )
  }
  if (method == "bridge" && !form$possible) {
    abort_mcerror(
      c(
        "The {.val bridge} likelihood needs a diffusion that is continuous in the states.",
        i = "Smooth its step, as with {.fn plogis}, or use {.code method = \"euler\"}."
      ),
      "bad_argument"
    )
  }
}

substep_table <- function(series, linear = TRUE) {
  fields <- c("time", "step", "from", "to", if (linear) "log_to")
  c(step_table(series, fields), list(end = cpp_slice(series$time, 1, length(series$time) - 1)))
}

# The data of the objective, but for its `transition`. `step` is that of every row, or NULL.
substep_data <- function(
  model,
  fixed,
  table,
  step,
  free = setdiff(model$parameters, names(fixed))
) {
  linear <- substep_form(model, fixed)$linear
  compiled <- remember(list("substeps", model, fixed, is.null(step), free), {
    graph <- step_graph(model, fixed, even = !is.null(step))
    (if (linear) compile_moments else compile_bridge)(graph, free)
  })
  list(compiled = compiled, linear = linear, table = table, constants = step_constants(step))
}

# A bridge's substeps and antithetic pairs at a `level`. One substep of first order would be little
# better than Euler's step, and such substeps have more uneven weights.
bridge_size <- function(bridge, level) {
  count <- 2^(level + 1 - bridge$order)
  list(count = count, pairs = 2 * count * (3 - bridge$order))
}

max_moment_substeps <- 4096

max_bridge_substeps <- 64

# One evaluation of a likelihood takes at most this many substeps, over all rows and samples.
max_substep_work <- 2^27

# The transition of the level after that of `data`, or NULL if it is too costly.
next_transition <- function(data) {
  rows <- table_length(data$table)
  level <- (data$transition$level %||% 0) + 1
  size <- if (data$linear) {
    list(count = 2^(level - 1), pairs = 0)
  } else {
    bridge_size(data$compiled, level)
  }
  most <- if (data$linear) max_moment_substeps else max_bridge_substeps
  work <- rows * size$count * max(2 * size$pairs, 1)
  if (level > 3 && (size$count > most || work > max_substep_work)) {
    return(NULL)
  }
  sample <- table_rows(data$table, even_rows(rows, 1024))
  transition <- list(
    level = level,
    step = data$constants$record[["step"]] %||% stats::median(sample$step),
    origin = sample$end[[1]]
  )
  if (!data$linear) {
    # The extremes are left out, as a slope may be unbounded at the edge of the state's range.
    rows <- order(sample$from[[1]])[ceiling(length(sample$end) * (1:16 - 0.5) / 16)]
    transition$typical <- table_rows(sample[names(sample) %in% c("time", "step", "from")], rows)
  }
  transition
}

# `compute(table, factor)` on the rows whose steps are about `factor` times the usual, put together.
by_step_length <- function(data, compute) {
  table <- data$table
  if (!is.null(data$constants) || max(table$step) < sqrt(2) * data$transition$step) {
    return(compute(table, 1))
  }
  factors <- 2^round(log2(pmax(table$step / data$transition$step, 1)))
  groups <- lapply(unique(factors), function(factor) which(factors == factor))
  parts <- lapply(groups, function(rows) compute(table_rows(table, rows), factors[[rows[[1]]]]))
  do.call(rbind, parts)[order(unlist(groups)), , drop = FALSE]
}

substep_scores <- function(data, theta, settings) {
  transition <- data$transition
  values <- with_constants(theta, data$constants)
  if (!data$linear) {
    values <- with_reversion(data$compiled, values, transition$typical, settings)
  }
  by_step_length(data, function(table, factor) {
    if (data$linear) {
      count <- min(factor * 2^(transition$level - 1), 16 * max_moment_substeps)
      return(run_moments(data$compiled, "density", values, table, count, settings))
    }
    size <- bridge_size(data$compiled, transition$level)
    count <- min(factor * size$count, 4 * max_bridge_substeps)
    if (count > 1 || data$compiled$has_quadrature) {
      table$place <- round((table$end - transition$origin) / transition$step)
    }
    bridge_scores(data$compiled, values, table, count, size$pairs, settings)
  })
}

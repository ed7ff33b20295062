# Paths of a discrete model, and paths of any model that start from a law.

# The states have no drift or diffusion. `updates` gives them after a step, in the states before it,
# the time at its end and the `shocks`, which are standard normal. `step_score` goes with them.
discrete_system <- function(model, parameters, setting) {
  states <- leaves("state", model$states)
  draws <- draws_of(model$steps)
  shocks <- stats::setNames(leaves("input", seq_along(draws), "shock"), draws)
  score <- 0
  values <- c(states, list(t = node_add(running_time(), setting$clock)), parameters)
  updates <- run_steps(model$steps, values, function(state, name, args) {
    drawn <- draw_from(name, args, shocks[[state]])
    score <<- node_add(score, drawn$score)
    drawn$value
  })
  zero <- lapply(states, function(state) 0)
  list(
    states = states,
    # A step sets each of the others before it is read.
    initial = zero[setdiff(model$states, model$carried)],
    drift = zero,
    diffusion = zero,
    loadings = lapply(states, function(state) as.list(rep(1, length(draws)))),
    updates = updates,
    shocks = shocks,
    step_score = score,
    formulas = typed_formulas(model, values),
    # As sources of jumps, which is how compile_growth() reads them.
    heavy_draws = function() {
      Filter(Negate(is.null), lapply(draws, heavy_draw, model, values))
    }
  )
}

# The steps' formulas, each in leaves for the states. A count is held still, so nothing jumps where
# a formula steps in one: it stands as a column.
typed_formulas <- function(model, values) {
  is_count <- function(step) !is.null(step$law) && law_table[[step$law$name]]$discrete
  counts <- names(Filter(is_count, model$steps))
  values[counts] <- leaves("column", counts, "count")
  exprs <- do.call(c, unname(lapply(model$steps, step_exprs)))
  unname(lapply(exprs, parse_expr, values))
}

# What a step does to the states when `state` draws mark_leaf() and the other draws their medians,
# or NULL unless some of its moments end, and at an order that the states do not move.
heavy_draw <- function(state, model, values) {
  mark <- NULL
  after <- run_steps(model$steps, values, function(drawn, name, args) {
    if (drawn != state) {
      return(draw_from(name, args, 0)$value)
    }
    mark <<- list(
      support = law_table[[name]]$support(args),
      moments = law_table[[name]]$moments(args)
    )
    mark_leaf()
  })
  orders <- c(mark$moments$power, mark$moments$exponential)
  if (
    max(vapply(c(mark$support, orders), level_of, 0L)) <= 1 &&
      !all(vapply(orders, is_number, NA, Inf))
  ) {
    list(rate = 1, mark = mark, effect = Map(node_sub, after, values[names(after)]))
  }
}

# The `value` of a draw that rises with the standard normal `shock`. A count is held still, and its
# `score` carries the derivative.
draw_from <- function(name, args, shock) {
  entry <- law_table[[name]]
  form <- gaussian_form(name, args)
  if (!is.null(form)) {
    return(list(value = form$natural(node(form$mean + form$sd * shock)), score = 0))
  }
  s <- node(pmin(pnorm(-shock), 1 - 2e-16))
  if (entry$discrete) {
    value <- stop_gradient(count_by_digits(entry, args, s))
    density <- entry$log_density(value, args)
    return(list(value = value, score = if (is_node(density)) custom_derivative(0, density) else 0))
  }
  moving <- Filter(function(arg) level_of(args[[arg]]) > 1, entry$shapes)
  if (length(moving) > 0) {
    abort_mcerror(
      c(
        "Can't simulate a {name} law whose {.arg {moving}} change{?s/} from step to step.",
        i = "Let the states move its scale alone, or use another law."
      ),
      "bad_formula"
    )
  }
  list(value = entry$quantile(s, args), score = 0)
}

# The count that is exceeded with probability s, found one binary digit at a time. It needs no
# table, so the law may differ on every path. A count that is too large is NaN.
count_by_digits <- function(entry, args, s) {
  most <- entry$support(args)[[2]]
  digits <- if (is_node(most)) 31 else min(ceiling(log2(most + 1)), 31)
  count <- 0
  for (digit in 2^rev(seq_len(digits) - 1)) {
    tail <- entry$log_tail(node_add(count, digit - 1), args)
    # Adding 0 * tail would be simplified away, and NaN must not pass for a count of 0.
    step <- if_less(node(log(s)), tail, digit, if_less(tail, 1, 0, NaN))
    count <- node_add(count, step)
  }
  if (digits < 31) count else if_less(count, 2^31 - 1, count, NaN)
}

# The k-th of the standard normal numbers from which a path draws its start.
start_shock <- function(k) leaf("input", as.integer(k), "start_shock")

# The equations with a start for each state that `setting` does not give. `initial` has their
# medians, and `random_start` the `states` and their `score` in the leaves of start_shock().
with_drawn_start <- function(sde, setting, parameters) {
  model <- setting$model
  sde$initial[setting$given] <- leaves("parameter", setting$given, "start")
  wanted <- setdiff(names(sde$states), names(sde$initial))
  if (length(wanted) == 0) {
    return(sde)
  }
  start <- model_kind(model)$start_law(setting, parameters, wanted)
  absent <- setdiff(wanted, names(start$states))
  if (length(absent) > 0) {
    abort_mcerror(
      c(
        "The paths have no start for {.var {absent}}.",
        i = "Give it in {.arg x0}, as in {.code x0 = c({absent[[1]]} = 1)}."
      ),
      "no_start"
    )
  }
  start$states <- start$states[wanted]
  start$shocks <- find_leaves(c(start$states, list(start$score)), "input", "start_shock")
  medians <- replace_in(start$states, start$shocks, as.list(numeric(length(start$shocks))))
  sde$initial[wanted] <- medians
  c(sde, if (length(start$shocks) > 0) list(random_start = start))
}

# Why only Monte Carlo can answer a problem, or NULL.
needs_paths <- function(problem) {
  setting <- problem$setting
  is_summed <- function(family) "total" %in% c(called_in(family$expr), called_in(family$until))
  if (model_kind(setting$model)$is_discrete) {
    "the model is in discrete time"
  } else if (!is.null(setting$series)) {
    "the paths start from the law of a hidden state"
  } else if (any(vapply(problem$families, is_summed, NA))) {
    "the functional has a total()"
  }
}

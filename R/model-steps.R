# Formulas that run in order: the steps of a discrete model, and the observations of a diffusion.

max_states <- 32L

# The name on a formula's left, or "" if it has none.
left_side <- function(f) {
  if (rlang::is_formula(f, lhs = TRUE) && is.symbol(f[[2]])) as.character(f[[2]]) else ""
}

# A list by state. A draw has a `law`, and an update an `expr`.
read_steps <- function(formulas, name, extra = list()) {
  if (!is.list(formulas)) {
    formulas <- list(formulas)
  }
  if (length(formulas) > max_states) {
    abort_mcerror("A model may have {max_states} states.", "too_large")
  }
  states <- vapply(formulas, left_side, "")
  if (length(states) == 0 || any(states %in% c("", "t", "pi")) || anyDuplicated(states)) {
    abort_mcerror(
      c(
        "{.arg {name}} must be formulas with a different name on the left of each.",
        i = "For example, {.code y ~ norm(mu, sigma)}. No state may be called t or pi."
      ),
      "bad_formula"
    )
  }
  read_step <- function(formula, state) {
    expr <- formula[[3]]
    if (rlang::is_call(expr, names(law_table))) {
      return(list(law = read_law(formula[-2], state)))
    }
    if (rlang::is_call(expr, "I", n = 1)) {
      expr <- expr[[2]]
    }
    list(expr = read_formula(call("~", expr), state, extra))
  }
  stats::setNames(Map(read_step, formulas, states), states)
}

draws_of <- function(steps) names(Filter(function(step) !is.null(step$law), steps))

step_exprs <- function(step) step$law$args %||% list(step$expr)

step_names <- function(steps) unique(unlist(lapply(lapply(steps, step_exprs), names_in)))

# The states after the `steps`, in the current graph. `values` has the states before them, `t` and
# the parameters. `draw(state, name, args)` gives the value of a draw from the law `name`.
run_steps <- function(steps, values, draw) {
  for (state in names(steps)) {
    step <- steps[[state]]
    values[[state]] <- if (is.null(step$law)) {
      parse_expr(step$expr, values)
    } else {
      draw(state, step$law$name, law_arguments(step$law, values))
    }
  }
  values[names(steps)]
}

format_steps <- function(steps) {
  right <- function(step) if (is.null(step$law)) deparse1(step$expr) else format_law(step$law)
  sprintf("%s ~ %s", names(steps), vapply(steps, right, ""))
}

read_observe <- function(observe, states) {
  if (is.null(observe)) {
    return(NULL)
  }
  steps <- read_steps(observe, "observe")
  columns <- names(steps)
  if (!identical(draws_of(steps), columns) || any(columns %in% c(states, step_names(steps)))) {
    abort_mcerror(
      c(
        "{.arg observe} must give each column a law in the states and the parameters.",
        i = "For example, {.code y ~ norm(x, tau)}. A column needs a name that no state has."
      ),
      "bad_formula"
    )
  }
  steps
}

# What a single column of data is, if its name does not say.
default_column <- function(model) {
  draws <- draws_of(model$steps %||% model$observe)
  if (length(draws) > 0) draws[[length(draws)]] else intersect("x", model$states)
}

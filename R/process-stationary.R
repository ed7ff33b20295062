# The stationary law of a process's model (src/fit/stationary.h).

# The `nodes` and `weights` of a rule for means under the law that holds the middle of `values`, or
# NULL if its mass is not finite.
stationary_law <- function(process, theta, values) {
  program <- remember(list("stationary", process$model, process$fixed), {
    equation <- equation_at(process, leaf("column", "x"))
    compile_rows(node(list(2 * equation$drift / square_of(equation$diffusion), equation$diffusion)))
  })
  bound <- bind_externals(program, theta)
  law <- cpp_stationary_rule(
    bound$program,
    bound$values,
    stats::median(values),
    stats::sd(values),
    engine_settings()
  )
  if (length(law$nodes) > 0) law
}

# The mean of each column of `f(x)` under `law`. Far in a tail `f` may overflow, and counts as 0.
stationary_means <- function(law, f) {
  values <- f(law$nodes)
  as.vector(law$weights %*% replace(values, !is.finite(values), 0))
}

# The information of one step, of the mean length among the first `steps`. NaN if there is no
# stationary law at `theta`.
stationary_information <- function(process, theta, steps) {
  table <- sample_steps(process, steps, 1024)
  program <- compile_process(process)$program
  settings <- engine_settings()
  information <- function(x) {
    # A step from each of x to itself, and between them steps that are dropped.
    series <- list(
      time = rep(c(0, mean(table$step %||% 0)), length(x)),
      values = matrix(rep(x, each = 2), dimnames = list(NULL, process$model$states))
    )
    rows <- table_rows(c(step_table(series), list(end = series$time[-1])), c(TRUE, FALSE))
    terms <- if (is.null(process$transition)) {
      map_rows(program, process_values(process, theta), rows, settings)
    } else {
      expected_terms(process, theta, rows, settings)
    }
    terms[, -seq_along(theta), drop = FALSE]
  }
  law <- stationary_law(process, theta, table$from[[1]])
  if (is.null(law)) {
    NaN * information(table$from[[1]][[1]])[1, ]
  } else {
    stationary_means(law, information)
  }
}

# The means of a bridge's terms over the ends of steps from the starts in the `table`, by the
# trapezoid rule in asinh(score / 2).
expected_terms <- function(process, theta, table, settings) {
  data <- transition_data(process, table)
  margins <- step_margins(process$model, process$fixed, data, theta, settings)
  sums <- total <- 0
  for (place in seq(-2.4, 2.4, by = 0.2)) {
    scores <- scores_at_ends(data, theta, margins, 2 * sinh(place), settings)
    weights <- cosh(place) * exp(scores[, ncol(scores)])
    terms <- weights * with_products(scores)
    sums <- sums + replace(terms, !is.finite(terms), 0)
    total <- total + replace(weights, !is.finite(weights), 0)
  }
  sums / total
}

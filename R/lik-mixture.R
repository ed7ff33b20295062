# The Poisson mixture: one state, and one source of jumps that are normal on its scale.

# A jump's move as list(intercept, slope) in a normal mark, if the model has this form.
normal_jump <- function(model, graph) {
  source <- model$jumps[[1]]
  is_normal <- !is.null(source$law) && !is.null(law_table[[source$law$name]]$normal)
  if (length(model$states) == 1 && length(model$jumps) == 1 && is_normal) {
    z <- mark_leaf()
    affine_in(source_effects(source, graph, z)$moves[[1]], z)
  }
}

# A linear drift shrinks a jump over the rest of the step. What is left is taken as normal, with
# its exact mean and variance.
compile_mixture <- function(model, graph, parameters) {
  source <- model$jumps[[1]]
  move <- graph$moves[[1]]
  line <- normal_jump(model, graph)
  mark <- law_table[[source$law$name]]$normal(law_arguments(source$law, graph$values))
  inputs <- node({
    mean <- line$intercept + line$slope * mark$mean
    variance <- (line$slope * mark$sd)^2
    count <- parse_expr(source$rate, graph$values) * graph$step
    owed <- as.double(source$compensated) * if (move$logged) expm1(mean + variance / 2) else mean
    once <- exprel(move$growth)
    twice <- exprel(2 * move$growth)
    list(
      move$deviation + count * owed * once,
      graph$covariance[[1]],
      count,
      mean * once,
      variance * twice + mean^2 * pmax(twice - once^2, 0)
    )
  })
  columns <- leaves("column", 1:6, "supplied")
  list(
    density = custom_derivative(columns[[6]], sum_of_products(inputs, columns)),
    inputs = compile_rows(inputs),
    tails = compile_carried(mixture_tails(inputs), carried_leaves(2, character()), character()),
    supply = supply_mixture
  )
}

# Adds to the probabilities below and above a step those with the substep's number of jumps.
mixture_tails <- function(inputs) {
  jumps <- leaf("parameter", "jumps", "substep")
  carried <- carried_leaves(2, character())
  node({
    count <- pmax(inputs[[3]], 1e-300)
    weight <- exp(jumps * log(count) - count - lgamma(jumps + 1))
    score <- (inputs[[1]] - jumps * inputs[[4]]) / sqrt(inputs[[2]] + jumps * inputs[[5]])
    list(carried[[1]] + weight * pnorm(score), carried[[2]] + weight * pnorm(-score))
  })
}

supply_mixture <- function(data, theta, settings) {
  inputs <- map_rows(data$inputs, theta, data$table, settings)
  list(supplied = supplied_columns(cpp_poisson_mixture(inputs, settings)))
}

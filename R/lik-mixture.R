# The Poisson mixture: one state, and one source of jumps that are normal on its scale.

mixture_columns <- paste("mixture", 1:6)

# A jump's move as list(intercept, slope) in a normal mark, if the model has this form.
normal_jump <- function(model, graph) {
  source <- model$jumps[[1]]
  is_normal <- !is.null(source$law) && !is.null(law_table[[source$law$name]]$normal)
  if (length(model$states) == 1 && length(model$jumps) == 1 && is_normal) {
    z <- leaf("column", "mark")
    affine_in(source_effects(source, graph, z)$moves[[1]], z)
  }
}

# A linear drift wears a jump down over the rest of the step. What is left is taken as normal, with
# its exact mean and variance.
compile_mixture <- function(model, graph, parameters) {
  source <- model$jumps[[1]]
  move <- graph$moves[[1]]
  line <- normal_jump(model, graph)
  mark <- law_table[[source$law$name]]$normal(law_arguments(source$law, graph$values))
  inputs <- node({
    centre <- line$intercept + line$slope * mark$mean
    spread <- (line$slope * mark$sd)^2
    count <- parse_expr(source$rate, graph$values) * graph$step
    owed <- as.double(source$compensated) * if (move$logged) expm1(centre + spread / 2) else centre
    once <- exprel(move$growth)
    twice <- exprel(2 * move$growth)
    list(
      move$deviation + count * owed * once,
      graph$covariance[[1]],
      count,
      centre * once,
      spread * twice + centre^2 * pmax(twice - once^2, 0)
    )
  })
  columns <- leaves("column", mixture_columns)
  list(
    density = custom_derivative(columns[[6]], sum_of_products(inputs, columns)),
    inputs = compile_rows(inputs),
    supply = supply_mixture
  )
}

supply_mixture <- function(likelihood, theta, settings) {
  found <- poisson_mixture(map_rows(likelihood$inputs, theta, likelihood$table, settings))
  dual_columns(found, "mixture")
}

# The likelihood of a sample from a law (see read_iid_data()).

iid_likelihood <- function(model, series, fixed, method, hints = NULL, rows = NULL) {
  if (!method %in% c("auto", "exact")) {
    abort_argument(method, "method", "\"auto\" or \"exact\" for a model with no time steps")
  }
  law <- model$law
  free <- setdiff(intersect(model$parameters, names_in(law$args)), names(fixed))
  check_not_empty(length(series$values))
  form <- sample_form(series)
  compiled <- remember(list("likelihood", model, fixed, form), {
    args <- law_arguments(law, parameter_values(model, fixed))
    c(
      compile_density(sample_density(law$name, args, form), free),
      list(ends = known_ends(law$name, args)),
      if (law_table[[law$name]]$flat) list(edges = uniform_edges(args, free, form))
    )
  })
  check_sample(series, law, compiled$ends, rows)
  check_informative(series, length(free), compiled$ends[[1]])
  row_objective(
    c(compiled, sample_table(series, law$name)),
    model,
    dependent = FALSE,
    method = "exact",
    hints = hints %||% law_hints(model, series$values, fixed, free),
    edges = compiled$edges,
    optimum = if (!is.null(compiled$edges)) uniform_optimum
  )
}

# The threshold of a gpd or pareto1 law from `truncation`, unless the `known` parameters give it.
implied_threshold <- function(model, known, truncation) {
  name <- if (!is.null(model$law)) law_table[[model$law$name]]$threshold
  expr <- if (!is.null(name)) model$law$args[[name]]
  unknown <- setdiff(names_in(list(expr)), known)
  if (length(unknown) == 0) {
    return(NULL)
  }
  if (!is.symbol(expr) || is.null(truncation)) {
    abort_mcerror(
      c(
        "The threshold {.var {name}} of the {model$law$name} law is not estimated.",
        i = if (is.symbol(expr)) "Give {.arg truncation}, or {.var {unknown}} in {.arg fixed}.",
        i = if (!is.symbol(expr)) "Give {.var {unknown}} in {.arg fixed}."
      ),
      "missing_parameter"
    )
  }
  threshold <- stats::setNames(min(truncation), unknown)
  if (threshold <= law_table[[model$law$name]]$lower[[name]]) {
    abort_argument(unname(threshold), "truncation", paste("positive, as it sets the law's", name))
  }
  threshold
}

# All that a sample's graph depends on: whether it has 0, 1 or more `thresholds`, and any censoring.
sample_form <- function(sample) {
  list(thresholds = min(length(sample$truncation), 2), censored = !is.null(sample$censored))
}

sample_table <- function(sample, family) {
  truncation <- sample$truncation
  if (!is.null(truncation) && law_table[[family]]$discrete) {
    truncation <- ceiling(truncation)
  }
  table <- list(value = sample$values)
  if (!is.null(sample$censored)) {
    table$censored <- as.double(sample$censored)
    # Every row computes a tail, and the incomplete gamma and beta functions return at once from 0.
    table$bound <- sample$values * table$censored
  }
  if (length(truncation) > 1) {
    table$truncation <- truncation
  }
  list(
    table = table,
    # A threshold that all rows share is a constant, so its tail is computed once.
    constants = if (length(truncation) == 1) list(record = c(truncation = unname(truncation)))
  )
}

# The ends of the law's range, taken as infinite where they move with the parameters.
known_ends <- function(family, args) {
  ends <- law_table[[family]]$support(args)
  unlist(Map(function(end, otherwise) if (is_node(end)) otherwise else end, ends, c(-Inf, Inf)))
}

# The log of the probability that a value is recorded.
log_recorded <- function(entry, args, form) {
  switch(
    form$thresholds + 1,
    0,
    log_at_least(entry, leaf("parameter", "truncation", "record"), args),
    log_at_least(entry, leaf("column", "truncation"), args)
  )
}

sample_density <- function(family, args, form) {
  entry <- law_table[[family]]
  row <- leaves("column", c("value", "censored", "bound"))
  density <- entry$log_density(row$value, args)
  if (entry$flat) {
    density <- within_uniform(row$value, args, density)
  }
  if (form$censored) {
    density <- node(ifelse(row$censored, log_at_least(entry, row$bound, args), density))
  }
  offset <- node_sub(log_recorded(entry, args, form))
  # Beyond this, rounding in the density less the tail would pass for a better fit.
  offset <- if_less(offset, 1e10, offset, NaN)
  # Some formulas stay finite at arguments that are out of range, as lgamma() does below 0.
  for (name in names(args)) {
    offset <- if_less(entry$lower[[name]], args[[name]], offset, NaN)
  }
  node_add(density, offset)
}

# Sizes for the parameters from rough estimates of the law's arguments, and a `start` for those that
# are arguments themselves.
law_hints <- function(model, values, fixed, free) {
  entry <- law_table[[model$law$name]]
  rough <- stats::setNames(entry$start(values[even_rows(length(values), 8192)]), names(entry$lower))
  rough[!is.finite(rough) | rough <= entry$lower] <- 1
  sizes <- abs(rough)
  # A location may be near 0 by chance, but matters on the scale of the argument that follows it.
  if (entry$lower[[1]] == -Inf) {
    sizes[[1]] <- max(sizes[1:2])
  }
  bare <- vapply(Filter(is.symbol, model$law$args), as.character, "")
  bare <- bare[bare %in% free & !duplicated(bare)]
  start <- stats::setNames(rough[names(bare)], bare)
  scales <- stats::setNames(sizes[names(bare)], bare)
  if (length(bare) < length(free)) {
    scales <- with_graph({
      args <- law_arguments(model$law, parameter_values(model, c(fixed, start)))
      goals <- list(roots = args, sizes = sizes)
      c(scales, balance(goals, leaves("parameter", setdiff(free, bare)))$scales)
    })
  }
  list(scales = scales[free], start = start)
}

# Each value's place in its fitted law, as a standard normal quantile. A count or a censored value
# goes `share` of the way through the probabilities that it stands for.
iid_residuals <- function(fit, share = 0.5) {
  check_format(fit, "fit")
  sample <- fit$series
  family <- fit$model$law$name
  entry <- law_table[[family]]
  form <- sample_form(sample)
  program <- remember(list("residuals", fit$model, fit$fixed, form), {
    args <- law_arguments(fit$model$law, parameter_values(fit$model, fit$fixed))
    x <- leaf("column", "value")
    tails <- list(log_at_least(entry, x, args), entry$log_tail(x, args))
    compile_rows(c(lapply(tails, node_sub, log_recorded(entry, args, form)), entry$support(args)))
  })
  rows <- sample_table(sample, family)
  found <- map_rows(program, with_constants(fit$coef, rows$constants), rows$table)
  beyond <- if (entry$discrete) exp(found[, 2] - found[, 1]) else rep(1, nrow(found))
  beyond[sample$censored] <- 0
  log_tail <- pmin(found[, 1] + log(1 - share * (1 - beyond)), -.Machine$double.eps)
  # On an end of the range the quantile is infinite, so the sample's extreme one stands in.
  extreme <- 0.5 / nrow(found)
  lowest <- sample$values <= pmax(found[, 3], sample$truncation %||% -Inf)
  log_tail[lowest & beyond == 1] <- log1p(-extreme)
  log_tail[sample$values >= found[, 4] | is.na(log_tail)] <- log(extreme)
  stats::qnorm(log_tail, lower.tail = FALSE, log.p = TRUE)
}

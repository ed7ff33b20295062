# The transform solver. It takes the terms that are a function of one number whose law it can
# compute: a single draw, a sum of claims, a direction of an affine process at a date, or the
# greatest fall of a surplus. The numerical work is in src/transform/.

transform_solver <- function() {
  new_solver("transform", transform_supports, transform_cost, prepare_transform, evaluate_transform)
}

# The family as compiled for the solver, or the `reason` why it can't be.
transform_form <- function(setting, family) {
  shape <- list(
    kind = family$kind,
    expr = family$expr,
    is_stopped = !is.null(family$until),
    is_endless = is.infinite(family$horizon[[1]]),
    numbers = as.character(names(family$numbers))
  )
  remember(list("transform", setting, shape), compile_transform(setting, shape))
}

transform_supports <- function(problem, options) {
  transform_form(problem$setting, problem$families[[1]])$reason
}

transform_cost <- function(problem, options) {
  family <- problem$families[[1]]
  transform_form(problem$setting, family)$seconds * length(unique(family$horizon))
}

# Families that read the same law share a job, and so their lattices.
prepare_transform <- function(problem, options) {
  for (family in problem$families) {
    # A start outside a state's range is at or below 0, and gets the error that paths would give.
    if (family$needs_start && any(unlist(family$start) <= 0)) {
      survey_start(problem$setting, problem$theta, vapply(family$start, min, 0))
    }
  }
  forms <- lapply(problem$families, transform_form, setting = problem$setting)
  laws <- vapply(forms, `[[`, "", "law_key")
  lapply(unique(laws), function(law) {
    problem$families <- problem$families[laws == law]
    new_job("transform", problem, plan_transform(problem$families, forms[laws == law]))
  })
}

# A pass for each few parameters, in which every program has its terms' columns.
plan_transform <- function(families, forms) {
  tables <- lapply(families, function(family) {
    list(term = list(horizon = family$horizon), start = family$start, number = family$numbers)
  })
  counts <- vapply(families, term_count, 0L)
  horizon <- as.double(term_field(families, "horizon"))
  columns_of <- function(program, tables) {
    parts <- lapply(tables, in_fields, program$fields$column)
    lapply(do.call(Map, c(list(c), parts)), as.double)
  }
  passes <- lapply(seq_along(forms[[1]]$passes), function(k) {
    pass <- forms[[1]]$passes[[k]]
    pass$law$columns <- lapply(pass$law$programs, columns_of, tables)
    pass$payoffs <- lapply(seq_along(forms), function(j) {
      payoff <- forms[[j]]$passes[[k]]$payoff
      c(payoff, list(count = counts[[j]], columns = lapply(payoff$programs, columns_of, tables[j])))
    })
    pass
  })
  each <- function(get, otherwise) {
    unlist(Map(function(family, count) get(family) %||% rep(otherwise, count), families, counts))
  }
  list(
    passes = passes,
    horizon = horizon,
    prob = each(function(x) if (x$kind == "capital") 1 - x$prob else x$prob, NA_real_),
    discount = each(function(x) if (!is.null(x$measure$rate)) exp(-x$measure$rate * x$horizon), 1),
    alike = first_alike(c(list(horizon), unlist(passes[[1]]$law$columns, FALSE)), sum(counts)),
    is_ruin = is.infinite(horizon[[1]]),
    scheme = forms[[1]]$scheme
  )
}

evaluate_transform <- function(job, theta, goal) {
  plan <- job$plan
  found <- run_transform(plan, theta, goal, goal$tolerance %||% NA_real_)
  tolerance <- transform_tolerance(found, goal)
  # The default tolerance comes from the gradient, and may turn out to ask for more digits.
  if (is.null(goal$tolerance) && any(abs(found$bias) > tolerance)) {
    found <- run_transform(plan, theta, goal, tolerance / 2)
    tolerance <- transform_tolerance(found, goal)
  }
  found$failure[abs(found$bias) > tolerance] <- "its error stays above the tolerance"
  if (plan$is_ruin && identical(theta, job$problem$theta)) {
    found <- judge_ruin(found, job$problem$families)
  }
  new_estimate(
    found$value,
    found$gradient,
    found$bias,
    tolerance,
    cost = list(paths = 0, steps = 0),
    method = list(sampling = NULL, scheme = plan$scheme),
    failure = found$failure,
    is_flat = found$is_flat
  )
}

# At the estimate, certain ruin gets a warning, and a capital that is 0 or infinite is no answer.
# At other parameters they are ends of intervals.
judge_ruin <- function(found, families) {
  is_capital <- rep(
    vapply(families, `[[`, "", "kind") == "capital",
    vapply(families, term_count, 0L)
  )
  is_certain <- !is_capital & found$value == 1 & rowSums(found$gradient != 0) == 0
  if (any(is_certain)) {
    warn_certain_ruin(term_field(families, "labels")[is_certain])
  }
  found$failure[is_capital & found$is_flat] <- "no capital is needed"
  found$failure[is_capital & is.infinite(found$value)] <- "ruin is certain, whatever the capital"
  found
}

# No tolerance is below the rounding of the parts that add up to a value, or below 1e-200, where
# probabilities underflow.
transform_tolerance <- function(found, goal) {
  value <- replace(found$value, is.infinite(found$value), 0)
  rounding <- 1e-10 * replace(found$size, is.infinite(found$size), 0)
  pmax.int(goal_tolerance(goal, value, found$gradient), rounding, 1e-200)
}

run_transform <- function(plan, theta, goal, tolerance) {
  terms <- plan[c("prob", "horizon", "alike")]
  terms$tolerance <- tolerance / plan$discount
  gradient <- matrix(0, length(plan$prob), length(theta), dimnames = list(NULL, names(theta)))
  failure <- NA_character_
  for (pass in plan$passes) {
    units <- abs(theta[pass$parameters])
    found <- cpp_transform(
      bind_programs(pass$law, theta),
      lapply(pass$payoffs, bind_programs, theta),
      terms,
      as.double(replace(units, units == 0, 1)),
      goal$settings
    )
    gradient[, pass$parameters] <- found$gradient
    failure <- found$failure <- replace(found$failure, !is.na(failure), failure[!is.na(failure)])
  }
  found$gradient <- gradient[, goal$parameters, drop = FALSE]
  scaled <- c("value", "gradient", "bias", "size")
  found[scaled] <- lapply(found[scaled], `*`, plan$discount)
  found
}

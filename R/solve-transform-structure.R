# Reads from the graph the one number that a term is a function of, and that number's law. Each step
# gives a string, the reason, where the term has no such structure.

horizon_leaf <- function() leaf("column", "horizon", "term")

# The `payoff`, in variable_leaf(), and the `law` of that variable. `seconds` is about what one law
# takes.
recognise_term <- function(setting, shape) {
  if (shape$is_stopped) {
    return("it is stopped along the path")
  }
  system <- transform_system(setting)
  if (shape$is_endless) {
    return(recognise_ruin(system, shape))
  }
  system <- with_payoff(system, shape)
  if (is.character(system)) {
    return(system)
  }
  if (!is.null(system$draw)) {
    return(list(
      payoff = replace_nodes(system$payoff, system$states, list(variable_leaf())),
      law = list(variable = "draw", sources = list(law_source(system$draw))),
      seconds = 1e-4,
      scheme = "quadrature"
    ))
  }
  system <- affine_system(system, list(system$payoff))
  if (is.character(system)) system else recognise_sum(system)
}

# The model's equations, with each side of a Levy density as a source that is not yet compensated,
# and with the starts as columns.
transform_system <- function(setting) {
  jumps <- setting$model$jumps
  activity <- setting$activity
  has_density <- !vapply(jumps, function(source) is.null(source$density), NA)
  if (any(has_density)) {
    setting$model$jumps <- jumps[!has_density]
    setting$activity <- setting$activity[!has_density]
  }
  system <- measured_equations(setting)
  known <- c(system$states, list(t = system$time), system$parameters)
  for (k in which(has_density)) {
    source <- jumps[[k]]
    for (side in levy_sides(source$support)[activity[[k]] != "none"]) {
      at <- function(expr, size) parse_expr(expr, c(list(z = node_mul(side$sign, size)), known))
      system$sources <- c(
        system$sources,
        list(list(
          rate = 1,
          effect = lapply(source$effect, at, mark_leaf()),
          law = list(
            marks = "density",
            formula = list(at(source$density, variable_leaf()), 0),
            ends = list(side$from, side$to)
          )
        ))
      )
    }
  }
  starts <- find_leaves(system$initial, "parameter", "start")
  columns <- leaves("column", vapply(starts, `[[`, "", "label"), "start")
  system$initial <- replace_in(system$initial, starts, columns)
  system$has_claims <- model_kind(setting$model)$has_claims
  system
}

# The system with the family's `payoff`, and a further state for each of its integrals.
with_payoff <- function(system, shape) {
  is_terminal <- TRUE
  along_path <- function(name, x, times) {
    is_terminal <<- is_terminal && is.null(times) && name %in% c("integral", "average")
    state <- leaf("state", key_of(x), "integral")
    if (!state$key %in% keys_of(system$states)) {
      added <- list(states = state, drift = x, diffusion = 0, initial = 0)
      system[names(added)] <<- Map(function(old, new) c(old, list(new)), in_order, added)
      in_order <<- system[names(added)]
    }
    if (name == "average") node(state / running_time()) else state
  }
  fields <- c("states", "drift", "diffusion", "initial")
  states <- names(system$states)
  in_order <- system[fields] <- lapply(system[fields], function(x) {
    lapply(stats::setNames(nm = states), function(state) x[[state]] %||% 0)
  })
  known <- c(system$states, list(t = running_time()), system$parameters)
  payoff <- parse_term(shape$expr, known, leaves("column", shape$numbers, "number"), along_path)
  if (!is_terminal) {
    return("it looks along the path")
  }
  if (shape$kind == "probability" && !is_binary(payoff)) {
    return("its formula is not a condition")
  }
  system$payoff <- replace_nodes(payoff, list(running_time()), list(horizon_leaf()))
  system
}

recognise_sum <- function(system) {
  index <- find_index(system$coordinates(system$payoff), system$states, system$has_claims)
  if (is.character(index)) {
    return(index)
  }
  weights <- index$weights
  system <- without_atoms(system, weights)
  if (is.character(system)) {
    return(system)
  }
  # Lattices cap the jumps upwards, so a surplus is read as minus a sum of claims.
  factors <- lapply(system$sources, function(source) {
    split_factor(sum_of_products(weights, source$effect), 1L)[[1]]
  })
  sign <- if (!index$in_logs && length(factors) > 0 && all(unlist(factors) < 0)) -1 else 1
  # The start and the steady drift of a state that nothing reads only shift the sum.
  shift <- 0
  for (k in which(!system$is_read)) {
    moved <- system$initial[[k]]
    system$initial[[k]] <- 0
    if (!depends_on(system$drift[[k]][[1]], list(variable_leaf()))) {
      moved <- node(moved + horizon_leaf() * system$drift[[k]][[1]])
      system$drift[[k]][[1]] <- 0
    }
    shift <- node(shift + weights[[k]] * moved)
  }
  law <- affine_law(system, lapply(weights, node_mul, sign))
  is_integrated <- any(system$is_positive) &&
    any(each_depends_on(law$numbers, list(variable_leaf())))
  list(
    payoff = index$payoff(shift, sign),
    law = c(law, list(variable = "sum", in_logs = index$in_logs)),
    seconds = if (is_integrated) 0.2 else 5e-4,
    scheme = "Fourier inversion"
  )
}

# Ruin is the greatest fall of x exceeding its distance from the barrier.
recognise_ruin <- function(system, shape) {
  x <- system$states[["x"]]
  if (!shape$kind %in% c("ruin", "capital") || is.null(x) || !is.null(system$renewal)) {
    return("an infinite horizon needs ruin under Poisson counts")
  }
  system <- with_payoff(system, list(expr = quote(x), kind = "value", numbers = character()))
  system <- affine_system(system, list(x))
  law <- if (!is.character(system) && identical(system$is_read, FALSE)) {
    affine_law(replace(system, "initial", list(list(0))), list(-1))
  }
  if (is.null(law) || any(each_depends_on(law$numbers, list(variable_leaf())))) {
    return("an infinite horizon needs a surplus with independent and stationary increments")
  }
  fall <- variable_leaf()
  barrier <- leaf("column", "barrier", "number")
  is_geometric <- !same(system$coordinates(x), x)
  payoff <- if (shape$kind == "ruin") {
    level <- if (is_geometric) node(log(pmax(barrier, 0))) else barrier
    node(fall > system$initial[[1]] - level)
  } else {
    if (is_geometric) {
      node(exp(log(barrier) + fall) + 0 / (barrier > 0))
    } else {
      node_add(barrier, fall)
    }
  }
  list(
    payoff = payoff,
    law = c(law, list(variable = "maximum", in_logs = FALSE)),
    seconds = 5e-4,
    scheme = "ladder heights"
  )
}

# The `weights` of the one combination of the `states` that `f` reads. `payoff(shift, sign)` is f
# when that combination is shift + sign * variable or, `in_logs`, shift + log(variable).
find_index <- function(f, states, has_claims) {
  f <- rewrite(list(f), function(old, args) gather_states(old$op, args, states), gathered_ops)[[1]]
  nodes <- reachable(list(f))
  nodes <- nodes[each_depends_on(nodes, states)]
  forms <- lapply(nodes, affine_parts, states)
  is_affine <- lengths(forms) > 0
  outer <- nodes[!is_affine]
  is_index <- is_affine &
    keys_of(nodes) %in% keys_of(c(list(f), unlist(lapply(outer, `[[`, "args"), FALSE)))
  if (!any(is_index)) {
    return(list(weights = lapply(states, function(x) 0), in_logs = FALSE, payoff = function(...) f))
  }
  indices <- nodes[is_index]
  forms <- forms[is_index]
  exponentials <- lapply(indices, function(x) node(exp(x)))
  in_logs_at <- function(x) replace_nodes(f, exponentials, rep(list(x), length(indices)))
  x <- variable_leaf()
  in_logs <- !depends_on(in_logs_at(leaf("column", 1L, "placeholder")), states) &&
    (!has_claims || (length(indices) == 1 && !is.null(affine_in(in_logs_at(x), x))))
  weights <- forms[[1]][-1]
  read <- which(!vapply(weights, is_number, NA, 0))
  if (length(read) == 0) {
    return("it reads no state")
  }
  pivot <- read[[which.max(!vapply(weights[read], is_node, NA))]]
  if (length(read) == 1 && !in_logs) {
    weights[[pivot]] <- 1
  }
  ratios <- lapply(forms, function(form) node(form[[1 + pivot]] / weights[[pivot]]))
  is_parallel <- function(form, ratio) all(mapply(same, form[-1], lapply(weights, node_mul, ratio)))
  if (!all(mapply(is_parallel, forms, ratios))) {
    return("it reads more than one combination of the states")
  }
  list(weights = weights, in_logs = in_logs, payoff = function(shift, sign) {
    values <- Map(forms, ratios, f = function(form, ratio) {
      centre <- node(form[[1]] + ratio * shift)
      if (in_logs) node(exp(centre) * x^ratio) else node(centre + sign * ratio * x)
    })
    replace_nodes(f, if (in_logs) exponentials else indices, values)
  })
}

gathered_ops <- c("mul", "div", "sqrt", "less")

# Puts the states of a product of exponentials, or of a comparison, into one node.
gather_states <- function(op, args, states) {
  if (!all(each_depends_on(args, states))) {
    return(NULL)
  }
  if (op == "less") {
    is_affine <- all(lengths(lapply(args, affine_parts, states)) > 0)
    return(if (is_affine) less(node_sub(args[[1]], args[[2]]), 0))
  }
  parts <- lapply(args, split_factor, 3L)
  if (!all(vapply(parts, function(part) has_op(part[[2]], "exp"), NA))) {
    return(NULL)
  }
  powers <- list(mul = list(1, 1), div = list(1, -1), sqrt = list(0.5))[[op]]
  exponent <- sum_of_products(powers, lapply(parts, function(part) part[[2]]$args[[1]]))
  node(apply_op(op, lapply(parts, `[[`, 1)) * exp(exponent))
}

# Recognises an affine process: one whose drift, covariance and intensities are linear in its
# states, or in their logarithms (Duffie, Pan and Singleton 2000). A Levy process is the simplest.

# `f` as a list of its intercept and its slope in each of the `states`, or NULL if it is not linear.
affine_parts <- function(f, states) {
  slopes <- unname(gradient_of(f, states))
  if (any(each_depends_on(c(slopes, find_nodes(list(f), c("less", "equal"))), states))) {
    return(NULL)
  }
  c(list(replace_nodes(f, states, lapply(states, function(x) 0))), slopes)
}

# The system with only the states that the list `roots` depends on, directly or not, and the sources
# that move them. Each `effect` has an entry for each state, and the `correlation` a row.
needed_system <- function(system, roots) {
  count <- length(system$states)
  system$sources <- lapply(system$sources, function(source) {
    # The gamma variable that multiplies the intensity has the mean 1, and enters by its `size`.
    if (!is.null(system$renewal)) {
      source$rate <- replace_nodes(source$rate, system$states["mixing"], list(1))
    }
    source$effect <- lapply(rlang::names2(system$states), function(x) source$effect[[x]] %||% 0)
    source
  })
  needed <- logical(count)
  repeat {
    is_active <- !vapply(system$sources, function(x) is_zero_form(x$effect[needed]), NA)
    jumps <- lapply(system$sources[is_active], function(x) c(list(x$rate), x$effect[needed]))
    read <- c(roots, system$drift[needed], system$diffusion[needed], unlist(jumps, FALSE))
    reached <- keys_of(system$states) %in% keys_of(find_nodes(read, "state"))
    if (identical(reached, needed)) {
      break
    }
    needed <- reached
  }
  fields <- c("states", "drift", "diffusion", "initial")
  system[fields] <- lapply(system[fields], function(x) unname(x[needed]))
  system$sources <- lapply(system$sources[is_active], function(source) {
    replace(source, "effect", list(source$effect[needed]))
  })
  loadings <- system$loadings
  system$correlation <- lapply(which(needed), function(i) {
    lapply(which(needed), function(j) {
      if (i == j || max(i, j) > length(loadings)) {
        as.double(i == j)
      } else {
        sum_of_products(loadings[[i]], loadings[[j]])
      }
    })
  })
  system
}

# The product of two diffusion coefficients, in which a square root that both have is gone.
diffusion_product <- function(a, b) {
  split_root <- function(x) {
    if (has_op(x, "sqrt") && level_of(x) == 3) {
      parts <- split_factor(x$args[[1]], 3L)
      return(list(node(sqrt(parts[[1]])), parts[[2]]))
    }
    if (!has_op(x, "mul") || level_of(x) < 3) {
      return(list(x, 1))
    }
    do.call(Map, c(list(node_mul), lapply(x$args, split_root)))
  }
  parts <- lapply(list(a, b), split_root)
  if (same(parts[[1]][[2]], parts[[2]][[2]])) {
    node(parts[[1]][[1]] * parts[[2]][[1]] * parts[[1]][[2]])
  } else {
    node_mul(a, b)
  }
}

# Applies `change` to every coefficient of the system.
change_system <- function(system, change) {
  system[c("drift", "diffusion")] <- lapply(system[c("drift", "diffusion")], lapply, change)
  system$sources <- lapply(system$sources, function(source) {
    source$rate <- change(source$rate)
    source$effect <- lapply(source$effect, change)
    source$compensated <- lapply(source$compensated, change)
    source
  })
  system
}

# A state whose noise and jumps are proportional to it gives way to its logarithm, in the same leaf.
# `coordinates(f)` rewrites a function of the states. A square-root state is never negative, so
# guards against that are dropped.
in_coordinates <- function(system) {
  geometric <- list()
  for (k in seq_along(system$states)) {
    x <- system$states[[k]]
    unguard <- function(f) {
      replace_nodes(f, node(list(pmax(x, 0), pmax(0, x), abs(x))), list(x, x, x))
    }
    if (is_square_root(unguard(system$diffusion[[k]]), x)) {
      system <- change_system(system, unguard)
    }
    shocks <- c(system$diffusion[k], lapply(system$sources, function(source) source$effect[[k]]))
    shares <- lapply(c(system$drift[k], shocks), divide_out, x)
    if (any(vapply(shares, is.null, NA)) || !any(each_depends_on(shocks, list(x)))) {
      next
    }
    geometric <- c(geometric, list(x))
    system$drift[[k]] <- node(shares[[1]] - 0.5 * diffusion_product(shares[[2]], shares[[2]]))
    system$diffusion[[k]] <- shares[[2]]
    system$initial[[k]] <- node(log(system$initial[[k]]))
    for (j in seq_along(system$sources)) {
      system$sources[[j]]$compensated[[k]] <- shares[[2 + j]]
      system$sources[[j]]$effect[[k]] <- log_of_growth(shares[[2 + j]])
    }
  }
  system$coordinates <- function(f) {
    replace_nodes(f, geometric, lapply(geometric, function(x) node(exp(x))))
  }
  change_system(system, system$coordinates)
}

is_square_root <- function(diffusion, x) {
  variance <- divide_out(diffusion_product(diffusion, diffusion), x)
  !is.null(variance) && level_of(variance) < 3 && !is_number(variance, 0)
}

# The system that `roots` need, with its `drift`, its `covariance` and each source's `rate` as from
# affine_parts(), and time as the variable. It says which states any of these `is_read` by.
affine_system <- function(system, roots) {
  system <- needed_system(system, roots)
  system$sources <- lapply(system$sources, function(x) replace(x, "compensated", list(x$effect)))
  system <- in_coordinates(system)
  states <- system$states
  jumps <- unlist(lapply(system$sources, function(x) c(x$effect, x$law$formula)), FALSE)
  if (any(each_depends_on(as.list(jumps), c(states, list(running_time()))))) {
    return("the sizes of its jumps change along the path")
  }
  system <- change_system(system, function(f) {
    replace_nodes(f, list(running_time()), list(variable_leaf()))
  })
  pairs <- which(upper.tri(diag(length(states)), diag = TRUE), arr.ind = TRUE)
  covariance <- Map(pairs[, 1], pairs[, 2], f = function(i, j) {
    product <- diffusion_product(system$diffusion[[i]], system$diffusion[[j]])
    node_mul(system$correlation[[i]][[j]], product)
  })
  rates <- lapply(system$sources, `[[`, "rate")
  parts <- list(drift = system$drift, covariance = unname(covariance), rates = rates)
  parts <- lapply(parts, lapply, affine_parts, states)
  if (any(lengths(unlist(parts, FALSE)) == 0)) {
    return("the model is not affine")
  }
  reads <- function(forms) {
    vapply(
      seq_along(states),
      function(k) {
        !all(vapply(forms, function(form) is_number(form[[1 + k]], 0), NA))
      },
      NA
    )
  }
  system[names(parts)] <- parts
  system$pairs <- pairs
  system$is_read <- reads(unlist(parts, FALSE))
  system$is_positive <- reads(c(parts$covariance, parts$rates))
  moved <- unlist(lapply(system$sources, function(x) x$effect[system$is_read]), FALSE)
  if (!is_zero_form(moved)) {
    return("its jumps feed back into the drift, the variance or an intensity")
  }
  system$conditions <- positivity_conditions(system)
  if (is.null(system$conditions)) "a variance or an intensity can turn negative" else system
}

# The values that must not be negative if variances and intensities are never to be, or NULL if no
# values will do. The states that these read must have no noise at 0, and no drift below it.
positivity_conditions <- function(system) {
  is_positive <- system$is_positive
  variances <- own_variances(system)
  zeros <- list()
  for (k in which(is_positive)) {
    zeros <- c(zeros, variances[[k]][-(1 + k)], system$drift[[k]][c(FALSE, !is_positive)])
  }
  if (!is_zero_form(zeros)) {
    return(NULL)
  }
  drifts <- lapply(which(is_positive), function(k) system$drift[[k]][-(1 + k)])
  values <- c(system$initial[is_positive], unlist(c(drifts, variances, system$rates), FALSE))
  Filter(function(x) sign_of(x) == 0, as.list(values))
}

is_zero_form <- function(form) all(vapply(form, is_number, NA, 0))

# For each state, its own variance.
own_variances <- function(system) system$covariance[system$pairs[, 1] == system$pairs[, 2]]

# Whether the states' sum with these `weights` has only square-root states and their integrals.
is_never_negative <- function(system, weights) {
  is_integral <- function(drift, variance, start) {
    all(vapply(c(drift, list(start)), sign_of, 0) > 0) &&
      is_zero_form(c(variance, drift[c(FALSE, !system$is_positive)]))
  }
  is_positive <- system$is_positive |
    as.logical(Map(is_integral, system$drift, own_variances(system), system$initial))
  all(vapply(weights, is_number, NA, 0) | is_positive & vapply(weights, sign_of, 0) > 0)
}

# Where the noise or the jumps feed on the states, lattices can't take an atom out of the law. So a
# square-root state must leave 0, which is one more condition, and jumps must come with a diffusion.
without_atoms <- function(system, weights) {
  is_noisy <- !vapply(own_variances(system), is_zero_form, NA)
  levels <- lapply(system$drift, `[[`, 1)
  roots <- which(system$is_positive & is_noisy)
  inflows <- lapply(roots, function(k) {
    node(levels[[k]] + sum_of_products(system$drift[[k]][-c(1, 1 + k)], levels[-k]))
  })
  is_smooth <- any(is_noisy & !vapply(weights, is_number, NA, 0))
  has_jumps <- any(system$is_positive) && length(system$sources) > 0
  if (any(vapply(inflows, is_number, NA, 0)) || (has_jumps && !is_smooth)) {
    return("its law may have an atom")
  }
  leaving <- Map(inflows, roots, f = function(inflow, k) {
    if_less(0, inflow, 0, node_sub(own_variances(system)[[k]][[1 + k]]))
  })
  system$conditions <- c(system$conditions, leaving)
  system
}

# The law of the states' sum with these `weights`, as src/transform/riccati.h takes it. An entry is
# a column with its target, two states and a source, counted from 1, or 0 for none.
affine_law <- function(system, weights) {
  forms <- c(
    system$drift,
    Map(
      function(form, is_own) lapply(form, node_mul, if (is_own) 0.5 else 1),
      system$covariance,
      system$pairs[, 1] == system$pairs[, 2]
    ),
    system$rates
  )
  count <- length(system$states)
  jumps <- seq_along(system$rates)
  factors <- cbind(
    c(seq_len(count), system$pairs[, 1], 0 * jumps),
    c(numeric(count), system$pairs[, 2], 0 * jumps),
    c(numeric(count + nrow(system$pairs)), jumps)
  )
  coefficients <- as.list(unlist(forms, FALSE))
  places <- cbind(
    rep(0:count, length(forms)),
    factors[rep(seq_along(forms), each = count + 1), , drop = FALSE]
  )
  kept <- !vapply(coefficients, is_number, NA, 0)
  sources <- lapply(system$sources, function(source) {
    sum_of <- function(x) {
      replace_nodes(sum_of_products(weights, x), list(mark_leaf()), list(variable_leaf()))
    }
    own <- c(source$law %||% law_source(source$mark), list(effect = sum_of(source$effect)))
    c(own, if (own$marks == "density") list(compensated = sum_of(source$compensated)))
  })
  list(
    sources = sources,
    numbers = c(weights, system$initial, coefficients[kept], system$conditions, if (count == 0) 0),
    entries = matrix(as.integer(t(places[kept, , drop = FALSE])), 4),
    states = count,
    is_positive = length(sources) == 0 && is_never_negative(system, weights),
    size = if (!is.null(system$renewal) && length(sources) > 0) list(system$parameters$size)
  )
}

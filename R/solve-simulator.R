# The solver for a simulator_model(), whose outcomes come from R. It differences every parameter.

simulator_batch <- 2^16

# What one outcome is charged against the budget, in engine instructions.
outcome_cost <- 5000

simulator_solver <- function() {
  new_solver(
    "monte_carlo",
    supports = function(problem, options) {
      if (!is.null(model_kind(problem$setting$model)$dynamics)) "the model runs on the engine"
    },
    cost = function(problem, options) Inf,
    prepare = function(problem, options) {
      check_simulator_options(options)
      lapply(sharing_paths(problem), new_job, solver = "simulator", plan = method_options(options))
    },
    evaluate = estimate_simulated
  )
}

check_simulator_options <- function(options) {
  allowed <- list(
    scheme = "auto",
    sampling = c("auto", "plain"),
    gradient = c("auto", "difference")
  )
  for (name in names(allowed)) {
    if (!options[[name]] %in% allowed[[name]]) {
      wanted <- paste(dQuote(allowed[[name]], FALSE), collapse = " or ")
      abort_argument(options[[name]], name, paste(wanted, "for a simulator_model()"))
    }
  }
  if (!is.null(options$steps)) {
    abort_argument(options$steps, "steps", "NULL for a simulator_model()")
  }
}

estimate_simulated <- function(job, theta, goal) {
  problem <- in_own_rows(job$problem)
  goal <- with_term_tolerances(goal, problem)
  run <- simulator_run(problem, theta, goal, job$plan$seed)
  size <- min(goal$paths %||% Inf, max(fewest_paths, ceiling(1000 / run$target)), most_sorted_paths)
  check_simulated_tail(run, min(4 * size, goal$paths, simulator_batch))
  run$stencils <- simulator_stencils(run, size, goal)
  sampler <- new_sampler(
    cost = function(run) outcome_cost * (1 + 2 * length(run$stencils)),
    opening = function(run, goal) min(goal$paths %||% size, sampler$most),
    draw = draw_simulated,
    describe = function(run) list(steps = 1, sampling = "pseudo-random", scheme = "your simulator"),
    most = if (is.null(run$target)) max_paths else most_sorted_paths
  )
  found <- adapt(run, sampler, theta, goal)
  if (!is.null(goal$paths)) {
    check_simulated_noise(found$run, theta, goal)
  }
  found$estimates[[1]]
}

simulator_run <- function(problem, theta, goal, seed) {
  model <- problem$setting$model
  families <- problem$families
  program <- with_graph({
    known <- c(leaves("column", model$states), leaves("parameter", model$parameters))
    known[model$flags] <- lapply(known[model$flags], truth)
    values_of <- function(family) {
      lapply(seq_len(term_count(family)), function(k) {
        value <- parse_term(family$expr, known, lapply(family$numbers, `[[`, k), NULL)
        check_condition(family, value)
        value
      })
    }
    compile_rows(unlist(lapply(families, values_of), recursive = FALSE))
  })
  first <- families[[1]]
  reads_outcomes <- function(family) {
    rep(any(term_names(family) %in% model$states), term_count(family))
  }
  list(
    model = model,
    values = c(theta, problem$setting$fixed),
    program = program,
    kind = first$kind,
    prob = first$prob,
    target = if (!is.null(first$prob)) min(first$prob, 1 - first$prob),
    labels = term_field(families, "labels"),
    is_nonnegative = term_field(families, "lower") >= 0,
    can_vary = unlist(lapply(families, reads_outcomes)),
    seed = seed %% .Machine$integer.max,
    settings = goal$settings,
    report = goal$report,
    sobol = FALSE,
    paths = 0
  )
}

# A list with `digest()` of each batch's matrix of terms, at the parameters `values`. Pilot batches
# have seeds of their own.
simulated_batches <- function(run, values, paths, digest, is_pilot = FALSE) {
  counts <- diff(unique(c(seq(0, paths, by = simulator_batch), paths)))
  seeds <- child_seeds(run$seed + is_pilot, 1) + seq_along(counts)
  Map(counts, seeds, f = function(count, seed) {
    outcomes <- draw_outcomes(run$model, values, count, seed)
    terms <- map_rows(run$program, values, lapply(outcomes, as.double), run$settings)
    broken <- !is.finite(colSums(terms))
    if (any(broken)) {
      abort_not_finite("value", run$labels[broken][[1]])
    }
    digest(terms)
  })
}

# The batch of the terms at `values`. A quantile's or a shortfall's also has the `pooled` value,
# which is not the mean of the groups', and the `tail`.
simulated_terms <- function(run, values, paths, is_pilot = FALSE) {
  groups <- min(the$engine$groups, paths)
  if (is.null(run$target)) {
    digest <- function(terms) cpp_group_terms(terms, groups)
    return(Reduce(merge_batches, simulated_batches(run, values, paths, digest, is_pilot)))
  }
  outcomes <- unlist(simulated_batches(run, values, paths, c, is_pilot))
  tail <- read_tail(outcomes, 1 - run$prob)
  is_quantile <- run$kind == "quantile"
  means <- cbind(if (is_quantile) tail$group_quantiles else tail$group_shortfalls)
  pooled <- if (is_quantile) tail$quantile else tail$shortfall
  batch <- new_batch(group_sizes(paths, groups), means - mean(means) + pooled)
  c(batch, list(tail = tail, outcomes = if (is_pilot) outcomes))
}

simulator_stencils <- function(run, paths, goal) {
  centre <- simulated_terms(run, run$values, paths, TRUE)
  allowed <- if (is.null(run$target)) {
    allowed_moves(summarise_batch(centre), run$is_nonnegative)
  } else {
    # Halving the probability of a tail moves its quantile by about the tail's own scale.
    further <- read_tail(
      centre$outcomes,
      1 - run$prob + run$target / 2 * sign(0.5 - run$prob + 1e-9)
    )
    scale <- abs(further$quantile - centre$tail$quantile)
    scale <- c(scale, stats::sd(centre$outcomes), abs(centre$means[[1]]), 1)
    4 * thresholds$step_effect * scale[scale > 0][[1]]
  }
  lapply(stats::setNames(nm = goal$parameters), function(name) {
    value <- run$values[[name]]
    means_at <- function(shift) {
      values <- replace(run$values, name, value + shift)
      batch <- if (shift == 0) {
        centre
      } else {
        attempt(suppressWarnings(simulated_terms(run, values, paths, TRUE)))
      }
      if (!has_failed(batch)) batch$means
    }
    se <- max(0, vapply(goal$covariances, function(v) sqrt(v[name, name]), 0))
    room <- abs(value - c(run$model$lower[[name]], run$model$upper[[name]]))
    stencil <- choose_stencil(means_at, centre$sizes, allowed, value, se, room)
    step <- max(abs(stencil$shifts))
    if (
      step < 1e-9 * abs(value) ||
        is.null(means_at(stencil$shifts[[2]])) ||
        is.null(means_at(stencil$shifts[[1]]))
    ) {
      abort_simulator(
        paste("fails when", name, "moves a little from", value),
        "If that is the edge of its range, set lower or upper. If it is a count, put it in fixed."
      )
    }
    stencil
  })
}

# Every outcome is drawn afresh, since a simulator can't go on from where it stopped.
draw_simulated <- function(run, paths) {
  centre <- simulated_terms(run, run$values, paths)
  on_atom <- run$kind == "quantile" && centre$tail$ties > 2
  derivatives <- lapply(names(run$stencils), function(name) {
    # A quantile on an atom moves only with the atom, which a far smaller step shows.
    scale <- if (on_atom) 1e-6 else 1
    at <- function(shift) {
      values <- replace(run$values, name, run$values[[name]] + scale * shift)
      batch <- simulated_terms(run, values, paths)
      if (on_atom) batch$tail$quantile + 0 * batch$means else batch$means
    }
    found <- apply_stencil(run$stencils[[name]], at) / scale
    # A leap to the next atom is no derivative.
    if (on_atom) {
      found *
        (abs(found) * 1e-6 * max(abs(run$stencils[[name]]$shifts)) <
          1e-4 * (centre$tail$shortfall - centre$tail$quantile + abs(centre$tail$quantile)))
    } else {
      found
    }
  })
  means <- do.call(cbind, c(list(centre$means), derivatives))
  scatter <- c(centre$scatter, rep(NA, ncol(means) - length(centre$scatter)))
  summary <- cpp_summarise(
    list(new_batch(centre$sizes, means, scatter)),
    rep(Inf, ncol(means)),
    TRUE
  )
  if (!is.null(run$target)) {
    summary$se[[1]] <- if (on_atom) centre$tail$se else summary$se[[1]]
    summary$sd[[1]] <- summary$se[[1]] * sqrt(paths)
  }
  run$sample <- new_sample(
    summary,
    seq_along(run$labels),
    run$can_vary & is.null(run$target),
    is_flat = on_atom
  )
  run$paths <- paths
  run
}

# No importance sampling reaches into a black box, so a tail too heavy for a variance can only be
# reported. Its index comes from the largest outcomes (Hill 1975).
check_simulated_tail <- function(run, paths) {
  if (run$kind %in% c("quantile", "probability")) {
    return(invisible())
  }
  terms <- simulated_batches(run, run$values, paths, identity, TRUE)[[1]]
  heavy <- run$labels[cpp_has_heavy_tail(terms)]
  if (length(heavy) > 0) {
    warn_mcerror(
      c(
        "The tail of {.val {heavy}} is too heavy for a variance, so {.field mc_se} can't be trusted,
         and the estimate is most likely too small.",
        i = "Cap the outcome with {.fn pmin}, ask for a {.fn value_at_risk}, or write the model with
             {.fn iid_model} or {.fn risk_model}, whose tails are sampled exactly."
      ),
      "infinite_variance"
    )
  }
}

check_simulated_noise <- function(run, theta, goal) {
  sample <- run$sample
  stat <- statistical_error(sample$mean[, -1, drop = FALSE], goal$covariances)
  noise <- stat_se_noise(sample, stat, goal$covariances)
  noisy <- which(noise > 0.05)
  if (length(noisy) > 0) {
    warn_mcerror(
      c(
        "With these {.arg paths} the gradient of {.val {run$labels[noisy]}} is noisy, and
         {.field stat_se} may be off by {round(200 * max(noise[noisy]))}%.",
        i = "Give more {.arg paths}, or draw by inversion, as in {.code qgamma(runif(n), shape)}."
      ),
      "noisy_gradient"
    )
  }
}

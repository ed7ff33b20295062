# The Monte Carlo solver, which supports every term of every model that has dynamics.

monte_carlo_solver <- function() {
  new_solver(
    "monte_carlo",
    supports = function(problem, options) {
      if (is.null(model_kind(problem$setting$model)$dynamics)) "the model is simulated in R"
    },
    # It is the last resort, since its time depends on noise that only a run can show.
    cost = function(problem, options) Inf,
    prepare = function(problem, options) {
      lapply(
        sharing_paths(problem),
        new_job,
        solver = "monte_carlo",
        plan = method_options(options)
      )
    },
    evaluate = function(job, theta, goal) {
      estimate <- switch(
        job$problem$families[[1]]$kind,
        capital = estimate_capital,
        quantile = ,
        shortfall = estimate_quantile,
        estimate_means
      )
      problem <- in_own_rows(job$problem)
      estimate(problem, theta, with_term_tolerances(goal, problem), job$plan)
    }
  )
}

# The tuning stages, in the order in which they build on an ending. Tilts are tuned first.
tuning_stages <- function() {
  list(
    control_stage(),
    kernel_stage(),
    centre_stage(),
    tilt_stage(),
    audit_stage(),
    difference_stage()
  )
}

method_options <- function(options) options[c("steps", "scheme", "sampling", "gradient", "seed")]

with_term_tolerances <- function(goal, problem) {
  if (!is.null(goal$tolerance)) {
    goal$tolerance <- rep_len(goal$tolerance, problem_size(problem))
  }
  goal
}

# The problem with its terms' rows counting from 1, family by family.
in_own_rows <- function(problem) {
  ends <- cumsum(vapply(problem$families, term_count, 0L))
  problem$families <- Map(problem$families, ends, f = function(family, end) {
    replace(family, "rows", list(end - term_count(family) + seq_len(term_count(family))))
  })
  problem
}

# The problem cut into those whose terms can share their paths: they have one start, and none is
# sought as a root or has no end. Each family's terms then agree in all that is compiled.
sharing_paths <- function(problem) {
  parts <- lapply(problem$families, function(family) {
    is_alone <- !is.null(family$prob) || identical(family$horizon[[1]], Inf)
    shaping <- family$numbers[shaping_numbers(family)]
    split_family(family, c(family$start, shaping, if (is_alone) list(family$rows)))
  })
  parts <- unlist(parts, recursive = FALSE)
  keys <- lapply(parts, function(family) {
    is_alone <- !is.null(family$prob) || identical(family$horizon[[1]], Inf)
    c(vapply(family$start, `[[`, 0, 1), if (is_alone) family$rows else 0)
  })
  groups <- first_alike(asplit(do.call(rbind, keys), 2), length(parts))
  lapply(unname(split(parts, groups)), function(families) {
    replace(problem, "families", list(families))
  })
}

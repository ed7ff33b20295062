# The solver contract, and what passes through it: problems, jobs, goals and estimates.

#   name      as users give it
#   supports  (problem, options) NULL, or the reason why it can't. It is asked of one family at a
#             time.
#   cost      (problem, options) about how many seconds one estimate takes
#   prepare   (problem, options) a list of jobs, which share out the problem's terms
#   evaluate  (job, theta, goal) the estimate of the job's terms at the free parameters `theta`
# `options` are the arguments of mc_error() that choose a method, with the `seed` and the engine's
# `settings`.
new_solver <- function(name, supports, cost, prepare, evaluate) {
  solver <- mget(names(formals()))
  check_fields(solver, "solver", rlang::is_string, "name")
  check_fields(solver, "solver", is.function, names(solver)[-1])
  solver
}

# The `families` of terms to find under one `setting` (R/path-equations.R), and the estimate `theta`
# near which they are wanted. All have the setting's measure, and each has one discount rate. Their
# starts may differ.
new_problem <- function(setting, families, theta) mget(names(formals()))

problem_size <- function(problem) sum(vapply(problem$families, term_count, 0L))

problem_rows <- function(problem) term_field(problem$families, "rows")

# The problem with only the terms that have these `rows`.
pick_problem <- function(problem, rows) {
  picked <- lapply(problem$families, function(family) {
    kept <- which(family$rows %in% rows)
    if (length(kept) > 0) pick_terms(family, kept)
  })
  replace(problem, "families", list(picked[lengths(picked) > 0]))
}

# Terms that a solver, given by name, finds together. `plan` is the solver's own, and is plain data.
# An estimate has them in the order of the problem's families.
new_job <- function(solver, problem, plan = list()) mget(names(formals()))

# What is asked of one estimate:
#   parameters   the names to differentiate in
#   covariances  those from which its statistical error comes, which sets the default tolerance
#   tolerance    NULL, or the error to reach: one number, or one for each term
#   paths        NULL, or how many to simulate
#   settings     the engine's
#   report       NULL, or a function of the share done
new_goal <- function(
  parameters,
  settings,
  covariances = list(),
  tolerance = NULL,
  paths = NULL,
  report = NULL
) {
  mget(names(formals()))
}

# What every solver gives. Vectors have a value for each term, and matrices a row.
#   value, gradient     the gradient has a column for each of the goal's parameters. A value that is
#                       known to be infinite is Inf or -Inf.
#   mc_se, gradient_se  0 for a solver that does not simulate
#   bias                the value less the truth, as far as the solver can tell, or NA
#   tolerance           the error that it aimed at
#   missed              which of mc_se, grid_bias and gradient fell short of their goals
#   failure             NA, or why the solver could not resolve the term. Its figures are then void.
#   is_unseen           whether every path gave one value, although others are possible
#   is_flat             whether the value is flat or kinked in the parameters, as a quantile on an
#                       atom is, so that the delta method means nothing
#   deviations          a column for each term, whose cross product is their Monte Carlo covariance
#   cost                the `paths` that were run for each term, and the most `steps`
#   method              words for the `sampling` and the `scheme`
new_estimate <- function(
  value,
  gradient,
  bias,
  tolerance,
  cost,
  method,
  mc_se = 0,
  gradient_se = 0,
  missed = FALSE,
  failure = NA_character_,
  is_unseen = FALSE,
  is_flat = FALSE,
  deviations = 0
) {
  estimate <- mget(names(formals()))
  count <- length(value)
  vectors <- c("bias", "tolerance", "mc_se", "failure", "is_unseen", "is_flat")
  check_fields(estimate, "estimate", function(x) length(x) %in% c(1, count), vectors)
  check_fields(estimate, "estimate", function(x) is.matrix(x) && nrow(x) == count, "gradient")
  check_fields(estimate, "estimate", function(x) setequal(names(x), c("paths", "steps")), "cost")
  estimate[vectors] <- lapply(estimate[vectors], rep_len, count)
  estimate$cost$paths <- rep_len(cost$paths, count)
  estimate$gradient_se <- array(gradient_se, dim(gradient))
  estimate$missed <- matrix(missed, count, 3, dimnames = list(NULL, goal_names))
  estimate$deviations <- matrix(deviations, the$engine$groups, count)
  estimate
}

goal_names <- c("mc_se", "grid_bias", "gradient")

# The estimates of several sets of terms as one. `rows` has each one's rows, which give the order.
bind_estimates <- function(estimates, rows) {
  order <- order(unlist(rows))
  if (length(estimates) == 1 && !is.unsorted(order)) {
    return(estimates[[1]])
  }
  parts <- function(field) lapply(estimates, `[[`, field)
  bound <- estimates[[1]]
  for (field in term_figures) {
    bound[[field]] <- unlist(parts(field))[order]
  }
  for (field in term_matrices) {
    bound[[field]] <- do.call(rbind, parts(field))[order, , drop = FALSE]
  }
  bound$deviations <- do.call(cbind, parts("deviations"))[, order, drop = FALSE]
  gather <- function(field, name) unlist(lapply(parts(field), `[[`, name))
  bound$cost <- list(paths = gather("cost", "paths")[order], steps = max(gather("cost", "steps")))
  bound$method <- lapply(c(sampling = "sampling", scheme = "scheme"), function(name) {
    unique(gather("method", name))
  })
  bound
}

term_figures <- c("value", "bias", "tolerance", "mc_se", "failure", "is_unseen", "is_flat")
term_matrices <- c("gradient", "gradient_se", "missed")

# The estimate of the terms `which` alone.
pick_estimate <- function(estimate, which) {
  estimate[term_figures] <- lapply(estimate[term_figures], `[`, which)
  estimate[term_matrices] <- lapply(estimate[term_matrices], function(x) x[which, , drop = FALSE])
  estimate$deviations <- estimate$deviations[, which, drop = FALSE]
  estimate$cost$paths <- estimate$cost$paths[which]
  estimate
}

# The solvers are listed in R/solve-choice.R.
evaluate_job <- function(job, theta, goal) the$solvers[[job$solver]]$evaluate(job, theta, goal)

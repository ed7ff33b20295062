# Chooses a solver for each term, and passes on those that it can't resolve.

# To add a solver, add it here.
all_solvers <- function() {
  list(
    intrinsic = start_solver(),
    transform = transform_solver(),
    grid = grid_solver(),
    monte_carlo = monte_carlo_solver(),
    simulator = simulator_solver()
  )
}

solver_names <- c("auto", "monte_carlo", "transform", "grid")

# The jobs for a problem, each with the cheapest solver that supports it but for those `tried`.
choose_jobs <- function(problem, options, tried = character()) {
  chosen <- vapply(problem$families, FUN.VALUE = "", function(family) {
    cheapest_solver(replace(problem, "families", list(list(family))), options, tried)
  })
  jobs <- lapply(unique(chosen), function(solver) {
    problem$families <- problem$families[chosen == solver]
    the$solvers[[solver]]$prepare(problem, options)
  })
  unlist(jobs, recursive = FALSE)
}

cheapest_solver <- function(problem, options, tried) {
  if (is.null(the$solvers$intrinsic$supports(problem, options))) {
    return("intrinsic")
  }
  names <- vapply(the$solvers, `[[`, "", "name")
  allowed <- the$solvers[
    !names(names) %in% tried & (options$solver == "auto" | names == options$solver)
  ]
  if (is.null(model_kind(problem$setting$model)$dynamics) && "simulator" %in% names(allowed)) {
    return("simulator")
  }
  reasons <- lapply(allowed, function(solver) {
    if (is.null(model_kind(problem$setting$model)$dynamics)) {
      "the model is simulated in R"
    } else if (solver$name == "monte_carlo") {
      solver$supports(problem, options)
    } else {
      needs_paths(problem) %||% solver$supports(problem, options)
    }
  })
  able <- allowed[lengths(reasons) == 0]
  if (length(able) == 0) {
    refuse_solver(
      options$solver,
      "does not support",
      problem$families[[1]]$labels[[1]],
      reasons[[1]]
    )
  }
  costs <- if (length(able) > 1) {
    vapply(able, function(solver) solver$cost(problem, options), 0)
  } else {
    0
  }
  names(able)[[which.min(costs)]]
}

refuse_solver <- function(solver, fault, label, reason) {
  abort_mcerror(
    c(
      "The {solver} solver {fault} {.val {label}}: {reason}.",
      i = "Use {.code solver = \"auto\"}."
    ),
    "solver"
  )
}

# The `jobs` that answer a job's terms at `theta`, and their `estimates`. Terms that its solver
# could not resolve go to the next cheapest. A job with no plan, as in a saved answer, gets one.
run_job <- function(job, theta, goal, options, tried = character()) {
  rows <- problem_rows(job$problem)
  run_all <- function(jobs, tried) {
    found <- lapply(jobs, function(one) {
      if (length(goal$tolerance) > 1) {
        goal$tolerance <- goal$tolerance[match(problem_rows(one$problem), rows)]
      }
      run_job(one, theta, goal, options, tried)
    })
    join_results(found)
  }
  if (is.null(job$plan)) {
    return(run_all(the$solvers[[job$solver]]$prepare(job$problem, options), tried))
  }
  estimate <- evaluate_job(job, theta, goal)
  failed <- !is.na(estimate$failure)
  if (!any(failed)) {
    return(list(jobs = list(job), estimates = list(estimate)))
  }
  if (options$solver != "auto") {
    label <- term_field(job$problem$families, "labels")[failed][[1]]
    refuse_solver(job$solver, "can't resolve", label, estimate$failure[failed][[1]])
  }
  tried <- c(tried, job$solver)
  rest <- run_all(choose_jobs(pick_problem(job$problem, rows[failed]), options, tried), tried)
  if (all(failed)) {
    return(rest)
  }
  kept <- new_job(job$solver, pick_problem(job$problem, rows[!failed]), NULL)
  join_results(list(
    list(jobs = list(kept), estimates = list(pick_estimate(estimate, which(!failed)))),
    rest
  ))
}

join_results <- function(results) {
  gather <- function(field) unlist(lapply(results, `[[`, field), recursive = FALSE)
  list(jobs = gather("jobs"), estimates = gather("estimates"))
}

# The estimate of a job's terms at `theta`, in the job's order, by whichever solvers it takes.
solve_job <- function(job, theta, goal, options) {
  found <- run_job(job, theta, goal, options)
  rows <- problem_rows(job$problem)
  bind_estimates(
    found$estimates,
    lapply(found$jobs, function(one) match(problem_rows(one$problem), rows))
  )
}

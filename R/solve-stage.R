# The contract of a tuning stage: something that a Monte Carlo run sets from pilot paths. None
# leaves anything for the user to choose, and none depends on the units.

#   name          its own
#   applies       (run) whether the run needs it
#   tune          (run, paths) the run, tuned for that many paths. It may change the plan.
#   extend_graph  (ending, path, request) the ending (R/solve-plan.R) with the stage's part in it
#   each_batch    whether it is tuned again as paths are added
new_stage <- function(
  name,
  applies,
  tune,
  extend_graph = function(ending, path, request) ending,
  each_batch = FALSE
) {
  stage <- mget(names(formals()))
  check_fields(stage, "tuning stage", rlang::is_string, "name")
  check_fields(stage, "tuning stage", is.function, c("applies", "tune", "extend_graph"))
  check_fields(stage, "tuning stage", rlang::is_bool, "each_batch")
  stage
}

# The run, with each stage that applies tuned in turn (R/solve-monte-carlo.R lists them).
tune_run <- function(run, paths, stages = the$stages) {
  for (stage in stages[order(vapply(stages, `[[`, "", "name") != "tilt")]) {
    if ((stage$each_batch || !stage$name %in% run$tuned) && stage$applies(run)) {
      run <- stage$tune(run, paths)
      run$tuned <- union(run$tuned, stage$name)
    }
  }
  run
}

term_leaf <- function(name) leaf("column", name, "term")

# Means and probabilities by Monte Carlo. All terms start on the same paths. Those with a heavy
# tail, and those that prove to be rare, get paths of their own under a tilt.

# Past this many rare terms in a family, neighbours share a tilt.
most_tilted_singly <- 8

# The estimate of a problem whose terms share their start, in the order of their rows.
estimate_means <- function(problem, theta, goal, options) {
  rows <- problem_rows(problem)
  heaviness <- term_heaviness(problem, theta)
  check_variance(heaviness, problem, options$sampling)
  is_heavy <- heaviness > thresholds$heavy_tail & options$sampling != "plain"
  work <- function(own, want = NULL, may_defer = options$sampling == "auto") {
    run <- new_run(pick_problem(problem, own), theta, goal, options)
    if (!is.null(run$plan$heights)) {
      return(adapt(with_certain_ruin(run), engine_sampler(), theta, goal))
    }
    if (!is.null(want)) {
      run <- with_want(run, want)
      may_defer <- may_defer && run$request$tilts > 0
    }
    adapt(run, engine_sampler(may_defer), theta, goal)
  }
  found <- list(
    if (!all(is_heavy)) work(rows[!is_heavy]),
    if (any(is_heavy)) work(rows[is_heavy], list(heaviness = max(heaviness)))
  )
  gather <- function(runs, field) unlist(lapply(runs, `[[`, field), recursive = FALSE)
  pending <- lapply(found, `[[`, "deferred")
  pending <- list(rows = gather(pending, "rows"), baseline = gather(pending, "baseline"))
  while (length(pending$rows) > 0) {
    group <- next_rare_group(problem, pending$rows)
    baseline <- pending$baseline[match(group, pending$rows)]
    tilted <- work(group, list(row = group[[ceiling(length(group) / 2)]], baseline = baseline))
    found <- c(found, list(tilted))
    pending <- lapply(pending, `[`, !pending$rows %in% unlist(tilted$rows))
  }
  bind_estimates(gather(found, "estimates"), gather(found, "rows"))
}

# The rows that share the next tilt, in the problem's order.
next_rare_group <- function(problem, pending) {
  family <- Find(function(family) pending[[1]] %in% family$rows, problem$families)
  own <- intersect(family$rows, pending)
  if (length(own) > most_tilted_singly) own else own[[1]]
}

# The run under the tilts that it wants. For a rare term, `want` has the `row` that they are fitted
# to, and each term's `baseline`.
with_want <- function(run, want) {
  if (!is.null(want$row)) {
    want$focus <- match(want$row, run$terms$row)
    run$terms$columns$term$centre[] <- want$baseline
  }
  run$want <- want
  choose_tilts(run)
}

check_variance <- function(heaviness, problem, sampling) {
  untrusted <- heaviness >= if (sampling == "plain") 0.5 else 0.96
  labels <- term_field(problem$families, "labels")[untrusted]
  if (length(labels) > 0) {
    warn_mcerror(
      c(
        "{.val {labels}} {?has/have} an infinite variance, so {.field mc_se} can't be trusted.",
        i = if (sampling == "plain") "{.code sampling = \"auto\"} removes the tail's variance."
      ),
      "infinite_variance"
    )
  }
}

with_certain_ruin <- function(run) {
  if (is_settled(run)) {
    warn_certain_ruin(run$terms$label)
  }
  run
}

warn_certain_ruin <- function(labels) {
  warn_mcerror(
    c(
      "Ruin is certain in {.val {labels}}: the start is below the barrier, or the premium does not
       exceed the mean of the claims.",
      i = "The probability is 1 and its gradient 0. The interval shows what the data still allow."
    ),
    "certain"
  )
}

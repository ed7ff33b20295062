# What the graph shows about differentiating a path (Glasserman 2004, chapter 7).
#
# The pathwise derivative misses the probability that crosses a discontinuity. Barriers on a
# diffusing path have been replaced by their probabilities already. Where a parameter moves another
# discontinuity through marks, their score is tried first. Of those that are left, an inequality at
# the horizon gets a kernel: the rate at which paths cross it is read from those that end near it.
# Any other needs central differences. Intensities always use the score.

# The path-level nodes of `roots` at which a value jumps: its inequalities, and its `equalities`.
discontinuities <- function(roots) {
  on_paths <- function(op) find_nodes(roots, op, 3L)
  choices <- Filter(function(x) !is_binary(x$args[[1]]), on_paths("select"))
  list(
    inequalities = on_paths("less"),
    equalities = c(
      lapply(on_paths("equal"), function(test) node_sub(test$args[[1]], test$args[[2]])),
      lapply(choices, function(choice) choice$args[[1]])
    )
  )
}

# Each inequality of a `formula`: its `gap`, which is positive where it holds, and the `rise` in the
# formula when it comes to hold, both as `view` sees them.
final_comparisons <- function(formula, view) {
  lapply(discontinuities(list(formula))$inequalities, function(test) {
    cases <- lapply(1:0, function(holds) replace_nodes(formula, list(test), list(holds + 0)))
    list(
      gap = see(view, node_sub(test$args[[2]], test$args[[1]])),
      rise = see(view, node_sub(cases[[1]], cases[[2]]))
    )
  })
}

# The path's `moving` sections under a `scoring`. For the leaves `along` it says which move a
# discontinuity that no kernel can serve (`inside`), which move each of the `gaps` at the horizon (a
# row each), and which move the score.
moved_discontinuities <- function(path, along, gaps, scoring) {
  moving <- moving_sections(path, scoring)
  within <- discontinuities(unlist(moving$sections[-1]))
  view <- date_view(path, "ended")
  inside <- c(
    unlist(lapply(within$inequalities, `[[`, "args")),
    within$equalities,
    lapply(discontinuities(path$values)$equalities, see, view = view)
  )
  moved <- moves(c(gaps, list(register("score")), inside), moving$sections, along)
  list(
    moving = moving,
    gaps = moved[seq_along(gaps), , drop = FALSE],
    score = moved[length(gaps) + 1, ],
    inside = colSums(moved[-seq_len(length(gaps) + 1), , drop = FALSE]) > 0
  )
}

# As moved_discontinuities(), with marks scored where that keeps a discontinuity still.
scored_path <- function(path, along, gaps, how) {
  names <- vapply(along, function(leaf) if (leaf$field == "named") leaf$label else "", "")
  dynamics <- path$dynamics
  marks <- c(
    lapply(dynamics$sources, `[[`, "mark"),
    if (!is.null(dynamics$draw)) list(dynamics$draw)
  )
  of_marks <- function(field) names %in% unlist(lapply(marks, field))
  if (how == "score") {
    on_edge <- of_marks(function(mark) setdiff(mark$moving, mark$scorable))
    abort_wrong_gradient(how, along[on_edge], "the range of a law")
    return(moved_discontinuities(path, along, gaps, list(noise = names, marks = names)))
  }
  first <- moved_discontinuities(path, along, gaps, list())
  scorable <- of_marks(function(mark) mark$scorable)
  # Where a kernel is needed anyway, derivatives read through it share its noise, which then
  # cancels from a quantile's.
  at_end <- colSums(first$gaps) > 0
  scored <- scorable & (first$inside | (at_end & all(scorable[at_end])))
  if (how != "auto" || !any(scored)) {
    return(first)
  }
  moved_discontinuities(path, along, gaps, list(marks = names[scored]))
}

# Stops if there are any `leaves`, in which the method `how` would be wrong.
abort_wrong_gradient <- function(how, leaves, reason) {
  if (length(leaves) == 0) {
    return(invisible())
  }
  # nolint start: object_usage_linter. The message uses it.
  names <- vapply(leaves, function(x) if (x$field == "named") x$label else "the amount sought", "")
  # nolint end
  abort_mcerror(
    c(
      "The {.val {how}} gradient would be wrong in {.var {names}}, which move{?s/} {reason}.",
      i = "Use {.code gradient = \"auto\"}."
    ),
    "wrong_gradient"
  )
}

# Whether the graph proves that what the user typed has no step that differentiation would miss. A
# quotient, a root or a logarithm can hide one where its argument meets zero, as in x / abs(x), and
# a sigmoid or a pair of kinks can be as steep as one.
is_lipschitz <- function(path) {
  dynamics <- path$dynamics
  effects <- unlist(lapply(dynamics$sources, `[[`, "effect"))
  rates <- lapply(dynamics$sources, `[[`, "rate")
  model <- c(dynamics$drift, dynamics$diffusion, dynamics$formulas, effects, rates)
  is_tame <- function(roots) {
    kinks <- find_nodes(roots, c("min", "max", "abs"), 3L)
    steep <- c("tanh", "plogis", "pnorm", "less", "equal", "select", "gamma", "lgamma")
    meets_zero <- function(x) {
      critical <- x$args[[1 + (x$op == "div")]]
      level_of(critical) == 3 && sign_of(critical) < 2
    }
    singular <- find_nodes(roots, c("div", "sqrt", "log", "log1p", "pow"), 3L)
    length(kinks) <= 1 &&
      length(find_nodes(roots, steep, 3L)) == 0 &&
      !any(vapply(singular, meets_zero, NA))
  }
  is_term_tame <- function(value, statistics) {
    never_stops <- all(vapply(statistics, function(one) is.null(one$tests), NA))
    between_dates <- Filter(function(one) is.null(one$weight), statistics)
    never_stops && is_tame(c(list(value), unlist(lapply(between_dates, `[[`, "reads"))))
  }
  is_tame(unname(model)) && all(unlist(Map(is_term_tame, path$values, path$needs)))
}

# Chooses how to differentiate in each parameter, and compiles the programs that a run needs.
#
# The pathwise derivative misses the probability that crosses a discontinuity. Barriers on a
# diffusing path have been replaced by their probabilities already. Of the comparisons that are left
# and that a parameter moves, one at the horizon gets a kernel: the rate at which paths cross it is
# read from those that end near it. One inside the path needs central differences. Where the
# parameter acts through marks, their score is tried first. Intensities always use the score.

# A function that gives the parameters in which any of a list of nodes has a derivative.
moved_by <- function(sections, parameters) {
  sections <- by_key(sections)
  along <- leaves("parameter", parameters)
  function(values) parameters[colSums(moves(values, sections, along)) > 0]
}

# The parameters that move a comparison `inside` the path, and those that move each of the
# comparisons `at_end`, a list of nodes.
moved_comparisons <- function(moving, at_end, parameters) {
  roots <- unlist(moving$sections[-1])
  inside <- Filter(function(test) test$level == 3, find_nodes(roots, "less"))
  if (length(inside) + length(at_end) == 0) {
    return(list(inside = character(), at_end = list()))
  }
  probes <- stats::setNames(at_end, sprintf("<probe> %d", seq_along(at_end)))
  movers <- moved_by(c(moving$sections, list(probes)), parameters)
  list(
    inside = movers(unlist(lapply(inside, `[[`, "args"))),
    at_end = lapply(at_end, function(gap) movers(list(gap)))
  )
}

abort_wrong_gradient <- function(how, parameters, reason) {
  if (length(parameters) > 0) {
    abort_mcerror(
      c(
        "The {.val {how}} gradient would be wrong in {.var {parameters}}, which
         move{?s/} {reason}.",
        i = "Use {.code gradient = \"auto\"}."
      ),
      "wrong_gradient"
    )
  }
}

# The path's `moving` sections, and the parameters that move its comparisons, with marks scored
# where that keeps a comparison still.
scored_path <- function(path, parameters, how, gaps) {
  marks <- c(
    lapply(path$dynamics$sources, `[[`, "mark"),
    if (!is.null(path$dynamics$draw)) list(path$dynamics$draw)
  )
  of_marks <- function(field) intersect(parameters, unlist(lapply(marks, field)))
  attempt <- function(scoring) {
    moving <- moving_sections(path, max(path$horizons), scoring)
    c(list(moving = moving), moved_comparisons(moving, gaps, parameters))
  }
  if (how == "score") {
    abort_wrong_gradient(
      how,
      of_marks(function(mark) setdiff(mark$moving, mark$scorable)),
      "the range of a law"
    )
    return(attempt(list(noise = parameters, marks = parameters)))
  }
  first <- attempt(list())
  scorable <- of_marks(function(mark) mark$scorable)
  # Where a kernel is needed anyway, derivatives read through it share its noise, which then
  # cancels from a quantile's.
  at_end <- unlist(first$at_end)
  scored <- intersect(c(first$inside, if (all(at_end %in% scorable)) at_end), scorable)
  if (length(scored) == 0 || how %in% c("pathwise", "difference")) {
    first
  } else {
    attempt(list(marks = scored))
  }
}

# Each comparison in the terms' formulas: its `term`, its `gap` (positive where it holds) and the
# `rise` in the term when it comes to hold, both as `view` sees them.
final_comparisons <- function(path, view) {
  found <- Map(
    function(value, k) {
      tests <- Filter(function(test) test$level == 3, find_nodes(list(value), "less"))
      lapply(tests, function(test) {
        cases <- lapply(1:0, function(holds) replace_nodes(value, list(test), list(holds + 0)))
        list(
          term = k,
          gap = see(view, node_sub(test$args[[2]], test$args[[1]])),
          rise = see(view, node_sub(cases[[1]], cases[[2]]))
        )
      })
    },
    path$values,
    seq_along(path$values)
  )
  unlist(unname(found), recursive = FALSE)
}

bandwidth_name <- function(k) sprintf("<width> %d", k)

centre_name <- function(k) sprintf("<centre> %d", k)

# Has derivative rise * kernel(gap) * d(gap), and the value is untouched. The kernel has no second
# moment, so its bias falls as the fourth power of the width.
kernel_term <- function(comparison, k) {
  width <- leaf("parameter", bandwidth_name(k))
  square <- node((comparison$gap / width)^2)
  kernel <- node(15 / 32 * (1 - square) * (3 - 7 * square) / width)
  node_mul(stop_gradient(if_less(square, 1, node_mul(kernel, comparison$rise), 0)), comparison$gap)
}

# `how` is the user's choice of gradient, or "no kernel" for "auto" without kernels. On a path
# that `is_busy` with small jumps the score is noisy, and intensities are differenced instead.
# Returns the `moving` sections, the terms' `values`, the parameters that are `differenced`, the
# terms that are `edged` by a comparison, and the `kernels` in use.
differentiable_path <- function(path, parameters, how, is_busy) {
  view <- date_view(path, "ended")
  values <- lapply(path$values, see, view = view)
  comparisons <- final_comparisons(path, view)
  built <- scored_path(path, parameters, how, lapply(comparisons, `[[`, "gap"))
  moving <- built$moving
  jumping <- union(built$inside, unlist(built$at_end))
  score <- stored(view, score_name)
  has_score <- score$label %in% unlist(lapply(moving$sections, names))
  if (how %in% c("pathwise", "score")) {
    abort_wrong_gradient(how, jumping, "a jump in the functional or the model")
  }
  if (how == "pathwise" && has_score) {
    abort_wrong_gradient(
      how,
      moved_by(moving$sections, parameters)(list(score)),
      "an intensity or a discrete law"
    )
  }
  differenced <- switch(how, difference = parameters, `no kernel` = jumping, built$inside)
  if (is_busy && how %in% c("auto", "no kernel")) {
    rates <- lapply(path$dynamics$sources, `[[`, "rate")
    differenced <- union(differenced, intersect(parameters, names(parameters_behind(rates))))
  }
  kernels <- comparisons[vapply(built$at_end, function(by) !all(by %in% differenced), NA)]
  shadows <- values
  for (k in seq_along(kernels)) {
    term <- kernels[[k]]$term
    shadows[[term]] <- node_add(shadows[[term]], kernel_term(kernels[[k]], k))
  }
  # The score has mean 0 and the weight mean 1, so taking out a centre changes only the noise.
  weight <- path_weight(path, view)
  weighted <- Map(
    function(value, shadow, k) {
      centre <- leaf("parameter", centre_name(k))
      if (has_score) {
        shadow <- node(shadow + stop_gradient(value - centre) * path_score(path, view))
      }
      if (path$tilts > 0) {
        value <- node(centre + (value - centre) * weight)
      }
      custom_derivative(value, node_mul(weight, shadow))
    },
    values,
    shadows,
    seq_along(values)
  )
  list(
    moving = moving,
    values = weighted,
    unweighted = values,
    weight = weight,
    health = health_of(path, view),
    differenced = differenced,
    is_centred = has_score || path$tilts > 0,
    edged = vapply(comparisons, `[[`, 0L, "term"),
    kernels = kernels
  )
}

compile_terms <- function(built, horizons, parameters) {
  results <- term_name(seq_along(horizons))
  endings <- c(stats::setNames(built$values, results), list(`<health>` = built$health))
  whole <- with_endings(built$moving, endings, c(horizons, max(horizons)))
  along <- leaves("parameter", parameters)
  sections <- derivative_process(
    by_key(whole$sections),
    along[setdiff(parameters, built$differenced)]
  )
  values <- leaves("state", results)
  wanted <- keys_of(c(values, unlist(lapply(along, function(p) lapply(values, tangent_of, p)))))
  emitted <- intersect(wanted, unlist(lapply(sections, names)))
  outputs <- c(lapply(emitted, node_of), leaves("state", c(stored_name(whole$faults), "<health>")))
  list(
    main = compile_moving(whole, outputs, sections),
    outputs = matrix(match(wanted, emitted), length(horizons)),
    parameters = parameters,
    differenced = built$differenced,
    is_centred = built$is_centred,
    faults = whole$faults,
    values_alone = if (length(built$differenced) > 0) compile_moving(whole, results),
    horizons = horizons,
    has_edge = seq_along(horizons) %in% built$edged
  )
}

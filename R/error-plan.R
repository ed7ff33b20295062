# Compiles all that a run needs for one group of terms that share their paths.

# The plan has the `program`; `outputs`, the place among its outputs of each term's value and
# derivatives (NA if zero or differenced); and what the choice of grid and windows depends on.
# The program's last output is the path's health.
plan_run <- function(setting, terms, scheme, inward, how) {
  terms <- unname(terms)
  remember(list("plan", setting, terms, scheme, inward, how), {
    path <- new_path(path_dynamics(setting, scheme, inward), terms)
    free <- setdiff(setting$model$parameters, names(setting$fixed))
    built <- differentiable_path(path, free, how)
    results <- term_name(seq_along(terms))
    endings <- c(stats::setNames(built$values, results), list(`<health>` = built$health))
    whole <- with_endings(built$moving, endings, c(path$horizons, max(path$horizons)))
    sections <- derivative_process(whole$sections, setdiff(free, built$differenced))
    wanted <- cbind(results, outer(results, free, tangent_name))
    emitted <- intersect(wanted, unlist(lapply(sections, names)))
    motions <- motion_count(path$dynamics)
    c(
      list(
        program = compile_paths(sections, c(emitted, "<health>"), motions),
        outputs = matrix(match(wanted, emitted), length(terms)),
        timetable = whole$timetable,
        parameters = free,
        differenced = built$differenced,
        has_score = built$has_score,
        values_alone = if (length(built$differenced) > 0) {
          compile_paths(whole$sections, results, motions)
        },
        gaps = compile_gaps(path, built),
        scheme = path$dynamics$scheme$label,
        has_floor = any(path$dynamics$floored),
        orders = term_orders(path),
        horizons = path$horizons
      ),
      grid_needs(path),
      certainty(path, whole$sections[[1]])
    )
  })
}

# A program that gives each window's gap.
compile_gaps <- function(path, built) {
  if (length(built$windows) == 0) {
    return(NULL)
  }
  gaps <- lapply(built$windows, `[[`, "gap")
  names(gaps) <- width_name(seq_along(gaps))
  whole <- with_endings(built$moving, gaps, path$horizons[vapply(built$windows, `[[`, 0L, "term")])
  list(
    program = compile_paths(whole$sections, names(gaps), motion_count(path$dynamics)),
    timetable = whole$timetable,
    names = names(gaps)
  )
}

# The `dates` that every grid must have, and whether anything `varies_in_time` so freely that a
# coarse grid could step over it.
grid_needs <- function(path) {
  watched <- unlist(lapply(path$watchers, function(watcher) {
    if (is.null(watcher$times)) watcher$watches
  }))
  roots <- c(path$dynamics$drift, path$dynamics$diffusion, watched)
  switches <- switching_times(roots)
  timed <- Filter(function(x) x$level == 2, reachable(roots))
  is_tame <- function(x) {
    x$op %in%
      c("column", "add", "mul", "div", "if_less") ||
      (x$op == "exp" && !is.null(affine_in(x$args[[1]], running_time())))
  }
  list(
    dates = c(
      unlist(lapply(path$watchers, `[[`, "times"), use.names = FALSE),
      path$horizons,
      switches[switches > 0 & switches < max(path$horizons)]
    ),
    varies_in_time = !all(vapply(timed, is_tame, NA))
  )
}

# A program that says, for each term, whether the start alone may settle it: it reads no state, or
# a barrier or a stop is already behind it. Equal values on all paths are then no surprise.
certainty <- function(path, start) {
  settled <- Map(
    function(value, watchers) {
      weights <- start[stored_name(unlist(lapply(watchers, `[[`, "weight")))]
      read <- leaf_names(c(list(value), unlist(lapply(watchers, `[[`, "watches"))), "state")
      if (any(read %in% names(path$dynamics$states))) {
        node_sub(1, Reduce(node_mul, weights, 1))
      } else {
        1
      }
    },
    path$values,
    path$needs
  )
  list(settled = compile_rows(settled))
}

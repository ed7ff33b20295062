# What a path asks of its grid in time. Three grids that all step over a feature would agree with
# each other, so the features are found from the graph (R/solve-times.R places the points).

#   breaks          a program for the times at which something steps, kinks or has a bump
#   curves          a row program: the smooth functions of time alone
#   varies_in_time  whether any of those is more than a polynomial or an exponential
#   approach        a row program: see compile_approach()
# No leaf of `along` may move a step.
grid_needs <- function(path, along) {
  roots <- running_nodes(path)
  timed <- find_nodes(roots, levels = 2)
  moving <- intersect(
    leaf_names(along, "parameter"),
    leaf_names(find_nodes(timed, "less", 2), "parameter")
  )
  if (length(moving) > 0) {
    abort_mcerror(
      c(
        "{.var {moving}} set{?s/} the time of a jump in a formula, and can't be differentiated.",
        i = "Give {.var {moving}} in {.arg fixed}, or use a smooth switch such as {.fn plogis}."
      ),
      "wrong_gradient"
    )
  }
  time <- running_time()
  plain <- c("column", "add", "mul", "if_less", "less", "equal", "select", "abs", "min", "max")
  curves <- Filter(function(x) reads_only(x, time), timed[!ops_of(timed) %in% plain])
  is_tame <- function(x) {
    x$op == "div" || (x$op == "exp" && !is.null(affine_in(x$args[[1]], time)))
  }
  landmarks <- lapply(switches_of(curves, time, landmarks = TRUE), function(x) node(abs(x)))
  curves <- Filter(function(x) length(time_conditions(x)) == 0, curves)
  list(
    breaks = compile_breaks(c(roots, landmarks), time),
    curves = if (length(curves) > 0) compile_rows(in_probe_time(curves)),
    varies_in_time = !all(vapply(curves, is_tame, NA)),
    approach = compile_approach(path)
  )
}

in_probe_time <- function(values) {
  replace_in(values, list(running_time()), list(leaf("column", "t")))
}

# A row program in the column `t`, or NULL if the path watches no barrier on a grid. It is positive
# if the drift and two standard deviations of one state's noise can, by that time, move the gap to
# some barrier by as much as it was at the start. The barriers' `kind` is "trailing" if one follows
# a running extreme, as in a drawdown, "lone" for one flat barrier that stops no path, or "fixed".
compile_approach <- function(path) {
  barriers <- function(statistic) {
    if (!is.null(statistic$tests)) {
      lapply(statistic$tests, `[[`, "gap")
    } else if (!is.null(statistic$weight)) {
      statistic$reads
    }
  }
  watched <- unlist(path$needs[is.finite(template_orders(path))], recursive = FALSE)
  gaps <- Filter(function(gap) level_of(gap) == 3, unlist(lapply(watched, barriers)))
  if (length(gaps) == 0) {
    return(NULL)
  }
  dynamics <- path$dynamics
  t <- leaf("column", "t")
  start <- new_view(path$readers, 0, values = start_section(path))
  drifted <- sapply(names(dynamics$states), simplify = FALSE, function(state) {
    node(stored(start, state) + t * see(start, dynamics$drift[[state]]))
  })
  reached <- 0
  for (state in names(drifted)) {
    for (side in c(-2, 2)) {
      pushed <- node(drifted[[state]] + side * sqrt(t) * see(start, dynamics$diffusion[[state]]))
      moved <- move_path(path, start, replace(drifted, state, list(pushed)), list(h = t), t, FALSE)
      for (gap in gaps) {
        distance <- node(abs(see(start, gap)))
        is_far <- if_less(node(abs(see(moved, gap) - see(start, gap))), distance, 0, 1)
        reached <- node_add(reached, if_less(0, distance, is_far, 0))
      }
    }
  }
  # Registers that the start has not set are 0, and its draws are taken at their median.
  unknown <- find_nodes(list(reached), c("state", "uniform", "draw"))
  is_lone <- length(unique(gaps)) == 1 &&
    all(vapply(watched, function(statistic) is.null(statistic$tests), NA)) &&
    !is.null(linear_in_states(dynamics, gaps[[1]]))
  extremes <- lapply(statistics_of(path, gaps), `[[`, "maximum_of")
  c(
    compile_rows(replace_in(list(reached), unknown, as.list(0.5 * (ops_of(unknown) != "state")))),
    list(
      kind = if (any(lengths(extremes) > 0)) {
        "trailing"
      } else if (is_lone) {
        "lone"
      } else {
        "fixed"
      }
    )
  )
}

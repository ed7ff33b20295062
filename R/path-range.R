# The range of a term, by interval arithmetic on its graph.

# The family with its terms' ranges narrowed to what the graph proves for all parameters.
with_proved_range <- function(family, setting) {
  if (family$kind %in% c("capital", "ruin") || is.null(model_kind(setting$model)$dynamics)) {
    return(family)
  }
  given <- lapply(c(family$numbers, list(family$horizon), family$start), range)
  key <- list("range", setting, family[c("expr", "until")], given, family$measure$rate[1])
  ends <- remember(key, prove_range(setting, family))
  family$lower <- pmax.int(family$lower, ends[[1]])
  family$upper <- pmin.int(family$upper, ends[[2]])
  family
}

prove_range <- function(setting, family) {
  sde <- measured_equations(setting)
  model <- setting$model
  free <- setdiff(model$parameters, names(setting$fixed))
  known <- list()
  ends <- matrix(0, 2, 0)
  bounded <- function(x, range) {
    known <<- c(known, x)
    ends <<- cbind(ends, range)
    x
  }
  range_of <- function(x) value_range(x, known, ends[1, ], ends[2, ])
  anything_in <- function(range) bounded(leaf("input", length(known) + 1L, "bounded"), range)
  Map(bounded, sde$parameters[free], Map(c, model$lower[free], model$upper[free]))
  time <- bounded(running_time(), c(0, max(family$horizon)))
  Map(
    bounded,
    leaves("parameter", as.character(names(family$start)), "start"),
    lapply(family$start, range)
  )
  support_of <- function(mark) {
    c(range_of(mark$support[[1]] %||% -Inf)[[1]], range_of(mark$support[[2]] %||% Inf)[[2]])
  }
  states <- lapply(stats::setNames(nm = names(sde$states)), function(state) {
    if (!is.null(sde$draw)) {
      return(anything_in(support_of(sde$draw)))
    }
    if (!is.null(sde$updates)) {
      law <- model$steps[[state]]$law
      args <- lapply(law$args, function(arg) anything_in(c(-Inf, Inf)))
      is_known <- vapply(law$args, is.numeric, NA)
      args[is_known] <- lapply(law$args[is_known], as.double)
      return(anything_in(support_of(list(
        support = if (!is.null(law)) law_table[[law$name]]$support(args)
      ))))
    }
    effects <- lapply(sde$sources, function(source) {
      z <- anything_in(support_of(source$mark))
      replace_nodes(source$effect[[state]] %||% 0, list(mark_leaf()), list(z))
    })
    moves <- vapply(c(sde$drift[state], effects), range_of, c(0, 0))
    # A state with no noise that can move only one way stays on that side of its start.
    is_stuck <- is_number(sde$diffusion[[state]], 0) & c(all(moves[1, ] >= 0), all(moves[2, ] <= 0))
    is_stuck <- is_stuck & is.null(sde$random_start)
    range <- ifelse(is_stuck, range_of(sde$initial[[state]]), c(-Inf, Inf))
    is_positive <- !is.null(logarithmic(state, sde)) ||
      needs_positive(unname(c(sde$drift, sde$diffusion)), sde$states[[state]])
    anything_in(c(max(range[[1]], if (is_positive) 0), range[[2]]))
  })
  numbers <- lapply(family$numbers, function(x) {
    if (all(x == x[[1]])) x[[1]] else anything_in(range(x))
  })
  along_path <- function(name, x, times) {
    count <- if (is.null(times)) time else anything_in(c(0, length(times)))
    anything_in(range_of(if (name %in% c("integral", "total")) node_mul(x, count) else x))
  }
  value <- parse_term(family$expr, c(states, t = time, sde$parameters), numbers, along_path)
  found <- range_of(node(value * exp(-(family$measure$rate[1] %||% 0) * time)))
  ifelse(is.na(found), c(-Inf, Inf), found)
}

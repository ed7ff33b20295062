# What the programs of every filter are built from. They run in src/filter/.
#
# A filter is compiled from a model and the `form` of its data:
#   method       "recursion", "kalman" or "lattice"
#   programs     by name, from compile_jets()
#   options      numbers for the C++
#   laws         for each observed column, the name of a law that has its range
#   begin        how many rows come before the first step, and `skipped`, before the first term
#   substeps     how many rows of the table stand for each of the data's
#   carried      the states whose law after the last row it gives, and the `coordinates` of that law
#   shown        the states that hidden_states() reports
#   has_clusters whether the states move an observation's standard deviation
#   is_approximate, is_finite   whether its steps are approximate, and its hidden state a count
#   jumps, thresholds, kinked   as for new_objective()
new_filter <- function(
  method,
  programs,
  options,
  laws,
  carried,
  shown,
  shape,
  coordinates = NULL,
  begin = 0,
  skipped = begin,
  substeps = 1,
  is_approximate = FALSE,
  is_finite = FALSE,
  has_clusters = FALSE
) {
  c(mget(setdiff(names(formals()), "shape")), shape)
}

# The `observed` columns, those with `gaps`, and the `step` between rows if it is always the same.
data_form <- function(series) {
  observed <- colnames(series$values)
  gaps <- if (anyNA(series$values)) observed[colSums(is.na(series$values)) > 0]
  list(observed = observed, gaps = gaps, step = common_step(series))
}

filter_of <- function(model, series, fixed) {
  form <- data_form(series)
  remember(list("filter", model, fixed, form), {
    model_kind(model)$filter(model, filter_frame(model, fixed, form))
  })
}

# What a filter's graph is built from. For each observed column it has the row's `value`, whether it
# is `present`, and its `lag`. `own(count)` gives the filter's own columns.
filter_frame <- function(model, fixed, form) {
  observed <- form$observed
  count <- length(observed)
  columns <- function(after, size) leaves("column", as.integer(after + seq_len(size)), "filter")
  by_column <- function(k) stats::setNames(columns(k * count, count), observed)
  rest <- columns(3 * count, 3)
  present <- by_column(1)
  list(
    form = form,
    parameters = parameter_values(model, fixed),
    free = setdiff(model$parameters, names(fixed)),
    value = by_column(0),
    is_there = present,
    present = replace(present, setdiff(observed, form$gaps), list(1)),
    lag = by_column(2),
    time = rest[[1]],
    step = form$step %||% rest[[2]],
    place = rest[[3]],
    own = function(size) columns(3 * count + 3, size)
  )
}

# The columns of filter_frame(), with `substeps` rows for each of the data's but the first. A
# missing value takes that of another row, so that every formula can be computed.
filter_table <- function(series, substeps) {
  count <- length(series$time)
  ends <- (seq_len(count) - 1) * substeps + 1
  size <- ends[[count]]
  values <- lapply(seq_len(ncol(series$values)), function(k) {
    replace(rep(NA_real_, size), ends, series$values[, k])
  })
  present <- lapply(values, function(x) as.double(!is.na(x)))
  values <- lapply(values, function(x) replace(x, is.na(x), x[!is.na(x)][1]))
  # Steps that differ by rounding alone are made equal, so that their transitions are shared.
  steps <- signif(rep(diff(series$time) / substeps, each = substeps), 10)
  time <- if (substeps == 1) series$time else series$time[[1]] + cumsum(c(0, steps))
  lags <- lapply(values, function(x) c(x[[1]], x[-size]))
  list(
    columns = c(values, present, lags, list(as.double(time), c(steps[[1]], steps), time + 0)),
    is_seen = Reduce(`+`, present) > 0,
    ends = ends
  )
}

# A program for the list `values` and, unless it is `plain`, their derivatives in the free
# parameters and the columns `own`. See JetProgram in src/filter/filter.h.
compile_jets <- function(values, frame, own = list(), plain = FALSE) {
  along <- if (!plain) c(leaves("parameter", frame$free), own)
  values <- unname(as.list(values))
  if (length(along) > 0 && length(values) > 0) {
    values <- do.call(c, Map(c, lapply(values, list), gradients_of(values, along)))
  }
  keys <- keys_of(values)
  is_output <- !vapply(values, is_number, NA, 0) & !duplicated(keys)
  program <- compile_rows(if (any(is_output)) unname(values[is_output]) else list(0))
  list(
    program = program,
    parameters = match(program$parameters, frame$free) - 1L,
    columns = as.integer(program$fields$column$filter) - 1L,
    width = 1L + length(along),
    slots = match(keys, keys[is_output], 0L) - 1L
  )
}

# The programs "start" and "means" for the list that `values(mean_of)` builds, where `mean_of(x)`
# stands for the mean of a node over the data.
compile_start <- function(values, frame) {
  averaged <- list()
  column_for <- function(x) {
    averaged <<- c(averaged, list(x))
    frame$own(length(averaged))[[length(averaged)]]
  }
  mean_of <- function(x) {
    if (level_of(x) < 2) {
      return(x)
    }
    is_read <- vapply(frame$value, function(column) depends_on(x, list(column)), NA)
    present <- Reduce(node_mul, frame$present[is_read], 1)
    if (!is_node(present)) {
      return(column_for(x))
    }
    total <- column_for(node_mul(present, x))
    count <- column_for(present)
    node(total / count)
  }
  values <- values(mean_of)
  list(
    start = compile_jets(values, frame, frame$own(length(averaged))),
    means = compile_jets(averaged, frame)
  )
}

# The value of a formula of `initial`.
initial_value <- function(expr, frame, mean_of) {
  parse_expr(expr, frame$parameters, function(call) {
    known <- c(frame$value, list(t = frame$time), frame$parameters)
    unknown <- c(
      setdiff(names_in(list(call)), names(known)),
      intersect(all.names(call[[2]]), "mean")
    )
    if (length(unknown) > 0) {
      abort_mcerror(
        "{.fn mean} in {.arg initial} may read the data's columns, not {.var {unknown}}.",
        "bad_formula"
      )
    }
    mean_of(parse_expr(call[[2]], known))
  })
}

# Each observation has its `column`, and the `name` and `args` of its law.
new_observation <- function(column, name, args) list(column = column, name = name, args = args)

observed_density <- function(observations, frame) {
  densities <- lapply(observations, function(one) {
    density <- law_table[[one$name]]$log_density(frame$value[[one$column]], one$args)
    node(ifelse(frame$present[[one$column]], density, 0))
  })
  Reduce(node_add, densities, 0)
}

# For each observation, the probabilities of a lower and of a higher value. A count takes a place
# among the probabilities that it stands for, as only then is its residual normal (Dunn and Smyth
# 1996).
observed_tails <- function(observations, frame) {
  tails <- lapply(observations[frame$form$observed], function(one) {
    entry <- law_table[[one$name]]
    value <- frame$value[[one$column]]
    form <- gaussian_form(one$name, one$args)
    if (!is.null(form)) {
      z <- node((form$coordinate(value) - form$mean) / form$sd)
      return(node(list(pnorm(z), pnorm(-z))))
    }
    above <- entry$log_tail(value, one$args)
    own <- if (entry$discrete) node(frame$place * exp(entry$log_density(value, one$args))) else 0
    node(list(-expm1(above) - own, exp(above) + own))
  })
  do.call(c, unname(tails))
}

moves_scale <- function(observations, own) {
  scales <- lapply(observations, function(one) one$args[["sd"]] %||% one$args[["sdlog"]])
  any(vapply(scales, depends_on, NA, unname(own)))
}

law_names <- function(observations) vapply(observations, `[[`, "", "name")

# For each of `roots`, a list of its intercept and then its slope in each of the leaves `along`, or
# NULL unless all are affine in them.
affine_rows <- function(roots, along) {
  roots <- unname(roots)
  if (length(along) == 0 || length(roots) == 0) {
    return(lapply(roots, list))
  }
  slopes <- gradients_of(roots, along)
  tests <- c(do.call(c, slopes), find_nodes(roots, c("less", "equal", "if_less")))
  if (any(each_depends_on(tests, along))) {
    return(NULL)
  }
  intercepts <- replace_in(roots, along, as.list(numeric(length(along))))
  Map(function(intercept, own) c(list(intercept), unname(own)), intercepts, slopes)
}

# The fields of new_objective() that say where the `roots` of a filter jump or kink. A switch with
# equal values on its two sides, as in (r < mu) * (r - mu)^2, is no jump.
filter_shape <- function(roots, frame) {
  roots <- unname(roots)
  is_jump <- function(test) {
    leaf <- Position(function(x) has_op(x, "column"), test$args)
    if (is.na(leaf)) {
      return(TRUE)
    }
    sides <- lapply(0:1, function(holds) {
      side <- replace_in(roots, list(test), list(holds + 0))
      keys_of(replace_in(side, test$args[leaf], test$args[-leaf]))
    })
    !identical(sides[[1]], sides[[2]])
  }
  moved <- function(nodes) intersect(frame$free, leaf_names(nodes, "parameter"))
  jumps <- moved(Filter(is_jump, find_nodes(roots, "less", 2L)))
  has_score <- function(name) {
    !all(vapply(roots, function(x) is_number(derivative_of(x, leaf("parameter", name)), 0), NA))
  }
  kinks <- moved(find_nodes(roots, c("abs", "min", "max"), 2L))
  list(
    jumps = jumps,
    thresholds = Filter(Negate(has_score), jumps),
    kinked = length(c(jumps, kinks)) > 0
  )
}

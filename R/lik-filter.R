# The objective whose terms each depend on all the rows before them.

# The `filter`, its table's `columns`, the `span` of rows for cpp_filter(), and which of the rows
# with a term `is_seen`. A series may end early, at the row `upto`.
filter_data <- function(model, series, fixed) {
  filter <- filter_of(model, series, fixed)
  table <- filter_table(series, filter$substeps)
  end <- table$ends[[series$upto %||% length(table$ends)]]
  if (end <= filter$begin || end < filter$skipped) {
    abort_mcerror("There are too few observations to start the model.", "too_little_data")
  }
  list(
    filter = filter,
    columns = table$columns,
    span = c(filter$begin, filter$skipped, end),
    is_seen = table$is_seen[seq_len(end - filter$skipped) + filter$skipped],
    ends = table$ends
  )
}

run_filter <- function(data, theta, wanted, settings = engine_settings()) {
  cpp_filter(data$filter, data$columns, data$span, as.matrix(theta), wanted, settings)
}

filter_likelihood <- function(model, series, fixed, method, hints = NULL, rows = NULL) {
  data <- filter_data(model, series, fixed)
  filter <- data$filter
  own <- if (filter$method == "lattice") "auto" else "exact"
  if (!method %in% c("auto", own)) {
    abort_argument(method, "method", "\"auto\" for a model that is fitted by a filter")
  }
  check_observed_range(series$values, filter$laws, rows)
  free <- setdiff(model$parameters, names(fixed))
  likelihood <- new_objective(
    parameters = free,
    lower = model$lower[free],
    upper = model$upper[free],
    data = data,
    rows = sum(data$is_seen),
    scores = function(data, theta, settings) {
      scores <- run_filter(data, theta, "scores", settings)
      if (all(data$is_seen)) scores else scores[data$is_seen, , drop = FALSE]
    },
    sums = function(data, theta, settings) run_filter(data, theta, "sums", settings),
    select = leading_rows,
    chained = TRUE,
    dependent = TRUE,
    method = own,
    hints = hints %||% filter_hints(model, series, fixed),
    jumps = filter$jumps,
    thresholds = filter$thresholds,
    kinked = filter$kinked,
    rounding = if (filter$method == "lattice") 1e-12 else 1e-14,
    # The likelihood of a mixture has several maxima.
    search = search_plan(agreeing = 2L + (filter$kinked || filter$is_finite)),
    diagnose = function(objective, optimum) {
      check_filter(objective$data, optimum, rows)
      optimum$retry <- if (!is.null(optimum$fault)) with_held_lattice(objective, optimum$theta)
      in_twins_order(optimum, model$twins)
    }
  )
  if (is.null(hints) && !filter$is_finite && !filter$kinked) {
    likelihood$hints$start <- filter_start(likelihood)
  }
  likelihood
}

# A change of lattice moves the likelihood by the lattice's error, which can stop a search just
# short of the maximum. This is the objective with the lattice of `theta` throughout, or NULL.
with_held_lattice <- function(objective, theta) {
  options <- objective$data$filter$options
  if (objective$data$filter$method != "lattice" || options[["spacing"]] > 0) {
    return(NULL)
  }
  chosen <- run_filter(objective$data, theta, "last")$tables$lattice
  if (!is.null(chosen)) {
    objective$data$filter$options[c("spacing", "depth")] <- chosen[[1]]
    objective
  }
}

leading_rows <- function(data, rows) {
  count <- which(data$is_seen)[[length(rows)]]
  data$span[[3]] <- data$span[[2]] + count
  data$is_seen <- data$is_seen[seq_len(count)]
  data$columns <- lapply(data$columns, `[`, seq_len(data$span[[3]]))
  data
}

check_observed_range <- function(values, laws, rows) {
  for (column in colnames(values)) {
    entry <- law_table[[laws[[column]]]]
    ends <- with_graph({
      support <- entry$support(leaves("parameter", names(entry$lower)))
      ifelse(vapply(support, is_node, NA), list(-Inf, Inf), support)
    })
    x <- values[, column]
    bad <- if (entry$open) x <= ends[[1]] | x >= ends[[2]] else x < ends[[1]] | x > ends[[2]]
    bad <- which(if (entry$discrete) bad | x != round(x) else bad)
    if (length(bad) > 0) {
      abort_mcerror(
        c(
          "{.var {column}} is {x[[bad[[1]]]]} in row {(rows %||% seq_along(x))[[bad[[1]]]]}, which
           its {laws[[column]]} law can't give.",
          i = "Correct the value, set it to {.code NA}, or use another law."
        ),
        "bad_data"
      )
    }
  }
}

# Stops if the filter is to blame for a fault of the `optimum`, or is not accurate there.
check_filter <- function(data, optimum, rows) {
  filter <- data$filter
  if (filter$method == "recursion") {
    return(if (!is.null(optimum$fault)) check_arguments_in_range(data, optimum, rows))
  }
  report <- run_filter(data, optimum$theta, if (filter$is_approximate) "report" else "last")
  if (!report$is_resolved && (filter$method == "lattice" || is.null(optimum$fault))) {
    abort_mcerror(
      c(
        "The filter can't follow {.var {filter$shown}} at {format_values(optimum$theta)}.",
        i = if (filter$method == "kalman") {
          "The data never settle where it started. Give its start in {.arg initial}."
        } else {
          "The noise is too slight, or a move too large, for a grid of {lattice_points} points. If
           the observations have no noise, fit the state to them directly."
        }
      ),
      "unresolved"
    )
  }
  if (filter$is_approximate && is.null(optimum$fault)) {
    pace <- mean(utils::tail(report$tables$filtered, 1)[[1]], na.rm = TRUE)
    if (pace > most_hidden_pace) {
      abort_mcerror(
        c(
          "{.var {filter$shown}} forgets its past in {signif(1 / (pace * filter$substeps), 2)} steps
           of the data, which is too fast for its filter to be accurate.",
          i = "Use observations that are closer together, or a {.fn discrete_model}."
        ),
        "unresolved"
      )
    }
  }
}

# The optimum with the columns of `twins` swapped, if that puts their first row in order.
in_twins_order <- function(optimum, twins) {
  names <- names(optimum$theta)
  if (is.null(twins) || !all(twins %in% names) || diff(optimum$theta[twins[1, ]]) >= 0) {
    return(optimum)
  }
  swapped <- replace(stats::setNames(nm = names), c(twins), c(twins[, 2:1]))
  optimum$theta[] <- optimum$theta[swapped]
  optimum$on_bound <- unname(swapped[optimum$on_bound])
  optimum$covariances <- lapply(optimum$covariances, function(x) `[<-`(x, , , x[swapped, swapped]))
  optimum
}

# The outputs of one of a recursion's row programs.
recursion_rows <- function(program, data, theta, report) {
  map_rows(program, theta, list(filter = c(data$columns, report$tables$before)))
}

# Stops if a law's argument leaves its range at the `optimum`, or a step further up the gradient.
check_arguments_in_range <- function(data, optimum, rows) {
  theta <- optimum$theta
  if (optimum$value > -Inf) {
    gradient <- run_filter(data, theta, "sums")[seq_along(theta)]
    theta <- theta + 1e-3 * abs(theta) * sign(gradient) * (optimum$fault$kind == "no_maximum")
  }
  report <- run_filter(data, theta, "report")
  for (column in names(data$filter$laws)) {
    lower <- law_table[[data$filter$laws[[column]]]]$lower
    args <- recursion_rows(data$filter$rows$arguments[[column]], data, theta, report)
    bad <- is.na(args) | args < rep(lower, each = nrow(args))
    bad[seq_len(data$span[[2]]), ] <- FALSE
    if (any(bad)) {
      row <- which(rowSums(bad) > 0)[[1]]
      lower <- lower[bad[row, ]]
      abort_mcerror(
        c(
          "The {.arg {names(lower)}} of {.var {column}} is out of range in row
           {(rows %||% seq_len(row))[[row]]}, as when a variance goes negative.",
          x = if (length(theta) > 0) "The search ended at {format_values(optimum$theta)}.",
          i = "Keep it positive with {.arg lower}, or model its logarithm."
        ),
        "no_likelihood"
      )
    }
  }
}

# The panels (R/picture.R) of an answer: its estimates with their intervals, and its error budget.

answer_panels <- function(answer, type, against) {
  answer <- current_answer(answer)
  check_choice(type, c("auto", "estimate", "budget"))
  table <- answer$table
  if (type == "budget" || (type == "auto" && nrow(table) == 1 && is.null(against))) {
    return(budget_panels(answer))
  }
  varying <- Filter(function(x) !anyNA(x) && any(x != x[[1]]), answer$varying)
  if (!is.null(table[["time"]])) {
    varying <- c(list(time = as_years(table$time)), varying)
  }
  if (!is.null(against)) {
    check_choice(against, unique(names(varying)))
  }
  axis <- paste0("estimate, ", 100 * answer$level, "% interval")
  if (length(varying) == 0) {
    return(interval_panels(table, axis))
  }
  against <- against %||% names(varying)[[1]]
  along <- varying[[against]]
  curves <- curve_names(answer, against)
  lapply(rows_by(curves), function(rows) {
    rows <- rows[order(along[rows])]
    x <- along[rows]
    new_panel(
      curves[[rows[[1]]]],
      against,
      axis,
      new_layer("band", x, lower = table$lower[rows], upper = table$upper[rows]),
      new_layer("line", x, table$estimate[rows]),
      new_layer("points", x, table$estimate[rows])
    )
  })
}

as_years <- function(time) if (is.numeric(time)) time else 1970 + days_elapsed(time) / days_a_year

rows_by <- function(labels) split(seq_along(labels), factor(labels, unique(labels)))

# The curve that each term lies on, when terms are drawn `against` one of their arguments.
curve_names <- function(answer, against) {
  table <- answer$table
  case <- names(answer$columns)[1]
  named_by <- function(arguments) {
    names <- answer$stems
    for (name in arguments) {
      values <- answer$varying[name]
      names <- paste0(names, ifelse(is.na(values[[1]]), "", label_suffixes(values, nrow(table))))
    }
    if (is.null(case) || case == against) names else paste0(names, ", ", case, " = ", table[[1]])
  }
  curves <- named_by(setdiff(names(answer$varying), against))
  # Vectors are taken side by side, so the others may change along the curve, and name no curve.
  if (anyDuplicated(curves)) curves else named_by(character())
}

# Terms need not share a scale, so each has its own panel, with a row for each model.
interval_panels <- function(table, axis) {
  lapply(rows_by(table$term), function(rows) {
    own <- table[rows, ]
    y <- -seq_along(rows)
    new_panel(
      own$term[[1]],
      axis,
      "",
      new_layer("bars", y = y, lower = own$lower, upper = own$upper),
      new_layer("points", own$estimate, y),
      new_layer("text", min(own$lower), y + 0.4, label = row_label(own[["model"]], own$estimate))
    )
  })
}

row_label <- function(name, value) {
  paste0(name, if (!is.null(name)) ": ", vapply(value, format, "", digits = 4))
}

budget_panels <- function(answer) {
  parts <- answer[["parts"]] %||% list(answer)
  sizes <- unlist(lapply(parts, error_sizes), recursive = FALSE)
  panel <- function(label, size) {
    y <- -seq_along(size)
    new_panel(
      label,
      "size of the error",
      "",
      new_layer("bars", y = y, lower = 0, upper = unname(size)),
      new_layer("text", 0, y + 0.4, label = row_label(names(size), signif(size, 2)))
    )
  }
  Map(panel, names(stats::coef(answer)), sizes)
}

# For each term: its three errors, and the stat_se that its leading parameters would give alone.
error_sizes <- function(answer) {
  table <- answer$table
  lapply(seq_len(nrow(table)), function(k) {
    covariance <- answer$covariances[[answer$vcov[[k]]]]
    alone <- if (!is.null(covariance)) {
      sizes <- abs(answer$gradient[k, ]) * sqrt(diag(covariance))
      names(sizes) <- sprintf("  %s alone", colnames(answer$gradient))
      utils::head(sort(sizes, decreasing = TRUE), 5)
    }
    errors <- abs(unlist(table[k, c("stat_se", "mc_se", "grid_bias")]))
    c(errors[1], alone, errors[-1][!is.na(errors[-1])])
  })
}

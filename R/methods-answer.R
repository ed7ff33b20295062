#' Methods for the answer of `mc_error()`
#'
#' `print()` gives the table, says which error dominates, and names the measure and the start.
#' `summary()` adds each parameter's derivative and its share of the statistical variance. The
#' shares add to 1; one is negative if its parameter's error offsets the others'. It also says how
#' much more data would halve the error, and how much of it more paths could remove. `confint()` at
#' another `level` finds the same kind of interval again, which may need more simulation.
#'
#' @param x,object An answer from [mc_error()].
#' @param parm A character or numeric vector: the terms wanted. By default, all.
#' @param level A number between 0 and 1: the interval's coverage.
#' @param digits A whole number: significant digits of the estimates. With `NULL`, as many as their
#'   errors support.
#' @param ... Not used.
#' @return `as.data.frame()` gives the table, `coef()` the estimates, `vcov()` their covariance,
#'   statistical and Monte Carlo together, and `confint()` a matrix of intervals. `summary()` gives
#'   a list with the `answer` and two data frames: `parameters`, and `advice`. That has, for each
#'   term, the `data_factor` by which the record must grow to halve the combined standard error
#'   (`Inf` if data alone cannot), the `more_observations` that this means, and `paths_gain`, the
#'   share of that error which endless paths would remove.
#' @examples
#' fit <- fit_model(gbm_model(), EuStockMarkets[, "DAX"])
#' answer <- mc_error(fit, probability(~ x < 5000, horizon = c(1, 2)), seed = 1)
#' summary(answer)
#' confint(answer, level = 0.9)
#' vcov(answer)
#' @name answers
NULL

#' @rdname answers
#' @export
as.data.frame.mcerror_answer <- function(x, ...) current_answer(x)$table

#' @rdname answers
#' @export
coef.mcerror_answer <- function(object, ...) {
  object <- current_answer(object)
  stats::setNames(object$table$estimate, object$table$term)
}

#' @rdname answers
#' @export
vcov.mcerror_answer <- function(object, ...) {
  object <- current_answer(object)
  # Terms may take their errors from different covariances, so each part gives its correlations
  # and the table gives its scale.
  rescaled <- function(covariance, se) {
    factor <- ifelse(diag(covariance) > 0, se / sqrt(diag(covariance)), 0)
    covariance <- covariance * outer(factor, factor)
    diag(covariance) <- se^2
    covariance
  }
  table <- object$table
  total <- rescaled(crossprod(object$deviations), table$mc_se)
  if (length(object$covariances) > 0) {
    type <- names(which.max(table(object$vcov)))
    total <- total +
      rescaled(delta_covariance(object$gradient, object$covariances[[type]]), table$stat_se)
  }
  dimnames(total) <- list(table$term, table$term)
  total
}

#' @rdname answers
#' @export
confint.mcerror_answer <- function(object, parm, level = object$level, ...) {
  object <- current_answer(object)
  check_number(level, above = 0, below = 1)
  if (level != object$level) {
    object <- with_interval(object, object$question$interval, level)
  }
  ends <- cbind(object$table$lower, object$table$upper)
  dimnames(ends) <- list(object$table$term, end_labels(level))
  if (missing(parm)) ends else pick_rows(ends, parm)
}

end_labels <- function(level) paste(format(50 + c(-50, 50) * level, trim = TRUE), "%")

most_rows_printed <- 12L

#' @rdname answers
#' @export
print.mcerror_answer <- function(x, digits = NULL, ...) {
  x <- current_answer(x)
  check_number(digits, from = 1, to = 22, whole = TRUE, null = TRUE)
  table <- x$table
  shown <- utils::head(table, most_rows_printed)
  each <- function(values, digits) vapply(values, format_figure, "", digits)
  errors <- c("stat_se", "mc_se", "grid_bias")
  values <- c("estimate", "lower", "upper")
  error <- sqrt(rowSums(shown[errors]^2, na.rm = TRUE))
  shown[errors] <- Map(each, shown[errors], c(3, 2, 2))
  shown[values] <- lapply(shown[values], function(x) {
    own <- pmax(error, abs(x - shown$estimate) / 2)
    mapply(format_figure, x, supported_digits(x, own, digits))
  })
  cells <- as.matrix(format(shown[names(shown) != "term"]))
  print(`rownames<-`(cells, shown$term), quote = FALSE, right = TRUE)
  hidden <- nrow(table) - nrow(shown)
  if (hidden > 0) {
    cat("... and", hidden, "more terms: see as.data.frame().\n")
  }
  some <- function(text) {
    text <- unique(text)
    paste(c(utils::head(text, 3), if (length(text) > 3) "..."), collapse = "; ")
  }
  facts <- c(
    Model = some(x$model),
    Measure = some(x$measure),
    Start = some(x$start),
    Interval = paste0(100 * x$level, "% ", describe_interval(x)),
    Solver = some(x$solver),
    Paths = if (x$paths > 0) {
      sprintf(
        "%s (%s) of %s step%s (%s)",
        format_count(x$paths),
        some(x$sampling),
        format_count(x$steps),
        if (x$steps == 1) "" else "s",
        some(x$scheme)
      )
    }
  )
  notes <- c(dominant_error(x), x$notes, describe_sampled(x))
  writeLines(c(
    "",
    strwrap(paste(notes, collapse = " ")),
    "",
    paste(format(paste0(names(facts), ":")), facts)
  ))
  invisible(x)
}

# As many digits as reach the second of the `error`, unless the user gives the `digits`.
supported_digits <- function(x, error, digits) {
  needed <- floor(log10(abs(x))) - floor(log10(error)) + 2
  digits %||% ifelse(is.finite(needed), pmin(pmax(needed, 2), 7), 7)
}

describe_sampled <- function(answer) {
  terms <- answer$table$term[which(as.logical(answer$is_sampled))]
  if (length(terms) > 0) {
    paste0(
      "The value of ",
      terms[[1]],
      if (length(terms) > 1) paste(" and", length(terms) - 1, "more"),
      " is flat or kinked at the estimate, so stat_se is its standard deviation over the",
      " parameters' sampling law."
    )
  }
}

describe_interval <- function(answer) {
  sources <- c(
    information = "the information matrix",
    sandwich = "the sandwich covariance (robust)",
    hac = "the HAC covariance (robust)",
    garch = "the HAC covariance with volatility clusters (robust)",
    given = "the covariance given",
    none = "known parameters"
  )
  methods <- c(
    wald = "Wald",
    profile = "profile likelihood",
    calibrated = "profile likelihood, calibrated by simulation",
    ellipsoid = "profile over the parameters' ellipsoid",
    bootstrap = "bootstrap"
  )
  paste0(
    paste(methods[answer$interval], collapse = " or "),
    ", from ",
    paste(sources[unique(answer$vcov)], collapse = " or ")
  )
}

dominant_error <- function(answer) {
  table <- answer$table
  errors <- cbind(table$stat_se, table$mc_se, abs(table$grid_bias))
  errors[is.na(errors)] <- 0
  largest <- max.col(errors, "first")[rowSums(errors) > 0]
  if (length(largest) == 0) {
    return(
      if (answer$paths > 0) {
        "No error was seen: every path gave the same value."
      } else {
        "The value is exact."
      }
    )
  }
  which <- which.max(tabulate(largest, 3))
  ratio <- stats::median((table$stat_se / table$mc_se)[table$stat_se > 0])
  times <- if (is.finite(ratio)) {
    sprintf(", at %s times the Monte Carlo error (mc_se)", format_count(signif(ratio, 2)))
  }
  where <- if (any(largest != which)) {
    sprintf(" in %d of %d terms", sum(largest == which), nrow(table))
  }
  paste0(
    c(
      "The error from estimating the parameters (stat_se)",
      "The Monte Carlo error (mc_se)",
      "The error of the grid (grid_bias)"
    )[[which]],
    " dominates",
    where,
    if (which == 1) times,
    ". ",
    c(
      if (answer$paths > 0) {
        "More data would reduce it; more paths would not."
      } else {
        "More data would reduce it."
      },
      "More paths would reduce it.",
      "A smaller tolerance would reduce it."
    )[[which]],
    if (length(answer$covariances) == 0) " The parameters are taken as known, so stat_se is 0.",
    if (anyNA(table$grid_bias)) " The grid's bias was not measured, because steps was given."
  )
}

#' @rdname answers
#' @export
summary.mcerror_answer <- function(object, ...) {
  object <- current_answer(object)
  gradient <- object$gradient
  stat <- statistical_error(gradient, object$covariances)
  share <- gradient * stat$pull / ifelse(stat$se > 0, stat$se^2, NA)
  parameters <- data.frame(
    term = rep(object$table$term, each = ncol(gradient)),
    parameter = rep(as.character(colnames(gradient)), nrow(gradient)),
    value = rep(unname(object$coef), nrow(gradient)),
    gradient = c(t(gradient)),
    gradient_se = c(t(object$gradient_se)),
    share = c(t(share))
  )
  new_summary(object, parameters, advice_on(object))
}

new_summary <- function(answer, parameters, advice) {
  structure(
    list(answer = answer, parameters = parameters, advice = advice),
    class = "mcerror_answer_summary"
  )
}

# The statistical variance falls as one over the length of the record.
advice_on <- function(answer) {
  table <- answer$table
  total <- table$stat_se^2 + table$mc_se^2
  room <- total / 4 - table$mc_se^2
  factor <- ifelse(room > 0, table$stat_se^2 / room, Inf)
  data.frame(
    term = table$term,
    data_factor = factor,
    more_observations = round((factor - 1) * stats::nobs(answer$question$fit)),
    paths_gain = ifelse(total > 0, 1 - table$stat_se / sqrt(total), 0)
  )
}

describe_advice <- function(advice) {
  more <- advice$more_observations
  data <- sprintf(
    "To halve the error takes a record %.1f times as long%s.",
    advice$data_factor,
    ifelse(is.na(more), "", sprintf(" (%s more observations)", vapply(more, format_count, "")))
  )
  paste0(
    advice$term,
    if (names(advice)[[1]] != "term") paste0(" (", format(advice[[1]]), ")"),
    ": ",
    ifelse(is.finite(advice$data_factor), data, "More data alone would not halve the error."),
    ifelse(
      advice$paths_gain < 0.01,
      " More paths would not help.",
      sprintf(" More paths could remove %.0f%% of it.", 100 * advice$paths_gain)
    )
  )
}

#' @export
print.mcerror_answer_summary <- function(x, ...) {
  print(x$answer, ...)
  parameters <- x$parameters
  if (nrow(parameters) > 0) {
    cat("\nEach parameter's derivative, and its share of the statistical variance:\n")
    parameters$share <- ifelse(
      is.na(parameters$share),
      "-",
      sprintf("%.1f%%", 100 * parameters$share + 0)
    )
    parameters$gradient_se <- vapply(parameters$gradient_se, format, "", digits = 2)
    print(parameters, digits = 4, row.names = FALSE)
  }
  advice <- describe_advice(utils::head(x$advice, most_rows_printed))
  writeLines(c("", strwrap(advice, exdent = 2)))
  invisible(x)
}

#' @export
print.mcerror_functional <- function(x, ...) {
  families <- families_of(x)
  describe <- function(family) {
    vapply(seq_len(term_count(family)), FUN.VALUE = "", function(k) {
      paste0(
        family$labels[[k]],
        ": ",
        if (!is.null(family$horizon)) paste0("horizon ", format(family$horizon[[k]]), ", "),
        if (!is.null(family$until)) paste0("until ", deparse1(family$until), ", "),
        describe_measure(lapply(family$measure, `[[`, k))
      )
    })
  }
  shown <- lapply(families, function(family) {
    pick_terms(family, which(family$rows <= most_rows_printed))
  })
  lines <- unlist(lapply(shown, describe))[order(term_field(shown, "rows"))]
  hidden <- length(term_field(families, "rows")) - length(lines)
  writeLines(c(lines, if (hidden > 0) paste("... and", hidden, "more terms")))
  invisible(x)
}

pick_rows <- function(table, parm) {
  if (
    !(is.numeric(parm) || is.character(parm)) ||
      !all(parm %in% if (is.numeric(parm)) seq_len(nrow(table)) else rownames(table))
  ) {
    abort_argument(parm, "parm", paste("among", toString(dQuote(rownames(table), FALSE))))
  }
  table[parm, , drop = FALSE]
}

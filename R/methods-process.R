#' Methods for an MLE-process
#'
#' What [mle_process()] returns. It is a plain list that holds its data, and may be saved with
#' [saveRDS()] and updated later.
#'
#' `update()` takes amortised constant time for each observation, and the result does not depend on
#' how the new data are cut into portions. They are read with the columns and on the clock of the
#' first data. If those had no times, a missing observation is an `NA`.
#'
#' The two-step estimate at one time costs a pass over the data. `as.data.frame()` without `at`
#' therefore takes it in full at 512 times, the last among them, and to first order between them.
#'
#' @param x,object An MLE-process.
#' @param new_data The observations that follow the last one, in any form that `data` may take.
#' @param value,time As in [mle_process()], or `NULL` for the columns of the first data.
#' @param at Numbers or dates, or `NULL` for every observation after the learning interval: the
#'   times wanted. Each gets the estimate at the last observation up to it.
#' @param parm A character vector: the parameters to draw. By default, all.
#' @param level A number between 0 and 1: the coverage of the band at each time.
#' @param digits A whole number: the significant digits to print.
#' @param ... For `plot()`, graphical parameters for each panel. Otherwise not used.
#' @return
#' * `update()`: a new process. The old one is unchanged.
#' * `as.data.frame()`: the columns `time`, `term`, `estimate` and `se`.
#' * `coef()`, `vcov()`: the last estimate and its covariance. `nobs()`: the number of steps.
#' * `summary()`: a list with the `coefficients`, a matrix of the last estimates, their standard
#'   errors, any Euler bias and the preliminary estimates; and `history`, the data frame at a
#'   quarter, a half and three quarters of the record.
#' * `plot()`: the rows that it drew, invisibly.
#' @examples
#' truth <- as_fit(ou_model(), c(kappa = 1, mu = 5, sigma = 2))
#' x <- simulate(truth, seed = 1, n = 3000, dt = 0.1, x0 = 5)$sim_1
#' process <- mle_process(ou_model(), x[1:2000], dt = 0.1)
#' process <- update(process, x[2001:3000])
#' summary(process)
#' as.data.frame(process, at = c(100, 200))
#' plot(process)
#' @name mcerror_process
NULL

#' @rdname mcerror_process
#' @importFrom stats update
#' @export
update.mcerror_process <- function(object, new_data, value = NULL, time = NULL, ...) {
  rlang::check_dots_empty()
  if (missing(new_data)) {
    abort_mcerror("{.arg new_data} is missing, with no default.", "bad_argument")
  }
  object <- current_process(object)
  more <- read_more(object$reader, object$model$states, new_data, value, time)
  object$reader <- more$reader
  if (length(more$rows) == 0) {
    return(object)
  }
  check_domain(object, more$series$values, more$rows)
  extend_process(object, more$series)
}

#' @rdname mcerror_process
#' @export
coef.mcerror_process <- function(object, ...) last_estimate(object)$theta

#' @rdname mcerror_process
#' @export
vcov.mcerror_process <- function(object, ...) last_estimate(object)$covariance

#' @rdname mcerror_process
#' @export
nobs.mcerror_process <- function(object, ...) as.integer(current_process(object)$count)

#' @rdname mcerror_process
#' @export
as.data.frame.mcerror_process <- function(x, ..., at = NULL) {
  x <- current_process(x)
  if (is.null(at)) {
    at <- record_column(x, "end", from = x$learning_steps)
    values <- every_estimate(x)
  } else {
    values <- join_estimates(lapply(steps_at(x, at), function(steps) {
      found <- estimate_at(x, steps)
      list(estimate = unname(found$theta), se = sqrt(diag(found$covariance, names = FALSE)))
    }))
  }
  rows <- length(at)
  time <- if (length(x$free) == 1) at else rep(at, rep.int(length(x$free), rows))
  list2DF(c(list(time = time, term = rep.int(x$free, rows)), values))
}

last_estimate <- function(process) {
  process <- current_process(process)
  estimate_at(process, process$count)
}

process_coefficients <- function(process) {
  process <- current_process(process)
  last <- last_estimate(process)
  cbind(
    estimate = last$theta,
    se = sqrt(diag(last$covariance)),
    euler_bias = euler_bias(process, last$theta)
  )
}

#' @rdname mcerror_process
#' @export
summary.mcerror_process <- function(object, ...) {
  object <- current_process(object)
  start <- object$first$time
  elapsed <- (object$last$time - start) * 1:3 / 4
  at <- start + unique(pmax(elapsed, object$learning))
  structure(
    list(
      process = object,
      coefficients = cbind(process_coefficients(object), preliminary = object$preliminary),
      history = as.data.frame(object, at = at)
    ),
    class = "mcerror_process_summary"
  )
}

#' @rdname mcerror_process
#' @export
print.mcerror_process <- function(x, digits = 4, ...) {
  print_process(x, process_coefficients(x), digits)
  invisible(x)
}

#' @rdname mcerror_process
#' @export
print.mcerror_process_summary <- function(x, digits = 4, ...) {
  print_process(x$process, x$coefficients, digits)
  writeLines("\nEarlier estimates:")
  print(x$history, digits = digits, row.names = FALSE)
  invisible(x)
}

print_process <- function(process, table, digits) {
  process <- current_process(process)
  check_number(digits, from = 1, to = 22, whole = TRUE)
  number <- function(values) vapply(values, format, "", digits = digits)
  writeLines(c(
    sprintf("%s, MLE-process (%s)", process$model$name, chartr("_", "-", process$method)),
    paste0("  ", format_equations(process$model)),
    sprintf(
      "\nAt time %s, after %s steps (dt = %s):",
      format(process$last$time),
      format_count(process$count),
      number(process$dt)
    )
  ))
  print(array(number(table), dim(table), dimnames(table)), quote = FALSE, right = TRUE)
  writeLines(c(
    if (length(process$fixed) > 0) paste("Fixed:", toString(format_values(process$fixed, digits))),
    sprintf(
      "\nLearning interval: %s (%s steps). Transition: %s. Information: %s.",
      number(process$learning),
      format_count(process$learning_steps),
      process_transition(process),
      process$information
    ),
    process$notes
  ))
}

#' @rdname mcerror_process
#' @export
plot.mcerror_process <- function(x, parm = x$free, level = 0.95, ...) {
  x <- current_process(x)
  check_number(level, above = 0, below = 1)
  for (name in parm) {
    check_choice(name, x$free, "parm")
  }
  table <- as.data.frame(x)
  size <- length(x$free)
  times <- unique(round(seq(1, nrow(table) / size, length.out = 2000)))
  table <- table[rep(size * (times - 1), each = size) + seq_len(size), ]
  table <- table[table$term %in% parm & is.finite(table$estimate), ]
  half <- stats::qnorm((1 + level) / 2) * table$se
  table$lower <- pmax(table$estimate - half, x$model$lower[table$term])
  table$upper <- pmin(table$estimate + half, x$model$upper[table$term])
  if (length(parm) > 1) {
    columns <- ceiling(length(parm) / 4)
    rows <- ceiling(length(parm) / columns)
    old <- graphics::par(mfrow = c(rows, columns), mar = c(4, 4, 1, 1))
    on.exit(graphics::par(old))
  }
  for (name in parm) {
    draw_band(table[table$term == name, ], name, ...)
  }
  invisible(table)
}

# The band is far wider at first than later, so the axis leaves out its most extreme tenth.
draw_band <- function(rows, name, ...) {
  last <- rows$estimate[[nrow(rows)]]
  limits <- range(stats::quantile(rows$lower, 0.05), stats::quantile(rows$upper, 0.95), last)
  frame <- list(x = range(rows$time), y = limits, type = "n", xlab = "time", ylab = name)
  do.call(plot, utils::modifyList(frame, list(...)))
  edge <- c(rows$lower, rev(rows$upper))
  graphics::polygon(c(rows$time, rev(rows$time)), edge, col = "#C6DBEF", border = NA)
  graphics::abline(h = last, lty = 3, col = "grey40")
  graphics::lines(rows$time, rows$estimate, col = "#08519C")
  graphics::box()
}

#' @rdname coverage_study
#' @export
as.data.frame.mcerror_coverage <- function(x, ...) {
  check_format(x, "coverage study")
  x$table
}

#' @export
print.mcerror_coverage <- function(x, ...) {
  check_format(x, "coverage study")
  writeLines(sprintf(
    "Coverage of %s%% intervals, over %s records of %s observations\n",
    format(100 * x$level),
    format_count(x$replications),
    format_count(x$n)
  ))
  print(x$table[setdiff(names(x$table), c("mean_width", "truth"))], digits = 3, row.names = FALSE)
  writeLines("\nbelow, above: the shares of intervals that lay wholly on that side of the truth.")
  invisible(x)
}

most_panels <- 12L

#' @rdname coverage_study
#' @export
plot.mcerror_coverage <- function(x, ...) {
  check_format(x, "coverage study")
  parts <- utils::head(split_intervals(x$intervals), most_panels)
  columns <- length(unique(x$table$interval))
  layout <- if (columns > 1) c(ceiling(length(parts) / columns), columns)
  saved <- graphics::par(
    mfrow = layout %||% grDevices::n2mfrow(length(parts)),
    mar = c(3.5, 3.5, 2.5, 1),
    mgp = c(2.2, 0.7, 0)
  )
  on.exit(graphics::par(saved))
  for (k in seq_along(parts)) {
    same_term <- x$intervals[x$intervals$term == parts[[k]]$term[[1]], ]
    ends <- Filter(is.finite, c(same_term$lower, same_term$upper))
    limits <- range(stats::quantile(ends, c(0.01, 0.99)), x$table$truth[[k]], na.rm = TRUE)
    plot_intervals(parts[[k]], x$table[k, ], limits)
  }
  invisible(x)
}

plot_intervals <- function(intervals, row, limits) {
  intervals <- intervals[order(intervals$estimate), ]
  rank <- seq_len(nrow(intervals))
  graphics::plot(
    range(rank),
    limits,
    type = "n",
    xlab = "Records, in order of their estimates",
    ylab = row$term,
    main = sprintf("%s: %.1f%% cover", row$interval, 100 * row$coverage)
  )
  # An infinite end runs off the panel.
  edges <- graphics::par("usr")[3:4]
  misses <- intervals$upper < row$truth | intervals$lower > row$truth
  graphics::segments(
    rank,
    pmax(intervals$lower, edges[[1]]),
    y1 = pmin(intervals$upper, edges[[2]]),
    col = ifelse(misses, "#D55E00", "grey75")
  )
  graphics::lines(rank, intervals$estimate)
  graphics::abline(h = row$truth, lty = 2)
}

# Methods for an answer from several fits, which defer to each fit's own answer.

#' @export
coef.mcerror_answers <- function(object, ...) {
  stats::setNames(current_answer(object)$table$estimate, object$labels)
}

# The estimates of two fits may share data, so their covariance is unknown, not zero.
#' @export
vcov.mcerror_answers <- function(object, ...) {
  labels <- object$labels
  total <- matrix(NA_real_, length(labels), length(labels), dimnames = list(labels, labels))
  done <- 0
  for (block in lapply(object$parts, stats::vcov)) {
    rows <- done + seq_len(nrow(block))
    total[rows, rows] <- block
    done <- done + nrow(block)
  }
  total
}

#' @export
confint.mcerror_answers <- function(object, parm, level = object$level, ...) {
  ends <- do.call(rbind, lapply(object$parts, stats::confint, level = level))
  rownames(ends) <- object$labels
  if (missing(parm)) ends else pick_rows(ends, parm)
}

#' @export
summary.mcerror_answers <- function(object, ...) {
  summaries <- lapply(object$parts, summary)
  stacked <- function(name) {
    tables <- lapply(summaries, `[[`, name)
    owner <- rep(seq_along(tables), vapply(tables, nrow, 0L))
    list2DF(c(lapply(object$columns[1], `[`, owner), do.call(rbind, tables)))
  }
  new_summary(object, stacked("parameters"), stacked("advice"))
}

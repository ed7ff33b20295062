# What the moves of a series say about faults in its data.

# Whether `x` moves more evenly in logarithms: Box and Cox's (1964) likelihood, on some of its
# steps.
moves_in_proportion <- function(x) {
  if (min(x) <= 0) {
    return(FALSE)
  }
  steps <- unique(round(seq(1, length(x) - 1, length.out = min(length(x) - 1, 2000))))
  from <- x[steps]
  to <- x[steps + 1]
  mean(log(to / from)^2) * exp(mean(log(from) + log(to))) < mean((to - from)^2)
}

on_even_scale <- function(x) if (moves_in_proportion(x)) log(x) else x

# The probability that the test below flags a Brownian motion.
false_alarms <- 1e-6

# Under a model with jumps, only a ratio near that of a 3:2 split, or beyond it, is suspect.
least_split <- 1.4

# Warns if one or two steps carry most of the variance, and far more than the shortness of the
# series explains. `rows` are its positions in the user's data, and `labels` name its columns.
warn_if_broken <- function(series, rows, labels, has_jumps) {
  for (k in seq_along(labels)) {
    x <- series$values[, k]
    found <- dominant_steps(series$time, x)
    steps <- found$steps
    if (has_jumps && length(steps) > 0) {
      steps <- if (min(x) > 0) steps[abs(log(x[steps + 1] / x[steps])) > log(least_split)]
    }
    if (length(steps) > 0) {
      warn_mcerror(
        c(
          "{round(100 * found$share)}% of the variance of {.var {labels[[k]]}} is in the
           {cli::qty(length(found$steps))}step{?s} to {describe_moves(x, found$steps, rows)}.",
          i = "If that is a split, a change of units or a slip, adjust the values or set one to NA."
        ),
        "dominant_step"
      )
    }
  }
}

# Such `steps` and their `share` of the variance, or NULL. Each passes Student's test of an outlier,
# with Bonferroni's correction.
dominant_steps <- function(time, x) {
  count <- length(x) - 1
  if (count < 6) {
    return(NULL)
  }
  moves <- cpp_largest_moves(time, x, moves_in_proportion(x))
  limit <- stats::qt(false_alarms / count / 2, count - 3)^2
  stands_out <- moves$squares > limit * moves$rest / (count - 3)
  share <- sum(moves$squares[stands_out]) / (sum(moves$squares) + moves$rest)
  # Moves that differ only by rounding are those of a constant series, which is refused later.
  if (isTRUE(share > 0.5) && diff(range(diff(x))) > 1e-9 * max(abs(x))) {
    list(steps = sort(moves$steps[stands_out]), share = share)
  }
}

describe_moves <- function(x, steps, rows) {
  sprintf("row %d (%.6g to %.6g)", rows[steps + 1], x[steps], x[steps + 1])
}

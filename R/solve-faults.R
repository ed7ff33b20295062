# The errors that a run of paths can end in.

abort_explosion <- function(horizon) {
  abort_mcerror(
    c(
      "A simulated path explodes: it is no longer finite by time {horizon}.",
      i = "Check that the drift pulls large values back, or shorten the horizon.",
      i = "If you gave {.arg steps}, the grid may be too coarse: raise it, or leave it out."
    ),
    "explosion"
  )
}

abort_not_finite <- function(part, label) {
  abort_mcerror(
    c(
      "The {part} of {.val {label}} is not finite on some paths.",
      i = "Look for a logarithm or root of a negative number, a division by zero, or a value that
           explodes."
    ),
    "not_finite"
  )
}

# `flags` has a column for each of `faults`, which is positive where a path has it.
check_faults <- function(flags, faults) {
  found <- faults[colSums(flags > 0, na.rm = TRUE) > 0]
  if (length(found) > 0) abort_fault(found[[1]])
}

# About how many jumps a path has on the grid `times`. A Levy density adds about one a step.
event_count <- function(rate, has_small_jumps, times) {
  count <- rate * max(times) + length(times) * has_small_jumps
  if (count > the$engine$max_events) {
    abort_too_many_events()
  }
  count
}

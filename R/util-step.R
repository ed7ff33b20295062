# The one rule for the step of a finite difference. A step is set by its effect, since a share of
# the parameter's size would change with the units and vanish near zero.

# A step of at most `widest` whose `effect(step)` lies between `least` and `most`. The search starts
# from `first`. `effect` is NA where the step can't be taken. If no step is felt, or only one so
# wide that it meets a sudden change, the function is flat here, and the first step will do.
difference_step <- function(effect, first, least, most, widest = Inf) {
  step <- first <- min(first, widest)
  unfelt <- 0
  too_wide <- Inf
  for (round in 1:16) {
    found <- effect(step)
    if (isTRUE(found >= least && found <= most)) {
      is_sudden <- unfelt > 0 && !isTRUE(abs(effect(step / 2) / found - 0.4) < 0.3)
      return(if (is_sudden) first else step)
    }
    if (isTRUE(found < least)) {
      unfelt <- step
    } else {
      too_wide <- step
    }
    if (unfelt >= widest || too_wide < 2 * unfelt) {
      break
    }
    factor <- if (is.finite(found)) min(max(sqrt(least * most) / found, 1e-3), 1e3) else 0.1
    step <- min(step * factor, widest)
    if (step <= unfelt || step >= too_wide) {
      step <- sqrt(unfelt * too_wide)
    }
  }
  if (unfelt == 0) {
    step
  } else if (isTRUE(found > least / 30 && found < least)) {
    unfelt
  } else {
    min(first, unfelt)
  }
}

# Which terms a discrete model can answer.

check_discrete_terms <- function(family, model) {
  check_has_horizon(family)
  if (!is.null(family$measure)) {
    refuse_price()
  }
  if (family$kind == "capital") {
    refuse_capital()
  }
  calls <- c(calls_in(family$expr), calls_in(family$until))
  if ("integral" %in% call_names(calls)) {
    refuse_terms(c("A discrete model has no {.fn integral}.", i = "Use {.fn total}."))
  }
  is_step <- function(times, from) all(times >= from & times <= max_steps & times == round(times))
  if (!is_step(family$horizon, 1)) {
    refuse_terms("{.arg horizon} counts steps here: a whole number from 1 to {max_steps}.")
  }
  for (call in calls[lengths(calls) == 3 & call_names(calls) %in% path_calls]) {
    read <- intersect(all.vars(call[[2]]), model$states)
    from <- as.double(!all(read %in% model$carried))
    if (!is_step(call[[3]], from)) {
      refuse_terms("The times in {.fn {call_names(list(call))}} must be whole steps, from {from}.")
    }
  }
  if (!is.null(family$until)) {
    family$until <- call("&", quote(t > 0), family$until)
  }
  family$needs_start <- TRUE
  family
}

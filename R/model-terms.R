# Which terms each kind of model can answer.

term_names <- function(family) names_in(list(family$expr, family$until))

refuse_terms <- function(message, code = "bad_functional") {
  abort_mcerror(message, code, parent.frame())
}

path_calls <- c("at", "integral", "total", "average", "maximum", "minimum")

# Every call in `expr`, found a layer at a time so that deep nesting needs no deep stack.
calls_in <- function(expr) {
  found <- list()
  layer <- list(expr)
  while (length(layer <- layer[vapply(layer, is.call, NA)]) > 0) {
    found <- c(found, layer)
    layer <- unlist(lapply(layer, function(call) as.list(call)[-1]), recursive = FALSE)
  }
  found
}

call_names <- function(calls) vapply(calls, function(call) as.character(call[[1]]), "")

called_in <- function(expr) call_names(calls_in(expr))

check_has_horizon <- function(family) {
  if (is.null(family$horizon)) {
    refuse_terms("The functional needs a {.arg horizon} for this model.", "no_horizon")
  }
}

check_totals_dated <- function(family) {
  calls <- c(calls_in(family$expr), calls_in(family$until))
  if (any(call_names(calls) == "total" & lengths(calls) == 2)) {
    refuse_terms(c(
      "In continuous time, {.fn total} needs {.arg times}.",
      i = "Give them, as in {.code total(x, 1:4 / 4)}, or use {.fn integral}."
    ))
  }
}

refuse_price <- function() {
  refuse_terms("Prices need an {.fn sde_model} with a state called {.var x}.")
}

refuse_capital <- function() {
  refuse_terms(
    "{.fn required_capital} needs a risk model, or a process with the one state {.var x}."
  )
}

check_sde_terms <- function(family, model) {
  check_has_horizon(family)
  if (!is.null(family$measure) && !"x" %in% model$states) {
    refuse_price()
  }
  if (family$kind == "capital" && !identical(model$states, "x")) {
    refuse_capital()
  }
  check_totals_dated(family)
  family$needs_start <- family$kind != "capital"
  family
}

check_iid_terms <- function(family, model) {
  if (!is.null(family$measure) || !is.null(family$until) || "t" %in% term_names(family)) {
    refuse_terms("A single draw has no time, so it can't be priced, discounted or stopped.")
  }
  looks <- intersect(called_in(family$expr), path_calls)
  if (length(looks) > 0) {
    refuse_terms("A single draw has no path for {.fn {looks}} to look along.", "bad_formula")
  }
  if (family$kind == "capital") {
    refuse_capital()
  }
  family$horizon <- rep(1, length(family$labels))
  family$needs_start <- FALSE
  family
}

check_risk_terms <- function(family, model) {
  check_has_horizon(family)
  if (!is.null(family$measure)) {
    refuse_price()
  }
  check_totals_dated(family)
  reads_surplus <- "x" %in% term_names(family)
  if (reads_surplus && is.null(c(model$premium, model$loading))) {
    refuse_terms(c(
      "The surplus {.var x} needs a premium.",
      i = "Give {.fn risk_model} a {.arg premium} or a {.arg loading}, or ask about {.var loss}."
    ))
  }
  family$needs_start <- reads_surplus && family$kind != "capital"
  family
}

check_simulated_terms <- function(family, model) {
  reads_time <- "t" %in% setdiff(term_names(family), c(model$states, model$parameters))
  reads_time <- reads_time || any(called_in(family$expr) %in% path_calls)
  if (reads_time || length(c(family$horizon, family$measure, family$until)) > 0) {
    refuse_simulated_time()
  }
  family$needs_start <- FALSE
  family
}

refuse_simulated_time <- function() {
  abort_mcerror(
    c(
      "A simulator's outcomes have no time, so they take no horizon, path or price.",
      i = "Compute that inside {.arg simulate}, and return it as an outcome."
    ),
    "bad_functional"
  )
}

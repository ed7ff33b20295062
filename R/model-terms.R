# Which terms each kind of model can answer.

term_names <- function(family) names_in(list(family$expr, family$until$expr))

refuse_terms <- function(message, code = "bad_functional") abort_mcerror(message, code)

check_has_horizon <- function(family) {
  if (is.null(family$horizon)) {
    refuse_terms("The functional needs a {.arg horizon} for this model.", "no_horizon")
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
  family$needs_start <- family$kind != "capital"
  family
}

check_iid_terms <- function(family, model) {
  if (!is.null(family$measure) || !is.null(family$until) || "t" %in% term_names(family)) {
    refuse_terms("A single draw has no time, so it can't be priced, discounted or stopped.")
  }
  if (family$kind == "capital") {
    refuse_capital()
  }
  family$horizon <- 1
  family$needs_start <- FALSE
  family
}

check_risk_terms <- function(family, model) {
  check_has_horizon(family)
  if (!is.null(family$measure)) {
    refuse_price()
  }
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
  if (reads_time || length(c(family$horizon, family$measure, family$until)) > 0) {
    refuse_simulated_time()
  }
  family$needs_start <- FALSE
  family
}

refuse_simulated_time <- function(...) {
  abort_mcerror(
    c(
      "A simulator's outcomes have no time, so they take no horizon, path or price.",
      i = "Compute that inside {.arg simulate}, and return it as an outcome."
    ),
    "bad_functional"
  )
}

# A model's equations, and what it was fitted to, as text.

format_equations <- function(model) {
  as_factor <- function(expr) {
    tight <- !is.call(expr) || !grepl("^[-+<>=!&|]", as.character(expr[[1]]))
    deparse1(if (tight) expr else call("(", expr))
  }
  count <- length(model$states)
  sources <- seq_along(model$jumps)
  labels <- paste0("J", if (length(sources) > 1) sources)
  jump_terms <- function(state) {
    moving <- Filter(function(k) state %in% names(model$jumps[[k]]$effect), sources)
    effects <- vapply(moving, function(k) as_factor(model$jumps[[k]]$effect[[state]]), "")
    paste(sprintf(" + %s d%s", effects, labels[moving]), collapse = "")
  }
  c(
    sprintf(
      "d%s = %s dt + %s dW%s%s",
      model$states,
      vapply(model$drift, as_factor, ""),
      vapply(model$diffusion, as_factor, ""),
      if (count > 1) paste0("_", model$states) else "",
      vapply(model$states, jump_terms, "")
    ),
    sprintf("%s: %s", labels[sources], vapply(model$jumps, format_source, "")),
    format_correlations(model$correlation, model$states),
    sprintf("observed: %s", format_steps(model$observe))
  )
}

format_source <- function(source) {
  marks <- if (is.null(source$law)) {
    sprintf("Levy density %s on (%s)", deparse1(source$density), toString(source$support))
  } else {
    sprintf("rate %s, z ~ %s", deparse1(source$rate), format_law(source$law))
  }
  paste0(marks, if (source$compensated) ", compensated")
}

format_correlations <- function(entries, states) {
  if (is.null(entries)) {
    return(NULL)
  }
  shown <- upper.tri(entries) & !vapply(entries, identical, NA, 0)
  sprintf(
    "cor(W_%s, W_%s) = %s",
    states[row(entries)[shown]],
    states[col(entries)[shown]],
    vapply(entries[shown], deparse1, "")
  )
}

iid_equations <- function(model) paste("x ~", format_law(model$law))

risk_equations <- function(model) {
  retained <- deparse1(model$retained)
  premium <- if (is.null(model$loading)) {
    model$premium
  } else {
    sprintf("%s lambda E[%s]", 1 + model$loading, retained)
  }
  income <- if (model$interest == 0) premium else sprintf("(%s + %s x)", premium, model$interest)
  c(
    sprintf("dx = %s dt - dloss%s", income, if (model$diffuses) " + sigma dW" else ""),
    sprintf("loss = sum of %s over claims z ~ %s", retained, format_law(model$law)),
    paste0(
      "claims arrive at rate lambda",
      if (model$counts == "nbinom") ", times a gamma(size, size) in each unit of time"
    )
  )
}

# What a fit was fitted to, for its heading.
describe_sample <- function(fit, number) {
  sample <- fit$series
  paste0(
    fit$nobs,
    if (is.null(fit[["exposure"]])) " values" else paste(" claims in time", number(fit$exposure)),
    if (!is.null(sample$censored)) sprintf(", %d censored", sum(sample$censored)),
    if (!is.null(sample$truncation)) {
      paste(", truncated at", paste(number(unique(range(sample$truncation))), collapse = " to "))
    }
  )
}

describe_steps <- function(fit, number) {
  method <- switch(fit$method, euler = "Euler", fourier = "Fourier", fit$method)
  sprintf("%d steps (dt = %s) by the %s likelihood", fit$nobs, number(fit$dt), method)
}

simulator_equations <- function(model) {
  paste(toString(model$states %||% "outcomes"), "from simulate(theta, n)")
}

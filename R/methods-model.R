#' @rdname sde_model
#' @param x A model.
#' @param ... Ignored.
#' @export
print.mcerror_sde <- function(x, ...) {
  bounded <- is.finite(x$lower) | is.finite(x$upper)
  limits <- paste0(
    ifelse(is.finite(x$lower), paste(x$lower, "<= "), ""),
    x$parameters,
    ifelse(is.finite(x$upper), paste(" <=", x$upper), "")
  )
  writeLines(c(
    x$name,
    paste0("  ", format_equations(x)),
    sprintf("  %s starts at %s", names(x$initial), vapply(x$initial, deparse1, "")),
    paste("Parameters:", if (length(x$parameters) > 0) toString(x$parameters) else "none"),
    if (any(bounded)) paste("Bounds:", toString(limits[bounded]))
  ))
  invisible(x)
}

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
    format_correlations(model$correlation, model$states)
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

#' @rdname sde_model
#' @param x A model.
#' @param ... Ignored.
#' @export
print.mcerror_sde <- function(x, ...) {
  check_format(x, "model")
  bounded <- is.finite(x$lower) | is.finite(x$upper)
  limits <- paste0(
    ifelse(is.finite(x$lower), paste(x$lower, "<= "), ""),
    x$parameters,
    ifelse(is.finite(x$upper), paste(" <=", x$upper), "")
  )
  writeLines(c(
    x$name,
    paste0("  ", model_kind(x)$equations(x)),
    sprintf("  %s starts at %s", names(x$initial), vapply(x$initial, deparse1, "")),
    paste("Parameters:", if (length(x$parameters) > 0) toString(x$parameters) else "none"),
    if (any(bounded)) paste("Bounds:", toString(limits[bounded]))
  ))
  invisible(x)
}

#' @rdname discrete_model
#' @param x A model.
#' @export
print.mcerror_discrete <- function(x, ...) print.mcerror_sde(x)

#' @rdname iid_model
#' @param x A model.
#' @param ... Ignored.
#' @export
print.mcerror_iid <- function(x, ...) print_law_model(x)

#' @rdname risk_model
#' @param x A model.
#' @param ... Ignored.
#' @export
print.mcerror_risk <- function(x, ...) print_law_model(x)

print_law_model <- function(model) {
  check_format(model, "model")
  writeLines(c(
    model$name,
    paste0("  ", model_kind(model)$equations(model)),
    paste("Parameters:", if (length(model$parameters) > 0) toString(model$parameters) else "none")
  ))
  invisible(model)
}

#' @rdname simulator_model
#' @export
print.mcerror_simulator <- function(x, ...) print_law_model(x)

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
  writeLines(c(
    model$name,
    paste0("  ", model_kind(model)$equations(model)),
    paste("Parameters:", if (length(model$parameters) > 0) toString(model$parameters) else "none")
  ))
  invisible(model)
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

#' Independent draws from a law
#'
#' The model's one state, `x`, is a single draw, so its functionals need no horizon.
#'
#' @param law A string or a one-sided formula: one of the [laws].
#' @return A model, for [fit_model()] or [as_fit()].
#' @examples
#' fit <- as_fit(iid_model("lnorm"), c(meanlog = 1, sdlog = 0.8))
#' mc_error(fit, probability(~ x > 10), seed = 1)
#' @export
iid_model <- function(law) {
  law <- read_law(law, "law")
  check_parameters_only(law$args, c("x", "z", "t"), "law")
  new_model(
    "iid",
    paste("Independent", law$name, "draws"),
    list(states = "x", law = law),
    names_in(law$args),
    law_bounds(list(law)),
    law_bounds(list(law), "upper")
  )
}

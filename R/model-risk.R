#' An insurer's surplus
#'
#' The surplus is `x = x0 + premium t - loss`. The `loss` is the sum of `retained` over claims `z`,
#' which arrive at the intensity `lambda`. Paths are simulated claim by claim.
#'
#' @param claims A string or a one-sided formula: one of the [laws].
#' @param premium A number, or `NULL`: the premium for each unit of time.
#' @param loading A number, or `NULL`. Instead of `premium`: the premium is
#'   `(1 + loading) lambda E[retained]`, and moves with the parameters. With neither, functionals
#'   may use `loss` but not `x`.
#' @param diffusion `TRUE` or `FALSE`: whether to add `sigma` times a Brownian motion to `x`.
#' @param retained A one-sided formula in `z`: what the insurer pays of a claim.
#' @param interest A number: the rate earned on `x`, compounded continuously, as a decimal.
#' @param counts A string. With `"nbinom"` the intensity in each unit of time is multiplied by an
#'   independent gamma variable of mean 1 and shape `size`. `"pois"` keeps it constant.
#' @return A model, for [fit_model()] or [as_fit()].
#' @examples
#' model <- risk_model("gamma", loading = 0.2, retained = ~ pmin(z, 3))
#' fit <- as_fit(model, c(lambda = 1, shape = 2, rate = 2))
#' mc_error(fit, ruin_probability(horizon = c(10, Inf)), x0 = 5, tolerance = 1e-3, seed = 1)
#' @export
risk_model <- function(
  claims,
  premium = NULL,
  loading = NULL,
  diffusion = FALSE,
  retained = ~z,
  interest = 0,
  counts = "pois"
) {
  law <- read_law(claims, "claims")
  check_number(premium, null = TRUE)
  check_number(loading, from = -1, null = TRUE)
  check_flag(diffusion)
  check_number(interest)
  interest <- check_rate(interest)
  check_choice(counts, c("pois", "nbinom"))
  if (!is.null(premium) && !is.null(loading)) {
    abort_mcerror(
      c("Give {.arg premium} or {.arg loading}, not both.", i = "A loading sets the premium."),
      "bad_argument"
    )
  }
  retained <- read_formula(retained, "retained")
  check_parameters_only(law$args, c("x", "loss", "z", "t"), "claims")
  check_parameters_only(list(retained), c("x", "loss", "t"), "retained")
  own <- c("lambda", if (diffusion) "sigma", if (counts == "nbinom") "size")
  parts <- list(
    `the risk process` = own,
    `the claims` = names_in(law$args),
    `the retention` = setdiff(names_in(list(retained)), "z")
  )
  check_no_clash(parts, list(own, NULL, NULL))
  new_model(
    "risk",
    paste("Risk process with", law$name, "claims"),
    list(
      states = c("x", "loss"),
      law = law,
      premium = premium,
      loading = loading,
      diffuses = diffusion,
      retained = retained,
      interest = interest,
      counts = counts
    ),
    unique(c("lambda", parts[[2]], own, parts[[3]])),
    c(rlang::rep_named(own, 0), law_bounds(list(law)))
  )
}

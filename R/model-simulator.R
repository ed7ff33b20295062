#' Any R function as a model
#'
#' Wraps a simulator of your own. Give its parameters' estimates and covariance to [as_fit()], and
#' ask [mc_error()] for an [expected_value()], [probability()], [value_at_risk()] or
#' [expected_shortfall()] of its outcomes, with no horizon.
#'
#' @section Random numbers:
#' `simulate` must draw from R's generator and must not set a seed. It is called in batches of at
#' most 65,536 outcomes, on one thread. Your own stream of random numbers is left as it was, but for
#' the one draw that chooses a `seed` if you give none.
#'
#' @section Gradients:
#' Derivatives are central differences on common random numbers. A step is set by how far it moves
#' the terms, and is halved until halving no longer changes the derivative.
#' Draws by inversion, as in `qgamma(runif(n), shape)`, stay in step as the parameters
#' move, and so need fewer paths than draws by rejection, as in `rgamma()`.
#'
#' @section Limits:
#' Unless `paths` is given, about 3e7 outcomes are drawn at most, over all parameter values;
#' `options(mcerror.budget)` scales this. Give `paths` for a slow simulator. A quantile or shortfall
#' is read from at most 2^22 sorted outcomes. Any time grid inside the simulator is its own affair,
#' so `grid_bias` is 0.
#'
#' @param simulate A function of `theta`, a named numeric vector of all the parameters, and a count
#'   `n`. It returns `n` independent outcomes: a numeric or logical vector, called `x` in formulas,
#'   or a data frame, list or matrix of named outcomes.
#' @param parameters A character vector: the parameters' names.
#' @param lower,upper Named numeric vectors, or `NULL`: bounds that no parameter is moved beyond.
#' @param x A model.
#' @param ... Ignored.
#' @return A model, for [as_fit()].
#' @examples
#' project <- simulator_model(
#'   function(theta, n) {
#'     data.frame(cost = rlnorm(n, theta[["m"]], 0.3), delay = rexp(n, theta[["rate"]]))
#'   },
#'   parameters = c("m", "rate")
#' )
#' covariance <- diag(c(0.01, 0.04))
#' dimnames(covariance) <- rep(list(c("m", "rate")), 2)
#' mc_error(as_fit(project, c(m = 2, rate = 1), covariance), seed = 1, list(
#'   mean = expected_value(~ cost + 2 * delay),
#'   late = probability(~ delay > 2),
#'   worst = value_at_risk(~ cost + 2 * delay, 0.95)
#' ))
#' @export
simulator_model <- function(simulate, parameters, lower = NULL, upper = NULL) {
  if (!is.function(simulate)) {
    abort_argument(simulate, "simulate", "a function of theta and n")
  }
  if (!is.character(parameters) || !are_names(parameters)) {
    abort_argument(parameters, "parameters", "a character vector of different names")
  }
  new_model("simulator", "Simulator", list(simulate = simulate), unname(parameters), lower, upper)
}

are_names <- function(x) !is.null(x) && !anyNA(x) && all(nzchar(x)) && !anyDuplicated(x)

refuse_simulator <- function(...) {
  abort_mcerror(
    c(
      "A {.fn simulator_model} has no likelihood, so it can't be fitted to data.",
      i = "Estimate its parameters elsewhere, and give them to {.fn as_fit}."
    ),
    "no_likelihood"
  )
}

trial_size <- 100

# The model with its outcomes as `states` and the logical ones as `flags`, once it has proved to
# follow the seed at `theta`.
tried_simulator <- function(model, theta) {
  model$states <- NULL
  trials <- lapply(c(1, 1:3), draw_outcomes, model = model, theta = theta, n = trial_size)
  first <- trials[[1]]
  if (!identical(first, trials[[2]])) {
    abort_simulator(
      "gave different outcomes from the same seed",
      "Draw only from R's generator, and keep nothing from one call to the next."
    )
  }
  if (length(unique(trials)) == 1 && any(lengths(lapply(first, unique)) > 1)) {
    abort_simulator(
      "gave the same outcomes from different seeds",
      "Draw new random numbers in each call, and do not call set.seed() in it."
    )
  }
  model$states <- names(first)
  model$flags <- names(Filter(is.logical, first))
  model
}

abort_simulator <- function(fault, cure) {
  abort_mcerror(c("{.arg simulate} {fault}.", i = "{cure}"), "bad_simulator")
}

# A named list of outcomes, each of length `n`.
draw_outcomes <- function(model, theta, n, seed) {
  theta <- theta[model$parameters]
  place <- function() toString(format_values(theta, 6))
  drawn <- tryCatch(with_seed(seed, model$simulate(theta, n)), error = function(e) {
    abort_simulator(
      paste0("failed at ", place(), ": ", conditionMessage(e)),
      "It is called as simulate(theta, n), where theta is a named numeric vector."
    )
  })
  outcomes <- as_outcomes(drawn, n)
  if (!is.null(model$states) && !setequal(names(outcomes), model$states)) {
    abort_simulator("changed the names of its outcomes", "Return the same ones from every call.")
  }
  broken <- names(Filter(anyNA, outcomes))
  if (length(broken) > 0) {
    abort_simulator(
      paste("gave NA or NaN for", toString(broken), "at", place()),
      "Check the names that it reads from theta, and the range of each parameter."
    )
  }
  outcomes
}

as_outcomes <- function(drawn, n) {
  outcomes <- if (is.list(drawn)) {
    as.list(drawn)
  } else if (is.matrix(drawn) && !is.null(colnames(drawn))) {
    as.list(as.data.frame(drawn))
  } else {
    list(x = drawn)
  }
  cure <- "Return a vector of n numbers, or a data frame with n rows and a name for each column."
  if (length(outcomes) == 0 || !are_names(names(outcomes))) {
    abort_simulator("returned outcomes without a different name for each", cure)
  }
  for (outcome in outcomes) {
    if (!(is.numeric(outcome) || is.logical(outcome)) || length(outcome) != n) {
      abort_simulator(paste("returned", describe_value(outcome), "when n was", n), cure)
    }
  }
  lapply(outcomes, from_integer64)
}

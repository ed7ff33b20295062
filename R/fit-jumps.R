# The search for the maximum of a likelihood with jumps.

# As maximise(). A start with a diffusion as large as the calm steps leads to the interior maximum,
# not to the spike at a diffusion of 0.
search_jumps <- function(likelihood, start, settings) {
  first <- NULL
  for (k in 1:4) {
    theta <- trial_start(likelihood, k)
    middle <- (likelihood$lower + likelihood$upper) / 2
    theta[is.finite(middle)] <- middle[is.finite(middle)]
    given <- if (k == 1) names(start)
    theta <- nudge_coordinates(likelihood, replace(theta, given, start[given]), given, settings)
    optimum <- judge_jumps(likelihood, finish(likelihood, theta, settings))
    if (is.null(optimum$fault) || optimum$fault$kind %in% c("no_jumps", "not_identified")) {
      return(optimum)
    }
    if (is.null(first) || first$value == -Inf) {
      first <- optimum
    }
  }
  first
}

# Names the faults that are particular to jumps. Without jumps to hold them, the parameters of their
# law go to a bound or run away, towards countless tiny jumps that mimic the diffusion.
judge_jumps <- function(likelihood, optimum) {
  fault <- function(kind) c(optimum[c("theta", "value")], list(fault = list(kind = kind)))
  if (optimum$value == -Inf) {
    return(if (likelihood$typed) fault("not_levy") else optimum)
  }
  marks <- likelihood$mark_parameters
  failed <- !is.null(optimum$fault) || any(optimum$on_bound %in% marks)
  # One step may pass the threshold by chance.
  calm <- failed && length(marks) > 0 && sum(likelihood$table$excess > 1) <= 1
  tiny <- is.null(optimum$fault) && any(decades(likelihood, optimum$theta)[marks] > 4)
  if (calm || tiny) fault("no_jumps") else optimum
}

# Tries each parameter but those `kept` with the other sign, and a few times smaller and larger.
nudge_coordinates <- function(likelihood, theta, kept, settings) {
  height <- log_likelihood(likelihood, theta, settings)$value
  for (sweep in 1:3) {
    before <- height
    for (name in setdiff(names(theta), kept)) {
      values <- theta[[name]] * c(-1, 1 / 3, 3)
      values <- values[values > likelihood$lower[[name]] & values < likelihood$upper[[name]]]
      height_at <- function(x) log_likelihood(likelihood, replace(theta, name, x), settings)$value
      heights <- vapply(values, height_at, 0)
      if (any(heights > height + 2)) {
        theta[[name]] <- values[[which.max(heights)]]
        height <- max(heights)
      }
    }
    if (!isTRUE(height > before + 50)) break
  }
  theta
}

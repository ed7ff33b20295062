# The exact step of a square-root diffusion, such as Cox, Ingersoll and Ross's: a multiple of a
# noncentral chi-squared variable. Its further random numbers are the increments of further Brownian
# motions, so Sobol points and tilts reach them.

# The law's degrees of freedom, or 0 unless the model is one such state.
root_freedom <- function(sde) {
  form <- root_form(sde)
  if (is.null(form)) 0 else node(4 * form$intercept / form$variance)
}

root_form <- function(sde) {
  form <- if (length(sde$states) == 1) {
    square_root_form(sde$drift[[1]], sde$diffusion[[1]], sde$states[[1]])
  }
  if (!is.null(form) && max(vapply(form, level_of, 0L)) <= 1) form
}

# How many further motions the step needs, or NULL if there is no such step. The smooth one needs
# more than one degree of freedom, with room for differences.
root_draws <- function(freedom) if (isTRUE(freedom > 0)) 1 + (freedom <= 1.25)

has_root_step <- function(dynamics) !is.null(dynamics$root_draws) && !jumps_need_grid(dynamics)

root_step <- function(state, dynamics, before, h) {
  form <- root_form(dynamics)
  freedom <- root_freedom(dynamics)
  scale <- node(form$variance * h * exprel(form$slope * h) / 4)
  centre <- node(sqrt(see(before, dynamics$states[[state]])) * sqrt(exp(form$slope * h) / scale))
  reshape <- function(noise) {
    z <- lapply(noise, function(increment) node(increment / sqrt(h)))
    chi_squared <- function(freedom) gamma_quantile(node(pnorm(-z[[2]])), node(freedom / 2), 0.5)
    if (length(z) == 2) {
      return(node((z[[1]] + centre)^2 + chi_squared(node_sub(freedom, 1))))
    }
    # Splits off the first term of the Poisson mixture. That is a jump, so it is differenced.
    left <- node(centre^2 + 2 * log(pnorm(z[[3]])))
    away <- node((z[[1]] + sqrt(pmax(left, 0)))^2 + chi_squared(node_add(freedom, 1)))
    node(ifelse(left > 0, away, chi_squared(freedom)))
  }
  list(mean = 0, scale = scale, reshape = reshape)
}

# What a model's dynamics show of its noise: Brownian motions, and sources of jumps.

motion_count <- function(dynamics) length(dynamics$loadings[[1]])

# The weight on each independent Brownian motion of a function with these `derivatives` in the
# states.
exposures <- function(dynamics, derivatives) {
  sizes <- Map(node_mul, derivatives, dynamics$diffusion)
  lapply(seq_len(motion_count(dynamics)), function(motion) {
    sum_of_products(sizes, lapply(dynamics$loadings, `[[`, motion))
  })
}

# The variance of `x` per unit of time.
variance_rate <- function(dynamics, x) {
  Reduce(node_add, lapply(exposures(dynamics, gradient_of(x, dynamics$states)), square_of), 0)
}

# The states' covariance per unit of time, times the vector `derivatives`.
covariance_times <- function(dynamics, derivatives) {
  weights <- exposures(dynamics, derivatives)
  Map(
    function(size, loading) node_mul(size, sum_of_products(loading, weights)),
    dynamics$diffusion,
    dynamics$loadings
  )
}

has_events <- function(dynamics) length(dynamics$sources) > 0

# Whether the total rate can change other than at a jump. The time of the next jump is then kept
# as a budget of intensity still to be spent.
rate_varies <- function(dynamics) {
  any(vapply(dynamics$sources, function(source) level_of(source$rate) > 1, NA))
}

# Whether small jumps are approximated, or a rate changes between jumps.
jumps_need_grid <- function(dynamics) {
  still <- vapply(dynamics$drift, is_number, NA, 0) & vapply(dynamics$diffusion, is_number, NA, 0)
  moving <- c(dynamics$states[!still], list(running_time()))
  any(vapply(
    dynamics$sources,
    function(source) isTRUE(source$is_small) || depends_on(source$rate, moving),
    NA
  ))
}

# Whether some jumps stand in for a Levy density's endless small ones.
has_small_jumps <- function(dynamics) {
  any(vapply(dynamics$sources, function(source) isTRUE(source$is_small), NA))
}

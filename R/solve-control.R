# Two stages that subtract what has a known mean: a control variate, and a centre for the score
# (Glasserman 2004, sections 4.1 and 7.3).

# Under the risk-neutral measure the discounted price is a martingale, so any multiple of its change
# can be taken from a term. Its derivatives have mean zero too. That pays for a payoff at the
# horizon once there are more jumps than Sobol points reach. For other terms it adds more noise to
# the gradient than it takes from the value.
control_stage <- function() {
  new_stage(
    "control",
    applies = function(run) any(run$plan$has_control),
    tune = tune_controls,
    extend_graph = function(ending, path, request) {
      template <- ending$template
      at_horizon <- is.null(template$until) && !any(called_in(template$expr) %in% path_calls)
      if (!request$may_control || !at_horizon || path$tilts > 0) {
        return(ending)
      }
      dynamics <- path$dynamics
      x <- dynamics$names$x
      start <- replace_nodes(x, dynamics$states, dynamics$start)
      change <- node(x / start * exp(-request$setting$measure$growth * running_time()) - 1)
      value <- node(ending$value - term_leaf("control") * see(ending$view, change))
      replace(ending, c("value", "shadow", "has_control"), list(value, value, TRUE))
    }
  )
}

# A term's variance is a parabola in its multiple of the control.
tune_controls <- function(run, paths) {
  variance <- function(multiple) {
    run$terms$columns$term$control[] <- multiple
    glimpse_terms(run)$sd^2
  }
  middle <- variance(0)
  step <- sqrt(middle)
  ends <- lapply(c(-1, 1), function(side) variance(side * step))
  best <- step * (ends[[1]] - ends[[2]]) / (2 * (ends[[1]] + ends[[2]] - 2 * middle))
  run$terms$columns$term$control <- ifelse(is.finite(best), best, 0)
  run
}

# The score has mean 0 and a path's weight mean 1, so taking out a centre changes only the noise.
centre_stage <- function() {
  new_stage(
    "centre",
    applies = function(run) run$plan$is_centred,
    tune = function(run, paths) {
      # With weights the first mean is as noisy as they are, and the second is not.
      for (round in seq_len(1 + run$request$is_boosted)) {
        mean <- glimpse_terms(run)$mean
        run$terms$columns$term$centre <- ifelse(is.finite(mean), mean, 0)
      }
      run
    },
    extend_graph = function(ending, path, request) {
      if (ending$has_score) {
        centred <- stop_gradient(node_sub(ending$value, term_leaf("centre")))
        ending$shadow <- node(ending$shadow + centred * path_score(path, ending$view))
      }
      ending
    }
  )
}

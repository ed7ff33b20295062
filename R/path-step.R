# The schemes: how states move over one step.

# A scheme's `step(state, dynamics, before, h)` describes the new state as
# m = mean + scale dW + curvature (dW^2 - h), or factor exp(m), with `reshape(noise)` for dW if
# it has one. `before` is the view at the start, with its time `when` of the way through. `order` is
# the weak order for smooth functionals.
schemes <- list(
  exact = list(label = "exact", order = Inf, when = 0, step = function(...) linear_step(...)),
  root = list(label = "exact", order = Inf, when = 0, step = function(...) root_step(...)),
  midpoint = list(
    label = "exact for coefficients frozen mid-step",
    order = 2,
    when = 0.5,
    step = function(...) linear_step(...)
  ),
  matched = list(label = "moment-matched Euler", order = 1, when = 0.5, step = function(...) {
    matched_step(...)
  }),
  quadratic = list(label = "moment-matched quadratic", order = 2, when = 0.5, step = function(...) {
    quadratic_step(...)
  }),
  euler = list(label = "Euler", order = 1, when = 0, step = function(...) euler_step(...)),
  milstein = list(label = "Milstein", order = 1, when = 0, step = function(...) milstein_step(...))
)

choose_scheme <- function(dynamics, wanted) {
  if (wanted == "exact" && has_root_step(dynamics)) {
    return(schemes$root)
  }
  if (wanted == "auto" && any(dynamics$is_root)) {
    return(replace(schemes$quadratic, "order", quadratic_order(dynamics)))
  }
  forms <- Map(affine_in, dynamics$drift, dynamics$states)
  level <- max(vapply(c(unlist(forms), dynamics$diffusion), level_of, 0L))
  if (any(vapply(forms, is.null, NA) | dynamics$floored)) {
    level <- 3L
  }
  # Correlated states that revert at different speeds decorrelate a little within a step.
  slopes <- unique(lapply(forms, `[[`, "slope"))
  shared <- vapply(dynamics$loadings, function(row) sum(!vapply(row, is_number, NA, 0)) > 1, NA)
  if (any(shared) && length(slopes) > 1) {
    level <- max(level, 2L)
  }
  if (jumps_need_grid(dynamics)) {
    level <- 3L
  }
  best <- c("exact", "exact", "midpoint", "matched")[[level + 1]]
  if (wanted == "exact" && best != "exact") {
    abort_mcerror(
      c(
        "This model has no exact scheme.",
        i = "That needs a linear drift and a constant diffusion, in {.var x} or in {.code log(x)},
             or one state like that of {.fn cir_model}.",
        i = "Use {.code scheme = \"auto\"}, which measures and removes the grid's bias."
      ),
      "no_exact_scheme"
    )
  }
  schemes[[if (wanted == "auto") best else wanted]]
}

euler_step <- function(state, dynamics, before, h) {
  list(
    mean = node(stored(before, state) + see(before, dynamics$drift[[state]]) * h),
    scale = see(before, dynamics$diffusion[[state]])
  )
}

milstein_step <- function(state, dynamics, before, h) {
  step <- euler_step(state, dynamics, before, h)
  slope <- see(before, derivative_of(dynamics$diffusion[[state]], dynamics$states[[state]]))
  curvature <- node(0.5 * step$scale * slope)
  # Below its floor a state has no noise, although sqrt(x) times its slope does not vanish there.
  if (dynamics$floored[[state]]) {
    curvature <- if_less(stored(before, state), smallest_state, 0, curvature)
  }
  c(step, list(curvature = curvature))
}

# Solves a linear drift exactly, which is stable at any step. Other drifts take Euler's step.
linear_step <- function(state, dynamics, before, h) {
  form <- affine_in(dynamics$drift[[state]], dynamics$states[[state]])
  if (is.null(form)) {
    return(euler_step(state, dynamics, before, h))
  }
  slope <- see(before, form$slope)
  law <- gaussian_transition(stored(before, state), h, see(before, form$intercept), slope, 1)
  # The ratio of the step's standard deviation to that of the Brownian increment.
  damping <- node(sqrt(exprel(2 * slope * h)))
  list(
    mean = law$mean,
    damping = damping,
    scale = node_mul(damping, see(before, dynamics$diffusion[[state]]))
  )
}

# A positive state takes a lognormal step with the same mean and variance, so it stays positive
# without the bias that a floor brings. One that zero absorbs takes a quadratic step, which can end
# there.
matched_step <- function(state, dynamics, before, h) {
  step <- linear_step(state, dynamics, before, h)
  if (!dynamics$floored[[state]] || is_number(step$scale, 0)) {
    return(step)
  }
  x <- dynamics$states[[state]]
  mean <- node(pmax(step$mean, smallest_state))
  # Halfway to the mean, so that a state at zero regains its noise within the step.
  halfway <- view_from(
    before,
    update_of(register("stored", state), node(0.5 * (see(before, x) + mean)))
  )
  scale <- node_mul(step$damping %||% 1, see(halfway, dynamics$diffusion[[state]]))
  if (dynamics$absorbed[[state]]) {
    reshape <- function(noise) {
      z <- node(
        sum_of_products(dynamics$loadings[[state]], noise) * if_less(scale, 0, -1, 1) / sqrt(h)
      )
      censored_square(mean, node(abs(scale) * sqrt(h)), z)$value
    }
    return(list(mean = 0, scale = 1, reshape = reshape))
  }
  variance <- node(log1p(h * (scale / mean)^2))
  list(mean = node(-0.5 * variance), scale = node(sqrt(variance) / sqrt(h)), factor = mean)
}

# The `states` after a step of length h with the independent Brownian increments `noise`.
# In the parameters `scored` they are held still, and the `score` moves instead.
step_states <- function(dynamics, before, h, noise, scored) {
  scheme <- dynamics$scheme
  # Coefficients such as x log(x) have only a limit at zero.
  lifted <- sapply(names(dynamics$states)[dynamics$absorbed], simplify = FALSE, function(state) {
    node(pmax(stored(before, state), smallest_state))
  })
  before <- view_from(before, state_updates(lifted), time = node(before$time + scheme$when * h))
  steps <- sapply(names(dynamics$states), scheme$step, dynamics, before, h, simplify = FALSE)
  noisy <- !vapply(dynamics$diffusion, is_number, NA, 0)
  states <- Map(
    function(step, weights, noisy, absorbed) {
      increment <- if (noisy) sum_of_products(weights, noise) else 0
      increment <- if (is.null(step$reshape)) increment else step$reshape(noise)
      moved <- node(
        step$mean + step$scale * increment + (step$curvature %||% 0) * (increment^2 - h)
      )
      moved <- if (is.null(step$factor)) moved else node(step$factor * exp(moved))
      moved <- if (absorbed) if_less(moved, sqrt(smallest_state), 0, moved) else moved
      if (noisy && length(scored) > 0) stop_gradient(moved, scored) else moved
    },
    steps,
    dynamics$loadings,
    noisy,
    dynamics$absorbed
  )
  density <- if (length(scored) > 0) {
    step_log_density(steps[noisy], states[noisy], dynamics$loadings[noisy], h)
  }
  list(states = states, score = if (is_node(density)) custom_derivative(0, density, scored) else 0)
}

step_log_density <- function(steps, states, loadings, h) {
  noise <- list()
  total <- 0
  for (i in seq_along(steps)) {
    step <- steps[[i]]
    if (!is_number(step$curvature %||% 0, 0) || length(loadings[[i]]) != length(steps)) {
      abort_mcerror(
        c(
          "The {.val score} gradient needs Gaussian steps with noise in every state.",
          i = "Use {.code gradient = \"auto\"}."
        ),
        "wrong_gradient"
      )
    }
    moved <- if (is.null(step$factor)) states[[i]] else node(log(states[[i]] / step$factor))
    own <- loadings[[i]][[i]]
    earlier <- sum_of_products(noise, loadings[[i]][seq_along(noise)])
    noise[[i]] <- node(((moved - step$mean) / step$scale - earlier) / own)
    total <- node(total - 0.5 * noise[[i]]^2 / h - log(abs(step$scale * own)))
  }
  total
}

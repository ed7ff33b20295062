# Integrals along a path.

# For dx = (a + slope x) dt + dW, the average of x over a step, given both its ends, is Gaussian.
# Its mean is `end` times the sum of the ends less a slope `variance` h^2, and its variance is
# `variance` times h (Glasserman 2004, section 3.3, has the joint law).
bridge_weights <- function(slope, h) {
  u <- node(slope * h)
  series <- node((1 - u^2 / 10 * (1 - 17 / 168 * u^2)) / 12)
  variance <- if_less(node(u * u), 1e-3, series, node((1 - 2 * tanh(u / 2) / u) / u^2))
  list(
    end = if_less(node(u * u), 1, node((1 - u^2 * variance) / 2), node(tanh(u / 2) / u)),
    variance = variance
  )
}

# `x` as list(intercept, slopes) if it is linear in the states and its slopes are constant.
linear_in_states <- function(dynamics, x) {
  slopes <- list()
  for (state in names(dynamics$states)) {
    form <- affine_in(x, dynamics$states[[state]])
    if (is.null(form) || level_of(form$slope) > 1) {
      return(NULL)
    }
    slopes[[state]] <- form$slope
    x <- form$intercept
  }
  if (level_of(x) <= 1) list(intercept = x, slopes = slopes)
}

# Whether the path has integrals, all with an exact step, and nothing else that needs a grid.
has_gaussian_integrals <- function(path) {
  dynamics <- path$dynamics
  undated <- Filter(function(statistic) is.null(statistic$times), path$statistics)
  is_linear <- function(statistic) {
    statistic$is_integral && !is.null(linear_in_states(dynamics, statistic$reads[[1]]))
  }
  identical(dynamics$scheme, schemes$exact) &&
    is.null(dynamics$draw) &&
    length(undated) > 0 &&
    all(vapply(undated, is_linear, NA))
}

# The dynamics with a second copy of the Brownian motions, which no state feels. They drive the
# integrals, so that Sobol points and tilts reach those.
with_integral_noise <- function(dynamics) {
  dynamics$integral_loadings <- lapply(dynamics$loadings, function(row) {
    c(numeric(length(row)), row)
  })
  dynamics$loadings <- lapply(dynamics$loadings, function(row) c(row, numeric(length(row))))
  dynamics
}

integral_statistic <- function(path, x) {
  if (level_of(x) <= 1) {
    return(node_mul(x, running_time()))
  }
  make <- if (!is.null(path$dynamics$integral_loadings)) {
    gaussian_integral
  } else if (length(time_conditions(x)) > 0) {
    switching_integral
  } else {
    trapezoid_integral
  }
  add_statistic(path, list("integral", x), function(own) {
    do.call(
      new_statistic,
      c(make(x, own("total"), path$dynamics), reads = list(list(x)), is_integral = TRUE)
    )
  })
}

# The trapezoid rule. A step adds all the weight of its start, and leaves the half that is due to
# its end as the view's lag. The integrand is then computed once a step.
trapezoid_integral <- function(x, total, dynamics) {
  list(
    order = 2,
    advance = function(before, after, move) {
      sum <- node(carried(before, total) + (before$lag + 0.5 * move$h) * see(before, x))
      owed <- node(0.5 * move$h - after$lag)
      update_of(total, if (is_number(owed, 0)) sum else node(sum + owed * see(after, x)))
    },
    read = function(view) node(carried(view, total) + view$lag * see(view, x))
  )
}

# Where the integrand steps in time, the steps on the two sides of a point see different values.
switching_integral <- function(x, total, dynamics) {
  list(
    order = 2,
    advance = function(before, after, move) {
      ends <- lapply(list(before, after), see_in_move, x, before, move)
      update_of(total, node(carried(before, total) + 0.5 * move$h * (ends[[1]] + ends[[2]])))
    },
    read = function(view) carried(view, total)
  )
}

gaussian_integral <- function(x, total, dynamics) {
  form <- linear_in_states(dynamics, x)
  list(
    advance = function(before, after, move) {
      if (is.null(move$noise)) {
        return(list())
      }
      h <- move$h
      averages <- lapply(names(dynamics$states), function(state) {
        line <- affine_in(dynamics$drift[[state]], dynamics$states[[state]])
        weights <- bridge_weights(line$slope, h)
        noise <- sum_of_products(dynamics$integral_loadings[[state]], move$noise)
        node(
          weights$end *
            (stored(before, state) + stored(after, state)) -
            line$intercept * line$slope * weights$variance * h^2 +
            dynamics$diffusion[[state]] * sqrt(weights$variance) * noise
        )
      })
      average <- node_add(form$intercept, sum_of_products(form$slopes, averages))
      update_of(total, node(carried(before, total) + h * average))
    },
    read = function(view) carried(view, total)
  )
}

# Steps for a square-root state, such as Cox, Ingersoll and Ross's rate or Heston's variance.

# `f` without the guards, pmax(x, 0) and abs(x), on a state `x` that is never negative. Under a root
# they may be on any multiple of it.
unguarded <- function(f, x) {
  guarded <- function(y) {
    if (has_op(y, "abs")) {
      return(y$args[[1]])
    }
    is_edge <- function(arg) is_number(arg, 0) || is_number(arg, smallest_state)
    if (has_op(y, "max") && any(vapply(y$args, is_edge, NA))) Find(is_node, y$args)
  }
  strip <- function(old, args) {
    if (old$op != "sqrt") {
      return(if (same(guarded(old), x)) x)
    }
    inner <- guarded(args[[1]])
    if (!is.null(inner) && !is.null(divide_out(inner, x))) node(sqrt(inner))
  }
  rewrite(list(f), strip, c("abs", "max", "sqrt"))[[1]]
}

# square_root_form() of one state of `sde`.
root_form <- function(sde, state) {
  x <- sde$states[[state]]
  if (!is_number(sde$diffusion[[state]], 0)) {
    square_root_form(unguarded(sde$drift[[state]], x), unguarded(sde$diffusion[[state]], x), x)
  }
}

# The exact step is a multiple of a noncentral chi-squared variable. Its further random numbers are
# the increments of further Brownian motions, so Sobol points and tilts reach them.

# The law's degrees of freedom, or -1 if the state has no such law.
root_freedom <- function(sde, state) {
  form <- root_form(sde, state)
  if (is.null(form) || max(vapply(form, level_of, 0L)) > 1) {
    return(-1)
  }
  node(4 * form$intercept / form$variance)
}

# How many further motions the step needs, or 0 if there is no such step. The smooth one needs more
# than one degree of freedom, with room for differences.
root_draws <- function(freedom) ifelse((freedom >= 0) %in% TRUE, 1 + (freedom <= 1.25), 0)

# Whether the model is one square-root state, with an exact step.
has_root_step <- function(dynamics) {
  length(dynamics$states) == 1 && isTRUE(dynamics$root_draws > 0) && !jumps_need_grid(dynamics)
}

# The square-root states that need their exact step even on a grid. The quadratic step has only
# their moments right near zero, where a comparison, a barrier, a root or a quotient may look,
# and so may a quantile, if the values are sorted.
closely_read_roots <- function(path, is_sorted) {
  dynamics <- path$dynamics
  reads <- function(statistics) unlist(lapply(statistics, `[[`, "reads"))
  watching <- Filter(function(one) is.null(one$times) && !one$is_integral, path$statistics)
  sharp <- find_nodes(
    c(path$values, reads(path$statistics)),
    c("less", "equal", "select", "log", "sqrt", "pow", "div")
  )
  sharp <- unlist(lapply(sharp, function(x) if (x$op == "div") x$args[2] else x$args))
  sharp <- c(sharp, reads(watching), if (is_sorted) path$values)
  # An integral is not near zero just because its integrand sometimes is.
  dated <- Filter(function(one) !one$is_integral, statistics_of(path, sharp))
  read <- names(dynamics$states) %in% leaf_names(c(sharp, reads(dated)), "state")
  names(dynamics$states)[read & dynamics$is_root & dynamics$root_draws > 0]
}

# The dynamics with further motions for these `states`, whose places are in `root_motions`.
with_exact_roots <- function(dynamics, states) {
  for (state in states) {
    count <- dynamics$root_draws[[state]]
    dynamics$root_motions[state] <- list(motion_count(dynamics) + seq_len(count))
    dynamics$loadings <- lapply(dynamics$loadings, c, numeric(count))
  }
  dynamics
}

root_step <- function(state, dynamics, before, h) {
  form <- root_form(dynamics, state)
  freedom <- root_freedom(dynamics, state)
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
    first <- if_less(0, freedom, chi_squared(if_less(0, freedom, freedom, 1)), 0)
    node(ifelse(left > 0, away, first))
  }
  log_mgf <- function(a) {
    share <- node(pmin(a * scale, 0.45))
    node(2 * (share * centre)^2 / (1 - 2 * share) - freedom * (share + log1p(-2 * share) / 2))
  }
  list(mean = 0, scale = scale, reshape = reshape, log_mgf = log_mgf)
}

# The quadratic step is a floor plus max(p + q Z, r)^2 - r^2, for one normal Z. It follows
# Andersen's (2008) quadratic-exponential step, but is one family at any distance from zero, and has
# the third moment right as well as the first two. It is continuous in the parameters, which
# gradients need, and rises with Z, so that nested grids stay close.

# Values of log1p(variance) for a mean of 1. A larger variance is cut to the last.
quadratic_knots <- seq(0, 21, length.out = 4096)

# The first three cumulants of e (e + 2 d), where e = max(Z - z, 0).
censored_cumulants <- function(z, d) {
  e <- list(stats::dnorm(z) - z * stats::pnorm(-z))
  e[[2]] <- stats::pnorm(-z) - z * e[[1]]
  for (k in 3:6) {
    e[[k]] <- (k - 1) * e[[k - 2]] - z * e[[k - 1]]
  }
  mean <- e[[2]] + 2 * d * e[[1]]
  second <- e[[4]] + 4 * d * e[[3]] + 4 * d^2 * e[[2]]
  third <- e[[6]] + 6 * d * e[[5]] + 12 * d^2 * e[[4]] + 8 * d^3 * e[[3]]
  list(mean, second - mean^2, third - 3 * mean * second + 2 * mean^3)
}

# At each knot p, and q and r over the standard deviation. The skew is that of a chi-squared law
# with no degrees of freedom, whose cumulants have k1 k3 = 1.5 k2^2.
quadratic_shapes <- local({
  excess_skew <- function(d, z) {
    k <- censored_cumulants(z, d)
    k[[1]] * k[[3]] / k[[2]]^2 - 1.5
  }
  solved <- seq(-8, 7, by = 0.1)
  d <- vapply(solved, function(z) stats::uniroot(excess_skew, c(0, 20), z, tol = 1e-10)$root, 0)
  z <- sinh(seq(-5.3, 2.6, length.out = 8000))
  d <- stats::spline(solved, d, xout = pmax(z, -8))$y
  k <- censored_cumulants(z, d)
  variance <- k[[2]] / k[[1]]^2
  q <- 1 / sqrt(k[[1]] * variance)
  at_knots <- function(limit, y) {
    stats::spline(c(0, log1p(variance)), c(limit, y), xout = quadratic_knots)$y
  }
  list(
    p = at_knots(1, (d - z) / sqrt(k[[1]])),
    q = at_knots(0.5, q),
    r = at_knots(0.5 * d[[1]], q * d)
  )
})

quadratic_table <- function(spec, values) quadratic_shapes

# The variable with this `mean` and `sd`: its `value` for the normal `z`, and the logarithm of its
# moment generating function about its mean, `log_mgf(a)`.
censored_square <- function(mean, sd, z) {
  table <- external("quadratic_table", NULL, list(), is_constant = TRUE)
  ratio <- node(pmin(sd / (mean + smallest_state), sqrt(expm1(max(quadratic_knots)))))
  read <- function(field) external_curve(table, field, node(log1p(ratio^2)), quadratic_knots)
  p <- read("p")
  q <- node_mul(ratio, read("q"))
  r <- node_mul(ratio, read("r"))
  log_mgf <- function(a) {
    a <- node_mul(a, mean)
    # Past a half the function is infinite. Only a step that is far too long comes near.
    narrowing <- node(1 - 2 * pmin(a * q^2, 0.45))
    exponent <- node(a * (p^2 / narrowing - r^2))
    root <- node(sqrt(narrowing))
    moved <- node(pnorm((p / root - r * root) / q) / root)
    node(exponent - a + log(moved + pnorm((r - p) / q) * exp(pmin(-exponent, 300))))
  }
  above <- node(pmax(p - r + q * z, 0))
  list(value = node(mean * above * (above + 2 * r)), log_mgf = log_mgf)
}

# A square-root state's move: its new `value`, that value's `mean` and `sd`, its `average` over the
# step given both ends, which has the mean `usual` and rises by `share` of the value, the Brownian
# `increment` that drives it with its `sign`, and `log_mgf` as above.
root_move <- function(state, dynamics, before, h, noise) {
  x <- dynamics$states[[state]]
  form <- lapply(root_form(dynamics, state), see, view = before)
  from <- see(before, x)
  growth <- node(h * exprel(form$slope * h))
  kept <- node(from * exp(form$slope * h))
  inflow <- node(pmax(form$intercept, 0) * growth)
  mean <- node_add(kept, inflow)
  sd <- node(sqrt(form$variance * growth * (kept + 0.5 * inflow) + 1e-120))
  # This floor makes the third moment exact. It is positive unless zero absorbs.
  floor <- node(inflow * (kept + inflow / 4) / (3 * kept + inflow + 1e-120))
  sign <- if_less(
    see(before, replace_nodes(dynamics$diffusion[[state]], list(x), list(1))),
    0,
    -1,
    1
  )
  increment <- sum_of_products(dynamics$loadings[[state]], noise)
  further <- dynamics$root_motions[[state]]
  if (is.null(further)) {
    law <- censored_square(node_sub(mean, floor), sd, node(increment * (sign / sqrt(h))))
    value <- node_add(floor, law$value)
  } else {
    law <- root_step(state, dynamics, before, h)
    value <- node_mul(law$scale, law$reshape(c(list(node_mul(sign, increment)), noise[further])))
  }
  weights <- bridge_weights(form$slope, h)
  pull <- node(-pmax(form$intercept, 0) * form$slope * weights$variance * h^2)
  average <- function(to) node(weights$end * (from + to) + pull)
  list(
    value = value,
    mean = mean,
    sd = sd,
    average = average(value),
    usual = average(mean),
    share = weights$end,
    increment = increment,
    sign = sign,
    log_mgf = law$log_mgf
  )
}

# The square-root state whose root is a factor of this state's diffusion, as Heston's variance is of
# the price's, and the other `factor`. NULL if there is none.
variance_of <- function(state, dynamics) {
  if (dynamics$floored[[state]]) {
    return(NULL)
  }
  for (root in names(dynamics$states)[dynamics$is_root]) {
    v <- dynamics$states[[root]]
    diffusion <- unguarded(dynamics$diffusion[[state]], v)
    square <- if (is_number(diffusion, 0)) 0 else divide_out(square_of(diffusion), v)
    is_felt <- depends_on(diffusion, list(v)) || depends_on(dynamics$drift[[state]], list(v))
    if (is_felt && !is.null(square) && !depends_on(square, list(v))) {
      return(list(state = root, factor = replace_nodes(diffusion, list(v), list(1))))
    }
  }
}

correlation_of <- function(dynamics, one, other) {
  sum_of_products(dynamics$loadings[[one]], dynamics$loadings[[other]])
}

quadratic_step <- function(state, dynamics, before, h) {
  variance <- variance_of(state, dynamics)
  reshape <- if (dynamics$is_root[[state]]) {
    function(noise) root_move(state, dynamics, before, h, noise)$value
  } else if (!is.null(variance)) {
    function(noise) move_with_variance(state, variance, dynamics, before, h, noise)
  }
  if (is.null(reshape)) {
    return(matched_step(state, dynamics, before, h))
  }
  list(mean = 0, scale = 1, reshape = reshape)
}

# Given the variance's move, the state is Gaussian. The part of its noise that it shares with the
# variance is read from that move (Broadie and Kaya 2006).
move_with_variance <- function(state, variance, dynamics, before, h, noise) {
  root <- root_move(variance$state, dynamics, before, h, noise)
  averaged <- view_from(before, update_of(register("stored", variance$state), root$average))
  step <- linear_step(state, dynamics, averaged, h)
  factor <- node_mul(step$damping %||% 1, see(before, variance$factor))
  rho <- correlation_of(dynamics, state, variance$state)
  own <- node(sum_of_products(dynamics$loadings[[state]], noise) - rho * root$increment)
  shared <- node(factor * rho * root$sign * sqrt(h) * sqrt(root$usual) / root$sd)
  moved <- node(step$mean + shared * (root$value - root$mean) + factor * sqrt(root$average) * own)
  if (!dynamics$in_logs[[state]] || is_number(shared, 0)) {
    return(moved)
  }
  # Makes the exponential of the noise a martingale (Andersen 2008, proposition 9).
  convexity <- node(0.5 * (factor * rho)^2 * h)
  node(moved + convexity * root$usual - root$log_mgf(node(shared - convexity * root$share)))
}

# The weak order of quadratic steps: 2 if each coefficient that is frozen over a step is free of the
# states, and the noise that a state shares with a square-root state is read from its move.
quadratic_order <- function(dynamics) {
  is_free <- function(values) !is.null(values) && all(vapply(values, level_of, 0L) < 3)
  states <- names(dynamics$states)
  is_second <- function(state) {
    x <- dynamics$states[[state]]
    drift <- dynamics$drift[[state]]
    variance <- variance_of(state, dynamics)
    others <- setdiff(states[dynamics$is_root], c(state, variance$state))
    is_apart <- is_number(dynamics$diffusion[[state]], 0) ||
      all(vapply(others, function(y) is_number(correlation_of(dynamics, state, y), 0), NA))
    coefficients <- if (dynamics$is_root[[state]]) {
      root_form(dynamics, state)
    } else if (!dynamics$floored[[state]] && !is.null(affine_in(drift, x))) {
      line <- affine_in(drift, x)
      if (is.null(variance)) {
        c(line, dynamics$diffusion[state])
      } else {
        v <- dynamics$states[[variance$state]]
        inflow <- affine_in(unguarded(line$intercept, v), v)
        c(inflow %||% line, line$slope, variance$factor)
      }
    }
    is_apart && is_free(coefficients)
  }
  if (all(vapply(states, is_second, NA)) && !jumps_need_grid(dynamics)) 2 else 1
}

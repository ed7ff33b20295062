# The pieces of the law table that are too long to stand in it.

mean_and_sd <- function(x) c(mean(x), sqrt(mean((x - mean(x))^2)))

gpd_log_tail <- function(x, p) {
  z <- node((x - p$loc) / p$scale)
  u <- node_mul(p$shape, z)
  ratio <- node(if_less(u^2, 1e-8, 1 - u * (1 / 2 - u * (1 / 3 - u / 4)), log1p(u) / u))
  node(-z * ratio)
}

gamma_head <- function(x, shape) node(exp(apply_op("log_gamma_head", list(x, shape))))

gamma_tail <- function(x, shape) node(exp(apply_op("log_gamma_tail", list(x, shape))))

beta_tail <- function(x, a, b) node(exp(apply_op("log_beta_tail", list(x, a, b))))

log_binomial_tail <- function(x, size, prob) {
  if (is_number(size, 1)) {
    return(node(log(prob)))
  }
  apply_op("log_beta_tail", node(list(1 - prob, pmax(size - x, 1), x + 1)))
}

# These are for Student's law with mean 0 and variance 1.
log_student <- function(z, df) {
  scale <- node(log_beta(df / 2, 0.5) + 0.5 * log(df - 2))
  node(-scale - 0.5 * (df + 1) * log1p(z^2 / (df - 2)))
}

log_student_tail <- function(z, df) {
  # The incomplete beta function has no derivative at the centre, where the tail is a line.
  square <- node(pmax(z^2, 1e-12))
  beyond <- node(apply_op("log_beta_tail", list(square / (square + df - 2), 0.5, df / 2)) - log(2))
  central <- node(log(0.5 - z * exp(log_student(0, df))))
  node(if_less(z^2, 1e-12, central, if_less(z, 0, log1p(-exp(beyond)), beyond)))
}

student_quantile <- function(w, df) quantile_at_odds(stats::qt, w, df) * sqrt(1 - 2 / df)

# The integral of exp(rate t) from 0 to `to`.
exp_integral <- function(rate, to) node(to * exprel(rate * to))

by_sign <- function(x, negative, zero, positive) {
  if_less(x, 0, negative, if_less(0, x, positive, zero))
}

# The inverse Gaussian's tail is exp(main) - exp(mirrored).
invgauss_parts <- function(x, p) {
  root <- node(sqrt(p$shape / x))
  node(list(
    main = log_pnorm(root * (1 - x / p$mean)),
    mirrored = 2 * p$shape / p$mean + log_pnorm(-root * (1 + x / p$mean))
  ))
}

# The closed form is an incomplete beta function, whose shape is negative if the mean is infinite.
# Then the tail is integrated in log(x / scale), by panels that shrink towards its bend at 0 and
# towards u.
burr_limited_mean <- function(u, p) {
  top <- node(log(u / p$scale))
  area_at <- function(v) node(exp(v - p$shape1 * log1p_exp(p$shape2 * v)))
  integral <- function(from, width, breaks) {
    rule <- cpp_gauss_rule(breaks)
    areas <- lapply(rule$nodes, function(share) area_at(node(from + share * width)))
    node_mul(width, sum_of_products(as.list(rule$weights), areas))
  }
  summed <- node(
    integral(pmin(top, 0), 1, c(-4 * 2^(3:1), -4^(1:-3), 0)) +
      integral(0, pmax(top, 0), c(0, 4^(-4:-1), 1 / 2, 1 - 4^(-1:-2), 1))
  )
  a <- node(1 + 1 / p$shape2)
  b <- node(p$shape1 - 1 / p$shape2)
  closed <- node(
    p$shape1 * exp(log_beta(b, a)) * beta_tail(plogis(-p$shape2 * top), b, a) + area_at(top)
  )
  node_mul(p$scale, if_less(0, b, closed, summed))
}

# Quantiles with no closed form are tabulated at these log-odds of not being exceeded.
odds_knots <- seq(-37, 60, by = 1 / 8)

tabulated_reach <- 50

odds_curve <- function(handle, field, s) {
  external_curve(handle, field, node(log((1 - s) / s)), odds_knots)
}

# Interpolates the function `name` of the log-odds and of the named `shapes`, at the tail
# probability s.
tabulated <- function(name, s, shapes) {
  odds_curve(external("tabulate_quantile", name, shapes), "quantile", s)
}

tabulate_quantile <- function(name, values) {
  list(quantile = do.call(name, c(list(odds_knots), unname(values$named))))
}

count_quantile <- function(name, s, p) {
  atoms <- external("tabulate_atoms", name, p, is_constant = TRUE)
  node_add(external_number(atoms, "first"), external_count(atoms, "tails", s))
}

tabulate_atoms <- function(name, values) {
  atoms <- law_table[[name]]$atoms(as.list(values$named))
  list(first = atoms$values[[1]], tails = rev(cumsum(rev(atoms$probabilities)))[-1])
}

# Calls a quantile function at the log-odds `w`, through whichever tail keeps the digits.
quantile_at_odds <- function(quantile, w, ...) {
  log_p <- stats::plogis(-abs(w), log.p = TRUE)
  x <- numeric(length(w))
  for (lower in c(TRUE, FALSE)) {
    side <- (w < 0) == lower
    x[side] <- suppressWarnings(quantile(log_p[side], ..., lower.tail = lower, log.p = TRUE))
  }
  x
}

# With a tiny shape most quantiles underflow. There the distribution function is a pure power.
log_gamma_quantile <- function(w, shape) {
  power <- (stats::plogis(w, log.p = TRUE) + lgamma(shape + 1)) / shape
  usual <- power > -40
  replace(power, usual, log(quantile_at_odds(stats::qgamma, w[usual], shape = shape)))
}

logit_beta_quantile <- function(w, a, b) {
  near_zero <- function(w, a, b) {
    power <- (stats::plogis(w, log.p = TRUE) + log(a) + lbeta(a, b)) / a
    usual <- power > -40 - log1p(b)
    replace(power, usual, stats::qlogis(quantile_at_odds(stats::qbeta, w[usual], a, b)))
  }
  low <- w < stats::pbeta(0.5, a, b, log.p = TRUE) - stats::pbeta(0.5, b, a, log.p = TRUE)
  c(near_zero(w[low], a, b), -near_zero(-w[!low], b, a))
}

# For a mean of 1. The distribution function is known, so it is tabulated and read backwards.
log_invgauss_quantile <- function(w, shape) {
  y <- seq(-1, 1, length.out = 2001) * 2 * asinh(6.5 / sqrt(shape))
  main <- -2 * sqrt(shape) * sinh(y / 2)
  mirrored <- 2 * shape + stats::pnorm(-2 * sqrt(shape) * cosh(y / 2), log.p = TRUE)
  below <- stats::pnorm(-main, log.p = TRUE)
  above <- stats::pnorm(main, log.p = TRUE)
  odds <- below + log1p(exp(mirrored - below)) - above - log(-expm1(mirrored - above))
  stats::spline(odds, y, xout = w)$y
}

max_atoms <- 5e6

# All the values of a count that have any probability in double precision.
count_atoms <- function(quantile, density, ...) {
  ends <- c(quantile(1e-18, ...), quantile(1e-18, ..., lower.tail = FALSE))
  if (!isTRUE(diff(ends) < max_atoms)) {
    abort_mcerror(
      c("A count may spread over {max_atoms} values.", i = "Use a continuous law."),
      "too_large"
    )
  }
  values <- as.double(seq(ends[[1]], ends[[2]]))
  list(values = values, probabilities = density(values, ...))
}

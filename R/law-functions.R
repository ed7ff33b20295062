# The pieces of the law table that are too long to stand in it.

mean_and_spread <- function(x) c(mean(x), sqrt(mean((x - mean(x))^2)))

gpd_log_tail <- function(x, p) {
  z <- node((x - p$loc) / p$scale)
  u <- node_mul(p$shape, z)
  ratio <- node(if_less(u^2, 1e-8, 1 - u * (1 / 2 - u * (1 / 3 - u / 4)), log1p(u) / u))
  node(-z * ratio)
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

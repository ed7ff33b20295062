# Functions that are written in the graph's operations.

# ifelse(a < b, yes, no) for pieces that join up, or whose join needs no derivative. The search for
# discontinuities looks at `less` nodes and passes over these.
if_less <- function(a, b, yes, no) apply_op("if_less", list(a, b, yes, no))

# (exp(x) - 1) / x, with its limit at 0.
exprel <- function(x) {
  # Not abs(x), which would mark a likelihood as kinked.
  node(if_less(x * x, 1e-6, 1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x / 120))), expm1(x) / x))
}

log1p_exp <- function(x) if_less(x, 36, node(log1p(exp(x))), x)

# Far in the tail, where pnorm() underflows, by the asymptotic series of Mills' ratio.
log_pnorm <- function(x) {
  r <- node(1 / x^2)
  series <- node(log1p(-r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r * (1 - 9 * r))))))
  if_less(
    x,
    -35,
    node(dnorm(x, log = TRUE) - log(-x) + series),
    if_less(0, x, node(log1p(-pnorm(-x))), node(log(pnorm(x))))
  )
}

# log E[g^count exp(-g mean)] for a gamma variable g of mean 1 and shape `size`. With a large size
# the lgamma() terms cancel, so their difference comes from Stirling's series.
log_gamma_mixture <- function(count, mean, size) {
  total <- node_add(count, size)
  direct <- node(lgamma(total) - lgamma(size) - count * log(size))
  series <- node((total - 0.5) * log1p(count / size) - count - count / (12 * size * total))
  node(if_less(size, 1e3, direct, series) - total * log1p(mean / size))
}

log_beta <- function(a, b) node(lgamma(a) + lgamma(b) - lgamma(a + b))

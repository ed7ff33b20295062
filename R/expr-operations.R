# The graph's operations, each named after its opcode. `value` computes it on numbers. `partials`
# gives one partial derivative for each argument, from the arguments and the node's own value.
# An operation that picks one argument has `picks` instead, which picks among their derivatives:
# multiplying by 0 would let in a NaN from the argument that was not picked.

# `partial`, or 0 where `x` is 0 and the partial would be infinite. An infinite partial times a
# derivative of 0 is NaN, as in sqrt(pmax(x, 0)).
unless_zero <- function(x, partial) {
  if (sign_of(x) == 2) partial else node(if_less(0, abs(x), partial, 0))
}

# A partial derivative that has no closed form, by a central difference in the k-th argument, which
# is a shape. The step follows the law's spread, and leaves about ten digits.
shape_derivative <- function(op, args, k) {
  shape <- args[[k]]
  step <- node(1e-5 * pmin(shape, sqrt(shape)))
  at <- function(shifted) apply_op(op, replace(args, k, list(shifted)))
  node((at(shape + step) - at(shape - step)) / (2 * step))
}

# The log of the gamma law's mass above x (sign -1) or below it (sign 1).
incomplete_gamma <- function(op, sign) {
  list(
    value = function(x, a) stats::pgamma(x, a, lower.tail = sign > 0, log.p = TRUE),
    partials = function(x, a, value) {
      slope <- node(sign * exp((a - 1) * log(x) - x - lgamma(a) - value))
      list(unless_zero(x, slope), shape_derivative(op, list(x, a), 2))
    }
  )
}

operations <- list(
  log_gamma_tail = incomplete_gamma("log_gamma_tail", -1),
  log_gamma_head = incomplete_gamma("log_gamma_head", 1),
  log_beta_tail = list(
    value = function(x, a, b) stats::pbeta(x, a, b, lower.tail = FALSE, log.p = TRUE),
    partials = function(x, a, b, value) {
      slope <- node(-exp((a - 1) * log(x) + (b - 1) * log1p(-x) - log_beta(a, b) - value))
      c(
        list(unless_zero(x, slope)),
        lapply(2:3, shape_derivative, op = "log_beta_tail", args = list(x, a, b))
      )
    }
  ),
  add = list(value = `+`, partials = function(x, y, value) list(1, 1)),
  mul = list(value = `*`, partials = function(x, y, value) list(y, x)),
  div = list(value = `/`, partials = function(x, y, value) node(list(1 / y, -value * (1 / y)))),
  pow = list(value = `^`, partials = function(x, y, value) {
    node(list(unless_zero(x, y * value / x), unless_zero(x, value * log(x))))
  }),
  sqrt = list(value = sqrt, partials = function(x, value) list(unless_zero(x, node(0.5 / value)))),
  abs = list(value = abs, partials = function(x, value) list(if_less(x, 0, -1, 1))),
  exp = list(value = exp, partials = function(x, value) list(value)),
  expm1 = list(value = expm1, partials = function(x, value) node(list(value + 1))),
  log = list(value = log, partials = function(x, value) node(list(1 / x))),
  log1p = list(value = log1p, partials = function(x, value) node(list(1 / (1 + x)))),
  sin = list(value = sin, partials = function(x, value) node(list(cos(x)))),
  cos = list(value = cos, partials = function(x, value) node(list(-sin(x)))),
  tanh = list(value = tanh, partials = function(x, value) node(list(1 - value * value))),
  plogis = list(value = function(x) stats::plogis(x), partials = function(x, value) {
    node(list(value * plogis(-x)))
  }),
  pnorm = list(value = function(x) stats::pnorm(x), partials = function(x, value) {
    node(list(dnorm(x)))
  }),
  qnorm = list(value = function(x) stats::qnorm(x), partials = function(x, value) {
    node(list(1 / dnorm(value)))
  }),
  gamma = list(value = gamma, partials = function(x, value) node(list(value * digamma(x)))),
  lgamma = list(value = lgamma, partials = function(x, value) node(list(digamma(x)))),
  digamma = list(value = digamma, partials = function(x, value) node(list(trigamma(x)))),
  trigamma = list(value = trigamma),
  log_bessel = list(partials = function(nu, z, value) {
    lapply(c("log_bessel_by_order", "log_bessel_by_argument"), apply_op, list(nu, z))
  }),
  less = list(value = `<`, partials = function(x, y, value) list(0, 0)),
  equal = list(value = `==`, partials = function(x, y, value) list(0, 0)),
  curve = list(partials = function(position, first, value) {
    list(intern("curve_slope", list(position, first)), 0)
  }),
  count_above = list(partials = function(x, first, count, value) list(0, 0, 0)),
  draw = list(partials = function(key, counter, dimension, value) list(0, 0, 0)),
  uniform = list(partials = function(key, counter, value) list(0, 0)),
  min = list(value = min, picks = function(x, d) if_less(x[[2]], x[[1]], d[[2]], d[[1]])),
  max = list(value = max, picks = function(x, d) if_less(x[[1]], x[[2]], d[[2]], d[[1]])),
  select = list(value = function(test, yes, no) ifelse(test != 0, yes, no), picks = function(x, d) {
    apply_op("select", list(x[[1]], d[[2]], d[[3]]))
  }),
  if_less = list(
    value = function(a, b, yes, no) if (isTRUE(a < b)) yes else no,
    picks = function(x, d) if_less(x[[1]], x[[2]], d[[3]], d[[4]])
  )
)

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

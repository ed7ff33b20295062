#' Laws of draws, claims and jumps
#'
#' A law is given by name, as `"gamma"`, and its parameters are then the model's. Or it is a formula
#' whose outermost call is the law, as `~ gamma(shape = a, rate = a / m)` or `~ norm(eta, 1)`, and
#' every name in it is a parameter.
#'
#' | law | notes |
#' | --- | --- |
#' | `norm(mean, sd)`, `lnorm(meanlog, sdlog)`, `exp(rate)`, `gamma(shape, rate)` | as in R |
#' | `weibull(shape, scale)`, `unif(min, max)`, `beta(shape1, shape2)` | as in R |
#' | `pois(lambda)`, `nbinom(size, mu)` | as in R |
#' | `pareto(shape, scale)` | Lomax: the tail is `(1 + x / scale)^-shape` |
#' | `pareto1(shape, min)` | the tail is `(x / min)^-shape` |
#' | `burr(shape1, shape2, scale)` | the tail is `(1 + (x / scale)^shape2)^-shape1` |
#' | `gpd(loc, scale, shape)` | the tail is `(1 + shape (x - loc) / scale)^(-1 / shape)` |
#' | `invgauss(mean, shape)` | inverse Gaussian, with variance `mean^3 / shape` |
#'
#' The thresholds `min` of `pareto1` and `loc` of `gpd` are not estimated: they come from `fixed` or
#' `truncation`.
#'
#' @examples
#' iid_model("lnorm")
#' iid_model(~ gamma(shape = a, rate = a / m))
#' @name laws
NULL

# Each law has the following. `p` is a named list of its arguments, numbers or nodes.
#   lower        each argument's strict lower bound, which also gives their names and order
#   support      (p) the ends of its range; `edges` names the arguments that move them
#   log_density  (x, p) inside the range, and on its ends unless it is `open`
#   log_tail     (x, p) log P(X > x), inside the range
#   quantile     (s, p) the value that is exceeded with probability s. Where there is no closed form
#   it
#                is (s, p, curve): `curve(s, inputs)` interpolates what `tabulate(w, inputs)` gives
#                in R at the log-odds w of not exceeding it.
#   mean         (p) where it is finite
#   start        (x) rough estimates from a sample
# Some also have `tail_index(p)`, the order at which moments end, and a `threshold` argument.
# A discrete law has `atoms(p)`, its values and their probabilities in R, instead of a quantile.
law_table <- list(
  norm = list(
    lower = c(mean = -Inf, sd = 0),
    support = function(p) list(-Inf, Inf),
    log_density = function(x, p) node(dnorm(x, p$mean, p$sd, log = TRUE)),
    log_tail = function(x, p) node(log_pnorm((p$mean - x) / p$sd)),
    quantile = function(s, p) node(p$mean - p$sd * qnorm(s)),
    mean = function(p) p$mean,
    start = function(x) mean_and_spread(x)
  ),
  lnorm = list(
    lower = c(meanlog = -Inf, sdlog = 0),
    support = function(p) list(0, Inf),
    open = TRUE,
    log_density = function(x, p) node(dnorm(log(x), p$meanlog, p$sdlog, log = TRUE) - log(x)),
    log_tail = function(x, p) node(log_pnorm((p$meanlog - log(x)) / p$sdlog)),
    quantile = function(s, p) node(exp(p$meanlog - p$sdlog * qnorm(s))),
    mean = function(p) node(exp(p$meanlog + 0.5 * p$sdlog^2)),
    start = function(x) mean_and_spread(log(x))
  ),
  exp = list(
    lower = c(rate = 0),
    support = function(p) list(0, Inf),
    log_density = function(x, p) node(log(p$rate) - p$rate * x),
    log_tail = function(x, p) node(-p$rate * x),
    quantile = function(s, p) node(-log(s) / p$rate),
    mean = function(p) node(1 / p$rate),
    start = function(x) 1 / mean(x)
  ),
  gamma = list(
    lower = c(shape = 0, rate = 0),
    support = function(p) list(0, Inf),
    open = TRUE,
    log_density = function(x, p) {
      node(p$shape * log(p$rate) - lgamma(p$shape) + (p$shape - 1) * log(x) - p$rate * x)
    },
    log_tail = function(x, p) apply_op("log_gamma_tail", list(node_mul(p$rate, x), p$shape)),
    quantile = function(s, p, curve) node(exp(curve(s, p["shape"])) / p$rate),
    tabulate = function(w, inputs) log_gamma_quantile(w, inputs[[1]]),
    mean = function(p) node(p$shape / p$rate),
    start = function(x) c(mean(x), 1) * mean(x) / stats::var(x)
  ),
  weibull = list(
    lower = c(shape = 0, scale = 0),
    support = function(p) list(0, Inf),
    open = TRUE,
    log_density = function(x, p) {
      power <- node(p$shape * (log(x) - log(p$scale)))
      node(log(p$shape) - log(x) + power - exp(power))
    },
    log_tail = function(x, p) node(-exp(p$shape * (log(x) - log(p$scale)))),
    quantile = function(s, p) node(p$scale * exp(log(-log(s)) / p$shape)),
    mean = function(p) node(p$scale * gamma(1 + 1 / p$shape)),
    start = function(x) {
      shape <- pi / sqrt(6) / stats::sd(log(x))
      c(shape, exp(mean(log(x)) - digamma(1) / shape))
    }
  ),
  unif = list(
    lower = c(min = -Inf, max = -Inf),
    support = function(p) list(p$min, p$max),
    edges = c("min", "max"),
    log_density = function(x, p) node(-log(p$max - p$min)),
    log_tail = function(x, p) node(log((p$max - x) / (p$max - p$min))),
    quantile = function(s, p) node(p$max - s * (p$max - p$min)),
    mean = function(p) node(0.5 * (p$min + p$max)),
    start = range
  ),
  beta = list(
    lower = c(shape1 = 0, shape2 = 0),
    support = function(p) list(0, 1),
    open = TRUE,
    log_density = function(x, p) {
      node((p$shape1 - 1) * log(x) + (p$shape2 - 1) * log1p(-x) - log_beta(p$shape1, p$shape2))
    },
    log_tail = function(x, p) apply_op("log_beta_tail", list(x, p$shape1, p$shape2)),
    quantile = function(s, p, curve) node(plogis(curve(s, p))),
    tabulate = function(w, inputs) logit_beta_quantile(w, inputs[[1]], inputs[[2]]),
    mean = function(p) node(p$shape1 / (p$shape1 + p$shape2)),
    start = function(x) {
      c(mean(x), 1 - mean(x)) * max(mean(x) * (1 - mean(x)) / stats::var(x) - 1, 0.1)
    }
  ),
  pareto = list(
    lower = c(shape = 0, scale = 0),
    support = function(p) list(0, Inf),
    log_density = function(x, p) node(log(p$shape / p$scale) - (p$shape + 1) * log1p(x / p$scale)),
    log_tail = function(x, p) node(-p$shape * log1p(x / p$scale)),
    quantile = function(s, p) node(p$scale * expm1(-log(s) / p$shape)),
    mean = function(p) node(p$scale / (p$shape - 1)),
    tail_index = function(p) p$shape,
    start = function(x) c(2, 1) * c(1, max(stats::median(x) / (sqrt(2) - 1), mean(x) / 100))
  ),
  pareto1 = list(
    lower = c(shape = 0, min = 0),
    support = function(p) list(p$min, Inf),
    edges = "min",
    threshold = "min",
    log_density = function(x, p) node(log(p$shape / p$min) - (p$shape + 1) * log(x / p$min)),
    log_tail = function(x, p) node(-p$shape * log(x / p$min)),
    quantile = function(s, p) node(p$min * exp(-log(s) / p$shape)),
    mean = function(p) node(p$shape * p$min / (p$shape - 1)),
    tail_index = function(p) p$shape,
    start = function(x) c(1 / mean(log(x / min(x))), min(x))
  ),
  burr = list(
    lower = c(shape1 = 0, shape2 = 0, scale = 0),
    support = function(p) list(0, Inf),
    open = TRUE,
    log_density = function(x, p) {
      power <- node(p$shape2 * (log(x) - log(p$scale)))
      node(log(p$shape1 * p$shape2) - log(x) + power - (p$shape1 + 1) * log1p_exp(power))
    },
    log_tail = function(x, p) node(-p$shape1 * log1p_exp(p$shape2 * (log(x) - log(p$scale)))),
    quantile = function(s, p) {
      excess <- node(-log(s) / p$shape1)
      node(p$scale * exp((excess + log(-expm1(-excess))) / p$shape2))
    },
    mean = function(p) {
      node(p$scale * p$shape1 * exp(log_beta(p$shape1 - 1 / p$shape2, 1 + 1 / p$shape2)))
    },
    tail_index = function(p) node_mul(p$shape1, p$shape2),
    start = function(x) c(1, pi / sqrt(3) / stats::sd(log(x)), stats::median(x))
  ),
  gpd = list(
    lower = c(loc = -Inf, scale = 0, shape = -Inf),
    support = function(p) list(p$loc, if_less(p$shape, 0, node(p$loc - p$scale / p$shape), Inf)),
    edges = c("loc", "scale", "shape"),
    threshold = "loc",
    log_density = function(x, p) node((1 + p$shape) * gpd_log_tail(x, p) - log(p$scale)),
    log_tail = function(x, p) gpd_log_tail(x, p),
    quantile = function(s, p) node(p$loc - p$scale * log(s) * exprel(-p$shape * log(s))),
    mean = function(p) node(p$loc + p$scale / (1 - p$shape)),
    tail_index = function(p) if_less(0, p$shape, node(1 / p$shape), Inf),
    start = function(x) c(min(x), max(stats::median(x - min(x)), mean(x - min(x)) / 100), 0.25)
  ),
  invgauss = list(
    lower = c(mean = 0, shape = 0),
    support = function(p) list(0, Inf),
    open = TRUE,
    log_density = function(x, p) {
      node(0.5 * (log(p$shape / (2 * pi)) - 3 * log(x) - p$shape * (x / p$mean - 1)^2 / x))
    },
    log_tail = function(x, p) {
      root <- node(sqrt(p$shape / x))
      main <- node(log_pnorm(root * (1 - x / p$mean)))
      mirrored <- node(2 * p$shape / p$mean + log_pnorm(-root * (1 + x / p$mean)))
      node(main + log(-expm1(mirrored - main)))
    },
    quantile = function(s, p, curve) node(p$mean * exp(curve(s, list(p$shape / p$mean)))),
    tabulate = function(w, inputs) log_invgauss_quantile(w, inputs[[1]]),
    mean = function(p) p$mean,
    start = function(x) c(mean(x), 1 / mean(1 / x - 1 / mean(x)))
  ),
  pois = list(
    lower = c(lambda = 0),
    support = function(p) list(0, Inf),
    log_density = function(x, p) node(x * log(p$lambda) - p$lambda - lgamma(x + 1)),
    log_tail = function(x, p) apply_op("log_gamma_head", list(p$lambda, node_add(x, 1))),
    atoms = function(p) count_atoms(stats::qpois, stats::dpois, lambda = p$lambda),
    mean = function(p) p$lambda,
    start = function(x) mean(x)
  ),
  nbinom = list(
    lower = c(size = 0, mu = 0),
    support = function(p) list(0, Inf),
    log_density = function(x, p) {
      node(x * log(p$mu) - lgamma(x + 1) + log_gamma_mixture(x, p$mu, p$size))
    },
    log_tail = function(x, p) {
      apply_op("log_beta_tail", node(list(p$size / (p$size + p$mu), p$size, x + 1)))
    },
    atoms = function(p) count_atoms(stats::qnbinom, stats::dnbinom, size = p$size, mu = p$mu),
    mean = function(p) p$mu,
    start = function(x) c(mean(x)^2 / max(stats::var(x) - mean(x), mean(x) / 10), mean(x))
  )
)

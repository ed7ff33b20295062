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
#' | `binom(size, prob)` | as in R; `size` is not estimated |
#' | `student(mean, sd, df)` | Student's t, scaled so that `sd` is its standard deviation |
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

# See new_law() for the fields.
law_table <- list(
  norm = new_law(
    lower = c(mean = -Inf, sd = 0),
    support = function(p) list(-Inf, Inf),
    log_density = function(x, p) node(dnorm(x, p$mean, p$sd, log = TRUE)),
    log_tail = function(x, p) node(log_pnorm((p$mean - x) / p$sd)),
    quantile = function(s, p) node(p$mean - p$sd * qnorm(s)),
    mean = function(p) p$mean,
    limited_mean = function(u, p) {
      z <- node((u - p$mean) / p$sd)
      node(p$mean * pnorm(z) - p$sd * dnorm(z) + u * pnorm(-z))
    },
    moments = function(p) finite_moments(),
    normal = function(p) p,
    start = function(x) mean_and_sd(x)
  ),
  lnorm = new_law(
    lower = c(meanlog = -Inf, sdlog = 0),
    support = function(p) list(0, Inf),
    open = TRUE,
    log_density = function(x, p) node(dnorm(log(x), p$meanlog, p$sdlog, log = TRUE) - log(x)),
    log_tail = function(x, p) node(log_pnorm((p$meanlog - log(x)) / p$sdlog)),
    quantile = function(s, p) node(exp(p$meanlog - p$sdlog * qnorm(s))),
    mean = function(p) node(exp(p$meanlog + 0.5 * p$sdlog^2)),
    limited_mean = function(u, p) {
      z <- node((log(u) - p$meanlog) / p$sdlog)
      node(exp(p$meanlog + 0.5 * p$sdlog^2 + log_pnorm(z - p$sdlog)) + u * pnorm(-z))
    },
    moments = function(p) finite_moments(exponential = 0),
    start = function(x) mean_and_sd(log(x))
  ),
  exp = new_law(
    lower = c(rate = 0),
    support = function(p) list(0, Inf),
    log_density = function(x, p) node(log(p$rate) - p$rate * x),
    log_tail = function(x, p) node(-p$rate * x),
    quantile = function(s, p) node(-log(s) / p$rate),
    mean = function(p) node(1 / p$rate),
    limited_mean = function(u, p) node(-expm1(-p$rate * u) / p$rate),
    moments = function(p) finite_moments(exponential = p$rate),
    start = function(x) 1 / mean(x)
  ),
  gamma = new_law(
    lower = c(shape = 0, rate = 0),
    support = function(p) list(0, Inf),
    open = TRUE,
    log_density = function(x, p) {
      node(p$shape * log(p$rate) - lgamma(p$shape) + (p$shape - 1) * log(x) - p$rate * x)
    },
    log_tail = function(x, p) apply_op("log_gamma_tail", list(node_mul(p$rate, x), p$shape)),
    quantile = function(s, p) node(exp(tabulated("log_gamma_quantile", s, p["shape"])) / p$rate),
    shapes = "shape",
    reach = tabulated_reach,
    mean = function(p) node(p$shape / p$rate),
    limited_mean = function(u, p) {
      x <- node_mul(p$rate, u)
      node(p$shape / p$rate * gamma_head(x, p$shape + 1) + u * gamma_tail(x, p$shape))
    },
    moments = function(p) finite_moments(exponential = p$rate),
    start = function(x) c(mean(x), 1) * mean(x) / stats::var(x)
  ),
  weibull = new_law(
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
    limited_mean = function(u, p) {
      power <- node(exp(p$shape * (log(u) - log(p$scale))))
      order <- node(1 + 1 / p$shape)
      node(p$scale * gamma(order) * gamma_head(power, order) + u * exp(-power))
    },
    moments = function(p) {
      finite_moments(exponential = by_sign(node(p$shape - 1), 0, node(1 / p$scale), Inf))
    },
    start = function(x) {
      shape <- pi / sqrt(6) / stats::sd(log(x))
      c(shape, exp(mean(log(x)) - digamma(1) / shape))
    }
  ),
  unif = new_law(
    lower = c(min = -Inf, max = -Inf),
    support = function(p) list(p$min, p$max),
    above = c(max = "min"),
    edges = c("min", "max"),
    flat = TRUE,
    log_density = function(x, p) node(-log(p$max - p$min)),
    log_tail = function(x, p) node(log((p$max - x) / (p$max - p$min))),
    quantile = function(s, p) node(p$max - s * (p$max - p$min)),
    mean = function(p) node(0.5 * (p$min + p$max)),
    limited_mean = function(u, p) node(u - 0.5 * (u - p$min)^2 / (p$max - p$min)),
    moments = function(p) finite_moments(),
    start = function(x) range(x)
  ),
  beta = new_law(
    lower = c(shape1 = 0, shape2 = 0),
    support = function(p) list(0, 1),
    open = TRUE,
    log_density = function(x, p) {
      node((p$shape1 - 1) * log(x) + (p$shape2 - 1) * log1p(-x) - log_beta(p$shape1, p$shape2))
    },
    log_tail = function(x, p) apply_op("log_beta_tail", list(x, p$shape1, p$shape2)),
    quantile = function(s, p) node(plogis(tabulated("logit_beta_quantile", s, p))),
    shapes = c("shape1", "shape2"),
    reach = tabulated_reach,
    mean = function(p) node(p$shape1 / (p$shape1 + p$shape2)),
    limited_mean = function(u, p) {
      below <- node(p$shape1 / (p$shape1 + p$shape2) * beta_tail(1 - u, p$shape2, p$shape1 + 1))
      node(below + u * beta_tail(u, p$shape1, p$shape2))
    },
    moments = function(p) finite_moments(),
    start = function(x) {
      c(mean(x), 1 - mean(x)) * max(mean(x) * (1 - mean(x)) / stats::var(x) - 1, 0.1)
    }
  ),
  pareto = new_law(
    lower = c(shape = 0, scale = 0),
    support = function(p) list(0, Inf),
    log_density = function(x, p) node(log(p$shape / p$scale) - (p$shape + 1) * log1p(x / p$scale)),
    log_tail = function(x, p) node(-p$shape * log1p(x / p$scale)),
    quantile = function(s, p) node(p$scale * expm1(-log(s) / p$shape)),
    mean = function(p) node(p$scale / (p$shape - 1)),
    limited_mean = function(u, p) node(p$scale * exp_integral(1 - p$shape, log1p(u / p$scale))),
    moments = function(p) finite_moments(p$shape, 0),
    start = function(x) c(2, 1) * c(1, max(stats::median(x) / (sqrt(2) - 1), mean(x) / 100))
  ),
  pareto1 = new_law(
    lower = c(shape = 0, min = 0),
    support = function(p) list(p$min, Inf),
    edges = "min",
    threshold = "min",
    log_density = function(x, p) node(log(p$shape / p$min) - (p$shape + 1) * log(x / p$min)),
    log_tail = function(x, p) node(-p$shape * log(x / p$min)),
    quantile = function(s, p) node(p$min * exp(-log(s) / p$shape)),
    mean = function(p) node(p$shape * p$min / (p$shape - 1)),
    limited_mean = function(u, p) node(p$min * (1 + exp_integral(1 - p$shape, log(u / p$min)))),
    moments = function(p) finite_moments(p$shape, 0),
    start = function(x) c(1 / mean(log(x / min(x))), min(x))
  ),
  burr = new_law(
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
    limited_mean = function(u, p) burr_limited_mean(u, p),
    moments = function(p) finite_moments(node_mul(p$shape1, p$shape2), 0),
    start = function(x) c(1, pi / sqrt(3) / stats::sd(log(x)), stats::median(x))
  ),
  gpd = new_law(
    lower = c(loc = -Inf, scale = 0, shape = -Inf),
    support = function(p) list(p$loc, if_less(p$shape, 0, node(p$loc - p$scale / p$shape), Inf)),
    edges = c("loc", "scale", "shape"),
    threshold = "loc",
    log_density = function(x, p) node((1 + p$shape) * gpd_log_tail(x, p) - log(p$scale)),
    log_tail = function(x, p) gpd_log_tail(x, p),
    quantile = function(s, p) node(p$loc - p$scale * log(s) * exprel(-p$shape * log(s))),
    mean = function(p) node(p$loc + p$scale / (1 - p$shape)),
    limited_mean = function(u, p) {
      node(p$loc + p$scale * exp_integral(p$shape - 1, -gpd_log_tail(u, p)))
    },
    moments = function(p) {
      finite_moments(
        if_less(0, p$shape, node(1 / p$shape), Inf),
        by_sign(p$shape, Inf, node(1 / p$scale), 0)
      )
    },
    start = function(x) c(min(x), max(stats::median(x - min(x)), mean(x - min(x)) / 100), 0.25)
  ),
  invgauss = new_law(
    lower = c(mean = 0, shape = 0),
    support = function(p) list(0, Inf),
    open = TRUE,
    log_density = function(x, p) {
      node(0.5 * (log(p$shape / (2 * pi)) - 3 * log(x) - p$shape * (x / p$mean - 1)^2 / x))
    },
    log_tail = function(x, p) {
      parts <- invgauss_parts(x, p)
      node(parts$main + log(-expm1(parts$mirrored - parts$main)))
    },
    quantile = function(s, p) {
      node(p$mean * exp(tabulated("log_invgauss_quantile", s, list(shape = p$shape / p$mean))))
    },
    shapes = c("mean", "shape"),
    reach = tabulated_reach,
    mean = function(p) p$mean,
    limited_mean = function(u, p) {
      parts <- invgauss_parts(u, p)
      node(u * exp(parts$main) - p$mean * expm1(parts$main) - (u + p$mean) * exp(parts$mirrored))
    },
    moments = function(p) finite_moments(exponential = node(0.5 * p$shape / p$mean^2)),
    start = function(x) c(mean(x), 1 / mean(1 / x - 1 / mean(x)))
  ),
  pois = new_law(
    lower = c(lambda = 0),
    support = function(p) list(0, Inf),
    log_density = function(x, p) node(x * log(p$lambda) - p$lambda - lgamma(x + 1)),
    log_tail = function(x, p) apply_op("log_gamma_head", list(p$lambda, node_add(x, 1))),
    quantile = function(s, p) count_quantile("pois", s, p),
    atoms = function(p) count_atoms(stats::qpois, stats::dpois, lambda = p$lambda),
    mean = function(p) p$lambda,
    limited_mean = function(u, p) {
      node(p$lambda * gamma_tail(p$lambda, u) + u * gamma_head(p$lambda, u + 1))
    },
    moments = function(p) finite_moments(),
    start = function(x) mean(x)
  ),
  nbinom = new_law(
    lower = c(size = 0, mu = 0),
    support = function(p) list(0, Inf),
    log_density = function(x, p) {
      node(x * log(p$mu) - lgamma(x + 1) + log_gamma_mixture(x, p$mu, p$size))
    },
    log_tail = function(x, p) {
      apply_op("log_beta_tail", node(list(p$size / (p$size + p$mu), p$size, x + 1)))
    },
    quantile = function(s, p) count_quantile("nbinom", s, p),
    atoms = function(p) count_atoms(stats::qnbinom, stats::dnbinom, size = p$size, mu = p$mu),
    mean = function(p) p$mu,
    limited_mean = function(u, p) {
      below <- node(p$mu * beta_tail(p$mu / (p$size + p$mu), u, p$size + 1))
      node(below + u * beta_tail(p$size / (p$size + p$mu), p$size, u + 1))
    },
    moments = function(p) finite_moments(exponential = node(log1p(p$size / p$mu))),
    start = function(x) c(mean(x)^2 / max(stats::var(x) - mean(x), mean(x) / 10), mean(x))
  ),
  binom = new_law(
    lower = c(size = 0, prob = 0),
    upper = c(prob = 1),
    whole = "size",
    support = function(p) list(0, p$size),
    log_density = function(x, p) {
      if (is_number(p$size, 1)) {
        return(node(log(ifelse(x == 1, p$prob, 1 - p$prob))))
      }
      ways <- node(lgamma(p$size + 1) - lgamma(x + 1) - lgamma(p$size - x + 1))
      node(ways + x * log(p$prob) + (p$size - x) * log1p(-p$prob))
    },
    log_tail = function(x, p) {
      if_less(x, p$size, log_binomial_tail(x, p$size, p$prob), -Inf)
    },
    quantile = function(s, p) count_quantile("binom", s, p),
    atoms = function(p) count_atoms(stats::qbinom, stats::dbinom, size = p$size, prob = p$prob),
    mean = function(p) node_mul(p$size, p$prob),
    limited_mean = function(u, p) {
      below <- beta_tail(p$prob, u, node_sub(p$size, u))
      node(p$size * p$prob * below + u * exp(log_binomial_tail(u, p$size, p$prob)))
    },
    moments = function(p) finite_moments(),
    start = function(x) c(max(x), min(mean(x) / max(x), 0.99))
  ),
  student = new_law(
    lower = c(mean = -Inf, sd = 0, df = 2),
    support = function(p) list(-Inf, Inf),
    log_density = function(x, p) node(log_student((x - p$mean) / p$sd, p$df) - log(p$sd)),
    log_tail = function(x, p) log_student_tail(node((x - p$mean) / p$sd), p$df),
    quantile = function(s, p) node(p$mean + p$sd * tabulated("student_quantile", s, p["df"])),
    shapes = "df",
    reach = tabulated_reach,
    mean = function(p) p$mean,
    limited_mean = function(u, p) {
      z <- node((u - p$mean) / p$sd)
      beyond <- node((p$df - 2 + z^2) / (p$df - 1) * exp(log_student(z, p$df)))
      node(p$mean - p$sd * (beyond - z * exp(log_student_tail(z, p$df))))
    },
    moments = function(p) finite_moments(p$df, 0, p$df, 0),
    start = function(x) c(mean_and_sd(x), 8)
  )
)

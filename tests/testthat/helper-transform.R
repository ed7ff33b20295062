# Random problems for the transform solver, with answers that are found without the package. Each
# generator gives a `model`, its `coef`, a `functional`, the start `x0`, and `truth(p)` as a
# function of the list of parameters. bench/transform-errors.R runs many more of them.

one_of <- function(...) list(...)[[sample.int(...length(), 1)]]

transform_case <- function(model, coef, functional, truth, x0 = NULL, ...) {
  list(
    model = model,
    coef = coef,
    functional = functional,
    truth = truth,
    x0 = x0,
    more = list(...)
  )
}

precise_integral <- function(f, from, to) {
  stats::integrate(f, from, to, rel.tol = 1e-11, abs.tol = 0, subdivisions = 5000)$value
}

# A random question about `state`, given `law(p)` with its tail `above(x)`, its mean `excess(x)` if
# that is known, and a `range` that holds its quantiles.
random_question <- function(model, coef, law, state, horizon, x0 = NULL, rarest = 1e-7, ...) {
  at <- law(as.list(coef))
  quantile <- function(law, tail) {
    if (law$above(law$range[[1]]) <= tail) {
      return(law$range[[1]])
    }
    gap <- function(x) log(max(law$above(x), 1e-300)) - log(tail)
    root <- stats::uniroot(gap, law$range, tol = 1e-300, extendInt = "downX", maxiter = 2000)
    root$root
  }
  tail <- one_of(log_uniform(rarest, 0.1), stats::runif(1, 0.01, 0.95))
  kinds <- c("probability", "quantile", if (!is.null(at$excess)) c("excess", "layer", "shortfall"))
  kind <- sample(kinds, 1)
  level <- signif(quantile(at, tail * at$above(at$range[[1]])), 6)
  if (!is.null(at$kinks) && stats::runif(1) < 0.5) {
    level <- sample(at$kinks, 1)
  }
  width <- signif(quantile(at, at$above(level) / 3) - level, 3) + 1e-3 * abs(level)
  formula <- function(expr) {
    rlang::new_formula(NULL, do.call(substitute, list(expr, list(y = state, k = level, w = width))))
  }
  asked <- switch(
    kind,
    probability = list(probability(formula(quote(y > k)), horizon), function(x) x$above(level)),
    excess = list(expected_value(formula(quote(pmax(y - k, 0))), horizon), function(x) {
      x$excess(level)
    }),
    layer = list(expected_value(formula(quote(pmin(pmax(y - k, 0), w))), horizon), function(x) {
      x$excess(level) - x$excess(level + width)
    }),
    quantile = list(value_at_risk(formula(quote(y)), 1 - tail, horizon), function(x) {
      quantile(x, 1 - (1 - tail))
    }),
    shortfall = list(expected_shortfall(formula(quote(y)), 1 - tail, horizon), function(x) {
      q <- quantile(x, 1 - (1 - tail))
      q + x$excess(q) / (1 - (1 - tail))
    })
  )
  transform_case(model, coef, asked[[1]], function(p) asked[[2]](law(p)), x0, ...)
}

# The counts `n` that matter, and their probabilities `w`.
poisson_counts <- function(mean) {
  n <- seq(stats::qpois(1e-30, mean), stats::qpois(1e-30, mean, lower.tail = FALSE) + 5)
  list(n = n, w = stats::dpois(n, mean))
}

gamma_mixture <- function(w, shape, rate) {
  above <- function(x, more = 0) {
    stats::pgamma(x * rate, shape + more, lower.tail = FALSE) * (shape > 0)
  }
  list(
    above = function(x) sum(w * above(x)),
    excess = function(x) sum(w * (shape / rate * above(x, 1) - x * above(x))),
    range = c(0, 2 * (max(shape) + 50) / rate)
  )
}

normal_mixture <- function(w, mean, sd) {
  above <- function(x) stats::pnorm(x, mean, sd, lower.tail = FALSE)
  list(
    above = function(x) sum(w * above(x)),
    excess = function(x) sum(w * ((mean - x) * above(x) + sd * stats::dnorm((x - mean) / sd))),
    range = range(mean - 12 * sd, mean + 12 * sd)
  )
}

lognormal_mixture <- function(w, mean, sd) {
  above <- function(x, shift = 0) stats::plnorm(x, mean + shift, sd, lower.tail = FALSE)
  list(
    above = function(x) sum(w * above(x)),
    excess = function(x) sum(w * (exp(mean + sd^2 / 2) * above(x, sd^2) - x * above(x))),
    range = c(0, exp(max(mean + 8 * sd)))
  )
}

# The function with this Laplace transform, by the fixed Talbot contour (Abate and Valko 2004).
talbot <- function(transform, x, count = 22) {
  angle <- seq_len(count - 1) * pi / count
  r <- 2 * count / (5 * x)
  s <- r * c(1, angle * (1 / tan(angle) + 1i))
  weight <- c(0.5, 1 + 1i * (angle + (angle / tan(angle) - 1) / tan(angle)))
  r / count * sum(Re(exp(x * s) * transform(s) * weight))
}

# The Laplace transform of the Lomax tail, as a gamma mixture of exponentials. The ray of
# integration turns away from the pole at -s.
lomax_tail_transform <- function(s, shape, scale) {
  v <- exp(seq(-80, 6, by = 0.04))
  vapply(s, FUN.VALUE = 0i, function(s) {
    g <- v * exp(1i * Arg(s) / 4)
    0.04 * sum(g^shape * exp(-g) / (g / scale + s)) / gamma(shape)
  })
}

heston_transform <- function(s, p, v, years) {
  b <- p$kappa - p$rho * p$xi * s
  d <- sqrt(b^2 + p$xi^2 * (s - s^2))
  g <- (b - d) / (b + d)
  e <- exp(-d * years)
  level <- p$kappa * p$theta * ((b - d) * years - 2 * log((1 - g * e) / (1 - g)))
  exp((level + v * (b - d) * (1 - e) / (1 - g * e)) / p$xi^2)
}

# A call on a forward of 1 by Lewis's integral, from the moment function of its logarithm.
lewis_call <- function(moment, strike) {
  inner <- function(u) Re(strike^(-1i * u) * moment(0.5 + 1i * u)) / (u^2 + 0.25)
  ends <- c(0, 2^(0:13))
  parts <- mapply(from = ends[-15], to = ends[-1], function(from, to) {
    stats::integrate(inner, from, to, rel.tol = 1e-11, abs.tol = 1e-14, subdivisions = 5000)$value
  })
  1 - sqrt(strike) / pi * sum(parts)
}

transform_generators <- list(
  gamma_claims = function() {
    coef <- c(
      lambda = log_uniform(0.01, 1e6),
      shape = log_uniform(0.1, 50),
      rate = log_uniform(1e-8, 1e4)
    )
    horizon <- one_of(1, log_uniform(0.1, 1))
    law <- function(p) {
      counts <- poisson_counts(p$lambda * horizon)
      gamma_mixture(counts$w, counts$n * p$shape, p$rate)
    }
    random_question(risk_model("gamma"), coef, law, quote(loss), horizon)
  },
  mixed_counts = function() {
    coef <- c(
      lambda = log_uniform(0.1, 100),
      rate = log_uniform(1e-6, 100),
      size = log_uniform(0.5, 50)
    )
    horizon <- one_of(1, 3, 0.4, 1.5)
    law <- function(p) {
      n <- 0:stats::qnbinom(1e-25, p$size, mu = p$lambda * horizon, lower.tail = FALSE)
      whole <- floor(horizon)
      w <- if (whole > 0) stats::dnbinom(n, whole * p$size, mu = whole * p$lambda) else n == 0
      if (horizon > whole) {
        part <- stats::dnbinom(n, p$size, mu = (horizon - whole) * p$lambda)
        w <- utils::tail(stats::filter(c(0 * n, w), part, sides = 1), length(n))
      }
      gamma_mixture(as.vector(w), n, p$rate)
    }
    random_question(risk_model("exp", counts = "nbinom"), coef, law, quote(loss), horizon)
  },
  # A capped exponential claim is an exponential one, less another that starts at the cap, plus an
  # atom there. So the sum is a signed mixture of shifted gamma laws.
  capped_claims = function() {
    unit <- 2^sample(-20:20, 1)
    coef <- c(lambda = log_uniform(0.2, 6), rate = log_uniform(0.3, 3) / unit)
    law <- function(p) {
      grid <- expand.grid(n = 0:45, less = 0:28, atoms = 0:28)
      capped <- p$lambda * exp(-p$rate * unit)
      w <- stats::dpois(grid$n, p$lambda) *
        (-capped)^grid$less /
        factorial(grid$less) *
        capped^grid$atoms /
        factorial(grid$atoms)
      w <- tapply(w, list(grid$n + grid$less, grid$less + grid$atoms), sum, default = 0)
      shape <- row(w) - 1
      shift <- (col(w) - 1) * unit
      above <- function(x, more = 0) {
        ifelse(
          shape > 0,
          stats::pgamma((x - shift) * p$rate, shape + more, lower.tail = FALSE),
          shift > x
        )
      }
      list(
        above = function(x) sum(w * above(x)),
        kinks = unit * 1:3,
        range = c(0, 30 * unit),
        excess = function(x) sum(w * (shape / p$rate * above(x, 1) + (shift - x) * above(x)))
      )
    }
    model <- risk_model("exp", retained = rlang::new_formula(NULL, bquote(pmin(z, .(unit)))))
    random_question(model, coef, law, quote(loss), 1, rarest = 1e-3)
  },
  heavy_claims = function() {
    coef <- c(
      lambda = log_uniform(0.05, 3),
      shape = log_uniform(0.6, 3),
      scale = log_uniform(1e-3, 1e7)
    )
    law <- function(p) {
      transform <- function(s) {
        (1 - exp(-p$lambda * s * lomax_tail_transform(s, p$shape, p$scale))) / s
      }
      list(
        above = function(x) if (x > 0) talbot(transform, x) else -expm1(-p$lambda),
        range = c(0, 1e3 * p$scale)
      )
    }
    random_question(risk_model("pareto"), coef, law, quote(loss), 1, rarest = 1e-3)
  },
  layered_claims = function() {
    coef <- c(lambda = log_uniform(1, 1e4), rate = log_uniform(0.3, 2))
    floor <- one_of(1, 4, 7)
    law <- function(p) {
      counts <- poisson_counts(p$lambda * exp(-p$rate * floor))
      gamma_mixture(counts$w, counts$n, p$rate / 0.3)
    }
    model <- risk_model(
      "exp",
      retained = rlang::new_formula(NULL, bquote(0.3 * pmax(z - .(floor), 0)))
    )
    random_question(model, coef, law, quote(loss), 1)
  },
  counted_claims = function() {
    coef <- c(lambda = log_uniform(0.1, 300), m = log_uniform(0.3, 10))
    level <- round(coef[["lambda"]] * coef[["m"]] * stats::runif(1, 0.9, 1.4))
    truth <- function(p) {
      counts <- poisson_counts(p$lambda)
      sum(counts$w * stats::ppois(level, counts$n * p$m, lower.tail = FALSE))
    }
    transform_case(risk_model(~ pois(m)), coef, probability(~ loss > level, 1), truth)
  },
  diffusing_surplus = function() {
    unit <- log_uniform(1e-3, 1e6)
    coef <- c(
      lambda = log_uniform(0.1, 1e3),
      mean = unit,
      sd = unit * log_uniform(0.01, 1),
      sigma = unit * log_uniform(0.05, 5)
    )
    premium <- 1.2 * coef[["lambda"]] * unit
    law <- function(p) {
      counts <- poisson_counts(2 * p$lambda)
      normal_mixture(
        counts$w,
        unit + 2 * premium - counts$n * p$mean,
        sqrt(2 * p$sigma^2 + counts$n * p$sd^2)
      )
    }
    model <- risk_model("norm", premium = premium, diffusion = TRUE)
    random_question(model, coef, law, quote(x), 2, x0 = unit)
  },
  draws = function() {
    drawn <- one_of(
      list(
        "lnorm",
        c(meanlog = stats::runif(1, -20, 20), sdlog = log_uniform(0.01, 4)),
        function(p) lognormal_mixture(1, p$meanlog, p$sdlog)
      ),
      list("gamma", c(shape = log_uniform(0.1, 1e3), rate = log_uniform(1e-8, 1e8)), function(p) {
        gamma_mixture(1, p$shape, p$rate)
      }),
      list("norm", c(mean = stats::rnorm(1, 0, 100), sd = log_uniform(0.1, 1e6)), function(p) {
        normal_mixture(1, p$mean, p$sd)
      }),
      list("pareto", c(shape = log_uniform(1.05, 9), scale = log_uniform(1e-6, 1e9)), function(p) {
        above <- function(x) (1 + x / p$scale)^-p$shape
        list(
          above = above,
          excess = function(x) above(x) * (x + p$scale) / (p$shape - 1),
          range = c(0, p$scale)
        )
      })
    )
    random_question(iid_model(drawn[[1]]), drawn[[2]], drawn[[3]], quote(x), NULL, rarest = 1e-12)
  },
  merton = function() {
    coef <- c(
      mu = stats::rnorm(1, 0, 0.1),
      sigma = log_uniform(0.02, 1.5),
      lambda = log_uniform(0.01, 50),
      meanlog = stats::rnorm(1, 0, 0.1),
      sdlog = log_uniform(0.005, 0.4)
    )
    horizon <- log_uniform(1 / 365, 10)
    x0 <- log_uniform(1e-3, 1e6)
    law <- function(p) {
      counts <- poisson_counts(p$lambda * horizon)
      mean <- log(x0) + (p$mu - p$sigma^2 / 2) * horizon + counts$n * p$meanlog
      lognormal_mixture(counts$w, mean, sqrt(p$sigma^2 * horizon + counts$n * p$sdlog^2))
    }
    random_question(merton_model(), coef, law, quote(x), horizon, x0)
  },
  heston = function() {
    coef <- c(
      mu = 0.1,
      kappa = log_uniform(0.2, 8),
      theta = log_uniform(0.02, 0.3),
      xi = log_uniform(0.05, 1.5),
      rho = stats::runif(1, -0.9, 0.5)
    )
    years <- log_uniform(0.05, 15)
    v <- log_uniform(0.02, 0.3)
    strike <- 100 * exp(0.03 * years + stats::runif(1, -2, 1.5) * sqrt(v * min(years, 3)) / 2)
    truth <- function(p) {
      100 *
        lewis_call(function(s) heston_transform(s, p, v, years), strike / 100 * exp(-0.03 * years))
    }
    transform_case(
      heston_model(),
      coef,
      european_option(strike, years, 0.03),
      truth,
      c(x = 100, v = v)
    )
  },
  square_root = function() {
    coef <- c(
      kappa = log_uniform(0.1, 5),
      mu = log_uniform(0.02, 0.1),
      sigma = log_uniform(0.03, 0.2)
    )
    horizon <- log_uniform(0.2, 30)
    x0 <- log_uniform(0.005, 0.1)
    law <- function(p) {
      rate <- 2 * p$kappa / (p$sigma^2 * -expm1(-p$kappa * horizon))
      counts <- poisson_counts(rate * x0 * exp(-p$kappa * horizon))
      gamma_mixture(counts$w, 2 * p$kappa * p$mu / p$sigma^2 + counts$n, rate)
    }
    bond <- function(p) {
      h <- sqrt(p$kappa^2 + 2 * p$sigma^2)
      bottom <- 2 * h + (p$kappa + h) * expm1(h * horizon)
      power <- 2 * p$kappa * p$mu / p$sigma^2
      (2 * h * exp((p$kappa + h) * horizon / 2) / bottom)^power *
        exp(-2 * expm1(h * horizon) / bottom * x0)
    }
    if (stats::runif(1) < 0.4) {
      return(transform_case(cir_model(), coef, bond_price(horizon), bond, x0))
    }
    random_question(cir_model(), coef, law, quote(x), horizon, x0)
  },
  gaussian_factors = function() {
    coef <- c(
      a = log_uniform(0.01, 50),
      b = log_uniform(0.01, 5),
      s = log_uniform(0.01, 1e4),
      r = log_uniform(0.01, 1e4),
      rho = stats::runif(1, -0.9, 0.9)
    )
    horizon <- log_uniform(0.1, 10)
    law <- function(p) {
      decay <- function(rate) -expm1(-rate * horizon) / rate
      variance <- p$s^2 *
        decay(2 * p$a) +
        4 * p$r^2 * decay(2 * p$b) -
        4 * p$rho * p$s * p$r * decay(p$a + p$b)
      normal_mixture(1, 3 * exp(-p$a * horizon) - 2 * exp(-p$b * horizon), sqrt(variance))
    }
    model <- sde_model(list(x ~ -a * x, v ~ -b * v), list(x ~ s, v ~ r), correlation = ~rho)
    random_question(model, coef, law, quote(x - 2 * v), horizon, c(x = 3, v = 1))
  },
  gamma_process = function() {
    coef <- c(a = log_uniform(1, 30), b = log_uniform(1e-3, 1e3))
    horizon <- log_uniform(1, 5)
    law <- function(p) gamma_mixture(1, p$a * horizon, p$b)
    model <- sde_model(~ a / b, ~0, levy_jumps(~ a * exp(-b * z) / z, support = c(0, Inf)))
    random_question(model, coef, law, quote(x), horizon, 0)
  },
  # With exponential claims, ruin is a sum of exponentials at the roots of Lundberg's equation.
  ruin = function() {
    unit <- log_uniform(1e-3, 1e7)
    diffuses <- stats::runif(1) < 0.5
    coef <- c(lambda = log_uniform(0.1, 1e4), rate = 1 / unit)
    premium <- coef[["lambda"]] * unit * (1 + log_uniform(0.01, 2))
    coef <- c(coef, sigma = if (diffuses) sqrt(coef[["lambda"]]) * unit * log_uniform(0.03, 10))
    ruin <- function(p, u) {
      if (!diffuses) {
        return(p$lambda / (premium * p$rate) * exp((p$lambda / premium - p$rate) * u))
      }
      half <- p$sigma^2 / 2
      middle <- premium + half * p$rate
      root <- middle + sqrt(middle^2 - 4 * half * (premium * p$rate - p$lambda))
      r <- c(2 * (premium * p$rate - p$lambda) / root, root / (2 * half))
      sum((p$rate - r) / p$rate * rev(r) / (rev(r) - r) * exp(-r * u))
    }
    capital <- function(p, prob) {
      gap <- function(u) log(ruin(p, u) / prob + 1e-300)
      if (gap(0) < 0) 0 else stats::uniroot(gap, c(0, unit), tol = 1e-300, extendInt = "downX")$root
    }
    prob <- log_uniform(1e-8, 0.3)
    model <- risk_model("exp", premium = premium, diffusion = diffuses)
    if (stats::runif(1) < 0.4) {
      return(transform_case(model, coef, required_capital(prob, Inf), function(p) {
        capital(p, 1 - (1 - prob))
      }))
    }
    x0 <- one_of(capital(as.list(coef), prob), unit * log_uniform(1e-3, 10))
    transform_case(model, coef, ruin_probability(Inf), function(p) ruin(p, x0), x0)
  }
)

# The solver's answer to a case, beside the truth. The gradient's error is in elasticities, as a
# share of the largest.
solve_transform_case <- function(case, ...) {
  fit <- as_fit(case$model, case$coef)
  answer <- mc_error(fit, case$functional, x0 = case$x0, solver = "transform", ...)
  table <- as.data.frame(answer)
  at <- function(k, step) case$truth(as.list(case$coef * (1 + step * (seq_along(case$coef) == k))))
  exact <- vapply(seq_along(case$coef), function(k) (at(k, 1e-6) - at(k, -1e-6)) / 2e-6, 0)
  found <- answer$gradient[1, names(case$coef)] * case$coef
  truth <- case$truth(as.list(case$coef))
  list(
    estimate = table$estimate,
    truth = truth,
    bias = table$grid_bias,
    gradient_error = max(abs(found - exact)) / max(abs(exact), 0.01 * abs(truth), 1e-300)
  )
}

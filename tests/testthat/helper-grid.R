# Random problems with one state, whose answers are known without the package. bench/grid-errors.R
# runs many of them. Each has a `model`, its `coef`, a `functional`, a start `x0`, and the `truth`
# as a function of the coefficients.

grid_problem <- function(model, coef, functional, x0, truth) mget(names(formals()))

draw_scale <- function(low, high) exp(runif(1, log(low), log(high)))

exact_integral <- function(f, low, high, parts = 8) {
  ends <- seq(low, high, length.out = parts + 1)
  sum(vapply(seq_len(parts), FUN.VALUE = 0, function(k) {
    integrate(
      f,
      ends[[k]],
      ends[[k + 1]],
      rel.tol = 1e-12,
      abs.tol = 0,
      stop.on.error = FALSE
    )$value
  }))
}

exact_root <- function(f, range) {
  uniroot(f, range, tol = 1e-14 * diff(range), extendInt = "yes")$root
}

# The mean of pmax(sign * (exp(y) - strike), 0) for a normal y.
lognormal_option <- function(mean, sd, strike, sign = 1) {
  d <- (mean - log(strike)) / sd
  sign * (exp(mean + sd^2 / 2) * pnorm(sign * (d + sd)) - strike * pnorm(sign * d))
}

normal_excess <- function(mean, sd, level) {
  sd * dnorm((mean - level) / sd) + (mean - level) * pnorm((mean - level) / sd)
}

# The probability that Brownian motion falls by `gap` within `horizon`.
brownian_fall <- function(gap, mu, sigma, horizon) {
  sd <- sigma * sqrt(horizon)
  pnorm((-gap - mu * horizon) / sd) +
    exp(-2 * mu * gap / sigma^2 + pnorm((mu * horizon - gap) / sd, log.p = TRUE))
}

# Ruin under gamma claims, by Seal's formula.
gamma_ruin <- function(u, lambda, rate, premium, horizon, shape = 1) {
  n <- 0:(30 + ceiling(2 * (lambda * horizon + rate * u / shape)))
  a <- n * shape
  above <- function(x, t) sum(dpois(n, lambda * t) * pgamma(x, a, rate, lower.tail = FALSE))
  density <- function(x, t) sum(dpois(n, lambda * t) * dgamma(x, a, rate))
  survives <- function(t) {
    x <- premium * t
    sum(dpois(n, lambda * t) * (pgamma(x, a, rate) - a / (rate * x) * pgamma(x, a + 1, rate)))
  }
  returns <- function(s) premium * density(u + premium * s, s) * survives(horizon - s)
  above(u + premium * horizon, horizon) + exact_integral(Vectorize(returns), 0, horizon, 2)
}

grid_problems <- list(
  gbm_option = function() {
    x0 <- draw_scale(1e-3, 1e6)
    horizon <- draw_scale(0.01, 20)
    sigma <- draw_scale(0.03, 1)
    strike <- x0 * exp(runif(1, -3, 4) * sigma * sqrt(horizon))
    type <- sample(c("call", "put"), 1)
    grid_problem(
      gbm_model(),
      c(mu = 0.1, sigma = sigma),
      european_option(strike, horizon, 0.03, type),
      x0,
      function(p) {
        mean <- log(x0) + (0.03 - p$sigma^2 / 2) * horizon
        exp(-0.03 * horizon) *
          lognormal_option(mean, p$sigma * sqrt(horizon), strike, if (type == "call") 1 else -1)
      }
    )
  },
  gbm_barrier = function() {
    horizon <- draw_scale(0.05, 5)
    sigma <- draw_scale(0.05, 0.8)
    sd <- sigma * sqrt(horizon)
    knock <- sample(c("down-out", "down-in", "up-out", "up-in"), 1)
    sign <- if (startsWith(knock, "up")) 1 else -1
    gap <- sign * sd * draw_scale(0.05, 2.5)
    strike <- 100 * exp(min(runif(1, -1.5, 1.5) * sd, if (sign > 0) gap - sd / 5))
    functional <- barrier_option(strike, 100 * exp(gap), horizon, 0.04, knock)
    grid_problem(gbm_model(), c(mu = 0, sigma = sigma), functional, 100, function(p) {
      paid <- function(y) {
        hit <- exp(pmin(-2 * gap * (gap - y) / (p$sigma^2 * horizon), 0))
        (100 * exp(y) - strike) *
          dnorm(y, (0.04 - p$sigma^2 / 2) * horizon, p$sigma * sqrt(horizon)) *
          if (endsWith(knock, "in")) hit else 1 - hit
      }
      ends <- sort(c(log(strike / 100), max(gap, log(strike / 100)), 14 * sd + 0.04 * horizon))
      exp(-0.04 * horizon) *
        (exact_integral(paid, ends[[1]], ends[[2]]) + exact_integral(paid, ends[[2]], ends[[3]]))
    })
  },
  brownian_ruin = function() {
    sigma <- draw_scale(1e-4, 1e4)
    horizon <- draw_scale(0.01, 100)
    gap <- sigma * sqrt(horizon) * draw_scale(0.02, 6)
    barrier <- rnorm(1) * 10 * sigma
    coef <- c(mu = sigma / sqrt(horizon) * runif(1, -3, 2), sigma = sigma)
    grid_problem(
      brownian_model(),
      coef,
      ruin_probability(horizon, barrier),
      barrier + gap,
      function(p) {
        brownian_fall(gap, p$mu, p$sigma, horizon)
      }
    )
  },
  exit_time = function() {
    width <- draw_scale(0.01, 100)
    x0 <- width * runif(1, 0.02, 0.98)
    horizon <- width^2 * draw_scale(0.05, 1e3)
    functional <- expected_value(~t, horizon, until = ~ x < 0 | x > width)
    grid_problem(
      brownian_model(),
      c(mu = runif(1, -4, 4) / width, sigma = draw_scale(0.7, 2)),
      functional,
      x0,
      function(p) {
        tilt <- p$mu / p$sigma^2
        wave <- seq_len(400) * pi / width
        decay <- p$sigma^2 * (tilt^2 + wave^2) / 2
        weight <- 2 /
          width *
          sin(wave * x0) *
          exp(-tilt * x0) *
          wave *
          (1 - cos(wave * width) * exp(tilt * width)) /
          (tilt^2 + wave^2)
        (width * expm1(-2 * tilt * x0) / expm1(-2 * tilt * width) - x0) /
          p$mu -
          sum(weight * exp(-decay * horizon) / decay)
      }
    )
  },
  ou_tail = function() {
    coef <- c(kappa = draw_scale(0.05, 2000), mu = rnorm(1, 0, 3), sigma = draw_scale(0.01, 10))
    horizon <- draw_scale(0.05, 30)
    x0 <- coef[["mu"]] + rnorm(1, 0, 2) * coef[["sigma"]] / sqrt(coef[["kappa"]])
    prob <- sample(c(1e-6, 0.01, 0.3, 0.9, 0.995, 1 - 1e-6), 1)
    is_shortfall <- runif(1) < 0.5
    functional <- (if (is_shortfall) expected_shortfall else value_at_risk)(~x, prob, horizon)
    grid_problem(ou_model(), coef, functional, x0, function(p) {
      sd <- p$sigma * sqrt(-expm1(-2 * p$kappa * horizon) / (2 * p$kappa))
      p$mu +
        (x0 - p$mu) * exp(-p$kappa * horizon) +
        sd * if (is_shortfall) dnorm(qnorm(prob)) / (1 - prob) else qnorm(prob)
    })
  },
  cir_bond = function() {
    coef <- c(
      kappa = draw_scale(0.05, 5),
      mu = draw_scale(0.005, 0.1),
      sigma = draw_scale(0.02, 0.6)
    )
    horizon <- draw_scale(0.2, 30)
    x0 <- draw_scale(1e-4, 0.15)
    grid_problem(cir_model(), coef, bond_price(horizon), x0, function(p) {
      root <- sqrt(p$kappa^2 + 2 * p$sigma^2)
      below <- (root + p$kappa) * -expm1(-root * horizon) + 2 * root * exp(-root * horizon)
      level <- 2 *
        p$kappa *
        p$mu /
        p$sigma^2 *
        (log(2 * root / below) + (p$kappa - root) * horizon / 2)
      exp(level + 2 * expm1(-root * horizon) / below * x0)
    })
  },
  cir_probability = function() {
    coef <- c(kappa = draw_scale(0.1, 5), mu = draw_scale(0.01, 0.1), sigma = draw_scale(0.08, 0.8))
    horizon <- draw_scale(0.1, 10)
    x0 <- draw_scale(0.003, 0.1)
    scale <- function(p) p[["sigma"]]^2 * -expm1(-p[["kappa"]] * horizon) / (4 * p[["kappa"]])
    level <- draw_scale(0.3, 2) *
      (coef[["mu"]] + (x0 - coef[["mu"]]) * exp(-coef[["kappa"]] * horizon))
    grid_problem(cir_model(), coef, probability(~ x > level, horizon), x0, function(p) {
      n <- 0:3000
      count <- dpois(n, x0 * exp(-p$kappa * horizon) / scale(p) / 2)
      sum(
        count * pchisq(level / scale(p), 4 * p$kappa * p$mu / p$sigma^2 + 2 * n, lower.tail = FALSE)
      )
    })
  },
  absorbed = function() {
    horizon <- draw_scale(0.5, 20)
    cap <- draw_scale(30, 300)
    functional <- expected_value(~ ifelse(x > 0, pmin(x, cap), 40), horizon)
    grid_problem(
      sde_model(~ 0 * x, ~ s * sqrt(x)),
      c(s = draw_scale(1, 8)),
      functional,
      100,
      function(p) {
        size <- p$s^2 * horizon / 2
        n <- 1:2000
        capped <- size *
          n *
          pgamma(cap / size, n + 1) +
          cap * pgamma(cap / size, n, lower.tail = FALSE)
        40 * dpois(0, 100 / size) + sum(dpois(n, 100 / size) * capped)
      }
    )
  },
  seasonal = function() {
    horizon <- draw_scale(0.3, 8)
    level <- rnorm(1)
    when <- runif(1, 0.1, 0.9) * horizon
    drift <- eval(bquote(~ a * sin(2 * pi * t) + b * 365 * (abs(t - .(when)) < 1 / 730)))
    coef <- c(a = rnorm(1, 0, 2), b = rnorm(1), s = draw_scale(0.3, 2))
    grid_problem(
      sde_model(drift, ~ s * exp(-t / 4)),
      coef,
      expected_value(~ pmax(x - level, 0), horizon),
      0,
      function(p) {
        normal_excess(
          p$a * (1 - cos(2 * pi * horizon)) / (2 * pi) + p$b,
          p$s * sqrt(-2 * expm1(-horizon / 2)),
          level
        )
      }
    )
  },
  running_cost = function() {
    coef <- c(kappa = draw_scale(0.1, 20), mu = rnorm(1), sigma = draw_scale(0.1, 3))
    horizon <- draw_scale(0.2, 100)
    level <- coef[["mu"]] + rnorm(1) * coef[["sigma"]] / sqrt(coef[["kappa"]])
    grid_problem(
      ou_model(),
      coef,
      discounted_cost(~ pmax(x - level, 0), 0.2, horizon),
      0.3,
      function(p) {
        cost <- function(root) {
          t <- root^2
          sd <- p$sigma * sqrt(-expm1(-2 * p$kappa * t) / (2 * p$kappa))
          2 *
            root *
            exp(-0.2 * t) *
            normal_excess(p$mu + (0.3 - p$mu) * exp(-p$kappa * t), sd, level)
        }
        exact_integral(cost, 0, sqrt(horizon), 16)
      }
    )
  },
  maximum = function() {
    horizon <- draw_scale(0.05, 5)
    coef <- c(mu = rnorm(1, 0, 0.2), sigma = draw_scale(0.1, 0.8))
    strike <- 50 * exp(runif(1, -0.5, 2) * coef[["sigma"]] * sqrt(horizon))
    grid_problem(
      gbm_model(),
      coef,
      expected_value(~ pmax(maximum(x) - strike, 0), horizon),
      50,
      function(p) {
        passes <- function(y) 50 * exp(y) * brownian_fall(y, p$sigma^2 / 2 - p$mu, p$sigma, horizon)
        from <- max(log(strike / 50), 0)
        max(50 - strike, 0) +
          exact_integral(passes, from, from + abs(p$mu) * horizon + 14 * p$sigma * sqrt(horizon))
      }
    )
  },
  two_dates = function() {
    times <- sort(runif(2, 0.05, 2))
    barrier <- -runif(1, 0, 2.5)
    functional <- probability(~ minimum(x, times) < barrier, times[[2]] + sample(0:1, 1))
    grid_problem(
      brownian_model(),
      c(mu = rnorm(1, 0, 0.5), sigma = draw_scale(0.6, 2)),
      functional,
      0,
      function(p) {
        sd <- p$sigma * sqrt(c(times[[1]], diff(times)))
        later <- function(y) {
          dnorm(y, p$mu * times[[1]], sd[[1]]) * pnorm(barrier, y + p$mu * diff(times), sd[[2]])
        }
        pnorm(barrier, p$mu * times[[1]], sd[[1]]) +
          exact_integral(later, barrier, barrier + 12 * sd[[2]] + 3)
      }
    )
  },
  merton = function() {
    coef <- c(
      mu = 0,
      sigma = draw_scale(0.05, 0.5),
      lambda = draw_scale(0.05, 100),
      meanlog = 0,
      sdlog = 0
    )
    coef[c("meanlog", "sdlog")] <- c(rnorm(1, 0, 0.15), draw_scale(0.03, 0.4)) /
      sqrt(max(coef[["lambda"]], 1))
    horizon <- draw_scale(0.1, 5)
    strike <- 100 * exp(rnorm(1, 0, 0.25) * sqrt(horizon))
    is_digital <- runif(1) < 0.4
    functional <- (if (is_digital) digital_option else european_option)(strike, horizon, 0.02)
    grid_problem(merton_model(), coef, functional, 100, function(p) {
      n <- 0:1500
      drift <- 0.02 - p$sigma^2 / 2 - p$lambda * expm1(p$meanlog + p$sdlog^2 / 2)
      mean <- log(100) + drift * horizon + n * p$meanlog
      sd <- sqrt(p$sigma^2 * horizon + n * p$sdlog^2)
      paid <- if (is_digital) pnorm(mean, log(strike), sd) else lognormal_option(mean, sd, strike)
      exp(-0.02 * horizon) * sum(dpois(n, p$lambda * horizon) * paid)
    })
  },
  gamma_process = function() {
    horizon <- draw_scale(0.2, 4)
    coef <- c(s = draw_scale(0.05, 1), a = draw_scale(0.5, 10), b = draw_scale(1, 10))
    level <- runif(1, -1, 3) * sqrt((coef[["s"]]^2 + coef[["a"]] / coef[["b"]]^2) * horizon)
    model <- sde_model(~0, ~s, levy_jumps(~ a * exp(-b * z) / z, c(0, Inf)))
    grid_problem(model, coef, expected_value(~ pmax(x - level, 0), horizon), 0, function(p) {
      # By parts, so that the integrand is bounded.
      shift <- p$a / p$b * horizon
      above <- function(y) {
        4 *
          y^3 *
          pgamma(y^4, p$a * horizon, p$b, lower.tail = FALSE) *
          pnorm(y^4 - shift, level, p$s * sqrt(horizon))
      }
      normal_excess(-shift, p$s * sqrt(horizon), level) +
        exact_integral(above, 0, (3 * shift + 50 / p$b)^0.25, 32)
    })
  },
  finite_ruin = function() {
    coef <- c(lambda = draw_scale(0.3, 20), rate = draw_scale(1e-5, 10))
    premium <- runif(1, 0.9, 1.6) * coef[["lambda"]] / coef[["rate"]]
    horizon <- draw_scale(0.3, 40) / coef[["lambda"]]
    u <- draw_scale(0.05, 25) / coef[["rate"]]
    grid_problem(
      risk_model("exp", premium = premium),
      coef,
      ruin_probability(horizon),
      u,
      function(p) {
        gamma_ruin(u, p$lambda, p$rate, premium, horizon)
      }
    )
  },
  busy_ruin = function() {
    coef <- c(lambda = draw_scale(30, 300), shape = draw_scale(0.3, 5), rate = draw_scale(0.01, 1))
    mean <- coef[["shape"]] / coef[["rate"]]
    premium <- runif(1, 1, 1.2) * coef[["lambda"]] * mean
    u <- runif(1, 0.1, 2) * sqrt(coef[["lambda"]] * (1 + 1 / coef[["shape"]])) * mean
    grid_problem(risk_model("gamma", premium = premium), coef, ruin_probability(1), u, function(p) {
      gamma_ruin(u, p$lambda, p$rate, premium, 1, p$shape)
    })
  },
  heavy_ruin = function() {
    coef <- c(lambda = draw_scale(1, 200), shape = runif(1, 1.6, 4), scale = draw_scale(0.1, 100))
    cap <- sample(c(Inf, draw_scale(1, 50) * coef[["scale"]]), 1)
    mean <- function(p) {
      p[["scale"]] * (1 - (1 + cap / p[["scale"]])^(1 - p[["shape"]])) / (p[["shape"]] - 1)
    }
    premium <- runif(1, 1.05, 2) * coef[["lambda"]] * mean(coef)
    model <- risk_model("pareto", premium = premium, retained = eval(bquote(~ pmin(z, .(cap)))))
    # With no capital, ruin depends on the claims only through their mean.
    grid_problem(model, coef, ruin_probability(Inf), 0, function(p) p$lambda * mean(p) / premium)
  },
  cev_absorbed = function() {
    horizon <- draw_scale(1, 10)
    coef <- c(s = draw_scale(0.7, 2), power = runif(1, 0.15, 0.8))
    grid_problem(
      sde_model(~0, ~ s * x^power),
      coef,
      probability(~ x <= 0, horizon),
      1,
      function(p) {
        pgamma(1 / (2 * (p$s * (1 - p$power))^2 * horizon), 0.5 / (1 - p$power), lower.tail = FALSE)
      }
    )
  },
  capital = function() {
    premium <- runif(1, 1, 1.5)
    horizon <- draw_scale(1, 20)
    prob <- draw_scale(1e-5, 0.05)
    grid_problem(
      risk_model("exp", premium = premium),
      c(lambda = 1, rate = 1),
      required_capital(prob, horizon),
      NULL,
      function(p) {
        exact_root(
          function(u) log(gamma_ruin(u, p$lambda, p$rate, premium, horizon) / prob),
          c(0.1, 50)
        )
      }
    )
  },
  ruin_with_interest = function() {
    coef <- c(lambda = draw_scale(0.5, 20), rate = draw_scale(0.1, 10))
    premium <- runif(1, 0.9, 1.5) * coef[["lambda"]] / coef[["rate"]]
    interest <- draw_scale(0.01, 0.15)
    u <- draw_scale(0.1, 25) / coef[["rate"]]
    model <- risk_model("exp", premium = premium, interest = interest)
    grid_problem(model, coef, ruin_probability(Inf), u, function(p) {
      # Segerdahl's formula.
      shape <- p$lambda / interest
      start <- p$rate * premium / interest
      above <- function(x) pgamma(x, shape, lower.tail = FALSE)
      above(start + p$rate * u) / (above(start) + dgamma(start, shape + 1))
    })
  },
  perturbed_ruin = function() {
    coef <- c(lambda = draw_scale(0.5, 5), rate = draw_scale(0.5, 5), sigma = draw_scale(0.05, 2))
    premium <- runif(1, 1.05, 2) * coef[["lambda"]] / coef[["rate"]]
    u <- draw_scale(0.05, 30) / coef[["rate"]]
    grid_problem(
      risk_model("exp", premium = premium, diffusion = TRUE),
      coef,
      ruin_probability(Inf),
      u,
      function(p) {
        half <- p$sigma^2 / 2
        roots <- Re(polyroot(c(premium * p$rate - p$lambda, -premium - half * p$rate, half)))
        sum(solve(rbind(1, p$rate / (p$rate - roots)), c(1, 1)) * exp(-roots * u))
      }
    )
  },
  mixed_claims = function() {
    coef <- c(
      lambda = draw_scale(2, 60),
      shape = draw_scale(0.5, 5),
      rate = draw_scale(0.01, 10),
      size = draw_scale(3, 100)
    )
    horizon <- sample(3, 1)
    level <- runif(1, 0.7, 2) * horizon * coef[["lambda"]] * coef[["shape"]] / coef[["rate"]]
    model <- risk_model("gamma", counts = "nbinom")
    grid_problem(model, coef, expected_value(~ pmax(loss - level, 0), horizon), NULL, function(p) {
      shape <- seq_len(5000) * p$shape
      above <- function(shape) pgamma(level, shape, p$rate, lower.tail = FALSE)
      counts <- dnbinom(seq_len(5000), horizon * p$size, mu = horizon * p$lambda)
      sum(counts * (shape / p$rate * above(shape + 1) - level * above(shape)))
    })
  },
  shot_noise = function() {
    coef <- c(k = draw_scale(0.3, 3), l = draw_scale(1, 20), b = draw_scale(0.2, 5))
    level <- runif(1, 0.5, 3) * coef[["l"]] / (coef[["k"]] * coef[["b"]])
    model <- sde_model(~ -k * x, ~0, compound_poisson(~l, ~ exp(b)))
    # By then the state has its stationary gamma law.
    grid_problem(model, coef, probability(~ x > level, 40 / coef[["k"]]), level / 3, function(p) {
      pgamma(level, p$l / p$k, p$b, lower.tail = FALSE)
    })
  }
)

# The grid's answer to a problem beside the truth. `slope_error` is the gradient's largest error, as
# a share of the value or of its largest change with a parameter, with each parameter in its own
# size.
try_grid_problem <- function(problem, tolerance = NULL) {
  truth <- function(coef) problem$truth(as.list(coef))
  coef <- problem$coef
  value <- truth(coef)
  fit <- as_fit(problem$model, coef)
  took <- system.time(gcFirst = FALSE, {
    answer <- mcerror::mc_error(
      fit,
      problem$functional,
      x0 = problem$x0,
      solver = "grid",
      tolerance = if (!is.null(tolerance)) tolerance * abs(value)
    )
  })
  change <- vapply(seq_along(coef), FUN.VALUE = 0, function(k) {
    step <- 1e-5 * coef * (seq_along(coef) == k)
    (truth(coef + step) - truth(coef - step)) / 2e-5
  })
  table <- as.data.frame(answer)
  c(
    truth = value,
    error = table$estimate - value,
    bias = table$grid_bias,
    slope_error = max(abs(answer$gradient[1, names(coef)] * coef - change)) /
      max(abs(c(change, value))),
    seconds = sum(took[1:2])
  )
}

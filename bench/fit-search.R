# How often the search with no start ends below the maximum that is nearest the true parameters, for
# typed models, many of them with a great many maxima. Usage: Rscript bench/fit-search.R

library(mcerror)
options(mcerror.threads = 1)

dt <- 0.02
seeds <- 101:120

size <- function(low, high) exp(runif(1, log(low), log(high)))

# Each gives a drift, a diffusion, the true parameters, the first state and perhaps the first time.
cases <- list(
  sinx = function() {
    list(~ -k * x + a * sin(w * x), ~s, c(k = 1, a = size(1, 4), w = size(1, 12), s = 1.5), 0)
  },
  sinx1 = function() {
    list(~ -x + 2 * sin(w * x), ~1.5, c(w = size(1, 12)), 0)
  },
  puresin = function() {
    list(~ sin(w * x), ~s, c(w = size(.5, 5), s = 1), 0)
  },
  sinphase = function() {
    list(
      ~ k * (m - x) + a * cos(x / l + p),
      ~s,
      c(k = 1, m = 50, a = size(2, 4), l = 1 / size(2, 10), p = runif(1, -3, 3), s = 1.5),
      50
    )
  },
  sinoff = function() {
    list(
      ~ k * (30 - x) + a * sin(w * x),
      ~s,
      c(k = 1, a = size(2, 4), w = size(2, 10), s = 1.5),
      30
    )
  },
  sint = function() {
    list(~ a * sin(w * t) - k * x, ~s, c(a = size(1, 3), w = size(.5, 40), k = 1, s = 1), 0)
  },
  period = function() {
    list(
      ~ a * sin(2 * pi * t / P + p) - k * x,
      ~s,
      c(a = size(1.5, 3), P = size(.2, 10), p = runif(1, -3, 3), k = 1, s = 1),
      0
    )
  },
  two = function() {
    list(
      ~ a * sin(w * t) + b * cos(v * t) - k * x,
      ~s,
      c(a = 3, w = size(.5, 4), b = 2, v = size(6, 30), k = 1, s = 1),
      0
    )
  },
  volcyc = function() {
    list(~ -k * x, ~ s * exp(a * sin(w * t)), c(k = 1, s = 1, a = .3, w = size(.5, 20)), 0)
  },
  sinsq = function() {
    list(~ a * sin(w * t)^2 - k * x, ~s, c(a = 4, w = size(.5, 10), k = 1, s = 1), 0)
  },
  year = function() {
    list(~ a * sin(w * t) - k * x, ~s, c(a = 2, w = size(1, 10), k = 1, s = 1), 0, 1950)
  },
  bump = function() {
    list(
      ~ -k * x + a * exp(-(x - m)^2 / l^2),
      ~s,
      c(
        k = 1,
        a = sample(c(-1, 1), 1) * size(4, 8),
        m = runif(1, -1, 1),
        l = size(.1, .4),
        s = 1.5
      ),
      0
    )
  },
  pulse = function() {
    list(
      ~ -k * x + a * exp(-(t - m)^2 / l^2),
      ~s,
      c(k = 1, a = sample(c(-1, 1), 1) * size(5, 10), m = runif(1, 5, 55), l = size(.3, 2), s = 1),
      0
    )
  },
  tanh = function() {
    list(~ -a * tanh(b * (x - m)), ~s, c(a = size(2, 4), b = size(1, 4), m = 50, s = 1.5), 50)
  },
  cubic = function() {
    list(~ -a * (x - m)^3, ~s, c(a = 1, m = 2, s = 1), 2)
  },
  well = function() {
    list(~ a * (x - m) - b * (x - m)^3, ~s, c(a = size(1, 3), b = 1, m = 3, s = 1.3), 3)
  },
  logistic = function() {
    list(~ r * x * (1 - (x / K)^h), ~ s * x, c(r = 1.5, K = 500, h = size(.5, 2), s = .3), 400)
  },
  ckls = function() {
    list(~ k * (m - x), ~ s * x^g, c(k = size(.3, 2), m = .05, s = .2, g = .8), .05)
  },
  elastic = function() {
    list(~ a + b * x + c / x, ~ s * x^g, c(a = 1, b = -2, c = .5, s = .4, g = 1.3), 1)
  },
  switch = function() {
    list(
      ~ -k * x + a * plogis((t - m) / l),
      ~s,
      c(k = 1, a = 3, m = runif(1, 10, 50), l = size(.5, 3), s = 1),
      0
    )
  },
  hill = function() {
    list(
      ~ a * x^2 / (h^2 + x^2) + c - k * x,
      ~ s * x,
      c(a = 4, h = 1.5, c = .3, k = 1.3, s = .4),
      1
    )
  }
)

euler_path <- function(case, time) {
  noise <- rnorm(length(time), sd = sqrt(dt))
  values <- list2env(as.list(case[[3]]))
  x <- rep(case[[4]], length(time))
  for (i in seq_along(time)[-1]) {
    values$x <- x[[i - 1]]
    values$t <- time[[i - 1]]
    x[[i]] <- x[[i - 1]] +
      eval(case[[1]][[2]], values) * dt +
      eval(case[[2]][[2]], values) * noise[[i]]
  }
  x
}

# The log-likelihood by which the search falls short: Inf if it ends in an error, and NA if the true
# parameters lead to no maximum either.
shortfall <- function(draw, seed) {
  set.seed(seed)
  case <- draw()
  time <- (if (length(case) > 4) case[[5]] else 0) + 0:2999 * dt
  x <- euler_path(case, time)
  model <- sde_model(case[[1]], case[[2]])
  height <- function(start, otherwise) {
    tryCatch(
      suppressWarnings(fit_model(model, x, time = I(time), start = start, method = "euler"))$loglik,
      mcerror_error = function(e) otherwise
    )
  }
  height(case[[3]], NA) - height(NULL, -Inf)
}

for (name in names(cases)) {
  short <- vapply(seeds, shortfall, 0, draw = cases[[name]])
  cat(sprintf(
    "%-10s %d of %d missed; by at most %.1f\n",
    name,
    sum(short > 0.01, na.rm = TRUE),
    sum(!is.na(short)),
    max(short, 0, na.rm = TRUE)
  ))
}

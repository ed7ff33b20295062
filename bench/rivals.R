# mcerror beside QuantLib and yuima, on one thread, as ratios of processor time.
# Usage: Rscript bench/rivals.R, from the package's root. Needs yuima, and Debian's quantlib-python.

library(mcerror)
options(mcerror.threads = 1)
seconds <- function(code) system.time(code)[["user.self"]]
ours <- function(action) {
  action()
  seconds(
    for (i in 1:5) {
      action()
    }
  ) /
    5
}

error <- 2e-4
quantlib <- scan(
  text = system2("/usr/bin/python3", c("bench/quantlib.py", error), stdout = TRUE),
  sep = ",",
  quiet = TRUE
)
stock <- as_fit(gbm_model(), c(mu = 0.05, sigma = 0.2))
price <- function() {
  mc_error(stock, asian_option(100, 1, 0.05, 12), 100, tolerance = error, seed = 1)
}
stopifnot(abs(coef(price()) - quantlib[[2]]) < 6 * error)
cat(sprintf(
  "Asian option to an error of %g: %.0f times sooner than QuantLib\n",
  error,
  quantlib[[1]] / ours(price)
))

theta <- c(kappa = 0.5, mu = 0.05, sigma = 0.3, gamma = 0.8)
rates <- as_fit(ckls_model(), theta)
model <- yuima::setModel(
  drift = "kappa * (mu - x)",
  diffusion = "sigma * x^gamma",
  solve.variable = "x"
)
grid <- yuima::setSampling(Terminal = 1, n = 252)
theirs <- seconds(
  for (i in 1:200) {
    yuima::simulate(model, xinit = 0.04, true.parameter = as.list(theta), sampling = grid)
  }
)
bond <- function() {
  mc_error(
    rates,
    bond_price(1),
    0.04,
    paths = 2^17,
    steps = 252,
    scheme = "euler",
    sampling = "plain"
  )
}
cat(sprintf("CKLS paths: %.0f times yuima's rate\n", (2^17 / ours(bond)) / (200 / theirs)))

fit_ratio <- function(seed) {
  x <- simulate(rates, seed = seed, n = 10000, dt = 1 / 252, x0 = 0.04)[[1]]
  data <- yuima::setYuima(model = model, data = yuima::setData(x, delta = 1 / 252))
  theirs <- seconds(yuima::qmle(
    data,
    start = as.list(1.3 * theta),
    lower = as.list(theta / 100),
    upper = as.list(theta * 20),
    method = "L-BFGS-B"
  ))
  theirs / ours(function() fit_model(ckls_model(), x, dt = 1 / 252))
}
ratios <- sort(round(suppressWarnings(vapply(1:7, fit_ratio, 0))))
cat("CKLS fits on 10,000 points:", ratios, "times faster than yuima\n")

# Each function that computes, on each kind of model, at a size and at ten times that size:
# seconds on one thread, and peak memory above that of an idle session. Linux only.
# Usage: Rscript bench/wide.R [PATTERN]

library(mcerror)
options(mcerror.threads = 1, cli.progress_show_after = Inf)

known <- function(model, ...) as_fit(model, c(...))
stock <- known(gbm_model(), mu = 0.03, sigma = 0.35)
rates <- known(cir_model(), kappa = 0.7, mu = 0.03, sigma = 0.12)
kou <- known(kou_model(), mu = 0, sigma = 0.15, lambda = 6, p = 0.3, rate_up = 25, rate_down = 12)
heston <- known(heston_model(), mu = 0, kappa = 3, theta = 0.09, xi = 0.5, rho = -0.5)
insurer <- known(risk_model("weibull", loading = 0.15), lambda = 40, shape = 0.8, scale = 3)
losses <- known(iid_model("burr"), shape1 = 2, shape2 = 1.4, scale = 900)
tempered <- known(sde_model(~ -x, ~0.2, levy_jumps(~ a * exp(-3 * z) / z^1.4, c(0, Inf))), a = 0.6)

# Each row takes a size, prepares its input, and returns the call to time.
answer <- function(fit, functional, ...) {
  function(n) function() mc_error(fit, functional, ..., paths = n, seed = 1)
}
fitting <- function(fit, x0, fitter = fit_model) {
  function(n) {
    x <- simulate(fit, seed = 1, n = n, dt = 0.004, x0 = x0)[[1]]
    function() fitter(fit$model, x, dt = 0.004)
  }
}
rows <- list(
  `fit_model, CIR steps` = list(5e4, fitting(rates, 0.03)),
  `fit_model, Kou steps` = list(2e3, fitting(kou, 1)),
  `fit_model, Burr draws` = list(5e4, function(n) {
    x <- 900 * (stats::ppoints(n)^-0.5 - 1)^(1 / 1.4)
    function() fit_model(iid_model("burr"), x)
  }),
  `mle_process, CIR steps` = list(5e4, fitting(rates, 0.03, mle_process)),
  `simulate, CIR steps` = list(5e4, function(n) {
    function() simulate(rates, n = n, dt = 0.004, x0 = 0.03)
  }),
  `Asian, strikes` = list(40, function(n) {
    answer(stock, asian_option(seq(0.8, 1.2, length.out = n), 1, 0.02, 24), x0 = 1)(2^14)
  }),
  `European, maturities` = list(20, function(n) {
    answer(stock, european_option(1, 1:n / n, 0.02), x0 = 1)(2^14)
  }),
  `CIR bond, steps` = list(500, function(n) {
    answer(rates, bond_price(7), x0 = 0.03, steps = n)(2^13)
  }),
  `lookback, paths` = list(2^20, answer(stock, lookback_option(2, 0.02), x0 = 1)),
  `Kou barrier, paths` = list(2^17, answer(kou, barrier_option(1, 0.8, 1, 0.02), x0 = 1)),
  `Kou Asian, paths` = list(2^17, answer(kou, asian_option(1, 1, 0.02, 12), x0 = 1)),
  `Heston digital, paths` = list(
    2^16,
    answer(heston, digital_option(1.1, 1, 0.02), x0 = c(x = 1, v = 0.06))
  ),
  `Levy cost, paths` = list(2^13, answer(tempered, discounted_cost(~ x^2, 0.03, 2), x0 = 1)),
  `ruin, paths` = list(2^15, answer(insurer, ruin_probability(3), x0 = 90)),
  `ruin for ever, paths` = list(2^16, answer(insurer, ruin_probability(Inf), x0 = 90)),
  `capital, paths` = list(2^15, answer(insurer, required_capital(0.005, 1))),
  `Burr shortfall, paths` = list(2^19, answer(losses, expected_shortfall(~x, 0.99)))
)

kilobytes <- function(field) {
  as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}

# In a child process, so that each row starts with nothing compiled and has its own peak.
measure <- function(prepare, n) {
  parallel::mccollect(parallel::mcparallel({
    call <- prepare(n)
    gc()
    writeLines("5", "/proc/self/clear_refs")
    before <- kilobytes("VmRSS")
    used <- system.time(call())
    c(used[["user.self"]] + used[["sys.self"]], (kilobytes("VmHWM") - before) / 1024)
  }))[[1]]
}

for (name in grep(c(commandArgs(trailingOnly = TRUE), ".")[[1]], names(rows), value = TRUE)) {
  n <- rows[[name]][[1]]
  found <- c(measure(rows[[name]][[2]], n), measure(rows[[name]][[2]], 10 * n))
  cat(sprintf(
    "| %s | %s | %.2f | %.2f | %.0f | %.0f |\n",
    name,
    format(n, big.mark = ",", scientific = FALSE),
    found[[1]],
    found[[3]],
    found[[2]],
    found[[4]]
  ))
}

# The whole gradient of 30 parameters in 10 states, over the value alone.
states <- paste0("s", 1:10)
equations <- function(template) {
  lapply(1:10, function(i) stats::as.formula(gsub("#", i, sub("@", states[i %% 10 + 1], template))))
}
network <- sde_model(
  equations("s# ~ k# * (m# - s#) + 0.3 * tanh(@)"),
  equations("s# ~ v# * sqrt(1 + s#^2)")
)
theta <- stats::setNames(rep(0.4, 30), network$parameters)
seconds <- vapply(
  list(as_fit(network, theta), as_fit(network, NULL, fixed = theta)),
  function(fit) {
    call <- answer(
      fit,
      expected_value(~ integral(s1^2), 1),
      x0 = stats::setNames(rep(1, 10), states),
      steps = 100,
      sampling = "plain"
    )(2^15)
    min(replicate(2, system.time(call())[["user.self"]]))
  },
  0
)
cat(sprintf(
  "30 parameters in 10 states: the gradient costs %.1f values\n",
  seconds[[1]] / seconds[[2]]
))

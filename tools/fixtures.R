# Saves objects of every class, with figures computed from them, for tests/testthat/test-saved.R.
# Run it once for each format, with a release that writes that format installed:
#
#   R_LIBS=<that release's library> Rscript tools/fixtures.R

library(mcerror)
options(mcerror.threads = 1)

dax <- as.numeric(EuStockMarkets[1:400, "DAX"])
lake <- data.frame(year = 1875:1972, level = as.numeric(LakeHuron))
long <- rivers[rivers >= 300]
claims <- data.frame(year = 2000 + sort(7 * (seq_along(rivers) / 142)^2), paid = rivers / 100)

models <- list(
  brownian = brownian_model(),
  gbm = gbm_model(),
  ou = ou_model(),
  cir = cir_model(),
  ckls = ckls_model(),
  merton = merton_model(),
  kou = kou_model(),
  heston = heston_model(),
  trend = sde_model(~ kappa * (mu + b * (t - 1900) - x), ~sigma, lower = c(sigma = 0)),
  started = sde_model(~ kappa * (mu - x), ~sigma, initial = ~mu),
  shocked = sde_model(~ -mu * x, ~sigma, compound_poisson(~lambda, ~ norm(eta, 1))),
  levy = sde_model(~mu, ~sigma, levy_jumps(~ a * exp(-b * z) / z, support = c(0, Inf))),
  pair = sde_model(
    list(DAX ~ m1 * DAX, CAC ~ m2 * CAC),
    list(DAX ~ s1 * DAX, CAC ~ s2 * CAC),
    correlation = ~rho
  ),
  pareto = iid_model("pareto"),
  gamma = iid_model(~ gamma(shape = a, rate = a / m)),
  insurer = risk_model("lnorm", loading = 0.2, retained = ~ pmin(z, 15)),
  mixed = risk_model("gamma", premium = 150, interest = 0.03, counts = "nbinom"),
  project = simulator_model(
    function(theta, n) {
      data.frame(cost = rlnorm(n, theta[["m"]], 0.3), delay = rexp(n, theta[["rate"]]))
    },
    parameters = c("m", "rate")
  )
)

# A fit whose parameters have independent errors of 5%.
given <- function(.model, ...) {
  coef <- c(...)
  covariance <- diag((coef / 20)^2, length(coef))
  dimnames(covariance) <- list(names(coef), names(coef))
  as_fit(.model, coef, covariance)
}

fits <- list(
  gbm = fit_model(models$gbm, dax, dt = 1 / 260),
  ou = fit_model(models$ou, LakeHuron),
  cir = fit_model(models$cir, lh / 50, dt = 1),
  ckls = fit_model(models$ckls, lh / 50, dt = 1, fixed = c(gamma = 0.7)),
  trend = fit_model(models$trend, lake[-c(10, 50), ], value = "level", time = "year"),
  merton = fit_model(models$merton, dax, dt = 1 / 260),
  kou = fit_model(models$kou, dax, dt = 1 / 260),
  pair = fit_model(models$pair, EuStockMarkets[1:200, ], dt = 1 / 260),
  pareto = fit_model(models$pareto, pmin(long, 2000), truncation = 300, censored = long > 2000),
  gamma = fit_model(models$gamma, precip),
  insurer = fit_model(models$insurer, claims, "paid", "year", exposure = 7),
  mixed = fit_model(models$mixed, claims, "paid", "year", exposure = 7),
  brownian = as_fit(models$brownian, c(mu = 0.5, sigma = 1)),
  started = given(models$started, kappa = 1, mu = 2, sigma = 0.5),
  heston = given(models$heston, mu = 0.05, kappa = 2, theta = 0.04, xi = 0.3, rho = -0.5),
  shocked = given(models$shocked, mu = 0.5, sigma = 0.3, lambda = 2, eta = 0.4),
  levy = given(models$levy, mu = 0.1, sigma = 0.3, a = 2, b = 4),
  project = given(models$project, m = 2, rate = 1)
)

# Each question is the name of a fit, a functional and perhaps a start.
ask <- function(fit, functional, x0 = NULL) list(fit = fit, functional = functional, x0 = x0)
level <- 1700
depth <- 2
questions <- list(
  strikes = ask("gbm", european_option(c(1400, 1500, 1600), 1, 0.04, dividend = 0.01)),
  digital = ask("gbm", digital_option(1500, 1, 0.04, type = "put")),
  asian = ask("gbm", asian_option(c(1500, 1550), 1, 0.04, fixings = 4)),
  seasoned = ask("gbm", asian_option(1500, 1, 0.04, times = c(0.5, 1), past = c(1450, 1480))),
  barrier = ask("gbm", barrier_option(1500, 1300, 1, 0.04, times = 1:4 / 4)),
  lookback = ask("gbm", lookback_option(1, 0.04)),
  numbers = ask("gbm", probability(~ x > level, horizon = c(1, 2))),
  neutral = ask("gbm", risk_neutral(expected_value(~ pmax(x - level, 0), 1), rate = 0.03)),
  until = ask("brownian", expected_value(~t, 1, until = ~ x < 1), 2),
  ruin = ask("brownian", ruin_probability(c(1, 5), barrier = 0.5), 2),
  drawdown = ask("brownian", expected_value(~ maximum(x) - x, 1), 2),
  average = ask("ou", probability(~ average(x, times = 1:3) > 579, 3)),
  cost = ask("started", discounted_cost(~ x^2, rate = 0.05, horizon = 1)),
  cir = ask("cir", bond_price(c(1, 5), risk_premium = 0.1)),
  ckls = ask("ckls", bond_price(1)),
  trend = ask("trend", expected_value(~ (x - 577)^2, 5)),
  merton = ask("merton", european_option(1500, 0.25, 0.04)),
  kou = ask("kou", expected_value(~ log(x), 0.25)),
  heston = ask("heston", european_option(100, 1, 0.03), c(x = 100, v = 0.04)),
  pair = ask("pair", expected_value(~ pmax(CAC - DAX, 0), 1)),
  shocked = ask("shocked", expected_value(~ integral(x), 2), 1),
  levy = ask("levy", expected_value(~ x^2, 1), 1),
  pareto = ask("pareto", probability(~ x > 1000)),
  gamma = ask("gamma", value_at_risk(~x, c(0.9, 0.95))),
  shortfall = ask("insurer", expected_shortfall(~loss, 0.9, horizon = 1)),
  capital = ask("insurer", required_capital(0.05, horizon = 1)),
  forever = ask("insurer", ruin_probability(Inf), 30),
  mixed = ask("mixed", expected_value(~x, 1), 300),
  project = ask("project", expected_value(~ cost + depth * delay))
)
questions <- lapply(questions, function(question) {
  fit <- fits[[question$fit]]
  answer <- mc_error(fit, question$functional, question$x0, interval = "wald", seed = 1)
  c(question, list(figures = as.data.frame(answer)))
})

# The first 200 steps of each record are saved in a process, and the rest are for update().
dated <- data.frame(
  date = as.Date("2001-01-01") + cumsum(rep(c(1, 2, 4), 100)),
  x = treering[1:300]
)
stream <- function(first, more) list(process = first, more = more)
processes <- list(
  even = stream(mle_process(models$ou, treering[1:201], dt = 1), treering[202:300]),
  positive = stream(mle_process(models$cir, treering[1:201], dt = 1), treering[202:300]),
  uneven = stream(
    mle_process(models$ou, dated[1:201, ], "x", "date", learning = 0.5),
    dated[202:300, ]
  ),
  paper = stream(
    suppressWarnings(mle_process(
      sde_model(~ k * (m - x), ~ s * x^0.25),
      treering[1:201],
      dt = 1,
      method = "two_step",
      information = "stationary",
      learning = 60
    )),
    treering[202:300]
  )
)
processes <- lapply(processes, function(one) {
  updated <- update(one$process, one$more)
  c(
    one,
    list(
      coef = coef(one$process),
      vcov = vcov(one$process),
      table = utils::tail(as.data.frame(one$process), 30),
      updated = coef(updated)
    )
  )
})

answers <- list(
  single = mc_error(fits$gbm, questions$strikes$functional, seed = 1),
  wald = mc_error(fits$shocked, expected_value(~x, 1), 1, interval = "wald", seed = 1),
  several = mc_error(fits[c("gbm", "merton")], expected_value(~x, 0.25), seed = 1),
  named = mc_error(
    fits$gamma,
    list(mean = expected_value(~x), wet = probability(~ x > 50)),
    seed = 1
  ),
  claims = mc_error(fits$insurer, value_at_risk(~loss, 0.9, 1), seed = 1),
  process = mc_error(processes$even$process, probability(~ x > 1, 1), at = c(150, 200), seed = 1)
)
answers <- lapply(answers, function(answer) {
  list(answer = answer, table = as.data.frame(answer), narrow = confint(answer, level = 0.8))
})

study <- coverage_study(fits$gamma, probability(~ x > 50), n = 40, replications = 10, seed = 1)

fit_figures <- function(fit) {
  c(
    list(coef = coef(fit), vcov = vcov(fit)),
    if (!is.null(fit$loglik)) {
      list(loglik = as.numeric(logLik(fit)), residuals = utils::head(residuals(fit)))
    }
  )
}

saved <- list(
  models = lapply(models, function(model) list(model = model, parameters = model$parameters)),
  fits = lapply(fits, function(fit) c(list(fit = fit), fit_figures(fit))),
  profiles = lapply(fits[c("gbm", "ou", "gamma")], confint, level = 0.9, vcov = "information"),
  questions = questions,
  answers = answers,
  processes = processes,
  study = list(study = study, table = as.data.frame(study))
)
path <- sprintf("tests/testthat/fixtures/format-%d.rds", models$gbm$format)
saveRDS(saved, path, compress = "xz", version = 2)

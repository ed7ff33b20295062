cramer <- as_fit(risk_model("exp", premium = 12), c(lambda = 10, rate = 1))
lundberg <- function(u, lambda, rate) lambda / (12 * rate) * exp(-(rate - lambda / 12) * u)

test_that("quantiles and shortfalls are right in both tails, and far out", {
  normal <- as_fit(iid_model("norm"), c(mean = 1, sd = 2))
  prob <- c(1e-6, 0.2, 0.999)
  expect_closed_form(normal, value_at_risk(~x, prob), function(mean, sd) qnorm(prob, mean, sd))
  expect_closed_form(normal, expected_shortfall(~x, prob[-1]), function(mean, sd) {
    mean + sd * dnorm(qnorm(prob[-1])) / (1 - prob[-1])
  })
  expect_closed_form(
    known_stock,
    value_at_risk(~x, 0.01, horizon = 2),
    x0 = 100,
    function(mu, sigma) {
      100 * qlnorm(0.01, 2 * mu - sigma^2, sigma * sqrt(2))
    }
  )
})

test_that("a quantile on an atom is exact, and moves only with the atom", {
  answer <- mc_error(as_fit(iid_model("pois"), c(lambda = 400)), value_at_risk(~x, 0.99), seed = 1)
  expect_identical(coef(answer)[[1]], qpois(0.99, 400))
  expect_identical(answer$gradient[[1]], 0)
  # With no claim, which has probability 0.37, the surplus is 5 + 1.2 lambda / rate.
  loaded <- as_fit(risk_model("exp", loading = 0.2), c(lambda = 1, rate = 1))
  expect_closed_form(loaded, value_at_risk(~x, 0.9, horizon = 1), x0 = 5, function(lambda, rate) {
    5 + 1.2 * lambda / rate
  })
})

test_that("a quantile in large units has its value and error", {
  x <- c(1.2, 3.4, 0.7, 8.9, 2.2, 5.1, 0.3, 12.6, 4.4, 1.9)
  for (unit in c(1e9, 1e-9)) {
    fit <- fit_model(iid_model("gamma"), x * unit)
    answer <- mc_error(
      fit,
      value_at_risk(~x, 0.99),
      vcov = "information",
      interval = "wald",
      seed = 1
    )
    expect_close(unlist(answer$table[c("estimate", "stat_se")]) / unit, c(17.46694, 6.1798), 0.005)
  }
})

test_that("capital inverts the probability of ruin", {
  expect_closed_form(cramer, required_capital(0.001, Inf), function(lambda, rate) {
    log(lambda / (12 * rate) / 0.001) / (rate - lambda / 12)
  })
  expect_closed_form(known_motion, required_capital(0.02, c(3, Inf)), function(mu, sigma) {
    finite <- uniroot(
      function(u) passage_probability(u, 3, -mu, sigma) - 0.02,
      c(0.1, 20),
      tol = 1e-12
    )
    c(finite$root, -log(0.02) * sigma^2 / (2 * mu))
  })
  expect_error(mc_error(known_stock, required_capital(0.01, 1)), class = "mcerror_no_capital")
})

test_that("ruin for ever has no cut-off, from no capital to a probability of 1e-29", {
  capital <- c(0, 80, 400)
  expect_closed_form(cramer, ruin_probability(Inf), x0 = capital, function(lambda, rate) {
    lundberg(capital, lambda, rate)
  })
  expect_closed_form(known_motion, ruin_probability(Inf), x0 = 2, function(mu, sigma) {
    exp(-4 * mu / sigma^2)
  })
})

test_that("ruin for ever with a diffusion term solves Lundberg's equation", {
  fit <- as_fit(
    risk_model("exp", premium = 1.2, diffusion = TRUE),
    c(lambda = 1, rate = 1, sigma = 0.8)
  )
  expect_closed_form(fit, ruin_probability(Inf), x0 = 5, function(lambda, rate, sigma) {
    roots <- sort(Re(polyroot(c(1.2 * rate - lambda, -(1.2 + rate * sigma^2 / 2), sigma^2 / 2))))
    sum(solve(rbind(1, rate / (rate - roots)), c(1, 1)) * exp(-5 * roots))
  })
})

test_that("ruin for ever with a retention agrees with the renewal equation", {
  fit <- as_fit(risk_model("exp", premium = 1, retained = ~ pmin(z, 2)), c(lambda = 1, rate = 1))
  h <- 1 / 500
  above <- function(x) pmax(exp(-x) - exp(-2), 0)
  cells <- -diff(above(h * 0:1000))
  weights <- (c(cells, 0) + c(0, cells)) / 2
  forcing <- above(h * 0:2500) - c(cells, numeric(1501)) / 2 * above(0)
  psi <- stats::filter(forcing / (1 - weights[[1]]), weights[-1] / (1 - weights[[1]]), "recursive")
  expect_estimate(mc_error(fit, ruin_probability(Inf), x0 = 5, seed = 1), psi[[2501]])
})

test_that("the deficit and the time of ruin come through until", {
  safe <- as_fit(risk_model("exp", premium = 2), c(lambda = 1, rate = 1))
  discounted_deficit <- expected_value(
    ~ -x * (x < 0) * exp(-0.2 * t),
    horizon = 30,
    until = ~ x < 0
  )
  expect_closed_form(safe, discounted_deficit, x0 = 1, tolerance = 1e-3, function(lambda, rate) {
    root <- max(Re(polyroot(c(-0.2 * rate, lambda + 0.2 - 2 * rate, 2))))
    (1 - root / rate) * exp(-root) / rate
  })
})

test_that("interest and negative binomial counts have their closed forms", {
  earning <- as_fit(risk_model("exp", premium = 1.2, interest = 0.5), c(lambda = 1, rate = 1))
  expect_closed_form(
    earning,
    ruin_probability(20),
    x0 = 1,
    tolerance = 1e-3,
    function(lambda, rate) {
      tail <- function(u) pgamma(rate * (2.4 + u), 2 * lambda, lower.tail = FALSE)
      tail(1) / (tail(0) + dgamma(2.4 * rate, 2 * lambda + 1))
    }
  )
  mixed <- as_fit(risk_model("exp", counts = "nbinom"), c(lambda = 5, rate = 1, size = 3))
  expect_closed_form(mixed, expected_value(~ loss^2, horizon = 2.5), function(lambda, rate, size) {
    (5 * lambda + 2.25 * lambda^2 / size + (2.5 * lambda)^2) / rate^2
  })
})

test_that("a loaded premium moves with the parameters", {
  fit <- as_fit(
    risk_model("lnorm", loading = 0.3, retained = ~ pmin(z, 4)),
    c(lambda = 2, meanlog = 1, sdlog = 0.5)
  )
  expect_closed_form(
    fit,
    expected_value(~x, horizon = 1),
    x0 = 0,
    tolerance = 0.005,
    function(lambda, meanlog, sdlog) {
      0.3 * lambda * quadrature(function(z) plnorm(z, meanlog, sdlog, lower.tail = FALSE), 0, 4)
    }
  )
})

test_that("the Danish fire claims give their ruin, capital and annual loss", {
  skip_if_not_installed("fitdistrplus")
  claims <- get(utils::data("danishuni", package = "fitdistrplus", envir = environment()))
  run <- function(functional, ...) {
    model <- risk_model("pareto", premium = 800, ...)
    fit <- fit_model(model, claims, "Loss", "Date", exposure = 11, truncation = 1)
    mc_error(fit, functional, x0 = 500, vcov = "information", interval = "wald", seed = 1)
  }
  cases <- list(
    list(run(ruin_probability(1)), 0.014, 0.0063),
    list(run(ruin_probability(10)), 0.057, 0.034),
    list(run(required_capital(0.005, 1)), 959, 288),
    list(run(value_at_risk(~loss, 0.995, 1)), 1661, 305),
    list(run(value_at_risk(~loss, 0.995, 1), retained = ~ pmin(z, 50)), 847, 34)
  )
  for (case in cases) {
    expect_estimate(case[[1]], case[[2]])
    # Four times the 1.5% to which stat_se is simulated, and the figures' own rounding.
    expect_close(case[[1]]$table$stat_se, case[[3]], 0.075)
  }
})

test_that("certain ruin, and questions that a risk model can't answer, are named", {
  poor <- as_fit(risk_model("exp", premium = 9), c(lambda = 10, rate = 1))
  expect_warning(answer <- mc_error(poor, ruin_probability(Inf), x0 = 3), class = "mcerror_certain")
  expect_identical(coef(answer)[[1]], 1)
  expect_identical(coef(mc_error(cramer, ruin_probability(1), x0 = -1))[[1]], 1)
  expect_error(mc_error(poor, required_capital(0.01, Inf)), class = "mcerror_no_capital")
  expect_error(risk_model("exp", premium = 1, loading = 0.1), "not both")
  expect_error(risk_model("pois"), class = "mcerror_name_clash")
  expect_error(mc_error(cramer, ruin_probability(1)), "capital")
  unpriced <- as_fit(risk_model("exp"), coef(cramer))
  expect_error(mc_error(unpriced, ruin_probability(1), x0 = 1), "premium")
  expect_error(mc_error(cramer, ruin_probability(1e6), x0 = 1), class = "mcerror_too_large")
})

test_that("ruin for ever is unbiased far out in a heavy tail", {
  fit <- as_fit(risk_model("pareto", premium = 2), c(lambda = 1, shape = 2.5, scale = 1))
  answer <- mc_error(fit, ruin_probability(Inf), x0 = 1000, paths = 2^20, seed = 1)$table
  # One large ladder height, and the second-order term of the others.
  expect_lt(abs(answer$estimate - 0.5 * 1001^-1.5 * (1 + 3 / 1001)), 4 * answer$mc_se)
})

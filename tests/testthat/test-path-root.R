cir_law <- function(kappa, mu, sigma, start = 0.02, time = 5) {
  scale <- 4 * kappa / (sigma^2 * -expm1(-kappa * time))
  list(scale = scale, df = 4 * kappa * mu / sigma^2, ncp = scale * start * exp(-kappa * time))
}

test_that("a square-root state takes exact steps, whether or not it reaches zero", {
  for (sigma in c(0.08, 0.14, 0.35)) {
    fit <- as_fit(cir_model(), c(kappa = 0.2, mu = 0.04, sigma = sigma))
    above <- function(...) with(cir_law(...), 1 - pchisq(0.01 * scale, df, ncp))
    expect_closed_form(fit, probability(~ x > 0.01, 5), above, x0 = 0.02)
    expect_closed_form(fit, probability(~ x > 0.01, 5), above, x0 = 0.02, steps = 3)
    answer <- mc_error(fit, value_at_risk(~x, 0.9, 5), x0 = 0.02, seed = 1)
    expect_estimate(answer, with(cir_law(0.2, 0.04, sigma), qchisq(0.9, df, ncp) / scale))
    expect_equal(c(answer$steps, answer$table$grid_bias), c(1, 0))
  }
})

test_that("simulated records of a square-root state have its law", {
  for (sigma in c(0.08, 0.35)) {
    fit <- as_fit(cir_model(), c(kappa = 0.2, mu = 0.04, sigma = sigma))
    ends <- vapply(simulate(fit, 4000, seed = 1, n = 3, dt = 2.5, x0 = 0.02), `[[`, 0, 3)
    law <- cir_law(0.2, 0.04, sigma)
    expect_gt(ks.test(law$scale * ends, "pchisq", law$df, law$ncp)$p.value, 0.001)
  }
})

test_that("the exact step serves an integral and jumps", {
  fit <- as_fit(cir_model(), c(kappa = 0.2, mu = 0.04, sigma = 0.35))
  expect_estimate(mc_error(fit, bond_price(5), x0 = 0.02, scheme = "exact", seed = 1), 0.892907)
  model <- sde_model(~ k * (1 - x), ~ s * sqrt(x), compound_poisson(~l, ~ exp(4)))
  expect_closed_form(
    as_fit(model, c(k = 1, s = 0.5, l = 2)),
    expected_value(~x, 1),
    x0 = 1,
    scheme = "exact",
    function(k, s, l) 1 - l * expm1(-k) / (4 * k)
  )
})

# Lewis's (2001) integral for a call at the money, from x = 100 and v = 0.04.
heston_price <- function(maturity, rate, kappa, theta, xi, rho) {
  integrand <- function(w) {
    b <- kappa - rho * xi * (0.5 + 1i * w)
    d <- sqrt(b^2 + xi^2 * (w^2 + 0.25))
    g <- (b - d) / (b + d)
    decay <- exp(-d * maturity)
    exponent <- kappa *
      theta *
      ((b - d) * maturity - 2 * log((1 - g * decay) / (1 - g))) +
      0.04 * (b - d) * (1 - decay) / (1 - g * decay)
    Re(exp(1i * w * rate * maturity + exponent / xi^2)) / (w^2 + 0.25)
  }
  100 * (1 - exp(-rate * maturity / 2) / pi * integrate(integrand, 0, Inf, rel.tol = 1e-9)$value)
}

known_heston <- function(...) as_fit(heston_model(), c(mu = 0), fixed = c(...))
heston_start <- c(x = 100, v = 0.04)

test_that("the quadratic step has three exact moments at any distance from zero", {
  for (start in c(1e-9, 0.02, 2)) {
    fit <- as_fit(
      sde_model(list(x ~ 0, v ~ k * (0.04 - v)), list(x ~ 0, v ~ 0.35 * sqrt(v))),
      c(k = 0.2)
    )
    law <- cir_law(0.2, 0.04, 0.35, start)
    k <- with(law, c(1, 2, 8) * (df + 1:3 * ncp) / scale^(1:3))
    powers <- lapply(c(~v, ~ v * v, ~ v * v * v), expected_value, 5)
    table <- mc_error(fit, powers, c(x = 0, v = start), steps = 1, paths = 2^20, seed = 1)$table
    truth <- c(k[[1]], k[[2]] + k[[1]]^2, k[[3]] + 3 * k[[1]] * k[[2]] + k[[1]]^3)
    expect_true(all(abs(table$estimate - truth) < 4 * table$mc_se & table$mc_se < 0.005 * truth))
  }
})

test_that("Heston's bias falls at order 2 on both sides of Feller's condition", {
  for (model in list(c(0.5, 0.04, 0.9, -0.8), c(0.5, 0.2, 0.4, -0.8))) {
    names(model) <- c("kappa", "theta", "xi", "rho")
    truth <- do.call(heston_price, as.list(c(10, 0, model)))
    errors <- vapply(c(8, 32), FUN.VALUE = 0, function(count) {
      put <- european_option(100, 10, 0, type = "put")
      answer <- mc_error(
        known_heston(model),
        put,
        heston_start,
        steps = count,
        paths = 2^21,
        seed = 1
      )
      answer$table$estimate - truth
    })
    expect_lt(abs(log(errors[[1]] / errors[[2]], 4) - schemes$quadratic$order), 0.35)
  }
})

test_that("Heston's calls are within their errors far from Feller's condition", {
  for (case in list(c(1, 0.03, 2, 0.7, -0.7, 0.008), c(10, 0.01, 0.5, 0.9, -0.8, 0.03))) {
    model <- c(kappa = case[[3]], theta = 0.04, xi = case[[4]], rho = case[[5]])
    call <- european_option(100, case[[1]], case[[2]])
    answer <- mc_error(known_heston(model), call, heston_start, tolerance = case[[6]], seed = 1)
    expect_within_errors(answer, do.call(heston_price, as.list(c(case[1:2], model))))
  }
})

test_that("the price is a martingale over one long step", {
  fit <- known_heston(kappa = 0.5, theta = 0.04, xi = 0.9, rho = -0.8)
  # The second term looks closely at v, which then takes its exact step.
  for (price in c(~x, ~ x * (v < 100))) {
    answer <- mc_error(
      fit,
      expected_value(price, 3),
      heston_start,
      steps = 1,
      paths = 2^18,
      seed = 1
    )
    expect_lt(abs(answer$table$estimate - 100), min(4 * answer$table$mc_se, 0.02))
  }
})

test_that("a typed variance, with guards and in other units, is a square-root state", {
  model <- sde_model(
    list(x ~ 0 * x, w ~ 800 - k * pmax(w, 0)),
    list(x ~ x * sqrt(pmax(w, 0)) / 100, w ~ -sqrt(s * abs(w))),
    correlation = ~rho
  )
  fit <- as_fit(model, c(rho = 0.7), fixed = c(k = 2, s = 4900))
  call <- european_option(100, 1, 0.03)
  answer <- mc_error(fit, call, c(x = 100, w = 400), paths = 2^16, seed = 1)
  expect_within_errors(answer, heston_price(1, 0.03, 2, 0.04, 0.7, -0.7))
  expect_equal(run_for(fit, call, c(x = 100, w = 400))$plan$orders, 2)
  scaled <- as_fit(sde_model(~ 1 - x, ~ s * sqrt(x / 3)), c(s = 1))
  expect_within_errors(mc_error(scaled, expected_value(~ x^2, 9), x0 = 1, seed = 1), 7 / 6)
})

test_that("Heston's gradient is right, and is differenced only where it is rough", {
  for (xi in c(0.3, 0.9)) {
    fit <- as_fit(
      heston_model(),
      c(theta = 0.04, xi = xi, rho = -0.7),
      fixed = c(mu = 0, kappa = 1)
    )
    call <- european_option(100, 1, 0.03)
    expect_equal(run_for(fit, call, heston_start)$plan$differenced, c(xi > 0.5, xi > 0.5, FALSE))
    price <- function(...) heston_price(1, 0.03, 1, ...)
    answer <- mc_error(fit, call, heston_start, paths = 2^17, seed = 1)
    slopes <- vapply(1:3, FUN.VALUE = 0, function(k) {
      at <- function(side) do.call(price, as.list(coef(fit) + side * 1e-4 * (1:3 == k)))
      (at(1) - at(-1)) / 2e-4
    })
    expect_lt(max(abs(answer$gradient - slopes) - 4 * answer$gradient_se - 0.01 * abs(slopes)), 0)
    expect_lt(max(answer$gradient_se * abs(coef(fit))), 0.03 * slopes[[1]] * 0.04)
  }
})

test_that("a variance has its exact law near zero, and touches zero as often as it should", {
  law <- cir_law(0.2, 0.04, 0.15)
  fit <- known_heston(kappa = 0.2, theta = 0.04, xi = 0.15, rho = -0.6)
  terms <- list(probability(~ v < 1e-4, 5), probability(~ minimum(v) <= 0, 5))
  answer <- mc_error(fit, terms, c(x = 1, v = 0.02), paths = 2^15, seed = 1)
  touches <- pgamma(law$ncp / 2, 1 - law$df / 2, lower.tail = FALSE)
  expect_within_errors(answer, c(pchisq(1e-4 * law$scale, law$df, law$ncp), touches), 0.1)
  rate <- as_fit(cir_model(), c(kappa = 0.2, mu = 0.04, sigma = 0.15))
  expect_within_errors(mc_error(rate, ruin_probability(5), x0 = 0.02, seed = 1), touches)
})

test_that("a state that is absorbed at zero is zero", {
  fit <- as_fit(sde_model(~ 0 * x, ~ s * sqrt(x)), c(s = 4))
  # At time 5, x is a sum of Poisson(2.5) exponentials of mean 40.
  n <- 1:60
  capped <- 40 * n * pgamma(2.5, n + 1) + 100 * pgamma(2.5, n, lower.tail = FALSE)
  paid <- expected_value(~ ifelse(x > 0, pmin(x, 100), 40), 5)
  answer <- mc_error(fit, list(paid, probability(~ x == 0, 5)), x0 = 100, seed = 1)
  expect_within_errors(answer, c(40 * exp(-2.5) + sum(dpois(n, 2.5) * capped), exp(-2.5)))
  life <- mc_error(fit, expected_value(~t, 5, until = ~ x <= 0), x0 = 100, seed = 1)
  expect_within_errors(life, quadrature(function(t) -expm1(-12.5 / t), 0, 5))
  elastic <- as_fit(sde_model(0, ~ s * x^0.3), c(s = 12))
  answer <- mc_error(elastic, probability(~ x <= 0, 5), x0 = 100, paths = 2^15, seed = 1)
  expect_within_errors(answer, pgamma(100^1.4 / (10 * 8.4^2), 1 / 1.4, lower.tail = FALSE))
})

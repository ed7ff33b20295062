above_ten <- function(model) {
  as_fit(model, c(lambda = 10, scale = 7, shape = 0.4), truncation = 10)
}

test_that("a layer that starts below the truncation is refused, however it is written", {
  cost <- function(retained) {
    mc_error(above_ten(risk_model("gpd", retained = retained)), expected_value(~loss, 1), seed = 1)
  }
  for (layer in c(
    ~ pmax(z - 5, 0),
    ~ (z > 5) * (z - 5),
    ~ pmin(z, 15) - pmin(z, 5),
    ~ z - pmin(z, 9.9)
  )) {
    expect_error(cost(layer), "truncation", class = "mcerror_layer_below_truncation")
  }
  expect_estimate(cost(~ pmax(z - 10, 0)), 10 * 7 / 0.6)
  expect_estimate(cost(~ pmin(z, 8)), 80)
  expect_output(print(cost(~z)), "at least 10")
})

test_that("an option at maturity 0 is worth its intrinsic value, whatever the solver", {
  for (solver in c("auto", "monte_carlo")) {
    answer <- mc_error(
      known_stock,
      european_option(95, c(0, 0.5), 0.03),
      100,
      solver = solver,
      seed = 1
    )
    expect_estimate(answer, c(5, black_scholes_price(100, 95, 0.5, 0.03, 0.25)))
    expect_identical(answer$table$mc_se[[1]], 0)
  }
  options <- list(
    asian_option(95, 0, 0.03, fixings = 2, past = c(90, 98)),
    digital_option(c(95, 105), 0, 0.03),
    barrier_option(95, c(90, 101), 0, 0.03),
    lookback_option(0, 0.03)
  )
  expect_equal(unname(coef(mc_error(known_stock, options, x0 = 100))), c(2, 1, 0, 5, 0, 0))
})

test_that("an answer says what the user may not expect", {
  says <- function(answer, text) expect_match(paste(capture.output(answer), collapse = " "), text)
  says(
    mc_error(known_stock, barrier_option(95, 101, 1, 0.03), x0 = 100, seed = 1),
    "already breached"
  )
  says(
    mc_error(known_motion, expected_value(~t, 1, until = ~ x < 1), x0 = 0, seed = 1),
    "already breached"
  )
  expect_null(mc_error(known_stock, barrier_option(95, 90, 1, 0.03), x0 = 100, seed = 1)$notes)
  trend <- fit_model(sde_model(~ a + b * t, ~s), as.numeric(LakeHuron), time = 1875:1972)
  says(
    mc_error(trend, expected_value(~x, 1), interval = "wald", seed = 1),
    "clock goes on from 1972"
  )
})

test_that("money prints with separators, and with no more digits than its error supports", {
  fit <- as_fit(iid_model("norm"), c(mean = 12345678), 4e4^2, fixed = c(sd = 1))
  answer <- mc_error(fit, expected_value(~x), seed = 1)
  expect_output(print(answer), "12,346,000 +40,000")
  expect_output(print(answer, digits = 3), "12,300,000")
})

test_that("a name in x0 that is no state is refused", {
  mean_from <- function(x0) mc_error(known_stock, expected_value(~x, 1), x0 = x0, seed = 1)
  expect_error(mean_from(c(x = 100, v = 0.04)), "x0", class = "mcerror_unknown_name")
  expect_estimate(mean_from(c(x = 100)), 100 * exp(0.08))
})

test_that("a barrier that the process can't reach needs no capital", {
  for (solver in c("auto", "monte_carlo")) {
    capital <- required_capital(0.1, 1, barrier = -1)
    expect_error(
      mc_error(known_stock, capital, solver = solver),
      "barrier",
      class = "mcerror_no_capital"
    )
  }
})

test_that("fits are compared by AIC only on the same data", {
  fit <- function(law, x) fit_model(iid_model(law), x)
  aic <- function(...) {
    mc_error(list(...), probability(~ x > 500), interval = "wald", seed = 1)$table$aic
  }
  all <- fit("lnorm", rivers)
  expect_identical(aic(all = all, long = fit("lnorm", rivers[rivers > 300])), c(NA_real_, NA))
  expect_equal(aic(lnorm = all, gamma = fit("gamma", rev(rivers)))[[1]], AIC(all))
})

test_that("a user's names never meet the package's own", {
  for (name in c("<clock>", "mixing", "score")) {
    own <- as.name(name)
    equations <- function(rate) list(eval(bquote(.(own) ~ .(rate))), y ~ 0.3)
    model <- sde_model(equations(quote(start)), equations(0.3), compound_poisson(~root, ~ exp(1)))
    x0 <- stats::setNames(c(1, 0), c(name, "y"))
    answer <- mc_error(
      as_fit(model, c(start = 1, root = 2)),
      expected_value(eval(bquote(~ .(own))), 1),
      x0,
      seed = 1,
      solver = "monte_carlo"
    )
    expect_estimate(answer, 4)
  }
})

test_that("a correlation matrix is read by its names, on either side", {
  pairs <- cbind(y = c(1, 0.9, 0), w = c(0.9, 1, 0), x = c(0, 0, 1))
  model <- function(pairs) {
    sde_model(list(x ~ 0, y ~ 0, w ~ 0), list(x ~ s, y ~ s, w ~ s), correlation = pairs)
  }
  for (named in list(pairs, t(pairs))) {
    answer <- mc_error(
      as_fit(model(named), c(s = 1)),
      expected_value(~ y * w, 1),
      c(x = 0, y = 0, w = 0),
      seed = 1
    )
    expect_estimate(answer, 0.9)
  }
  expect_error(model(`colnames<-`(pairs, c("a", "b", "c"))), class = "mcerror_bad_correlation")
})

test_that("a range is proved from the graph", {
  range_of <- function(fit, functional, x0 = NULL) {
    unlist(problem_for(fit, functional, x0)$families[[1]][c("lower", "upper")], use.names = FALSE)
  }
  claims <- as_fit(risk_model("lnorm"), c(lambda = 1, meanlog = 0, sdlog = 1))
  expect_identical(range_of(claims, value_at_risk(~loss, 0.9, 1)), c(0, Inf))
  expect_identical(range_of(known_stock, expected_value(~ pmin(x, 120), 1), 100), c(0, 120))
  expect_identical(range_of(known_motion, expected_value(~ maximum(x) - x, 1), 0), c(-Inf, Inf))
  signed <- as_fit(risk_model("norm"), c(lambda = 1, mean = 1, sd = 1))
  expect_identical(range_of(signed, expected_value(~loss, 1)), c(-Inf, Inf))
})

scores <- stats::qnorm(stats::ppoints(30))
normal_fit <- fit_model(iid_model("norm"), 3 + 2 * scores)

test_that("the profile interval of a normal mean is Student's, at any level", {
  answer <- mc_error(normal_fit, expected_value(~x), vcov = "information", seed = 1)
  for (level in c(0.95, 0.8)) {
    student <- t.test(3 + 2 * scores, conf.level = level)$conf.int
    expect_equal(c(confint(answer, level = level)), c(student), tolerance = 1e-3)
  }
  expect_output(print(answer), "95% profile likelihood")
})

test_that("a curved functional's ends are its extremes over a grid of the likelihood region", {
  x <- 3 + 2 * scores
  grid <- expand.grid(mean = seq(1.5, 4.5, by = 0.004), sd = seq(1.3, 3, by = 0.004))
  height <- function(mean, sd) {
    -30 * log(sd) - (sum(x^2) - 2 * mean * sum(x) + 30 * mean^2) / (2 * sd^2)
  }
  fall <- do.call(height, as.list(coef(normal_fit))) - height(grid$mean, grid$sd)
  grid <- grid[2 * fall <= 30 * log1p(qt(0.975, 29)^2 / 29), ]
  levels <- c(6, 8)
  answer <- mc_error(normal_fit, probability(~ x > levels), vcov = "information", seed = 1)
  truth <- t(sapply(levels, function(at) range(pnorm(at, grid$mean, grid$sd, lower.tail = FALSE))))
  # The search stops within 1% of the distance, and the far tail magnifies that.
  expect_lt(max(abs(log(ends_of(answer) / truth))), 0.1)
  expect_lt(ends_of(mc_error(normal_fit, probability(~ x > 8), interval = "wald"))[[1]], 0)
})

test_that("a gradient that vanishes, or turns within the region, still gives the whole range", {
  for (centre in c(0, 0.1)) {
    fit <- fit_model(iid_model("norm"), centre + scores)
    ends <- ends_of(mc_error(fit, expected_value(~ mean^2), vcov = "information", seed = 1))
    expect_lt(ends[[1]], 1e-4)
    expect_equal(ends[[2]], t.test(centre + scores)$conf.int[[2]]^2, tolerance = 0.02)
  }
})

test_that("ruin that is certain at the estimate is not certain over the interval", {
  claims <- qexp(ppoints(100))
  fit <- fit_model(risk_model("exp", premium = 0.97), claims, exposure = 100)
  expect_warning(
    answer <- mc_error(fit, ruin_probability(Inf), x0 = 5, seed = 1),
    class = "mcerror_certain"
  )
  grid <- expand.grid(lambda = seq(0.7, 1.3, by = 0.002), rate = seq(0.7, 1.3, by = 0.002))
  fall <- function(ratio) 200 * (ratio - 1 - log(ratio))
  grid <- grid[fall(grid$lambda) + fall(grid$rate * mean(claims)) <= qchisq(0.95, 1), ]
  least <- with(grid, min(lambda / (0.97 * rate) * exp(-5 * (rate - lambda / 0.97))))
  # The cut-off for 100 claims is 1% above the chi-squared one, which moves the end by 2%.
  expect_equal(ends_of(answer)[[1]], least, tolerance = 0.05)
  expect_equal(ends_of(answer)[[2]], 1)
})

test_that("an interval stops at a parameter's bound", {
  model <- sde_model(~m, ~1, lower = c(m = 0))
  expect_warning(
    fit <- fit_model(model, cumsum(c(0, scores - 0.1)), dt = 1),
    class = "mcerror_on_bound"
  )
  cutoff <- 30 * log1p(qt(0.975, 29)^2 / 29)
  truth <- c(0, sqrt(cutoff / 30 + 0.01) - 0.1)
  answer <- mc_error(fit, expected_value(~m, 1), vcov = "information", seed = 1)
  expect_equal(c(ends_of(answer)), truth, tolerance = 1e-3)
  expect_equal(c(confint(fit, vcov = "information")), truth, tolerance = 1e-3)
})

test_that("with only a covariance, the ends are the functional at the parameter's ends", {
  fit <- as_fit(iid_model("exp"), c(rate = 1), 0.04)
  answer <- mc_error(fit, probability(~ x > 5), tolerance = 1e-5, seed = 1)
  truth <- exp(-5 * (1 + c(0.2, -0.2) * qnorm(0.975)))
  expect_lt(max(abs(ends_of(answer) / truth - 1)), 0.03)
  expect_output(print(answer), "ellipsoid")
})

test_that("a robust covariance widens the interval by the overdispersion", {
  counts <- qnbinom(ppoints(2000), mu = 5, size = 2.5)
  answer <- mc_error(fit_model(iid_model("pois"), counts), expected_value(~lambda), seed = 1)
  expect_equal(diff(c(ends_of(answer))), diff(t.test(counts)$conf.int), tolerance = 0.01)
})

test_that("the ten-year ruin interval of the Danish claims lies above zero", {
  skip_if_not_installed("fitdistrplus")
  utils::data("danishuni", package = "fitdistrplus", envir = environment())
  model <- risk_model("pareto", premium = 800)
  fit <- fit_model(model, danishuni, "Loss", "Date", exposure = 11, truncation = 1)
  answer <- mc_error(fit, ruin_probability(10), x0 = 500, paths = 4096, seed = 1)
  expect_gt(ends_of(answer)[[1]], 0.005)
})

test_that("a parameter's interval is exact for the end of a uniform law", {
  fit <- fit_model(iid_model(~ unif(0, b)), 1:20)
  expect_equal(c(confint(fit)), 20 * c(1, 0.05^(-1 / 20)), tolerance = 1e-4)
})

test_that("an end that lies many standard errors away is still finite", {
  fit <- fit_model(iid_model(~ exp(1 / m)), c(1, 2, 3))
  cutoff <- 3 * log1p(qt(0.975, 2)^2 / 2)
  excess <- function(m) 6 * (log(m / 2) + 2 / m - 1) - cutoff
  truth <- uniroot(excess, c(2, 100), tol = 1e-8)$root
  expect_gt(truth, 2 + 4 * sqrt(cutoff * vcov(fit)[[1]]))
  expect_equal(confint(fit, vcov = "information")[[2]], truth, tolerance = 1e-3)
})

test_that("a mean that a series may not revert to has no bounds", {
  walk <- simulate(known_motion, n = 100, dt = 0.01, x0 = 0, seed = 3)$sim_1
  ends <- confint(fit_model(ou_model(), walk, dt = 0.01))
  expect_lt(ends["kappa", 1], 0)
  expect_true(any(is.infinite(ends["mu", ])))
  expect_error(confint(normal_fit, "rate"), class = "mcerror_bad_argument")
})

test_that("the bootstrap of an exponential mean is near the exact interval", {
  withr::local_options(mcerror.resamples = 599)
  x <- qexp(ppoints(40))
  answer <- mc_error(
    fit_model(iid_model("exp"), x),
    expected_value(~ 1 / rate),
    interval = "bootstrap",
    vcov = "information",
    paths = 64,
    seed = 1
  )
  # An extreme quantile of 599 draws has an error of about 2.5%.
  expect_lt(max(abs(ends_of(answer) / (sum(x) / qgamma(c(0.975, 0.025), 40)) - 1)), 0.075)
})

test_that("the advice is four times the data where paths do not matter", {
  advice <- summary(mc_error(normal_fit, expected_value(~mean), seed = 1))$advice
  expect_equal(unlist(advice[-1]), c(data_factor = 4, more_observations = 90, paths_gain = 0))
  noisy <- mc_error(normal_fit, expected_value(~x), paths = 30, sampling = "plain", seed = 1)
  expect_output(print(summary(noisy)), "More data alone would not halve")
})

test_that("a fit with every parameter fixed has only its Monte Carlo error", {
  fit <- fit_model(iid_model("exp"), rivers, fixed = c(rate = 1))
  answer <- mc_error(fit, expected_value(~x), paths = 1e4, sampling = "plain", seed = 1)
  expect_equal(diff(c(ends_of(answer))), 2 * qnorm(0.975) / 100, tolerance = 0.05)
})

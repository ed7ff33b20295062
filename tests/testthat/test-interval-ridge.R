test_that("an interval follows a bent ridge to the profile's own ends", {
  truth <- as_fit(cir_model(), c(kappa = 0.1, mu = 0.05, sigma = 0.06))
  rates <- simulate(truth, n = 361, dt = 1 / 12, x0 = 0.02, seed = 6)[[1]]
  fit <- fit_model(cir_model(), rates, dt = 1 / 12, fixed = c(sigma = 0.06))
  grid <- expand.grid(kappa = seq(1e-5, 0.7, length.out = 60), pull = seq(1e-5, 0.03, 2.5e-4))
  height <- function(kappa, pull) {
    scale <- 4 * kappa / (0.06^2 * -expm1(-kappa / 12))
    centre <- scale * rates[-361] * exp(-kappa / 12)
    sum(log(scale) + dchisq(scale * rates[-1], 4 * pull / 0.06^2, centre, log = TRUE))
  }
  inside <- grid[mapply(height, grid$kappa, grid$pull) > logLik(fit) - 1.97^2 / 2, ]
  expect_lt(min(inside$kappa), 0.01)
  means <- with(inside, 0.06 * exp(-10 * kappa) - pull * expm1(-10 * kappa) / kappa)
  answer <- mc_error(
    fit,
    expected_value(~x, 10),
    x0 = 0.06,
    interval = "profile",
    vcov = "information",
    seed = 1
  )
  ends <- c(answer$table$lower, answer$table$upper)
  expect_lt(max(abs(ends - range(means))), 0.04 * diff(range(means)))
})

test_that("Lomax's quantiles follow a ridge, as far as the exponential law at its end", {
  for (seed in c(19, 22)) {
    x <- withr::with_seed(seed, 2 * (runif(60)^-0.33 - 1))
    fit <- fit_model(iid_model("pareto"), x)
    # As a generalised Pareto law, whose region is round.
    shapes <- seq(1e-4, 1.3, length.out = 200)
    scales <- mean(x) * seq(0.2, 1.8, length.out = 200)
    heights <- vapply(scales, FUN.VALUE = shapes, function(scale) {
      -60 * log(scale) - (1 + 1 / shapes) * rowSums(log1p(outer(shapes / scale, x)))
    })
    inside <- 2 * (logLik(fit) - heights) <= 60 * log1p(qt(0.975, 59)^2 / 59)
    truth <- range(outer((0.01^-shapes - 1) / shapes, scales)[inside])
    answer <- mc_error(fit, value_at_risk(~x, 0.99), vcov = "information", solver = "auto")
    expect_lt(max(abs((ends_of(answer) - truth) / (truth - coef(answer)))), 0.04)
  }
})

test_that("a curve has the intervals of its bonds alone, where kappa may be on its bound", {
  truth <- as_fit(cir_model(), c(kappa = 0.1, mu = 0.05, sigma = 0.06))
  rates <- simulate(truth, n = 361, dt = 1 / 12, x0 = 0.02, seed = 6)[[1]]
  fit <- fit_model(cir_model(), rates, dt = 1 / 12)
  distances <- function(maturities) {
    answer <- mc_error(fit, bond_price(maturities), interval = "profile", solver = "auto")
    ends_of(answer) - coef(answer)
  }
  alone <- rbind(distances(1), distances(5), distances(20))
  expect_lt(max(abs(distances(1:20)[c(1, 5, 20), ] / alone - 1)), 0.03)
})

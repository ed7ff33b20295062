test_that("a record with no jumps is an error, unless only their rate is asked for", {
  x <- exp(jump_path(1500, 1 / 250, 0, 0, 0.16, 0, rnorm))
  expect_error(fit_model(merton_model(), x, dt = 1 / 250), class = "mcerror_no_jumps")
  expect_warning(
    fit <- fit_model(merton_model(), x, dt = 1 / 250, fixed = c(meanlog = -0.2, sdlog = 0.02)),
    class = "mcerror_on_bound"
  )
  expect_close(coef(fit)[c("mu", "sigma")], coef(fit_model(gbm_model(), x, dt = 1 / 250)), 1e-5)
})

test_that("many returns of 0 do not draw the volatility to 0", {
  returns <- diff(jump_path(2000, 1, 0, 0, 0.01, 0.03, function(n) rnorm(n, 0, 0.04)))
  returns[seq(1, 2000, by = 6)] <- 0
  fit <- fit_model(merton_model(), exp(cumsum(returns)), dt = 1)
  expect_gt(coef(fit)[["sigma"]], 0.007)
})

test_that("what is not a Levy density is refused", {
  fit <- function(density, support = c(0, Inf)) {
    fit_model(sde_model(~mu, ~sigma, levy_jumps(density, support)), shocked_path(300), dt = 0.02)
  }
  expect_error(fit(~ a * exp(-z) / z^3), class = "mcerror_not_levy")
  expect_error(fit(~ a / (1 + z)), class = "mcerror_not_levy")
  expect_error(fit(~ a * exp(-abs(z)) / z, c(-Inf, Inf)), class = "mcerror_not_levy")
})

test_that("a method or data that do not suit the model are refused", {
  expect_error(fit_model(kou_model(), dax, method = "mixture"), class = "mcerror_bad_argument")
  expect_error(fit_model(kou_model(), dax, method = "euler"), class = "mcerror_bad_argument")
  expect_error(fit_model(gbm_model(), dax, method = "threshold"), class = "mcerror_bad_argument")
  expect_error(fit_model(merton_model(), dax - 2000), class = "mcerror_not_positive")
  jumps <- compound_poisson(~l, "exp")
  expect_error(
    fit_model(sde_model(~m, ~0, compound_poisson(~ l * x, "exp")), dax),
    class = "mcerror_no_diffusion"
  )
  expect_error(
    fit_model(sde_model(~m, ~ s * sqrt(x), jumps), dax, method = "exact"),
    class = "mcerror_no_exact_likelihood"
  )
})

test_that("residuals are the normal scores of a step's law, jumps included", {
  for (method in c("mixture", "fourier")) {
    fit <- fit_model(merton_model(), dax, method = method)
    p <- unname(coef(fit))
    below <- function(move) {
      centre <- (p[[1]] - p[[2]]^2 / 2) / 260 + 0:30 * p[[4]]
      sum(dpois(0:30, p[[3]] / 260) * pnorm(move, centre, sqrt(p[[2]]^2 / 260 + 0:30 * p[[5]]^2)))
    }
    expect_lt(max(abs(residuals(fit) - qnorm(vapply(diff(log(c(dax))), below, 0)))), 1e-3)
  }
})

test_that("jumps with no diffusion have the exact maximum", {
  counts <- withr::with_seed(1, rpois(500, 0.7))
  sums <- withr::with_seed(2, rnorm(500, 0.5 * counts, sqrt(counts)))
  loglik <- function(p) {
    terms <- outer(sums, 1:20, function(y, k) {
      dpois(k, p[[1]]) * dnorm(y, k * p[[2]], sqrt(k) * p[[3]])
    })
    sum(ifelse(counts == 0, -p[[1]], log(rowSums(terms))))
  }
  top <- optim(c(0.7, 0.5, 1), loglik, control = list(fnscale = -1))$par
  model <- sde_model(~m, ~0, compound_poisson(~l, ~ norm(a, b)))
  fit <- fit_model(model, cumsum(c(0, 0.3 + sums)), dt = 1)
  free <- c("l", "a", "b")
  expect_lt(max(abs(coef(fit)[free] - top) / standard_errors(fit)[free]), 0.2)
  expect_equal(coef(fit)[["m"]], 0.3, tolerance = 1e-5)
  expect_equal(log_likelihood(likelihood_of(fit), coef(fit))$value, as.numeric(logLik(fit)))
})

test_that("a drift with jumps is taken over the whole step, but not that of an older fit", {
  jumps <- compound_poisson(~0.5, ~ norm(0, 2))
  time <- 0:299 / 4
  calm <- ou_record(300, 1)
  fit_with <- function(drift, x, ...) fit_model(sde_model(drift, ~s, jumps), x, time = time, ...)
  plain <- fit_with(~ 4 * (m - x), calm)
  # This wave solves the seasonal equation.
  seasonal <- fit_with(~ 4 * (m + 17 * sin(t) - x), calm + 4 * (4 * sin(time) - cos(time)))
  expect_equal(coef(seasonal), coef(plain), tolerance = 1e-4)
  seasonal$hints$centred <- NULL
  frozen <- log_likelihood(likelihood_of(seasonal), coef(seasonal))$value
  expect_gt(abs(frozen - logLik(seasonal)), 1)

  calm <- ou_record(300, 0.25)
  bent <- fit_with(~ k * (m - x) + 1e-9 * x^2, calm)
  exact <- fit_with(~ k * (m - x), calm)
  expect_lt(max(abs(coef(bent) - coef(exact)) / standard_errors(exact)), 0.2)
})

test_that("repeated prices that draw the volatility to 0 are named before the error", {
  prices <- withr::with_seed(1, {
    exp(cumsum(rnorm(520, 0, 0.012) + rbinom(520, 1, 0.04) * rnorm(520, -0.01, 0.05)))
  })
  filled <- rep(prices, rep(c(1, 1, 1, 1, 3), 104))
  expect_warning(
    expect_error(fit_model(merton_model(), filled, dt = 1 / 365), class = "mcerror_no_maximum"),
    "29% of the values repeat",
    class = "mcerror_repeated_values"
  )
  # On these a later start finds a lower maximum, with jumps of one size.
  prices <- withr::with_seed(5, {
    exp(cumsum(rnorm(520, 0, 0.012) + rbinom(520, 1, 0.04) * rnorm(520, -0.01, 0.05)))
  })
  filled <- 100 * rep(prices, rep(c(1, 1, 1, 1, 3), 104))
  first <- tryCatch(fit_model(merton_model(), filled, dt = 1 / 365), condition = identity)
  expect_s3_class(first, "mcerror_repeated_values")
})

test_that("the steps' drift and standard deviation are found in spite of jumps", {
  withr::local_seed(1)
  from <- runif(20000, 1, 5)
  step <- rep(c(0.01, 0.04), 10000)
  sd <- 0.1 * from * sqrt(step)
  to <- from + (3 - 2 * from) * step + rnorm(20000, 0, sd) + 5 * (runif(20000) < 0.01)
  moves <- cpp_observed_moves(list(from = from, to = to, step = step, driver = from), 4)
  expect_close(moves$reversion, -2, 0.02)
  # The median of a window of 700 steps has a standard error of 4%.
  expect_lt(mean(abs(moves$sd / sd - 1)), 0.05)
})

for (type in c("call", "put")) {
  side <- if (type == "call") 1 else -1
  # All are on a spot of 100, for 2 years, at a rate of 3% and a dividend of 1%.
  check <- function(option, exact) {
    expect_closed_form(known_stock, option, function(mu, sigma) exact(sigma), x0 = 100)
  }
  vanilla <- function(strike, sigma) black_scholes_price(100, strike, 2, 0.03, sigma, 0.01, side)
  log_drift <- function(sigma) 0.02 - sigma^2 / 2

  test_that(paste("European and digital", type, "options match Black and Scholes"), {
    strike <- c(90, 115)
    check(european_option(strike, 2, 0.03, type, 0.01), function(sigma) vanilla(strike, sigma))
    check(digital_option(strike, 2, 0.03, type, 0.01), function(sigma) {
      exp(-0.06) * pnorm(side * (log(100 / strike) + 2 * log_drift(sigma)) / (sigma * sqrt(2)))
    })
  })

  test_that(paste("every knock of a barrier", type, "matches the reflected density"), {
    for (knock in c("down-out", "down-in", "up-out", "up-in")) {
      barrier <- if (startsWith(knock, "down")) 75 else 140
      edge <- log(barrier / 100)
      check(
        barrier_option(100, barrier, 2, 0.03, knock, type = type, dividend = 0.01),
        function(sigma) {
          surviving <- function(y) {
            dnorm(y, 2 * log_drift(sigma), sigma * sqrt(2)) * -expm1(-edge * (edge - y) / sigma^2)
          }
          end <- if (side * edge > 0) edge else 4 * side
          out <- exp(-0.06) * quadrature(function(y) 100 * expm1(y) * surviving(y), 0, end)
          if (endsWith(knock, "out")) out else vanilla(100, sigma) - out
        }
      )
    }
  })

  test_that(paste("lookback", type, "options match the law of the extreme"), {
    # The mean distance by which the highest (way 1) or lowest (way -1) price passes `level`.
    beyond <- function(level, way, sigma) {
      probability <- function(y) {
        100 * exp(way * y) * passage_probability(y, 2, way * log_drift(sigma), sigma)
      }
      quadrature(probability, way * log(level / 100), 5)
    }
    strike <- 100 + 10 * side
    check(lookback_option(2, 0.03, strike, type, 0.01), function(sigma) {
      exp(-0.06) * beyond(strike, side, sigma)
    })
    check(lookback_option(2, 0.03, type = type, dividend = 0.01), function(sigma) {
      exp(-0.06) * (side * 100 * expm1(0.04) + beyond(100, -side, sigma))
    })
  })

  test_that(paste("an Asian", type, "with one fixing to come is a part of a European one"), {
    option <- asian_option(
      100,
      2,
      0.03,
      times = 1.5,
      type = type,
      dividend = 0.01,
      past = c(90, 104)
    )
    check(option, function(sigma) {
      exp(-0.015) * black_scholes_price(100, 106, 1.5, 0.03, sigma, 0.01, side) / 3
    })
  })
}

test_that("a barrier is watched between steps, unless it has dates", {
  run <- function(times = NULL, ...) {
    mc_error(known_stock, barrier_option(100, 95, 1, 0.03, times = times), 100, ..., seed = 1)
  }
  expect_estimate(run(), 5.02942)
  expect_estimate(run(steps = 12), 5.02942)
  expect_estimate(run(scheme = "euler"), 5.02942)
  expect_estimate(run(1:12 / 12), 7.8246)
})

test_that("a barrier that is already behind the start has knocked", {
  run <- function(knock) {
    mc_error(known_stock, barrier_option(100, 105, 1, 0.03, knock), 100, seed = 1)
  }
  expect_equal(unname(coef(expect_silent(run("down-out")))), 0)
  expect_estimate(run("down-in"), black_scholes_price(100, 100, 1, 0.03, 0.25))
})

test_that("a bond with a risk premium matches Vasicek's formula", {
  maturity <- c(1, 10)
  exact <- function(kappa, mu, sigma) {
    b <- -expm1(-kappa * maturity) / kappa
    long <- mu - 0.3 * sigma / kappa - sigma^2 / (2 * kappa^2)
    exp(long * (b - maturity) - sigma^2 * b^2 / (4 * kappa) - 0.03 * b)
  }
  fit <- as_fit(ou_model(), c(kappa = 0.5, mu = 0.05, sigma = 0.02))
  expect_closed_form(fit, bond_price(maturity, risk_premium = 0.3), exact, x0 = 0.03)
})

test_that("the ends are the extremes, however they are written", {
  x <- c(3.1, -1.5, 0.2, 6, 4.4)
  ends <- function(law) unname(coef(fit_model(iid_model(law), x)))
  expect_equal(ends("unif"), c(-1.5, 6))
  expect_equal(ends(~ unif(m - h, m + h)), c(2.25, 3.75))
  expect_equal(ends(~ unif(-a, a)), 6)
  expect_equal(ends(~ unif(-5 * a, a + 10)), 0.3)
  expect_equal(ends(~ unif(a, a + 10)), -2.75)
  expect_error(ends(~ unif(a, a + 1)), class = "mcerror_no_likelihood")
  expect_error(ends(~ unif(-9, a + b)), class = "mcerror_not_identified")
  expect_error(ends(~ unif(-9, exp(b))), class = "mcerror_bad_formula")
  expect_error(fit_model(iid_model("unif"), x, truncation = -2), class = "mcerror_not_identified")
})

test_that("the variance of an end is its mean squared error", {
  n <- 500
  x <- withr::with_seed(1, runif(n, 1e6, 1e6 + 4))
  fit <- fit_model(iid_model("unif"), x)
  # The gap to an end is 4 times a beta(1, n) variable. The two agree to a few parts in n.
  expect_close(diag(vcov(fit)), 16 * 2 / ((n + 1) * (n + 2)), 0.03)
  expect_equal(as.numeric(logLik(fit)), -n * log(diff(range(x))))
})

test_that("censoring makes the upper end a regular estimate", {
  x <- withr::with_seed(1, runif(4000, 0, 10))
  share <- mean(x < 6)
  fit <- fit_model(iid_model(~ unif(0, b)), pmin(x, 6), censored = x >= 6)
  expect_close(coef(fit), 6 / share, 1e-6)
  expect_close(standard_errors(fit), 6 / share^2 * sqrt(share * (1 - share) / 4000), 0.02)
})

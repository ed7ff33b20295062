fit_law <- function(law, ...) fit_model(iid_model(law), ...)

small_sample <- c(1.2, 3.4, 0.7, 8.9, 2.2, 5.1, 0.3, 12.6, 4.4, 1.9)

test_that("each law's density and tail are those of stats and actuar, far into both tails", {
  skip_if_not_installed("actuar")
  others <- list(
    gamma = c(shape = 0.05, rate = 1e-6),
    gamma = c(shape = 4e4, rate = 3),
    beta = c(shape1 = 0.4, shape2 = 900),
    burr = c(shape1 = 0.05, shape2 = 12, scale = 1e8),
    gpd = c(loc = -1, scale = 2, shape = 1.5),
    gpd = c(loc = 0, scale = 2, shape = 2e-5),
    invgauss = c(mean = 2, shape = 900),
    pois = c(lambda = 3e4),
    nbinom = c(size = 1001, mu = 50),
    nbinom = c(size = 0.1, mu = 4e3),
    student = c(mean = 1, sd = 2, df = 4.5),
    binom = c(size = 300, prob = 0.3)
  )
  cases <- c(example_laws, others)
  expect_setequal(names(cases), names(law_table))
  for (k in seq_along(cases)) {
    family <- names(cases)[[k]]
    theta <- cases[[k]]
    x <- reference_law("q", family, c(1e-6, 0.01, 0.3, 0.7, 0.99, 1 - 1e-7), theta)
    # actuar does not find every extreme quantile of the inverse Gaussian.
    x <- x[is.finite(x)]
    program <- with_graph({
      args <- leaves("parameter", names(theta))
      parts <- law_table[[family]][c("log_density", "log_tail")]
      compile_rows(lapply(parts, function(part) part(leaf("column", "x"), args)))
    })
    expected <- cbind(
      reference_law("d", family, x, theta, log = TRUE),
      reference_law("p", family, x, theta, lower.tail = FALSE, log.p = TRUE)
    )
    expect_lt(max(abs(map_rows(program, theta, list(x = x)) - expected)), 1e-7, label = family)
  }
})

test_that("each law's truncated, censored fit is the top of the plain R likelihood", {
  skip_if_not_installed("actuar")
  withr::local_seed(1)
  for (family in setdiff(names(example_laws), "unif")) {
    theta <- example_laws[[family]]
    fixed <- theta[names(theta) %in% c("loc", "min")]
    x <- reference_law("r", family, 600, theta)
    thresholds <- sample(reference_law("q", family, c(0.01, 0.1, 0.3), theta) * 1.01, 600, TRUE)
    limit <- reference_law("q", family, 0.95, theta)
    data <- data.frame(x = pmin(x, limit), d = thresholds, capped = x >= limit)[x >= thresholds, ]
    fit <- fit_law(family, data, truncation = "d", censored = "capped", fixed = fixed)
    errors <- standard_errors(fit)
    twin <- function(z) {
      reference_loglik(family, c(coef(fit) + z * errors, fixed), data$x, data$d, data$capped)
    }
    expect_equal(as.numeric(logLik(fit)), twin(0), label = family)
    top <- optim(0 * errors, twin, method = "BFGS", hessian = TRUE, control = list(fnscale = -1))
    expect_lt(top$value - twin(0), 1e-6, label = family)
    expect_close(diag(solve(-top$hessian)), 1, 2e-3)
  }
})

test_that("a gamma fit only rescales with the units", {
  for (unit in c(1e9, 1e-9)) {
    fit <- fit_law("gamma", small_sample * unit)
    expect_close(coef(fit), c(1.152276, 0.2831145 / unit), 1e-6)
    expect_close(standard_errors(fit), c(0.45934, 0.140333 / unit), 1e-4)
    expect_close(logLik(fit) + 10 * log(unit / 1e9), -231.2083, 1e-6)
  }
})

test_that("a law written in other parameters reaches the same maximum, in any units", {
  forms <- list(
    gamma = ~ gamma(m^2 / v, m / v),
    gamma = ~ gamma(exp(a), exp(b)),
    lnorm = ~ lnorm(log(m) - s^2 / 2, s),
    norm = ~ norm(-m, sqrt(v)),
    weibull = ~ weibull(k, r^(-1 / k))
  )
  for (x in list(small_sample * 1e-12, small_sample * 1e12)) {
    for (k in seq_along(forms)) {
      expect_equal(logLik(fit_law(forms[[k]], x)), logLik(fit_law(names(forms)[[k]], x)))
    }
  }
  expect_equal(coef(fit_law(~ gamma(a, a / m), small_sample))[["m"]], mean(small_sample))
})

test_that("a value on the threshold counts", {
  x <- c(500, 620, 710, 850, 990, 1200, 1450, 1800, 2300, 3100, 4700, 9800)
  fit <- fit_law("lnorm", x, truncation = 500)
  expect_close(c(coef(fit), logLik(fit), nobs(fit)), c(6.26796, 1.39244, -101.0084, 12), 1e-5)
  expect_close(standard_errors(fit), c(1.8215, 0.79144), 1e-4)
  expect_null(fit$truncation)
  expect_error(
    fit_law("lnorm", x, truncation = 700),
    "truncation.*2",
    class = "mcerror_out_of_range"
  )
  expect_equal(coef(fit_law("lnorm", x, truncation = 0)), coef(fit_law("lnorm", x)))
})

test_that("counts with no zeros have the zero-truncated Poisson estimate", {
  x <- rep(1:4, c(30, 14, 5, 1))
  for (threshold in c(1, 0.5)) {
    lambda <- coef(fit_law("pois", x, truncation = threshold))[["lambda"]]
    expect_equal(lambda / -expm1(-lambda), mean(x), tolerance = 1e-6)
  }
})

test_that("a threshold comes from fixed or truncation, and is never estimated", {
  x <- small_sample + 2
  fit <- fit_law("pareto1", x, truncation = 2)
  expect_equal(c(coef(fit), fit$fixed), c(shape = 1 / mean(log(x / 2)), min = 2), tolerance = 1e-6)
  lower <- fit_law("pareto1", x, truncation = 2, fixed = c(min = 1))
  expect_equal(c(coef(lower), lower$fixed), c(coef(fit), min = 1), tolerance = 1e-6)
  expect_error(fit_law("gpd", x), "loc", class = "mcerror_missing_parameter")
  expect_error(fit_law("pareto1", x, fixed = c(min = 3)), class = "mcerror_out_of_range")
  expect_error(fit_law("pareto1", x, truncation = 0), class = "mcerror_bad_argument")
})

test_that("a likelihood that rises towards another law has no maximum", {
  x <- c(3, 4, 5, 5, 6, 7, 8, 9)
  expect_error(fit_law("pareto", x), "shape.*scale", class = "mcerror_no_maximum")
  expect_error(fit_law("nbinom", x), "size", class = "mcerror_no_maximum")
  expect_error(fit_law(~ norm(a + b, s), x), "`a` and `b`", class = "mcerror_not_identified")
})

test_that("the sandwich error of a mean is its usual one, whatever the order of the rows", {
  x <- sort(rivers)
  fit <- fit_law(~ exp(1 / m), x)
  expect_close(standard_errors(fit, "sandwich"), sqrt(mean((x - mean(x))^2) / length(x)), 1e-5)
  expect_error(vcov(fit, type = "hac"), class = "mcerror_no_covariance")
})

test_that("the fits are at least as good as those of fitdistrplus on its data", {
  skip_if_not_installed("fitdistrplus")
  serving <- fitdistrplus_data("groundbeef")$serving
  parasites <- fitdistrplus_data("toxocara")$number
  cases <- list(gamma = serving, weibull = serving, beta = serving / 250, nbinom = parasites)
  for (family in names(cases)) {
    peer <- suppressWarnings(fitdistrplus::fitdist(cases[[family]], family))
    gain <- as.numeric(logLik(fit_law(family, cases[[family]]))) - peer$loglik
    expect_true(gain >= 0 && gain < 1e-3, label = family)
  }
})

test_that("residuals are normal quantiles of the truncated law", {
  x <- c(2, 3, 5, 9)
  fit <- fit_law("exp", x, truncation = 2, censored = x == 9, fixed = c(rate = 0.5))
  expect_equal(residuals(fit), qnorm(c(1 / 8, pexp(c(1, 3), 0.5), 1 - exp(-3.5) / 2)))
  counts <- fit_law("pois", c(0, 2, 7), fixed = c(lambda = 3))
  expect_equal(residuals(counts), qnorm(ppois(c(0, 2, 7), 3) - dpois(c(0, 2, 7), 3) / 2))
})

garch_shocks <- function(count, alpha, beta, seed = 1) {
  shocks <- withr::with_seed(seed, rnorm(count))
  variance <- 1
  for (k in seq_len(count)) {
    shocks[[k]] <- sqrt(variance) * shocks[[k]]
    variance <- 1 - alpha - beta + alpha * shocks[[k]]^2 + beta * variance
  }
  shocks
}

walk_fit <- function(shocks) {
  fit_model(brownian_model(), cumsum(c(0, shocks)), dt = 1)
}

test_that("the covariance is that of the mean of GARCH's squares, in short and long records", {
  alpha <- 0.1
  beta <- 0.7
  fading <- 1 - (alpha + beta)^2
  exact <- 2 * fading / (fading - 2 * alpha^2) * ((1 - beta) / (1 - alpha - beta))^2
  for (count in c(8000, 30000)) {
    fit <- walk_fit(garch_shocks(count, alpha, beta))
    # The working model's gain has a standard error of 0.04, which is 12% of this variance.
    expect_lt(abs(log(4 * count * vcov(fit, "garch")["sigma", "sigma"] / exact)), 0.3)
  }
})

test_that("the law of the long-run variance holds the truth as often as it says", {
  places <- vapply(1:200, FUN.VALUE = 0, function(seed) {
    squares <- garch_shocks(1200, 0.1, 0.85, seed)[-(1:200)]^2
    law <- variance_law(squares, TRUE)
    sum(law$weight * pnorm(-log(mean(squares)), law$mean, law$sd))
  })
  # Each share has a standard error of 0.028.
  expect_lt(max(abs(c(mean(places < 0.2), mean(places > 0.8)) - 0.2)), 0.085)
})

test_that("noise is seldom taken for clusters", {
  withr::local_seed(1)
  found <- replicate(200, !is.null(variance_law(rnorm(300)^2, TRUE)))
  expect_lt(mean(found), 0.04)
  fit <- walk_fit(garch_shocks(2000, 0, 0))
  expect_equal(vcov(fit, "garch"), vcov(fit, "hac"))
})

test_that("fat tails lower the evidence that clusters need", {
  withr::local_seed(1)
  found <- replicate(100, {
    squares <- rt(200, 4)^2
    c(!is.null(variance_law(squares, TRUE)), !is.null(variance_law(squares, FALSE)))
  })
  expect_gt(sum(found[1, ]), sum(found[2, ]) + 5)
})

test_that("clusters leave alone a drift, and the information's own interval", {
  fit <- walk_fit(garch_shocks(2000, 0.1, 0.85))
  widths <- function(...) apply(confint(fit, ...), 1, diff)
  plain <- widths(vcov = "information")
  expect_equal(plain, 2 * 1.96 * sqrt(diag(vcov(fit))), tolerance = 0.01)
  expect_lt(widths()[["mu"]], 1.2 * plain[["mu"]])
  expect_gt(widths()[["sigma"]], 3 * plain[["sigma"]])
})

test_that("the DAX option's stat_se and interval tell one story", {
  fit <- fit_model(gbm_model(), dax)
  table <- as.data.frame(mc_error(fit, asian_option(5473.72, 1, 0.04, 12), seed = 1))
  sides <- c(table$estimate - table$lower, table$upper - table$estimate)
  expect_equal(mean(sides), 1.96 * table$stat_se, tolerance = 0.15)
  expect_gt(sides[[2]], 1.5 * sides[[1]])
  # With no limit on the working model's tails, one day in 1991 would treble the volatility.
  expect_lt(confint(fit)["sigma", 2], 1.6 * coef(fit)[["sigma"]])
})

test_that("each state has its own clusters, and a jump model has them too", {
  shocks <- cbind(x = garch_shocks(2000, 0, 0), y = garch_shocks(2000, 0.1, 0.85, 2))
  model <- sde_model(list(x ~ 0, y ~ 0), list(x ~ a, y ~ b))
  both <- fit_model(model, apply(rbind(0, shocks), 2, cumsum), dt = 1)
  alone <- walk_fit(shocks[, "y"])
  expect_equal(vcov(both, "garch")["a", "a"] / vcov(both, "hac")["a", "a"], 1, tolerance = 0.1)
  expect_equal(vcov(both, "garch")["b", "b"] / vcov(alone, "garch")[2, 2], 1, tolerance = 0.1)
  relative_error <- function(model, variance) {
    fit <- fit_model(model, dax)
    found <- eval(deriv(variance, names(coef(fit))), as.list(coef(fit)))
    gradient <- attr(found, "gradient")
    sqrt(drop(gradient %*% vcov(fit, "garch") %*% t(gradient))) / c(found)
  }
  merton <- relative_error(merton_model(), ~ sigma^2 + lambda * (meanlog^2 + sdlog^2))
  expect_equal(merton, relative_error(gbm_model(), ~ sigma^2), tolerance = 0.15)
})

test_that("a change of regime, which is no GARCH, keeps the estimate inside its interval", {
  shocks <- garch_shocks(3000, 0, 0) * rep(c(1, 1e-3, 5), c(1400, 1500, 100))
  law <- variance_law(shocks^2, TRUE)
  expect_lte(abs(qnorm(sum(law$weight * pnorm(0, law$mean, law$sd)))), 1.01)
})

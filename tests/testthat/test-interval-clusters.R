test_that("a volatility's ends are the quantiles of the long-run variance, however it is written", {
  logs <- log(as.numeric(dax))
  fits <- list(
    fit_model(sde_model(~m, ~s), logs, dt = 1),
    fit_model(sde_model(~m, ~ sqrt(s)), logs, dt = 1),
    fit_model(sde_model(~m, ~ exp(s)), logs, dt = 1)
  )
  law <- fits[[1]]$clusters$laws[[1]]
  for (level in c(0.95, 0.8)) {
    truth <- var(diff(logs)) * exp(mixture_quantiles(law, (1 + c(-1, 1) * level) / 2))
    for (k in 1:3) {
      variance <- list(~ s^2, ~s, ~ exp(2 * s))[[k]]
      answer <- mc_error(fits[[k]], expected_value(variance, 1), level = level, seed = 1)
      expect_lt(max(abs(log(ends_of(answer) / truth))), 0.03)
      from_fit <- eval(variance[[2]], list(s = c(confint(fits[[k]], "s", level))))
      expect_lt(max(abs(log(from_fit / truth))), 0.03)
    }
  }
})

test_that("a copy of a fit by as_fit() keeps the skew of its clusters", {
  fit <- fit_model(gbm_model(), dax)
  expect_equal(confint(as_fit(gbm_model(), fit)), confint(fit), tolerance = 0.02)
})

test_that("clusters let in no parameters that the data reject", {
  ends <- function(model, variance) {
    ends_of(mc_error(fit_model(model, dax), expected_value(variance, 1), seed = 1))
  }
  merton <- ends(merton_model(), ~ sigma^2 + lambda * (meanlog^2 + sdlog^2))
  expect_lt(max(abs(log(merton / ends(gbm_model(), ~ sigma^2)))), 0.2)
})

x <- ou_record(500, 0.1) + 5
fits <- list(
  ou = fit_model(ou_model(), x, dt = 0.1),
  known = as_fit(gbm_model(), c(mu = 0.1, sigma = 0.2))
)
question <- expected_value(~x, horizon = 1:2)

test_that("a list of fits gives each fit's own answer, under its name and AIC", {
  both <- mc_error(fits, question, x0 = 8, seed = 1)
  alone <- lapply(unname(fits), mc_error, question, x0 = 8, seed = 1)
  table <- as.data.frame(both)
  expect_equal(table$model, rep(c("ou", "known"), each = 2))
  expect_equal(table$aic, rep(c(AIC(fits$ou), NA), each = 2))
  expect_equal(table[-(1:2)], do.call(rbind, lapply(alone, as.data.frame)))
  expect_equal(both$gradient[3:4, ], cbind(NA, alone[[2]]$gradient), ignore_attr = TRUE)
  expect_equal(colnames(both$gradient), c("kappa", "mu", "sigma"))
  expect_equal(confint(both, 3:4, 0.8), confint(alone[[2]], level = 0.8), ignore_attr = TRUE)
  expect_equal(vcov(both)[1:2, ], cbind(vcov(alone[[1]]), NA, NA), ignore_attr = TRUE)
  expect_equal(summary(both)$parameters$model, rep(c("ou", "known"), c(6, 4)))
  expect_match(names(coef(both))[[4]], "model = known")
  expect_output(print(both), "model +aic")
})

test_that("only a named list of fits, or a process with its times, is taken", {
  for (bad in list(unname(fits), list(), list(a = 1), ou_model(), fits[c(1, 1)])) {
    expect_error(mc_error(bad, question), class = "mcerror_bad_argument")
  }
  expect_error(mc_error(fits$ou, question, at = 1), class = "mcerror_bad_argument")
})

# Objects saved by an earlier release, with the figures that it computed from them. The
# script tools/fixtures.R made them.

saved <- readRDS(test_path("fixtures", "format-1.rds"))

expect_shown <- function(object) {
  expect_output(print(object))
  withr::with_pdf(NULL, plot(object))
}

# An answer agrees with a saved table within the errors that they state, and to four digits if they
# have none. The saved stat_se is good to a few percent, and the new one to its gradient's noise.
expect_same_answers <- function(answer, then, covariance) {
  now <- as.data.frame(answer)
  allowed <- 4 * sqrt(now$mc_se^2 + then$mc_se^2) + 2 * (abs(now$grid_bias) + abs(then$grid_bias))
  expect_lt(max(abs(now$estimate - then$estimate) - allowed - 1e-4 * abs(then$estimate)), 0)
  noise <- if (is.null(covariance)) 0 else sqrt(answer$gradient_se^2 %*% diag(covariance))
  expect_lte(max(abs(now$stat_se - then$stat_se) - 0.1 * then$stat_se - 4 * noise), 0)
}

# The saved stat_se had no allowance for clusters of volatility beyond Bartlett's weights.
saved_vcov <- function(fit) if (identical(current_fit(fit)$robust, "garch")) "hac" else "auto"

test_that("saved models print and can be fitted again", {
  for (one in saved$models) {
    expect_output(print(one$model), one$parameters[[1]])
  }
  model <- function(name) saved$models[[name]]$model
  short <- as.numeric(dax)[1:400]
  for (name in c("gbm", "merton", "kou")) {
    fit <- fit_model(model(name), short, dt = 1 / 260)
    expect_close(coef(fit), saved$fits[[name]]$coef, 1e-3)
  }
  expect_close(coef(fit_model(model("gamma"), precip)), saved$fits$gamma$coef, 1e-5)
})

for (name in names(saved$fits)) {
  test_that(paste("the saved", name, "fit keeps its figures and its methods"), {
    then <- saved$fits[[name]]
    fit <- then$fit
    expect_identical(list(coef(fit), vcov(fit)), list(then$coef, then$vcov))
    expect_output(print(summary(fit)), names(then$coef)[[1]])
    if (is.null(then$loglik)) {
      return(expect_output(print(fit)))
    }
    expect_shown(fit)
    expect_equal(log_likelihood(likelihood_of(fit), coef(fit))$value, then$loglik, tolerance = 1e-7)
    # The residuals of jump models were those of the diffusion alone.
    residuals <- if (has_jumps(fit$model)) c(plain_residuals(fit)) else residuals(fit)
    expect_equal(utils::head(residuals), then$residuals)
    expect_length(simulate(fit, nsim = 2, seed = 1), 2)
  })
}

test_that("saved fits give their profile intervals", {
  for (name in names(saved$profiles)) {
    now <- confint(saved$fits[[name]]$fit, level = 0.9, vcov = "information")
    # The cut-offs of a short series are calibrated on simulated records.
    expect_equal(now, saved$profiles[[name]], tolerance = 0.01)
  }
})

for (name in names(saved$questions)) {
  test_that(paste("the saved functional", name, "has its answer under its saved fit"), {
    then <- saved$questions[[name]]
    expect_output(print(then$functional))
    fit <- saved$fits[[then$fit]]$fit
    # So few paths may be warned of as too noisy, which the comparison allows for.
    now <- suppressWarnings(mc_error(
      fit,
      then$functional,
      then$x0,
      interval = "wald",
      vcov = saved_vcov(fit),
      paths = 16384,
      seed = 2
    ))
    expect_same_answers(now, then$figures, saved$fits[[then$fit]]$vcov)
  })
}

test_that("saved functionals are answered by the default solvers too", {
  for (then in saved$questions[c("strikes", "numbers", "cir", "until", "forever")]) {
    fit <- saved$fits[[then$fit]]$fit
    now <- mc_error(
      fit,
      then$functional,
      then$x0,
      interval = "wald",
      vcov = saved_vcov(fit),
      seed = 2
    )
    expect_same_answers(now, then$figures, NULL)
  }
})

for (name in names(saved$answers)) {
  test_that(paste("the saved", name, "answer is shown, and gives an interval at another level"), {
    then <- saved$answers[[name]]
    expect_shown(then$answer)
    expect_output(print(summary(then$answer)))
    expect_identical(as.data.frame(then$answer)[names(then$table)], then$table)
    expect_equal(nrow(tidy(then$answer)), nrow(then$table))
    # Each end is simulated anew, and may move by a small share of the interval's width.
    moved <- abs(confint(then$answer, level = 0.8) - then$narrow)
    if (name == "process") {
      # Its second interval was widened for a dependence that these simulated data do not have.
      moved[2, ] <- abs(confint(then$answer, 2, 0.8) - coef(then$answer)[[2]]) -
        qnorm(0.9) * then$table$stat_se[[2]]
    }
    expect_lt(max(abs(moved) / (then$narrow[, 2] - then$narrow[, 1])), 0.05)
  })
}

for (name in names(saved$processes)) {
  test_that(paste("the saved", name, "process keeps its estimates, and takes more data"), {
    then <- saved$processes[[name]]
    process <- then$process
    expect_shown(process)
    expect_output(print(summary(process)), "Earlier estimates")
    expect_equal(list(coef(process), vcov(process)), list(then$coef, then$vcov))
    expect_equal(utils::tail(as.data.frame(process), 30), then$table)
    expect_equal(coef(update(process, then$more)), then$updated, tolerance = 1e-5)
  })
}

test_that("a saved process answers a functional", {
  now <- mc_error(saved$processes$even$process, probability(~ x > 1, 1), at = c(150, 200), seed = 2)
  expect_same_answers(now, saved$answers$process$table, NULL)
})

test_that("a saved coverage study is shown", {
  expect_shown(saved$study$study)
  expect_identical(as.data.frame(saved$study$study)[names(saved$study$table)], saved$study$table)
})

from_the_future <- function(x) replace(x, "format", format_version + 1L)

expect_refused <- function(x, what, uses) {
  for (use in uses) {
    expect_error(
      use(from_the_future(x)),
      paste(what, "has format"),
      class = "mcerror_future_format"
    )
  }
}

test_that("each entry point refuses a later format by name", {
  fit <- saved$fits$gbm$fit
  functional <- saved$questions$strikes$functional
  shown <- list(print, summary, plot, coef, vcov)
  expect_refused(
    ou_model(),
    "model",
    c(
      print,
      function(x) fit_model(x, LakeHuron),
      function(x) mle_process(x, LakeHuron),
      function(x) as_fit(x, c(kappa = 1, mu = 1, sigma = 1))
    )
  )
  expect_refused(functional, "functional", c(print, function(x) mc_error(fit, x)))
  expect_refused(
    fit,
    "fit",
    c(
      shown,
      list(confint, nobs, residuals, simulate, logLik, tidy, glance),
      function(x) coverage_study(x, functional, n = 50, replications = 2),
      function(x) mc_error(x, functional),
      function(x) as_fit(gbm_model(), x)
    )
  )
  expect_refused(saved$answers$single$answer, "answer", c(shown, confint, tidy, as.data.frame))
  expect_refused(saved$study$study, "study", c(print, plot, as.data.frame))
  expect_refused(
    saved$processes$even$process,
    "MLE-process",
    c(shown, list(nobs, as.data.frame), function(x) update(x, 1), function(x) {
      mc_error(x, expected_value(~x, 1))
    })
  )
})

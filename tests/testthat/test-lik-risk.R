test_that("the Danish claims have the published fit, and lambda allows for overdispersion", {
  skip_if_not_installed("fitdistrplus")
  claims <- fitdistrplus_data("danishuni")
  model <- risk_model("pareto", premium = 800)
  fit <- fit_model(model, claims, time = "Date", exposure = 11, truncation = 1)
  expect_close(coef(fit), c(197, 1.635789, 0.524465), 1e-5)
  expect_close(standard_errors(fit), c(4.2319, 0.08919, 0.12310), 1e-4)
  expect_close(logLik(fit) - 2167 * (log(197) - 1), -3339.011, 1e-6)
  yearly <- as.vector(table(format(claims$Date, "%Y")))
  expect_equal(standard_errors(fit, "sandwich")[["lambda"]], sd(yearly) / sqrt(11))
  expect_equal(
    fit[c("truncation", "exposure", "nobs", "robust", "last")],
    list(truncation = 1, exposure = 11, nobs = 2167, robust = "sandwich", last = NULL)
  )
  expect_output(print(fit), "2167 claims.*truncated at 1.*overdispersed.*4\\.9")
})

test_that("calm counts do not shrink the error of lambda", {
  fit <- fit_model(risk_model("exp"), 1:40, time = (1:40 - 0.5) / 10, exposure = 4)
  expect_equal(standard_errors(fit, "sandwich")[["lambda"]], sqrt(40) / 4)
  expect_null(fit$notes)
})

test_that("negative binomial counts match a regression with an offset for the partial period", {
  skip_if_not_installed("MASS")
  counts <- c(12, 31, 7, 22, 45, 18, 3)
  spans <- c(rep(1, 6), 0.25)
  time <- rep(0:6 + 0.1, counts)
  fit <- function(kind) {
    fit_model(risk_model("exp", counts = kind), seq_along(time), time = time, exposure = 6.25)
  }
  mixed <- MASS::glm.nb(counts ~ offset(log(spans)))
  plain <- glm(counts ~ offset(log(spans)), family = poisson)
  expect_close(coef(fit("nbinom"))[c("lambda", "size")], c(exp(coef(mixed)), mixed$theta), 1e-4)
  expect_equal(AIC(fit("nbinom")) - AIC(fit("pois")), AIC(mixed) - AIC(plain), tolerance = 1e-6)
})

test_that("negative binomial counts need times, and more spread than Poisson ones", {
  model <- risk_model("exp", counts = "nbinom")
  expect_error(fit_model(model, 1:40, exposure = 4), "time", class = "mcerror_too_little_data")
  expect_error(
    fit_model(model, 1:40, time = (1:40 - 0.5) / 10, exposure = 4),
    "size",
    class = "mcerror_no_maximum"
  )
  fit <- fit_model(model, 1:40, time = (1:40 - 0.5) / 10, exposure = 4, fixed = c(size = 5))
  expect_close(standard_errors(fit)[["lambda"]], sqrt((10 + 10^2 / 5) / 4), 1e-5)
})

test_that("parameters that claims cannot inform must be fixed", {
  model <- risk_model("exp", premium = 9, diffusion = TRUE, retained = ~ pmin(z, cap))
  fit <- function(...) fit_model(model, c(1, 2, 6), exposure = 2, fixed = c(...))
  expect_error(fit(), "sigma.*cap.*fixed", class = "mcerror_not_identified")
  expect_equal(coef(fit(sigma = 1, cap = 5)), c(lambda = 1.5, rate = 1 / 3))
  expect_equal(dim(vcov(fit(sigma = 1, cap = 5, lambda = 2), type = "sandwich")), c(1, 1))
  known <- fit(sigma = 1, cap = 5, lambda = 2, rate = 1)
  expect_equal(as.numeric(logLik(known)), 3 * log(2) - 4 - 9)
})

test_that("a risk fit's likelihood can be evaluated anywhere, and refitted to other claims", {
  fit <- fit_model(risk_model("exp"), c(2, 3, 7), exposure = 2, truncation = 1)
  found <- log_likelihood(likelihood_of(fit), cbind(c(1, 2), c(3, 0.5)))
  expect_equal(found$value, c(-2 + 3 * log(2) - 18, 3 * log(3) - 6 + 3 * log(0.5) - 4.5))
  expect_equal(found$gradient, cbind(c(1, -7.5), c(-1, -3)))
  other <- list(values = c(2, 4, 5, 9), truncation = 1, counts = c(1, 3), spans = c(1, 1))
  peak <- maximise(likelihood_of(fit, other), coef(fit))
  expect_equal(peak$theta, c(lambda = 2, rate = 1 / 4), tolerance = 1e-6)
})

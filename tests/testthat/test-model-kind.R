# For each kind: a model, its parameters, a start, and a term with its true value.
kind_cases <- list(
  mcerror_sde = list(
    model = ou_model(),
    theta = c(kappa = 1, mu = 2, sigma = 0.5),
    x0 = 1,
    dt = 0.5,
    term = expected_value(~x, 1),
    value = 2 - exp(-1)
  ),
  mcerror_discrete = list(
    model = discrete_model(x ~ norm(a * x, s)),
    theta = c(a = 0.5, s = 2),
    x0 = 8,
    term = expected_value(~x, 2),
    value = 2
  ),
  mcerror_iid = list(
    model = iid_model("gamma"),
    theta = c(shape = 2, rate = 4),
    term = expected_value(~x),
    value = 0.5
  ),
  mcerror_risk = list(
    model = risk_model("exp", premium = 3),
    theta = c(lambda = 2, rate = 1),
    x0 = 5,
    term = expected_value(~x, 2),
    value = 7
  ),
  mcerror_simulator = list(
    model = simulator_model(function(p, n) rexp(n, p[["rate"]]), "rate"),
    theta = c(rate = 2),
    term = expected_value(~x),
    value = 0.5
  )
)

for (class in names(model_kinds())) {
  test_that(paste(class, "keeps the model contract"), {
    case <- kind_cases[[class]]
    kind <- model_kind(case$model)
    expect_s3_class(case$model, class)
    expect_named(kind, names(formals(new_model_kind)))
    expect_identical(case$model$format, format_version)
    fit <- as_fit(case$model, case$theta)
    expect_type(kind$equations(fit$model), "character")
    expect_true(all(kind$started_states(fit$model) %in% fit$model$states))
    expect_estimate(mc_error(fit, case$term, x0 = case$x0, seed = 1), case$value)
    expect_error(
      mc_error(fit, expected_value(~ x + absent, case$term$families[[1]]$horizon)),
      class = "mcerror_error"
    )
    if (is.null(kind$dynamics)) {
      expect_error(kind$design(fit, 10, NULL, NULL), class = "mcerror_error")
      expect_error(kind$read(fit$model, 1:10), class = "mcerror_error")
    } else {
      # Its own simulated data, read and fitted, give its parameters back and normal residuals.
      design <- kind$design(fit, 2000, case$dt, if (kind$is_series) case$x0)
      again <- refit(design, design$draw(design, 1, 1)[[1]])
      expect_lt(max(abs(coef(again) - case$theta) / sqrt(diag(vcov(again)))), 4)
      expect_equal(sd(kind$residuals(again)), 1, tolerance = 0.06)
      expect_true(rlang::is_string(kind$describe(again, format)))
    }
  })
}

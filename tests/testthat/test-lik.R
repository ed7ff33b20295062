# The objective contract, over all its implementations.

# A filter with no table or program: normal returns whose variance is an average of past squares.
recursive_objective <- function(returns) {
  scores <- function(returns, theta, settings) {
    if (anyNA(theta)) {
      return(matrix(NaN, length(returns), 3))
    }
    recur <- function(x) c(stats::filter(c(0, x[-length(x)]), theta[["memory"]], "recursive"))
    past <- recur(returns^2)
    variance <- theta[["floor"]] + 0.1 * past
    by_variance <- (returns^2 / variance - 1) / (2 * variance)
    density <- stats::dnorm(returns, 0, suppressWarnings(sqrt(variance)), log = TRUE)
    cbind(by_variance, by_variance * 0.1 * recur(past), density, deparse.level = 0)
  }
  new_objective(
    parameters = c("floor", "memory"),
    lower = c(floor = 0, memory = 0),
    upper = c(floor = Inf, memory = 1),
    data = returns,
    rows = length(returns),
    scores = scores,
    select = `[`,
    chained = TRUE,
    dependent = TRUE,
    method = "exact",
    hints = list(scales = c(floor = 1, memory = 1))
  )
}

objectives <- local({
  of <- function(model, data, ...) likelihood_of(fit_model(model, data, ...))
  x <- as.numeric(dax)[401:700]
  shocked <- shocked_path(1000)
  pair <- sde_model(list(x ~ a * x, y ~ -b * y), list(x ~ s * x, y ~ u), correlation = ~rho)
  claims <- data.frame(year = 7 * (seq_along(rivers) / 142)^2, paid = rivers)
  list(
    normal = likelihood_for(ou_model(), LakeHuron - 570, 1),
    lognormal = of(gbm_model(), x, time = cumsum(rep(1:3, 100)) / 500),
    square_root = likelihood_for(cir_model(), lh, 1),
    euler = likelihood_for(ckls_model(), lh, 1),
    cyclic = likelihood_for(sde_model(~ a * sin(w * t) - k * x, ~s), lh - 2, 1),
    states = likelihood_for(pair, cbind(x = x[1:48], y = lh - 2), 0.1),
    mixture = likelihood_for(shocked_ou(), shocked, 0.02, "mixture"),
    fourier = likelihood_for(shocked_ou(), shocked, 0.02, "fourier"),
    threshold = likelihood_for(shocked_ou(), shocked, 0.02, "threshold"),
    sample = of(iid_model("lnorm"), pmin(rivers, 2000), truncation = 100, censored = rivers > 2000),
    uniform = of(iid_model(~ unif(0, b)), rivers),
    poisson = of(risk_model("gamma"), claims, "paid", "year", exposure = 7),
    mixed = of(risk_model("lnorm", counts = "nbinom"), claims, "paid", "year", exposure = 7),
    filter = recursive_objective(100 * diff(log(x)))
  )
})

for (name in names(objectives)) {
  test_that(paste("the", name, "objective keeps the contract"), {
    objective <- objectives[[name]]
    optimum <- maximise(objective)
    expect_null(optimum$fault)
    # Away from the maximum, so that no derivative is 0.
    errors <- sqrt(diag(optimum$covariances$information))
    theta <- optimum$theta + errors / 2
    found <- log_likelihood(objective, cbind(theta, optimum$theta))
    expect_equal(found$value[[2]], optimum$value)
    expect_lt(found$value[[1]], optimum$value)

    steps <- diag(errors * 1e-3, length(theta))
    change <- log_likelihood(objective, theta + steps)$value -
      log_likelihood(objective, theta - steps)$value
    expect_lt(max(abs(change / 2e-3 - found$gradient[, 1] * errors)), 1e-4)

    scores <- row_scores(objective, theta)
    expect_equal(dim(scores), c(objective$rows, length(theta) + 1))
    expect_equal(colSums(scores), c(found$gradient[, 1], found$value[[1]]))

    weights <- seq_len(objective$rows) %% 3
    weighted <- replace(objective, "weights", list(weights))
    total <- log_likelihood(weighted, theta)
    expect_equal(c(total$gradient, total$value), colSums(scores * weights))

    # A sample has the terms of its rows, and their weights.
    sample <- thin(weighted, 20 * objective$search$informative)
    rows <- if (objective$chained) seq_len(sample$rows) else even_rows(objective$rows, sample$rows)
    expect_equal(sample$rows < objective$rows, !is.null(objective$select))
    expect_equal(row_scores(sample, theta), scores[rows, ], tolerance = 1e-4)
    expect_equal(sample$weights, weights[rows])

    expect_identical(log_likelihood(objective, theta * NaN)$value, -Inf)
  })
}

test_that("a filter's maximum is that of optim()", {
  objective <- objectives$filter
  height <- function(theta) log_likelihood(objective, theta)$value
  top <- optim(c(0.5, 0.5), height, control = list(fnscale = -1, reltol = 1e-14))
  expect_close(maximise(objective)$theta, top$par, 1e-4)
})

test_that("an objective with a bad field is refused", {
  fields <- objectives$filter
  for (bad in list(list(lower = c(memory = 0)), list(scores = 1), list(weights = 1:2))) {
    expect_error(
      do.call(new_objective, replace(fields, names(bad), bad)),
      names(bad),
      class = "mcerror_internal"
    )
  }
})

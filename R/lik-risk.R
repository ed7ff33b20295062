# The likelihood of a record of claims (see read_risk_data()): that of their sizes, times that of
# their arrivals.

risk_likelihood <- function(model, series, fixed, method, hints = NULL, rows = NULL) {
  free <- setdiff(model$parameters, names(fixed))
  own <- intersect(free, c("lambda", if (model$counts == "nbinom") "size"))
  idle <- setdiff(free, c(own, names_in(model$law$args)))
  if (length(idle) > 0) {
    abort_mcerror(
      c(
        "Claims say nothing about {.var {idle}}, so {?it/they} cannot be estimated.",
        i = "Set {cli::qty(idle)}{?its value/their values} in {.arg fixed}."
      ),
      "not_identified"
    )
  }
  sizes <- iid_likelihood(model, series, fixed, method, hints$sizes, rows)
  product_objective(
    list(sizes = sizes, arrivals = arrival_likelihood(model, series, fixed, own)),
    free
  )
}

# A row for each period, with the density of its arrival times. That differs from the probability of
# its count by a constant, and makes the Poisson likelihood the same however the record is divided.
arrival_likelihood <- function(model, series, fixed, free) {
  mixed <- model$counts == "nbinom"
  if (mixed) {
    check_periods(series, free, fixed)
  }
  compiled <- remember(list("arrivals", model, fixed), {
    p <- parameter_values(model, fixed)
    count <- leaf("column", "counts")
    expected <- node_mul(p$lambda, leaf("column", "spans"))
    rest <- if (mixed) log_gamma_mixture(count, expected, p$size) else node_sub(expected)
    compile_density(node(count * log(p$lambda) + rest), free)
  })
  total <- sum(series$counts)
  excess <- max(dispersion(series)$ratio - 1, 0.1)
  start <- c(lambda = total / sum(series$spans), size = mean(series$counts) / excess)[free]
  row_objective(
    c(compiled, list(table = series[c("counts", "spans")])),
    model,
    dependent = FALSE,
    method = "exact",
    hints = list(scales = start, start = start),
    optimum = if (!mixed) poisson_optimum
  )
}

check_periods <- function(periods, free, fixed) {
  spans <- periods$spans
  if (max(spans) > 1 + 1e-6 || ("size" %in% free && length(spans) < 3)) {
    abort_mcerror(
      c(
        "{.code counts = \"nbinom\"} needs the number of claims in each unit of time, for at
         least 3 units and at most {format(max_periods, big.mark = ',', scientific = FALSE)}.",
        i = "Name the claims' dates in {.arg time}, give times in another unit, or use
             {.code counts = \"pois\"}."
      ),
      "too_little_data"
    )
  }
  # The derivative of the log-likelihood in 1 / size, at the Poisson limit, has the sign of this
  # excess.
  total <- sum(periods$counts)
  lambda <- c(fixed, lambda = total / sum(spans))[["lambda"]]
  if ("size" %in% free && sum((periods$counts - lambda * spans)^2) <= total) {
    abort_mcerror(
      c(
        "The counts vary no more than Poisson ones, so there is no maximum in {.var size}.",
        i = "Use {.code counts = \"pois\"}, or give {.var size} in {.arg fixed}."
      ),
      "no_maximum"
    )
  }
}

# The sandwich is the quasi-Poisson variance. A few periods may look calm by chance, so it is never
# taken below the Poisson one.
poisson_optimum <- function(likelihood, settings) {
  periods <- likelihood$data$table
  theta <- c(lambda = sum(periods$counts) / sum(periods$spans))
  variance <- matrix(theta / sum(periods$spans), dimnames = list("lambda", "lambda"))
  list(
    theta = theta,
    value = log_likelihood(likelihood, theta, settings)$value,
    covariances = list(
      information = variance,
      sandwich = variance * max(dispersion(periods)$ratio, 1)
    )
  )
}

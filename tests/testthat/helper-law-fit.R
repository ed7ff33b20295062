# The laws as stats and actuar compute them, and a plain R twin of their likelihood.

# `prefix` is "d", "p", "q" or "r". A gpd is a shifted Lomax or beta law, by the sign of its shape.
reference_law <- function(prefix, family, x, theta, ...) {
  if (family == "student") {
    scale <- theta[["sd"]] * sqrt(1 - 2 / theta[["df"]])
    standard <- function(z) reference_law(prefix, "t", z, theta["df"], ...)
    return(switch(
      prefix,
      d = standard((x - theta[["mean"]]) / scale) - log(scale),
      p = standard((x - theta[["mean"]]) / scale),
      theta[["mean"]] + scale * standard(x)
    ))
  }
  if (family != "gpd") {
    home <- if (family %in% c("pareto", "pareto1", "burr", "invgauss")) "actuar" else "stats"
    return(do.call(getExportedValue(home, paste0(prefix, family)), c(list(x), theta, list(...))))
  }
  shape <- theta[["shape"]]
  width <- theta[["scale"]] / abs(shape)
  standard <- function(z) {
    if (shape > 0) {
      reference_law(prefix, "pareto", z, c(shape = 1 / shape, scale = 1), ...)
    } else {
      reference_law(prefix, "beta", z, c(shape1 = 1, shape2 = -1 / shape), ...)
    }
  }
  switch(
    prefix,
    d = standard((x - theta[["loc"]]) / width) - log(width),
    p = standard((x - theta[["loc"]]) / width),
    theta[["loc"]] + width * standard(x)
  )
}

reference_at_least <- function(family, x, theta) {
  below <- if (family %in% c("pois", "nbinom", "binom")) ceiling(x) - 1 else x
  reference_law("p", family, below, theta, lower.tail = FALSE, log.p = TRUE)
}

reference_loglik <- function(family, theta, x, truncation = -Inf, censored = FALSE) {
  terms <- reference_law("d", family, x, theta, log = TRUE)
  terms[censored] <- reference_at_least(family, x[censored], theta)
  sum(terms - reference_at_least(family, truncation, theta))
}

example_laws <- list(
  norm = c(mean = -3, sd = 2),
  lnorm = c(meanlog = 2, sdlog = 0.7),
  exp = c(rate = 0.02),
  gamma = c(shape = 2.5, rate = 40),
  weibull = c(shape = 0.8, scale = 300),
  unif = c(min = 2, max = 9),
  beta = c(shape1 = 2, shape2 = 5),
  pareto = c(shape = 1.7, scale = 12),
  pareto1 = c(shape = 2.2, min = 5),
  burr = c(shape1 = 1.2, shape2 = 2.5, scale = 30),
  gpd = c(loc = 10, scale = 4, shape = -0.2),
  invgauss = c(mean = 3, shape = 5),
  pois = c(lambda = 6),
  nbinom = c(size = 2, mu = 9)
)

fitdistrplus_data <- function(name) {
  get(utils::data(list = name, package = "fitdistrplus", envir = environment()))
}

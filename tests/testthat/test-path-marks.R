# Each case is a law, its parameters, and the probability of exceeding x from stats or by formula.
upper <- function(p) function(x, ...) p(x, ..., lower.tail = FALSE)
inverse_gaussian_tail <- function(x, mean, shape) {
  root <- sqrt(shape / x)
  pnorm(root * (1 - x / mean)) - exp(2 * shape / mean + pnorm(-root * (1 + x / mean), log.p = TRUE))
}
sampler_cases <- list(
  list("norm", upper(pnorm), mean = c(-3, 1e6), sd = c(1e-3, 40)),
  list("lnorm", upper(plnorm), meanlog = c(-5, 20), sdlog = c(0.01, 4)),
  list("exp", upper(pexp), rate = c(1e-9, 1e9)),
  list("gamma", upper(pgamma), shape = c(0.02, 0.5, 3, 1e4, 1e8), rate = c(1, 1e-6, 2, 1, 1e3)),
  list("weibull", upper(pweibull), shape = c(0.1, 1.5, 200), scale = c(1, 1e6, 3)),
  list("unif", upper(punif), min = c(-1, 1e3), max = c(2, 1001)),
  list("beta", upper(pbeta), shape1 = c(0.05, 0.5, 2, 1e5, 300), shape2 = c(2, 0.5, 5, 2e5, 0.7)),
  list(
    "pareto",
    function(x, shape, scale) (1 + x / scale)^-shape,
    shape = c(0.1, 2, 1e4),
    scale = c(1, 5, 1e3)
  ),
  list("pareto1", function(x, shape, min) (x / min)^-shape, shape = c(0.1, 300), min = c(2, 1e-4)),
  list(
    "burr",
    function(x, shape1, shape2, scale) (1 + (x / scale)^shape2)^-shape1,
    shape1 = c(0.2, 50),
    shape2 = c(30, 0.2),
    scale = c(1, 10)
  ),
  list(
    "gpd",
    function(x, loc, scale, shape) exp(-log1p(shape * (x - loc) / scale) / shape),
    loc = c(0, 10, -1),
    scale = c(1, 7, 2),
    shape = c(-0.8, 1e-7, 3)
  ),
  list("invgauss", inverse_gaussian_tail, mean = c(1, 5, 2), shape = c(1e-3, 4, 1e6)),
  list("pois", upper(ppois), lambda = c(0.05, 4, 1e7)),
  list("nbinom", upper(pnbinom), size = c(0.05, 3, 1e5), mu = c(20, 0.5, 800))
)

mark_quantiles <- function(name, theta, s, truncation = NULL) {
  program <- with_graph({
    mark <- law_mark(read_law(name, "law"), leaves("parameter", names(theta)), truncation)
    compile_rows(list(mark$quantile(leaf("column", "s"))))
  })
  map_rows(program, theta, list(s = s))[, 1]
}

for (case in sampler_cases) {
  test_that(paste("draws of", case[[1]], "have its law, from tiny to huge shapes"), {
    settings <- as.data.frame(case[-(1:2)])
    for (row in seq_len(nrow(settings))) {
      theta <- unlist(settings[row, , drop = FALSE])
      tail <- function(x) do.call(case[[2]], c(list(x), theta))
      s <- c(1e-7, 1e-3, 1:19 / 20, 0.999)
      cuts <- mark_quantiles(case[[1]], theta, s)
      if (case[[1]] %in% c("pois", "nbinom")) {
        expect_true(all(tail(cuts) <= s & tail(cuts - 1) > s))
      } else {
        expect_lt(max(abs(tail(cuts) / s - 1)[-1]), 1e-4)
      }
      cuts <- sort(unique(cuts[tail(cuts) > 1e-4]))
      fit <- as_fit(iid_model(case[[1]]), NULL, fixed = theta)
      seen <- coef(mc_error(
        fit,
        probability(~ x > cuts),
        paths = 2^16,
        sampling = "plain",
        seed = row
      ))
      fit_test <- chisq.test(round(-diff(c(1, seen, 0)) * 2^16), p = -diff(c(1, tail(cuts), 0)))
      # About forty such tests run, so each may fail by chance only once in ten thousand.
      expect_gt(fit_test$p.value, 1e-4)
    }
  })
}

test_that("truncated claims start at the threshold, which a count may equal", {
  s <- c(0.999999, 0.5, 0.01)
  expect_equal(
    mark_quantiles("gamma", c(shape = 2, rate = 1), s, truncation = 6),
    qgamma(s * pgamma(6, 2, lower.tail = FALSE), 2, lower.tail = FALSE),
    tolerance = 1e-6
  )
  expect_identical(
    mark_quantiles("pois", c(lambda = 3), s, truncation = 4),
    qpois(s * ppois(3, 3, lower.tail = FALSE), 3, lower.tail = FALSE)
  )
})

test_that("gradients are right in shapes, in a moving support and in discrete laws", {
  draws <- function(law, ...) as_fit(iid_model(law), c(...))
  expect_closed_form(
    draws("beta", shape1 = 0.7, shape2 = 3),
    expected_value(~x),
    function(shape1, shape2) shape1 / (shape1 + shape2)
  )
  expect_closed_form(
    draws("invgauss", mean = 2, shape = 3),
    expected_value(~ x^2),
    function(mean, shape) mean^2 + mean^3 / shape
  )
  expect_closed_form(draws("nbinom", size = 2, mu = 5), expected_value(~ x^2), function(size, mu) {
    mu + mu^2 / size + mu^2
  })
  expect_closed_form(draws("unif", min = 1, max = 3), probability(~ x > 2.99), function(min, max) {
    (max - 2.99) / (max - min)
  })
  expect_closed_form(
    draws("pareto1", shape = 3, min = 2),
    probability(~ x > 5),
    function(shape, min) (min / 5)^shape
  )
  expect_closed_form(
    draws(~ gamma(shape = a, rate = a / m), a = 2, m = 3),
    probability(~ x > m),
    function(a, m) pgamma(a, a, lower.tail = FALSE)
  )
})

test_that("a gradient method that would be wrong for a law is refused", {
  uniform <- as_fit(iid_model("unif"), c(min = 1, max = 3))
  counts <- as_fit(iid_model("pois"), c(lambda = 4))
  expect_error(
    mc_error(uniform, expected_value(~x), gradient = "score"),
    class = "mcerror_wrong_gradient"
  )
  expect_error(
    mc_error(counts, expected_value(~x), gradient = "pathwise"),
    class = "mcerror_wrong_gradient"
  )
})

test_that("a compensator of zero has its derivative at a parameter of zero", {
  jumps <- compound_poisson(~3, ~ norm(e, 1), ~ sin(z), compensated = TRUE)
  fit <- as_fit(sde_model(0, 0, jumps), c(e = 0))
  answer <- mc_error(fit, expected_value(~x, 1), x0 = 1, paths = 2^16, seed = 1)
  # The jumps alone would move the mean at the rate 3 exp(-1 / 2).
  expect_lt(abs(answer$gradient[[1]]), 0.02)
})

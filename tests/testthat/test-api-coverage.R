standard <- as_fit(iid_model("norm"), c(mean = 0, sd = 1))

test_that("a study finds the known coverage of Wald's and Student's intervals", {
  study <- coverage_study(
    standard,
    expected_value(~mean),
    n = 4,
    replications = 200,
    interval = c("auto", "wald"),
    level = 0.8,
    vcov = "information",
    paths = 64,
    seed = 1
  )
  table <- as.data.frame(study)
  truth <- c(0.8, 2 * pt(qnorm(0.9) * sqrt(3 / 4), 3) - 1)
  expect_equal(table$interval, c("auto", "wald"))
  expect_lt(max(abs(table$coverage - truth) / table$coverage_se), 3)
  expect_equal(table$coverage + table$below + table$above, c(1, 1))
  expect_output(print(study), "200 records")
  withr::local_pdf(NULL)
  expect_no_error(plot(study))
})

test_that("a failure is a miss, and a faulty question is an error", {
  study <- function(...) coverage_study(standard, expected_value(~x), 10, replications = 3, ...)
  expect_warning(failed <- study(generate = function(n) rep(1, n)), class = "mcerror_failures")
  expect_equal(unlist(failed$table[c("coverage", "failures")]), c(coverage = 0, failures = 3))
  expect_error(study(paths = -1), "paths", class = "mcerror_bad_argument")
  expect_error(study(pathz = 1), class = "mcerror_bad_argument")
  expect_error(study(truth = 1:2), "truth", class = "mcerror_bad_argument")
})

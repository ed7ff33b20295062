process <- mle_process(ou_model(), ou_record(2001, 0.1), dt = 0.1, learning = 20)

test_that("the last rows of the table are coef() and vcov()", {
  table <- as.data.frame(process)
  expect_named(table, c("time", "term", "estimate", "se"))
  expect_equal(stats::setNames(tail(table$estimate, 3), tail(table$term, 3)), coef(process))
  expect_equal(tail(table$se, 3), unname(sqrt(diag(vcov(process)))))
  expect_equal(nobs(process), 2000)
})

test_that("summary() shows the estimate at the quarters of the record", {
  expect_equal(unique(summary(process)$history$time), c(50, 100, 150))
  expect_output(print(summary(process)), "Learning interval: 20 \\(200 steps\\)")
})

test_that("plot() draws the band asked for, and restores the layout", {
  withr::local_pdf(NULL)
  drawn <- plot(process, c("mu", "sigma"), level = 0.9, ylab = "value")
  expect_setequal(drawn$term, c("mu", "sigma"))
  expect_equal(drawn$upper - drawn$lower, 2 * qnorm(0.95) * drawn$se)
  expect_equal(graphics::par("mfrow"), c(1, 1))
  expect_error(plot(process, "nu"), class = "mcerror_bad_argument")
})

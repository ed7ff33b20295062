# Series and claims for the tests of how data are read.

weekdays_2022 <- local({
  days <- as.Date("2022-01-03") + 0:725
  days[as.POSIXlt(days)$wday %in% 1:5]
})

daily_prices <- function(count = length(weekdays_2022)) {
  withr::with_seed(2, round(100 * exp(cumsum(stats::rnorm(count, 0, 0.015))), 2))
}

clock_of <- function(time, dt = NULL) read_series(seq_along(time), "x", NULL, time, dt)$series$time

# `data` after the `which`-th line of R that `error` offers.
cured <- function(data, error, which = 1) {
  text <- gsub("\\s+", " ", cli::ansi_strip(conditionMessage(error)))
  lines <- regmatches(
    text,
    gregexpr("data\\$\\w+ <- \\w[\\w.]*(\\((?:[^()]|(?1))*\\))", text, perl = TRUE)
  )
  eval(str2lang(lines[[1]][[which]]))
  data
}

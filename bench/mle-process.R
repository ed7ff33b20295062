# The accuracy and the cost of MLE-processes, as the tables of docs/mle-process.md.
#   Rscript bench/mle-process.R accuracy [replications]
#   Rscript bench/mle-process.R cost

library(mcerror)
options(mcerror.threads = 1)

dt <- 0.01

# `step` moves a vector of independent paths on by `dt`, in plain R.
euler_step <- function(drift) function(x) x + drift(x) * dt + sqrt(dt) * rnorm(length(x))
cases <- list(
  cubic = list(
    model = sde_model(~ -(x - theta)^3, ~1),
    truth = c(theta = 1),
    step = euler_step(function(x) -(x - 1)^3)
  ),
  OU = list(model = ou_model(), truth = c(kappa = 1, mu = 1, sigma = 1), step = function(x) {
    rnorm(length(x), 1 + (x - 1) * exp(-dt), sqrt(-expm1(-2 * dt) / 2))
  }),
  tanh = list(
    model = sde_model(~ -a * tanh(x - b), ~1),
    truth = c(a = 2, b = 1),
    step = euler_step(function(x) -2 * tanh(x - 1))
  )
)

# A path in each row, after 20 units of time that are thrown away.
simulate_paths <- function(case, paths, steps) {
  x <- rep(1, paths)
  for (i in seq_len(20 / dt)) {
    x <- case$step(x)
  }
  values <- matrix(x, paths, steps + 1)
  for (i in seq_len(steps)) {
    values[, i + 1] <- x <- case$step(x)
  }
  values
}

times <- c(250, 500, 1000)
methods <- c("doubling", "one_step", "two_step")

# The error and the standard error of each parameter at each time, by each method and by the MLE.
one_record <- function(x, case) {
  fits <- lapply(times, function(t) {
    fit_model(case$model, x[seq_len(t / dt + 1)], dt = dt, start = case$truth)
  })
  full <- cbind(unlist(lapply(fits, coef)), unlist(lapply(fits, \(fit) sqrt(diag(vcov(fit))))))
  found <- lapply(methods, function(method) {
    process <- suppressWarnings(mle_process(case$model, x, dt = dt, method = method))
    # A learning interval may outlast the first time, which then counts as a miss.
    late <- times >= process$learning
    rows <- matrix(NA_real_, nrow(full), 2)
    table <- as.data.frame(process, at = times[late])
    rows[rep(late, each = length(case$truth)), ] <- cbind(table$estimate, table$se)
    rows
  })
  result <- simplify2array(c(found, list(full)))
  result[, 1, ] <- result[, 1, ] - case$truth
  result
}

accuracy <- function(name, replications) {
  case <- cases[[name]]
  batches <- lapply(seq_len(replications / 100), function(batch) {
    apply(simulate_paths(case, 100, max(times) / dt), 1, one_record, case, simplify = FALSE)
  })
  results <- simplify2array(unlist(batches, recursive = FALSE))
  errors <- results[, 1, , ]
  mse <- apply(errors^2, 1:2, mean, na.rm = TRUE)
  covered <- apply(abs(errors) <= qnorm(0.975) * results[, 2, , ], 1:2, sum, na.rm = TRUE)
  cells <- matrix(sprintf("%.3g, %.1f%%", mse / mse[, 4], 100 * covered / replications), nrow(mse))
  labels <- cbind(name, names(case$truth), rep(times, each = length(case$truth)))
  writeLines(paste("|", apply(cbind(labels, cells), 1, paste, collapse = " | "), "|"))
  message(name, ": ", sum(is.na(errors)), " estimates missing")
}

# The median CPU seconds of each of `tasks`, which take turns.
cpu_seconds <- function(tasks, rounds = 15) {
  once <- function(task) sum(system.time(task())[c("user.self", "sys.self")])
  apply(replicate(rounds, vapply(tasks, once, 0)), 1, median)
}

cost <- function(name) {
  case <- cases[[name]]
  x <- c(simulate_paths(case, 1, 1e6))
  short <- x[seq_len(1e5 + 1)]
  process <- function(x) mle_process(case$model, x, dt = dt)
  stream <- function(start) function() Reduce(update, x[1e6 - 499:0], start)
  seconds <- cpu_seconds(list(
    process = function() process(x),
    table = function() as.data.frame(process(x)),
    short = function() as.data.frame(process(short)),
    fit = function() fit_model(case$model, x, dt = dt),
    stream_short = stream(process(x[1e6 - 500 - 1e4:0])),
    stream_long = stream(process(x[seq_len(1e6 - 500)]))
  ))
  # Every twentieth of 1,000 evenly spaced refits.
  refits <- 20 *
    sum(system.time(
      for (n in seq(1e4, 1e6, 2e4)) {
        fit_model(case$model, x[seq_len(n)], dt = dt)
      }
    )[c("user.self", "sys.self")])
  s <- as.list(1000 * seconds)
  cat(sprintf(
    "| %s | %.0f | %.0f | %.0f | %.2f, %.2f | %.0f | %.1f | %.2f, %.2f |\n",
    name,
    s$process,
    s$table,
    s$fit,
    s$process / s$fit,
    s$table / s$fit,
    1000 * refits / s$table,
    s$table / s$short,
    s$stream_short / 500,
    s$stream_long / 500
  ))
}

arguments <- commandArgs(trailingOnly = TRUE)
set.seed(1)
for (name in names(cases)) {
  switch(
    match.arg(arguments[1], c("accuracy", "cost")),
    accuracy = accuracy(name, as.numeric(c(arguments[-1], 500)[[1]])),
    cost = cost(name)
  )
}

# Times mcerror beside a hand-written numba loop on the same work. Sourced by compare.R.
# A workload is list(fit, functional, x0, ...): arguments for mc_error().

library(mcerror)

run <- function(workload, ...) {
  do.call(mc_error, c(workload, list(interval = "wald", solver = "monte_carlo", ...)))
}

best_seconds <- function(action) min(replicate(3, system.time(action())[["elapsed"]]))

time_numba <- function(script, name, paths) {
  python <- Sys.getenv("PEER_PYTHON", "python3")
  printed <- system2(
    python,
    c(script, "numba", name, format(paths, scientific = FALSE)),
    stdout = TRUE
  )
  setNames(as.list(as.numeric(strsplit(printed, ",")[[1]])), c("seconds", "value"))
}

# throughput: plain paths per second on one thread, over numba's.
# two_threads: the gain from a second thread.
# to_accuracy: how many times sooner the default sampling reaches a given error than numba, on one
#   thread. Its variance is taken across seeds, not from the error that the package reports.
compare <- function(workload, script, name, paths = 2^18, accuracy = FALSE) {
  plain <- function(threads) {
    run(workload, paths = paths, sampling = "plain", seed = 1, threads = threads)
  }
  answer <- as.data.frame(plain(1))
  peer <- time_numba(script, name, paths)
  must_agree <- function(value) {
    if (abs(value - peer$value) > 6 * answer$mc_se + 0.005 * abs(peer$value)) {
      stop(name, ": mcerror gives ", value, " and numba ", peer$value)
    }
  }
  must_agree(answer$estimate)
  one <- best_seconds(function() plain(1))
  two <- best_seconds(function() plain(2))
  to_accuracy <- NA
  if (accuracy) {
    seconds <- system.time(
      estimates <- vapply(
        1:30,
        function(seed) {
          as.data.frame(run(workload, paths = paths / 4, seed = seed, threads = 1))$estimate
        },
        numeric(1)
      )
    )[["elapsed"]] /
      30
    must_agree(mean(estimates))
    stopifnot(var(estimates) > 0)
    to_accuracy <- answer$mc_se^2 * peer$seconds / (var(estimates) * seconds)
  }
  data.frame(workload = name, throughput = peer$seconds / one, two_threads = one / two, to_accuracy)
}

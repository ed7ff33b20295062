# The time to fit claims, on one thread: Rscript bench/fit-speed.R

library(mcerror)
options(mcerror.threads = 1)

seconds <- function(code) system.time(code)[["elapsed"]]

danish <- get(data("danishuni", package = "fitdistrplus"))
fit_danish <- function() {
  model <- risk_model("pareto", premium = 800)
  fit_model(model, danish, value = "Loss", time = "Date", exposure = 11, truncation = 1)
}
first <- seconds(fit_danish())
later <- seconds(
  for (k in 1:50) {
    fit_danish()
  }
) /
  50
cat(sprintf("Danish risk model: %.0f ms at first, then %.1f ms\n", 1e3 * first, 1e3 * later))

set.seed(1)
claims <- rgamma(1e6, shape = 2, rate = 0.5)
ours <- seconds(fit <- fit_model(iid_model("gamma"), claims))
theirs <- seconds(peer <- fitdistrplus::fitdist(claims, "gamma"))
cat(sprintf(
  "A million gamma claims: %.3f s, against %.1f s for fitdist(): %.0f times faster\n",
  ours,
  theirs,
  theirs / ours
))
cat(sprintf("Log-likelihood less fitdist()'s: %.2g\n", logLik(fit) - peer$loglik))

# Each law on each of fitdistrplus's data sets, by both packages. It fails if fitdistrplus reaches a
# higher log-likelihood: Rscript bench/fit-against-fitdistrplus.R

library(mcerror)
suppressPackageStartupMessages(library(actuar))
options(mcerror.threads = 1)

data(list = data(package = "fitdistrplus")$results[, "Item"], package = "fitdistrplus")
exact <- function(x) data.frame(left = x, right = x)
# Rows that are censored on the left or in an interval are beyond fit_model().
right_censored <- function(d) d[!is.na(d$left) & (is.na(d$right) | d$left == d$right), ]
samples <- c(
  lapply(
    list(
      danishuni = danishuni$Loss,
      danish_building = danishmulti$Building[danishmulti$Building > 0],
      danish_contents = danishmulti$Contents[danishmulti$Contents > 0],
      danish_profits = danishmulti$Profits[danishmulti$Profits > 0],
      dataFAQlog1 = dataFAQlog1,
      dataFAQscale1 = dataFAQscale1,
      dataFAQscale2 = dataFAQscale2,
      endosulfan = endosulfan$ATV,
      groundbeef = groundbeef$serving,
      groundbeef_share = groundbeef$serving / 250,
      toxocara = toxocara$number
    ),
    exact
  ),
  lapply(list(fluazinam = fluazinam, salinity = salinity, smokedfish = smokedfish), right_censored),
  list(fremale = with(fremale, data.frame(left = AgeOut, right = ifelse(Death == 1, AgeOut, NA))))
)
# fitdistrplus has no starting values for a gpd.
laws <- c("norm", "lnorm", "exp", "gamma", "weibull", "unif", "beta", "pareto", "pareto1", "burr")
laws <- c(laws, "invgauss", "pois", "nbinom")

peer_loglik <- function(sample, law, fixed) {
  fit <- function(...) {
    if (anyNA(sample$right)) {
      fitdistrplus::fitdistcens(sample, ...)
    } else {
      fitdistrplus::fitdist(sample$left, ...)
    }
  }
  loglik <- NA
  utils::capture.output(try(silent = TRUE, {
    loglik <- suppressWarnings(fit(law, fix.arg = if (!is.null(fixed)) as.list(fixed)))$loglik
  }))
  loglik
}

compare <- function(name, law) {
  sample <- samples[[name]]
  fixed <- if (law == "pareto1") c(min = 0.99 * min(sample$left))
  fit <- tryCatch(
    fit_model(iid_model(law), sample$left, censored = is.na(sample$right), fixed = fixed),
    mcerror_error = identity
  )
  failed <- inherits(fit, "error")
  data.frame(
    data = name,
    law = law,
    ours = if (failed) NA else as.numeric(logLik(fit)),
    theirs = peer_loglik(sample, law, fixed),
    refusal = if (failed) class(fit)[[1]] else ""
  )
}

cases <- expand.grid(name = names(samples), law = laws, stringsAsFactors = FALSE)
results <- do.call(rbind, Map(compare, cases$name, cases$law, USE.NAMES = FALSE))
gain <- results$ours - results$theirs
cat(sprintf(
  "Both fit %d; the gain in log-likelihood runs from %.2g to %.2g. Only mcerror fits %d.\n",
  sum(is.finite(gain)),
  min(gain[is.finite(gain)]),
  max(gain[is.finite(gain)]),
  sum(is.finite(results$ours) & !is.finite(results$theirs))
))
cat("Only fitdistrplus returns a fit:\n")
print(results[is.na(results$ours) & is.finite(results$theirs), -3], row.names = FALSE)
# The margin is for rounding in the sums.
stopifnot(all(gain > -1e-13 * abs(results$theirs), na.rm = TRUE))

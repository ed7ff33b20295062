// What clusters of volatility leave unknown about a series' long-run variance.
#pragma once

#include <vector>

namespace mcerror {

// A mixture of normal laws for the logarithm of the long-run variance.
struct VarianceLaw {
  std::vector<double> weight;
  std::vector<double> mean;
  std::vector<double> sd;
  // The evidence for clusters, against a constant variance.
  double log_bayes_factor = 0;
};

// The posterior under a GARCH(1, 1) working model (Bollerslev 1986), from squared residuals whose
// mean is 1. The likelihood is Gaussian, and is tempered by the shocks' kurtosis, which gives it
// the curvature of the sandwich covariance. The prior is flat in log(omega), log(1 - beta) and
// alpha / (1 - beta), over the models whose returns have a finite moment of order `tail_index`.
VarianceLaw long_run_variance(const std::vector<double>& squares, double tail_index);

}  // namespace mcerror

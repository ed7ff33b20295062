// R's way to the accumulators and the sorted samples.

#include <Rcpp.h>

#include <vector>

#include "engine/accumulator.h"
#include "engine/sample.h"
#include "vm/program.h"

namespace {

using Numbers = std::vector<double>;
using Rcpp::Named;

mcerror::Batch read_batch(const Rcpp::List& list) {
  return {Rcpp::as<Numbers>(list["sizes"]), Rcpp::as<Numbers>(list["means"]),
          Rcpp::as<Numbers>(list["scatter"])};
}

Rcpp::NumericMatrix by_group(const Numbers& values, std::size_t groups) {
  return {static_cast<int>(groups), static_cast<int>(values.size() / groups), values.begin()};
}

Rcpp::List write_batch(const mcerror::Batch& batch) {
  return Rcpp::List::create(Named("sizes") = batch.sizes,
                            Named("means") = by_group(batch.means, batch.sizes.size()),
                            Named("scatter") = batch.scatter);
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_merge_batches(const Rcpp::List& earlier, const Rcpp::List& later) {
  return write_batch(mcerror::merge(read_batch(earlier), read_batch(later)));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_group_terms(const Rcpp::NumericMatrix& terms, int groups) {
  return write_batch(mcerror::group_paths(terms.begin(), terms.nrow(), terms.ncol(), groups));
}

// [[Rcpp::export(rng = false)]]
Rcpp::LogicalVector cpp_has_heavy_tail(const Rcpp::NumericMatrix& terms) {
  Rcpp::LogicalVector found(terms.ncol());
  for (int k = 0; k < terms.ncol(); ++k) {
    const double* column = terms.begin() + std::ptrdiff_t{k} * terms.nrow();
    found[k] = mcerror::has_heavy_tail({column, nullptr, static_cast<std::size_t>(terms.nrow())});
  }
  return found;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_summarise(const Rcpp::List& batches, const std::vector<double>& orders,
                         bool is_independent) {
  std::vector<mcerror::Batch> grids;
  for (SEXP batch : batches) grids.push_back(read_batch(batch));
  const mcerror::Summary found = mcerror::summarise(grids, orders, is_independent);
  const std::size_t groups = grids.front().sizes.size();
  return Rcpp::List::create(Named("mean") = found.mean, Named("se") = found.se,
                            Named("sd") = found.sd, Named("bias") = found.bias,
                            Named("bias_se") = found.bias_se,
                            Named("correction") = found.correction, Named("median") = found.median,
                            Named("reach") = found.reach, Named("largest") = found.largest,
                            Named("deviations") = by_group(found.deviations, groups),
                            Named("bias_deviations") = by_group(found.bias_deviations, groups));
}

// `weights` is empty for a sample with none.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_read_tail(const Rcpp::NumericVector& values, const Rcpp::NumericVector& weights,
                         double probability, int groups, int least) {
  mcerror::require(weights.size() == 0 || weights.size() == values.size(), "too few weights");
  const mcerror::Sample sample{values.begin(), weights.size() == 0 ? nullptr : weights.begin(),
                               static_cast<std::size_t>(values.size())};
  const mcerror::Tail tail = mcerror::read_tail(sample, probability, groups, least);
  return Rcpp::List::create(
      Named("quantile") = tail.quantile, Named("se") = tail.se,
      Named("rank") = static_cast<double>(tail.rank),
      Named("ties") = static_cast<double>(tail.ties), Named("is_near_atom") = tail.is_near_atom,
      Named("reachable") = tail.reachable, Named("shortfall") = tail.shortfall,
      Named("group_quantiles") = tail.group_quantiles,
      Named("group_shortfalls") = tail.group_shortfalls);
}

// A bandwidth for each of the columns `gaps` of `kept`, whose weights are in the matching one of
// the columns `weights`. Both count from 1.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_kernel_bandwidths(const Rcpp::NumericMatrix& kept,
                                          const std::vector<int>& gaps,
                                          const std::vector<int>& weights, double paths) {
  mcerror::require(gaps.size() == weights.size(), "gaps with no weights");
  const auto column = [&](int k) {
    mcerror::require(k >= 1 && k <= kept.ncol(), "a column out of range");
    return kept.begin() + std::ptrdiff_t{k - 1} * kept.nrow();
  };
  Rcpp::NumericVector widths(gaps.size());
  for (std::size_t k = 0; k < gaps.size(); ++k) {
    const mcerror::Sample sample{column(gaps[k]), column(weights[k]),
                                 static_cast<std::size_t>(kept.nrow())};
    widths[static_cast<R_xlen_t>(k)] = mcerror::kernel_bandwidth(sample, paths);
  }
  return widths;
}

// The growth of each column of `sizes`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_growth_rates(const Rcpp::NumericMatrix& sizes, const Rcpp::NumericVector& places) {
  mcerror::require(sizes.nrow() == places.size(), "sizes with no place");
  Rcpp::NumericVector power(sizes.ncol());
  Rcpp::NumericVector exponential(sizes.ncol());
  for (int k = 0; k < sizes.ncol(); ++k) {
    const mcerror::Growth growth = mcerror::read_growth(
        sizes.begin() + std::ptrdiff_t{k} * sizes.nrow(), places.begin(), places.size());
    power[k] = growth.power;
    exponential[k] = growth.exponential;
  }
  return Rcpp::List::create(Named("power") = power, Named("exponential") = exponential);
}

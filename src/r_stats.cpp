// R's way into stats/.

#include <Rcpp.h>

#include "stats/covariance.h"

namespace {

mcerror::Matrix from_r(const Rcpp::NumericMatrix& matrix) {
  return {matrix.nrow(), matrix.ncol(), {matrix.begin(), matrix.end()}};
}

Rcpp::NumericMatrix to_r(const mcerror::Matrix& matrix) {
  return {static_cast<int>(matrix.rows), static_cast<int>(matrix.columns), matrix.values.begin()};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_delta_covariance(const Rcpp::NumericMatrix& gradient,
                                         const Rcpp::NumericMatrix& covariance) {
  return to_r(mcerror::delta_covariance(from_r(gradient), from_r(covariance)));
}

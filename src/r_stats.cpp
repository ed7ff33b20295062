// R's way into stats/.

#include <Rcpp.h>

#include "stats/clusters.h"
#include "stats/covariance.h"

namespace {

mcerror::Matrix from_r(const Rcpp::NumericMatrix& matrix) {
  return {matrix.nrow(), matrix.ncol(), {matrix.begin(), matrix.end()}};
}

Rcpp::NumericMatrix to_r(const mcerror::Matrix& matrix) {
  return {static_cast<int>(matrix.rows), static_cast<int>(matrix.columns), matrix.values.begin()};
}

mcerror::Scores leading_columns(const Rcpp::NumericMatrix& matrix, int columns) {
  if (columns < 0 || columns > matrix.ncol()) Rcpp::stop("The scores have too few columns.");
  return {matrix.nrow(), columns, matrix.begin()};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_delta_covariance(const Rcpp::NumericMatrix& gradient,
                                         const Rcpp::NumericMatrix& covariance) {
  return to_r(mcerror::delta_covariance(from_r(gradient), from_r(covariance)));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_invert_information(const Rcpp::NumericMatrix& information) {
  return to_r(mcerror::invert_information(from_r(information)));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_score_variance(const Rcpp::NumericMatrix& scores, int columns, int lag) {
  return to_r(mcerror::score_variance(leading_columns(scores, columns), lag));
}

// [[Rcpp::export(rng = false)]]
int cpp_bartlett_lag(const Rcpp::NumericMatrix& scores, int columns) {
  return static_cast<int>(mcerror::bartlett_lag(leading_columns(scores, columns)));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_score_roots(const Rcpp::NumericMatrix& scores, int length, int stride,
                                    const Rcpp::NumericMatrix& basis,
                                    const Rcpp::NumericMatrix& gradients) {
  return to_r(mcerror::score_roots(leading_columns(scores, basis.nrow()), length, stride,
                                   from_r(basis), from_r(gradients)));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_influence_moments(const Rcpp::NumericMatrix& scores,
                                          const Rcpp::NumericMatrix& pulls) {
  return to_r(mcerror::influence_moments(leading_columns(scores, pulls.ncol()), from_r(pulls)));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_long_run_variance(const std::vector<double>& squares, double tail_index) {
  const mcerror::VarianceLaw law = mcerror::long_run_variance(squares, tail_index);
  return Rcpp::List::create(Rcpp::Named("weight") = law.weight, Rcpp::Named("mean") = law.mean,
                            Rcpp::Named("sd") = law.sd,
                            Rcpp::Named("log_bayes_factor") = law.log_bayes_factor);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_running_estimates(const Rcpp::NumericMatrix& terms, std::vector<double> sums,
                                 const std::vector<double>& theta, const std::vector<double>& lower,
                                 const std::vector<double>& upper) {
  const R_xlen_t length = terms.nrow() * static_cast<R_xlen_t>(theta.size());
  Rcpp::NumericVector estimates(Rcpp::no_init(length));
  Rcpp::NumericVector errors(Rcpp::no_init(length));
  mcerror::running_estimates(leading_columns(terms, terms.ncol()), {theta, lower, upper}, sums,
                             estimates.begin(), errors.begin());
  return Rcpp::List::create(Rcpp::Named("estimate") = estimates, Rcpp::Named("se") = errors,
                            Rcpp::Named("sums") = sums);
}

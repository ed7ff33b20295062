// R's entry to quadrature over marks.
#include <Rcpp.h>

#include "transform/quadrature.h"

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_gauss_rule(const std::vector<double>& breaks) {
  const mcerror::Rule rule = mcerror::gauss_rule(breaks);
  return Rcpp::List::create(Rcpp::Named("nodes") = rule.nodes,
                            Rcpp::Named("weights") = rule.weights);
}

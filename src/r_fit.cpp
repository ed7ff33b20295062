// R's way into fit/.

#include <Rcpp.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fit/moves.h"
#include "fit/peaks.h"
#include "fit/stationary.h"
#include "r_convert.h"

namespace {

using mcerror::require;
using Values = std::vector<double>;

void require_finite(const Values& values, std::size_t size) {
  const auto is_finite = [](double x) { return std::isfinite(x); };
  require(values.size() == size && std::all_of(values.begin(), values.end(), is_finite),
          "a bad column");
}

}  // namespace

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_periodogram_peaks(const std::vector<double>& place,
                                          const std::vector<double>& values, int count) {
  require_finite(place, values.size());
  require_finite(values, place.size());
  return mcerror::periodogram_peaks(place, values, count);
}

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_window_peaks(const std::vector<double>& place,
                                     const std::vector<double>& values, int count, double least) {
  require_finite(place, values.size());
  require_finite(values, place.size());
  return mcerror::window_peaks(place, values, count, least);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_observed_moves(const Rcpp::List& columns, double multiple) {
  const mcerror::Steps steps{Rcpp::as<Values>(columns["from"]), Rcpp::as<Values>(columns["to"]),
                             Rcpp::as<Values>(columns["step"]),
                             Rcpp::as<Values>(columns["driver"])};
  for (const Values* column : {&steps.from, &steps.to, &steps.length}) {
    require_finite(*column, steps.from.size());
  }
  require_finite(steps.driver, steps.driver.empty() ? 0 : steps.from.size());
  const mcerror::Moves moves = mcerror::observed_moves(steps, multiple);
  return Rcpp::List::create(Rcpp::Named("surprise") = moves.surprise, Rcpp::Named("sd") = moves.sd,
                            Rcpp::Named("reversion") = moves.reversion);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_stationary_rule(const Rcpp::List& bytecode, const Rcpp::NumericVector& parameters,
                               double centre, double scale, const Rcpp::List& settings) {
  const mcerror::Program program = mcerror::read_program(bytecode);
  require(parameters.size() == program.parameters, "the wrong number of parameters");
  mcerror::RowFunction coefficients(mcerror::read_context(settings).kernels, program,
                                    parameters.begin());
  require(coefficients.outputs() == 2, "the wrong number of outputs");
  const mcerror::Rule rule = mcerror::stationary_rule(coefficients, centre, scale);
  return Rcpp::List::create(Rcpp::Named("nodes") = rule.nodes,
                            Rcpp::Named("weights") = rule.weights);
}

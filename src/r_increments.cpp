// R's entry to the inner loops of the likelihoods of jump models.
#include <Rcpp.h>

#include <algorithm>
#include <cmath>

#include "stats/increments.h"
#include "vm/program.h"

namespace {

mcerror::Places as_places(const Rcpp::NumericVector& positions, int cells) {
  const auto finite = [](double x) { return std::isfinite(x); };
  mcerror::require(cells > 0, "an empty lattice");
  mcerror::require(std::all_of(positions.begin(), positions.end(), finite),
                   "a position not finite");
  return {positions.begin(), static_cast<std::size_t>(positions.size()),
          static_cast<std::size_t>(cells)};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_poisson_mixture(const Rcpp::NumericMatrix& inputs) {
  mcerror::require(inputs.ncol() == mcerror::kMixtureInputs, "the wrong number of columns");
  Rcpp::NumericMatrix outputs(inputs.nrow(), mcerror::kMixtureInputs + 1);
  mcerror::poisson_mixture(inputs.begin(), inputs.nrow(), outputs.begin());
  return outputs;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_spread(const Rcpp::NumericVector& positions,
                               const Rcpp::NumericMatrix& values, int cells) {
  const mcerror::Places places = as_places(positions, cells);
  mcerror::require(values.nrow() == positions.size(), "the wrong number of rows");
  Rcpp::NumericMatrix lattice(cells, values.ncol());
  mcerror::spread(places, values.begin(), values.ncol(), lattice.begin());
  return lattice;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_gather(const Rcpp::NumericVector& positions,
                               const Rcpp::NumericMatrix& lattice) {
  const mcerror::Places places = as_places(positions, lattice.nrow());
  Rcpp::NumericMatrix values(static_cast<int>(places.count), lattice.ncol());
  mcerror::gather(places, lattice.begin(), lattice.ncol(), values.begin());
  return values;
}

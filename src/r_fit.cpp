// R's way into fit/.

#include <Rcpp.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fit/carry.h"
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

// `parameters` has a column for each substep. `normals` is an array by sample, design, substep and
// motion, or is empty. `sources` and `designs` count from 0.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_carry_rows(const Rcpp::List& bytecode,
                                   const Rcpp::NumericMatrix& parameters, const Rcpp::List& columns,
                                   int rows, const std::vector<int>& sources,
                                   const Rcpp::NumericVector& normals,
                                   const std::vector<int>& designs, int width,
                                   const Rcpp::List& settings) {
  const mcerror::Program program = mcerror::read_program(bytecode);
  const mcerror::Context context = mcerror::read_context(settings);
  mcerror::Carry carry{program, {}, mcerror::read_table(columns, rows), {}, {}};
  const auto carried = static_cast<int>(program.rows.outputs.front().size());
  require(parameters.nrow() == program.parameters, "the wrong number of parameters");
  require(width >= 1 && width <= carried && carried <= columns.size(), "a bad width");
  require(sources.size() == static_cast<std::size_t>(program.rows.inputs), "the wrong inputs");
  int motions = 0;
  if (normals.size() > 0) {
    const Rcpp::IntegerVector shape = normals.attr("dim");
    require(shape.size() == 4 && shape[2] == parameters.ncol(), "the wrong number of normals");
    require(static_cast<int>(designs.size()) == rows, "the wrong number of designs");
    motions = shape[3];
    carry.designs = {normals.begin(),
                     static_cast<std::size_t>(shape[0]),
                     static_cast<std::size_t>(shape[1]),
                     {}};
    for (const int design : designs) {
      require(design >= 0 && design < shape[1], "a design out of range");
      carry.designs.of_row.push_back(design);
    }
  }
  for (const int source : sources) {
    require(source >= 0 && source < columns.size() + motions, "a source out of range");
    carry.sources.push_back(source);
  }
  for (R_xlen_t substep = 0; substep < parameters.ncol(); ++substep) {
    const double* own = parameters.begin() + substep * parameters.nrow();
    carry.slots.push_back(mcerror::run_setup(context.kernels, program, own));
  }
  Rcpp::NumericMatrix out(Rcpp::no_init(rows, width));
  mcerror::carry_rows(context, carry, width, out.begin());
  return out;
}

// `count` values after those `skipped`. R's own subsetting would build and check an index.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_slice(const Rcpp::NumericVector& values, double skipped, double count) {
  require(skipped >= 0 && count >= 0 && skipped + count <= static_cast<double>(values.size()),
          "a slice out of range");
  Rcpp::NumericVector slice(Rcpp::no_init(static_cast<R_xlen_t>(count)));
  std::copy_n(values.begin() + static_cast<R_xlen_t>(skipped), slice.size(), slice.begin());
  return slice;
}

// The longest step between the `times`, less the shortest.
// [[Rcpp::export(rng = false)]]
double cpp_step_variation(const Rcpp::NumericVector& times) {
  require(times.size() >= 2, "no step");
  const double* time = times.begin();
  double shortest = time[1] - time[0];
  double longest = shortest;
  for (const double* last = times.end() - 1; time != last; ++time) {
    shortest = std::min(shortest, time[1] - time[0]);
    longest = std::max(longest, time[1] - time[0]);
  }
  return longest - shortest;
}

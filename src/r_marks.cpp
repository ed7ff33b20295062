// R's entry to quadrature over marks, and to the laws of increments that are built on it.
#include "r_marks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>

#include "r_convert.h"
#include "transform/levy_increment.h"
#include "transform/levy_profile.h"
#include "transform/marks_threshold.h"

using Doubles = std::vector<double>;
using Rcpp::Named;

namespace mcerror {

MarkFunction read_mark_function(const Rcpp::List& bound, const Kernels& kernels, int rows) {
  Program program = read_program(bound["program"]);
  const auto values = Rcpp::as<Doubles>(bound["values"]);
  require(static_cast<int>(values.size()) == program.parameters, "the wrong number of parameters");
  std::vector<ColumnSource> sources;
  for (SEXP column : Rcpp::as<Rcpp::List>(bound["columns"])) {
    if (TYPEOF(column) == INTSXP) {
      const int number = Rcpp::as<int>(column);
      require(number >= 1 && number <= kMaxRegisters, "a column that no rule has");
      sources.push_back({nullptr, static_cast<std::size_t>(number - 1)});
    } else {
      require(TYPEOF(column) == REALSXP && rows > 0 && Rf_xlength(column) == rows, "a bad column");
      sources.push_back({REAL(column), 0});
    }
  }
  return {kernels, std::move(program), values.data(), std::move(sources)};
}

Marks read_marks(const Rcpp::List& bound, const Kernels& kernels) {
  static const std::map<std::string, Marks::Layout> layouts{{"breaks", Marks::Layout::kBreaks},
                                                            {"ladder", Marks::Layout::kLadder},
                                                            {"counts", Marks::Layout::kCounts},
                                                            {"atoms", Marks::Layout::kAtoms}};
  Marks marks{layouts.at(Rcpp::as<std::string>(bound["layout"])),
              Rcpp::as<Doubles>(bound["points"]),
              Rcpp::as<Doubles>(bound["widths"]),
              Rcpp::as<bool>(bound["is_levy"]),
              Rcpp::as<bool>(bound["is_local"]) ? Accuracy::kLocal : Accuracy::kOverall,
              read_mark_function(bound["guide"], kernels),
              std::nullopt,
              static_cast<std::size_t>(Rcpp::as<int>(bound["steps"]))};
  const Rcpp::List switches = bound["switches"];
  if (switches.size() > 0) marks.switches.emplace(read_mark_function(switches, kernels));
  const auto is_nan = [](double x) { return std::isnan(x); };
  require(!marks.points.empty() && std::none_of(marks.points.begin(), marks.points.end(), is_nan) &&
              marks.guide.outputs() > 0 &&
              marks.steps <= (marks.switches ? marks.switches->outputs() / 2 : 0),
          "a malformed measure");
  return marks;
}

namespace {

Rcpp::NumericMatrix as_matrix(const Doubles& by_column, std::size_t columns) {
  const std::size_t rows = columns == 0 ? 0 : by_column.size() / columns;
  return {static_cast<int>(rows), static_cast<int>(columns), by_column.begin()};
}

std::vector<JumpSource> read_sources(const Rcpp::List& sources, const Kernels& kernels, int rows) {
  std::vector<JumpSource> read;
  for (SEXP item : sources) {
    const Rcpp::List source(item);
    read.push_back({read_marks(source["quadrature"], kernels),
                    read_mark_function(source["parts"], kernels, rows)});
  }
  return read;
}

// R's numbers from 1 to `most`, counted from 0.
std::vector<std::size_t> read_positions(const Rcpp::IntegerVector& numbers, int most) {
  std::vector<std::size_t> positions;
  for (const int number : numbers) {
    require(number >= 1 && number <= most, "a position out of range");
    positions.push_back(number - 1);
  }
  return positions;
}

}  // namespace
}  // namespace mcerror

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_gauss_rule(const std::vector<double>& breaks) {
  const mcerror::Rule rule = mcerror::gauss_rule(breaks);
  return Rcpp::List::create(Named("nodes") = rule.nodes, Named("weights") = rule.weights);
}

// The outputs of `integrand` at each node.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_map_marks(const Rcpp::List& quadrature, const Rcpp::List& integrand,
                                  const Rcpp::List& settings) {
  const mcerror::Context context = mcerror::read_context(settings);
  mcerror::MarkFunction function = mcerror::read_mark_function(integrand, context.kernels);
  const auto rule = mcerror::read_marks(quadrature, context.kernels).rule();
  if (!rule) Rcpp::stop("too long a quadrature rule");
  return mcerror::as_matrix(function.map(*rule), function.outputs());
}

// See levy_profile() in R/path-levy.R.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_levy_profile(const Rcpp::List& quadrature, double kept, double used,
                            const std::vector<double>& odds, const std::vector<double>& shares,
                            const Rcpp::List& settings) {
  mcerror::Marks marks = mcerror::read_marks(quadrature, mcerror::read_context(settings).kernels);
  const mcerror::LevyProfile profile(marks);
  if (profile.fault() != mcerror::LevyProfile::Fault::kNone) {
    return Rcpp::List::create(Named("fault") = static_cast<int>(profile.fault()),
                              Named("size") = profile.undefined_at());
  }
  const double variance = profile.variance_left(used);
  const double typical = profile.variance_left(std::min(used, profile.rate() / 2));
  Doubles coordinates, rates;
  for (const double one : odds) coordinates.push_back(profile.coordinate(kept, one));
  for (const double share : shares) rates.push_back(profile.rate_leaving(share * typical));
  return Rcpp::List::create(
      Named("total") = profile.rate(), Named("is_endless") = profile.is_endless(),
      Named("tail_index") = profile.tail_index(),
      Named("exponential_index") = profile.exponential_index(), Named("variance") = variance,
      Named("coordinate") = coordinates, Named("leaving") = rates);
}

// A column for each of `scores` with the dual of its quantile, or NULL.
// [[Rcpp::export(rng = false)]]
SEXP cpp_increment_quantiles(const Rcpp::List& sources, const std::vector<double>& variance,
                             const std::vector<double>& scores, const Rcpp::List& settings) {
  mcerror::require(!variance.empty() && std::is_sorted(scores.begin(), scores.end()), "a bad step");
  auto read = mcerror::read_sources(sources, mcerror::read_context(settings).kernels, 1);
  const auto found = mcerror::increment_quantiles({read, 0, variance}, scores);
  if (!found) return R_NilValue;
  return mcerror::as_matrix(*found, scores.size());
}

// As columns, the derivative in `y` of its log-density, and then the dual of that. Or NULL. `steps`
// gives each one's row in the sources' table, in the duals `variances` and in `growths`.
// [[Rcpp::export(rng = false)]]
SEXP cpp_increment_densities(const Rcpp::List& sources, const Rcpp::NumericMatrix& variances,
                             const std::vector<double>& growths, const std::vector<double>& y,
                             const Rcpp::IntegerVector& steps, const Rcpp::List& settings) {
  const mcerror::Context context = mcerror::read_context(settings);
  const int count = variances.nrow();
  const auto width = static_cast<std::size_t>(variances.ncol()) + 1;
  const std::vector<std::size_t> step_of = mcerror::read_positions(steps, count);
  mcerror::require(
      width > 1 && static_cast<int>(growths.size()) == count && step_of.size() == y.size(),
      "the wrong number of steps");
  auto read = mcerror::read_sources(sources, context.kernels, count);
  std::vector<std::vector<std::size_t>> rows(count);
  for (std::size_t row = 0; row < y.size(); ++row) rows[step_of[row]].push_back(row);

  std::vector<Doubles> columns(width, Doubles(y.size()));
  for (int step = 0; step < count; ++step) {
    if (step > 0) context.pause(static_cast<double>(step) / count);
    Doubles own, variance;
    for (const std::size_t row : rows[step]) own.push_back(y[row]);
    for (int k = 0; k < variances.ncol(); ++k) variance.push_back(variances(step, k));
    const auto found = mcerror::increment_log_densities(
        {read, static_cast<std::size_t>(step), variance}, growths[step], own);
    if (!found) return R_NilValue;
    for (std::size_t i = 0; i < own.size(); ++i) {
      for (std::size_t k = 0; k < width; ++k) columns[k][rows[step][i]] = (*found)[i * width + k];
    }
  }
  return Rcpp::wrap(columns);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_poisson_mixture(const Rcpp::NumericMatrix& inputs,
                                        const Rcpp::List& settings) {
  mcerror::require(inputs.ncol() == 5, "the wrong number of columns");
  Rcpp::NumericMatrix outputs(inputs.nrow(), inputs.ncol() + 1);
  mcerror::read_context(settings).kernels.poisson_mixture(inputs.begin(), inputs.nrow(),
                                                          outputs.begin());
  return outputs;
}

// The `totals` of each class, and the columns of the rule of `large` jumps. Or NULL.
// [[Rcpp::export(rng = false)]]
SEXP cpp_class_integrals(const Rcpp::List& quadrature, const Rcpp::List& moves,
                         const Rcpp::List& integrands, const Rcpp::NumericMatrix& limits,
                         const std::vector<double>& grains, const std::vector<double>& reaches,
                         const Rcpp::List& settings) {
  const mcerror::Context context = mcerror::read_context(settings);
  const int count = limits.nrow();
  mcerror::Marks marks = mcerror::read_marks(quadrature, context.kernels);
  mcerror::MarkFunction sizes = mcerror::read_mark_function(moves, context.kernels, count);
  mcerror::MarkFunction parts = mcerror::read_mark_function(integrands, context.kernels, count);
  const auto found = mcerror::integrate_by_class(
      marks, sizes, parts,
      {static_cast<std::size_t>(count), Rcpp::as<Doubles>(limits), grains, reaches});
  if (!found) return R_NilValue;
  return Rcpp::List::create(Named("totals") = mcerror::as_matrix(found->totals, parts.outputs()),
                            Named("large") = found->large.columns);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_sum_landings(const Rcpp::List& large, const Rcpp::List& moves,
                                     int class_count, const Rcpp::List& landing,
                                     const Rcpp::IntegerVector& classes,
                                     const std::vector<double>& deviations,
                                     const std::vector<double>& windows,
                                     const Rcpp::List& settings) {
  const mcerror::Context context = mcerror::read_context(settings);
  mcerror::MarkRule rule({}, {});
  rule.columns = Rcpp::as<std::vector<Doubles>>(large);
  mcerror::require(rule.columns.size() >= mcerror::kFirstEdge, "a rule with too few columns");
  for (const Doubles& column : rule.columns) {
    mcerror::require(column.size() == rule.size(), "a bad column");
  }
  mcerror::MarkFunction sizes = mcerror::read_mark_function(moves, context.kernels, class_count);
  mcerror::MarkFunction density =
      mcerror::read_mark_function(landing, context.kernels, static_cast<int>(classes.size()));
  const mcerror::JumpRows rows{mcerror::read_positions(classes, class_count), deviations, windows};
  return mcerror::as_matrix(mcerror::sum_landings(rule, sizes, density, rows, context.pause),
                            density.outputs());
}

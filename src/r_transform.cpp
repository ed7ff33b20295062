// R's way into the transform solver.

#include <map>

#include "r_convert.h"
#include "transform/heights.h"
#include "transform/problem.h"

namespace {

using mcerror::require;
namespace transform = mcerror::transform;

// Builds formulas from their places, counted from 1, in a list of bound programs.
struct Reader {
  const mcerror::Kernels& kernels;
  Rcpp::List programs;
  int rows;
  int directions;

  [[nodiscard]] std::unique_ptr<transform::Formula> formula(SEXP place) const {
    if (Rf_isNull(place)) return nullptr;
    const Rcpp::List bound = programs.at(Rcpp::as<int>(place) - 1);
    const Rcpp::List bytecode = bound["program"];
    mcerror::Program program = mcerror::read_program(bytecode);
    const Rcpp::NumericVector values = bound["values"];
    require(values.size() == program.parameters, "the wrong number of parameters");
    require(TYPEOF(bound["columns"]) == VECSXP, "a bad table");
    return std::make_unique<transform::Formula>(
        kernels, std::move(program), values.begin(), Rf_length(bytecode["columns"]) > 0,
        mcerror::read_table(bound["columns"], rows).columns, directions);
  }

  [[nodiscard]] std::unique_ptr<transform::Formula> needed(SEXP place) const {
    require(!Rf_isNull(place), "a missing formula");
    return formula(place);
  }

  [[nodiscard]] transform::Mapping mapping(const Rcpp::List& list) const {
    return {needed(list["value"]), formula(list["switches"]), formula(list["motions"]),
            Rcpp::as<bool>(list["is_linear"])};
  }
};

template <typename Enum>
Enum read_choice(SEXP value, Enum last) {
  const int place = Rcpp::as<int>(value) - 1;
  require(place >= 0 && place <= static_cast<int>(last), "an unknown choice");
  return static_cast<Enum>(place);
}

transform::Source read_source(const Rcpp::List& list, const Reader& reader, bool has_effect) {
  const auto marks = read_choice(list["marks"], transform::Marks::kDensity);
  const auto mapping = [&](bool is_needed, const char* name) {
    return is_needed ? reader.mapping(list[name]) : transform::Mapping{};
  };
  return {marks, reader.needed(list["formula"]), reader.needed(list["ends"]),
          mapping(has_effect, "effect"),
          mapping(marks == transform::Marks::kDensity, "compensated")};
}

void add_claims(transform::Heights& heights, const Rcpp::List& claims,
                const mcerror::Context& context) {
  if (claims.containsElementNamed("programs")) {
    transform::Budget budget([&] { context.pause(0); });
    const transform::Source source =
        read_source(claims, {context.kernels, claims["programs"], 1, 0}, true);
    const auto law = transform::law_of(source, budget);
    transform::Image retained(*law, source.effect);
    heights.add(retained);
    return;
  }
  const Rcpp::NumericVector values = claims["values"];
  const Rcpp::NumericVector probabilities = claims["probabilities"];
  require(values.size() == probabilities.size(), "atoms without probabilities");
  for (R_xlen_t k = 0; k < values.size(); ++k) heights.add(values[k], probabilities[k]);
}

transform::Model read_model(const Rcpp::List& list, const Reader& reader) {
  transform::Model model;
  model.variable = read_choice(list["variable"], transform::Variable::kMaximum);
  const bool is_draw = model.variable == transform::Variable::kDraw;
  for (const Rcpp::List source : Rcpp::as<Rcpp::List>(list["sources"])) {
    model.sources.push_back(read_source(source, reader, !is_draw));
  }
  if (is_draw) return model;
  model.numbers = reader.needed(list["numbers"]);
  model.switches = reader.formula(list["switches"]);
  model.size = reader.formula(list["size"]);
  const Rcpp::IntegerMatrix entries = list["entries"];
  require(entries.nrow() == 4, "an entry of the wrong length");
  for (int k = 0; k < entries.ncol(); ++k) {
    model.entries.push_back(
        {entries(0, k) - 1, entries(1, k) - 1, entries(2, k) - 1, entries(3, k) - 1});
  }
  model.states = Rcpp::as<int>(list["states"]);
  model.in_logs = Rcpp::as<bool>(list["in_logs"]);
  model.is_positive = Rcpp::as<bool>(list["is_positive"]);
  return model;
}

}  // namespace

// `payoffs` has a mapping for each family, with its `programs`, its `count` of terms and their
// `statistic`. `terms` has each term's `prob`, `tolerance` and `horizon`, and the first term, from
// 1, that is `alike` in its law.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_transform(const Rcpp::List& law, const Rcpp::List& payoffs, const Rcpp::List& terms,
                         const std::vector<double>& units, const Rcpp::List& settings) {
  const mcerror::Context context = mcerror::read_context(settings);
  const auto alike = Rcpp::as<std::vector<int>>(terms["alike"]);
  const auto count = static_cast<int>(alike.size());
  const auto directions = static_cast<int>(units.size());
  const Rcpp::List columns =
      Rcpp::List::create(terms["prob"], terms["tolerance"], terms["horizon"]);
  const std::vector<const double*> given = mcerror::read_table(columns, count).columns;
  transform::Model model = read_model(law, {context.kernels, law["programs"], count, directions});

  std::vector<transform::Mapping> mappings;
  mappings.reserve(payoffs.size());
  std::vector<transform::Term> all;
  for (const Rcpp::List payoff : payoffs) {
    const int rows = Rcpp::as<int>(payoff["count"]);
    require(rows >= 0 && rows <= count - static_cast<int>(all.size()), "too many terms");
    mappings.push_back(
        Reader{context.kernels, payoff["programs"], rows, directions}.mapping(payoff));
    const auto statistic = read_choice(payoff["statistic"], transform::Statistic::kShortfall);
    for (std::size_t place = 0; place < static_cast<std::size_t>(rows); ++place) {
      all.push_back({place,
                     &mappings.back(),
                     statistic,
                     given[0][all.size()],
                     given[1][all.size()],
                     {},
                     0,
                     0,
                     false,
                     {}});
    }
  }
  require(static_cast<int>(all.size()) == count, "too few terms");
  std::map<int, std::vector<transform::Term*>> groups;
  for (int k = 0; k < count; ++k) {
    require(alike[k] >= 1 && alike[k] <= count, "a term out of range");
    groups[alike[k] - 1].push_back(&all[k]);
  }
  transform::Budget budget([&] { context.pause(0); });
  for (const auto& [row, group] : groups)
    transform::solve(model, row, given[2][row], group, units, budget);

  Rcpp::NumericVector value(count);
  Rcpp::NumericVector bias(count);
  Rcpp::NumericVector size(count);
  Rcpp::LogicalVector is_flat(count);
  Rcpp::CharacterVector failure(count, NA_STRING);
  Rcpp::NumericMatrix gradient(count, directions);
  for (int k = 0; k < count; ++k) {
    const transform::Term& term = all[k];
    if (!term.failure.empty()) {
      failure[k] = term.failure;
      continue;
    }
    value[k] = term.value.value;
    bias[k] = term.bias;
    size[k] = term.size;
    is_flat[k] = static_cast<int>(term.is_flat);
    for (int j = 0; j < directions; ++j) gradient(k, j) = term.value.d[j];
  }
  return Rcpp::List::create(Rcpp::Named("value") = value, Rcpp::Named("gradient") = gradient,
                            Rcpp::Named("bias") = bias, Rcpp::Named("size") = size,
                            Rcpp::Named("is_flat") = is_flat, Rcpp::Named("failure") = failure);
}

// `claims` are a bound source, or `values` with their `probabilities`. `wanted` has a `load` and a
// `creep`, or a `tilt` and `odds`. The result is a string if there are no heights.
// [[Rcpp::export(rng = false)]]
SEXP cpp_ladder_heights(const Rcpp::List& claims, const std::vector<double>& ends,
                        const Rcpp::List& wanted, const Rcpp::List& settings) {
  transform::Heights heights(ends);
  try {
    add_claims(heights, claims, mcerror::read_context(settings));
  } catch (const transform::Unresolved& reason) {
    return Rcpp::wrap(reason.what());
  }
  if (wanted.containsElementNamed("load")) {
    return Rcpp::List::create(Rcpp::Named("rate") =
                                  heights.lundberg_rate(wanted["load"], wanted["creep"]));
  }
  const transform::Heights::Tilted tilted =
      heights.tilted(wanted["tilt"], Rcpp::as<std::vector<double>>(wanted["odds"]));
  return Rcpp::List::create(Rcpp::Named("tail") = heights.tail(), Rcpp::Named("mass") = tilted.mass,
                            Rcpp::Named("below") = tilted.below,
                            Rcpp::Named("places") = tilted.places);
}

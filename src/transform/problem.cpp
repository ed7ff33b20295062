#include "transform/problem.h"

#include "transform/density.h"
#include "transform/ladder.h"
#include "transform/law.h"
#include "transform/sum.h"

namespace mcerror::transform {

namespace {

std::array<double, 2> ends_of(const Source& source) {
  require(source.ends->outputs() == 2, "a range without two ends");
  std::array<double, 2> ends{};
  source.ends->map(ends.data(), 1, ends.data());
  return ends;
}

void solve_or_throw(Model& model, double horizon, const std::vector<Term*>& terms,
                    const std::vector<double>& units, Budget& budget) {
  if (model.variable == Variable::kDraw) {
    solve_terms(*law_of(model.sources.at(0), budget), terms, units);
    return;
  }
  const double span = model.variable == Variable::kSum ? horizon : 1;
  require(model.numbers != nullptr && span > 0, "a sum without equations");
  Riccati riccati(budget, *model.numbers, model.switches.get(), model.entries, model.states,
                  static_cast<int>(model.sources.size()), span);
  std::vector<std::unique_ptr<Distribution>> owned;
  std::vector<Distribution*> jumps;
  for (const Source& source : model.sources) {
    if (source.marks == Marks::kDensity) {
      const auto [from, to] = ends_of(source);
      auto density = std::make_unique<Density>(budget, *source.formula, from, to, span);
      const Density::Rest rest = density->rest(source.effect, source.compensated);
      riccati.add_diffusion(rest.mean, rest.variance, rest.noise);
      owned.push_back(std::move(density));
    } else {
      owned.push_back(law_of(source, budget));
    }
    owned.push_back(std::make_unique<Image>(*owned.back(), source.effect));
    jumps.push_back(owned.back().get());
  }
  if (model.variable == Variable::kMaximum) {
    require(riccati.additive().has_value(), "the maximum of a general sum");
    Ladder ladder(budget, *riccati.additive(), jumps);
    solve_terms(ladder, terms, units);
    return;
  }
  const auto size = model.size ? std::optional(model.size->numbers().at(0)) : std::nullopt;
  Sum sum(budget, riccati, jumps, Counts(horizon, size), model.in_logs, model.is_positive);
  solve_terms(sum, terms, units);
}

}  // namespace

std::unique_ptr<Distribution> law_of(const Source& source, Budget& budget) {
  const auto [lower, upper] = ends_of(source);
  return std::make_unique<Law>(budget, *source.formula, lower, upper,
                               source.marks == Marks::kCount);
}

void solve(Model& model, std::size_t row, double horizon, const std::vector<Term*>& terms,
           const std::vector<double>& units, Budget& budget) {
  if (model.numbers) model.numbers->select(row);
  if (model.switches) model.switches->select(row);
  for (const Source& source : model.sources) {
    source.effect.select(row);
    source.compensated.select(row);
  }
  budget.renew();
  try {
    solve_or_throw(model, horizon, terms, units, budget);
  } catch (const Unresolved& reason) {
    for (Term* term : terms) term->failure = reason.what();
  }
}

}  // namespace mcerror::transform

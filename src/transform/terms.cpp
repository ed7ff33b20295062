#include "transform/terms.h"

namespace mcerror::transform {

namespace {

// Up to this level a lattice takes about a millisecond.
constexpr int kQuickLevel = 6;
constexpr int kLastLevel = 10;
constexpr Dual kNone{std::numeric_limits<double>::quiet_NaN()};

void evaluate(Distribution& law, Term& term) {
  term.mapping->select(term.place);
  Image image(law, *term.mapping);
  if (term.statistic == Statistic::kMean) {
    term.value = image.expectation();
  } else {
    const Quantile quantile = image.value_at_risk(term.probability);
    term.value = quantile.value;
    term.is_flat = quantile.is_atom && term.statistic == Statistic::kQuantile;
    if (term.statistic == Statistic::kShortfall) {
      // This form holds on an atom too, and is stationary in the quantile (Rockafellar and Uryasev
      // 2002), whose error so drops out.
      term.value.error = 0;
      term.value += (1 / (1 - term.probability)) * image.expectation(term.value);
    }
  }
  term.size = image.size();
  if (std::isinf(term.value.value)) term.value = {term.value.value};
  double sum = std::isinf(term.value.value) ? 0 : term.value.value + term.value.error;
  for (const double d : term.value.d) sum += d;
  if (!std::isfinite(sum)) throw Unresolved("its value or a derivative is undefined");
}

// Whether the term could be evaluated. If not it holds the reason.
bool try_level(Distribution& law, Term& term) {
  term.failure.clear();
  try {
    evaluate(law, term);
    return true;
  } catch (const Unresolved& reason) {
    term.failure = reason.what();
    return false;
  }
}

// The error of the finest of three lattices, each twice as fine as the last, or nothing if they do
// not converge yet. A smooth law gives the sixth order and a kink the second, so the last change is
// at least three times the error. It may be small by chance, which the change before it covers.
// Slower convergence leaves a geometric series.
std::optional<double> lattice_error(double coarse, double middle, double fine, double noise) {
  const double before = std::abs(middle - coarse);
  const double last = std::abs(fine - middle);
  if (std::isnan(before + last)) return std::nullopt;
  if (last <= noise) return std::max(last, before / 32);
  if (last > 0.9 * before) return std::nullopt;
  return std::max({last, before / 32, last * last / (before - last)});
}

bool is_settled(Term& term, const std::array<Dual, 2>& earlier, int level,
                const std::vector<double>& units) {
  const Dual& value = term.value;
  const double noise = value.error + earlier[1].error + 1e-14 * term.size;
  const std::optional<double> error =
      lattice_error(earlier[0].value, earlier[1].value, value.value, noise);
  if (!error) return false;
  term.bias = std::copysign(*error + value.error, earlier[1].value - value.value);
  const double share = level > kQuickLevel ? 1e-4 : 5e-6;
  const double tolerance =
      std::max(std::isnan(term.tolerance) ? share * std::abs(value.value) : term.tolerance,
               1e-11 * term.size);
  double largest = 0;
  double change = 0;
  for (std::size_t k = 0; k < units.size(); ++k) {
    largest = std::max(largest, units[k] * std::abs(value.d[k]));
    change = std::max(change, units[k] * std::abs(value.d[k] - earlier[1].d[k]));
  }
  // Finer lattices do nothing for the noise, once the quadrature over them is at its finest.
  const bool is_close =
      std::abs(term.bias) <= tolerance || (*error <= noise && level >= kQuickLevel);
  return is_close && change <= std::max({1e-3 * largest, 1e-6 * term.size, 10 * noise});
}

}  // namespace

void solve_terms(Distribution& law, const std::vector<Term*>& terms,
                 const std::vector<double>& units) {
  struct Open {
    Term* term;
    std::array<Dual, 2> earlier;
  };
  std::vector<Open> open;
  open.reserve(terms.size());
  for (Term* term : terms) open.push_back({term, {kNone, kNone}});
  for (int level = 0; !open.empty(); ++level) {
    law.set_level(level);
    std::vector<Open> rest;
    for (auto& [term, earlier] : open) {
      const std::size_t reads = law.lattice_reads();
      const bool is_found = try_level(law, *term);
      term->bias = term->value.error;
      if (law.lattice_reads() == reads) continue;
      if (is_found && (std::isinf(term->value.value) || is_settled(*term, earlier, level, units)))
        continue;
      if (is_found) term->failure = "its lattices do not converge";
      // A failure may be that of a coarse lattice.
      if (level < (is_found ? kLastLevel : kQuickLevel))
        rest.push_back({term, {earlier[1], is_found ? term->value : kNone}});
    }
    open = std::move(rest);
  }
}

}  // namespace mcerror::transform

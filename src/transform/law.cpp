#include "transform/law.h"

namespace mcerror::transform {

namespace {

// The relative error of the engine's special functions, with room for their arguments' rounding.
constexpr double kRounding = 2e-14;
constexpr double kLeastLog = -690;
// A count that spreads widely is followed only to this log-probability.
constexpr double kLeastWideLog = -55;

}  // namespace

std::vector<Sides> Law::tails(const std::vector<double>& x) {
  std::vector<Sides> result(x.size());
  if (is_count_) return result;
  const std::vector<Point> logs = formula_.points(x);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Dual& log_tail = logs[i].value;
    if (x[i] <= lower_ || log_tail.value >= 0) {
      result[i].above.value = 1;
    } else if (x[i] >= upper_ || log_tail.value < kLeastLog) {
      result[i].below.value = 1;
    } else {
      const double above = std::exp(log_tail.value);
      const double below = above < 0.5 ? 1 - above : -std::expm1(log_tail.value);
      result[i] = {rounded(chain(log_tail, above, above), kRounding * (1 - log_tail.value)),
                   rounded(chain(log_tail, below, -above), kRounding),
                   -above * logs[i].slope.value};
      // The point itself is rounded.
      const double moves = DBL_EPSILON * std::abs(x[i] * result[i].density);
      result[i].above.error += moves;
      result[i].below.error += moves;
    }
  }
  return result;
}

// Outwards from the median, until the probabilities underflow.
std::vector<Atom> Law::counts() {
  const double first = std::ceil(lower_);
  const auto excess = [&](double x) {
    return -std::log(2.0) - formula_.point(std::floor(x)).slope.value;
  };
  const double last = std::min(upper_, 1e15);
  const double at_first = excess(first);
  const double median =
      at_first >= 0 ? first : std::floor(find_root(excess, first, last, at_first, 1, 30));
  std::vector<Atom> atoms;
  for (const int side : {-1, 1}) {
    bool has_mass = true;
    for (double next = median + (side > 0 ? 1 : 0); has_mass;) {
      std::vector<double> x;
      for (; x.size() < 64 && next >= first && next <= last; next += side) x.push_back(next);
      const std::vector<Point> logs = formula_.points(x);
      const double least = atoms.size() < kMostAtoms / 2 ? kLeastLog : kLeastWideLog;
      has_mass = !x.empty() && logs.back().value.value > least;
      for (std::size_t i = 0; i < x.size(); ++i) {
        // The terms of the logarithm are of the size of x log x, and cancel.
        const double rounding = kRounding + 4 * DBL_EPSILON * x[i] * std::log(2 + x[i]);
        atoms.push_back({{x[i]}, rounded(exp(logs[i].value), rounding)});
      }
      if (atoms.size() > kMostAtoms) throw Unresolved("its count spreads over too many values");
    }
  }
  tidy(atoms);
  return atoms;
}

Shape Law::describe() {
  Shape shape;
  if (is_count_) {
    shape.atoms = counts();
    shape.unseen =
        std::isinf(upper_) && !shape.atoms.empty() ? shape.atoms.back().probability.value : 0;
    return shape;
  }
  if (!(lower_ < upper_)) throw Unresolved("its law is undefined");
  shape.mass.value = 1;
  shape.lower = lower_;
  shape.upper = upper_;
  locate(shape, {lower_, upper_});
  return shape;
}

}  // namespace mcerror::transform

#include "fit/stationary.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "transform/breaks.h"

namespace mcerror {
namespace {

using Values = std::vector<double>;

// A side of the law is followed until its distance from the centre has doubled, or that from its
// edge has halved, this many times.
constexpr int kMaxDoublings = 40;
// A density that has fallen by the factor exp(-40) is below rounding.
constexpr double kNegligible = 40;
constexpr double kLog2 = 0.6931471805599453;

// One side of the law, on a scale u that counts the doublings.
class Side {
 public:
  Side(RowFunction& coefficients, double centre, double reach)
      : coefficients_(coefficients), origin_(centre - reach), factor_(reach) {
    if (const std::optional<double> edge = find_edge(centre, reach)) {
      origin_ = *edge;
      factor_ = centre - *edge;
      direction_ = -1;
    }
  }

  // Goes outwards until there is no mass to speak of. False if the density does not fall away.
  bool follow() {
    double last = highest_ = log_density({0})[0];
    double before = last;
    for (int end = 1; end <= kMaxDoublings && last > highest_ - kNegligible; ++end) {
      const Values breaks = extend(end);
      const Values heights = log_density(breaks);
      for (const double height : heights) highest_ = std::fmax(highest_, height);
      before = last;
      last = heights.back();
    }
    return last < before - 0.01;
  }

  [[nodiscard]] double highest() const { return highest_; }

  // Adds its states and their masses, relative to a density of exp(`highest`), to `rule`.
  void add_to(Rule& rule, double highest) {
    const auto density = [&](const Values& u) {
      Values values = log_density(u);
      for (double& value : values) value = finite_or_zero(std::exp(value - highest));
      return values;
    };
    const Rule own = gauss_rule(refine_breaks(breaks_, density, Accuracy::kOverall));
    const Values values = density(own.nodes);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == 0) continue;
      rule.nodes.push_back(origin_ + offset(own.nodes[i]));
      rule.weights.push_back(own.weights[i] * values[i]);
    }
  }

 private:
  static double finite_or_zero(double value) { return std::isfinite(value) ? value : 0; }

  [[nodiscard]] double offset(double u) const { return factor_ * std::exp2(direction_ * u); }

  // 2 a / b^2 at each state, and then b.
  Values at_states(const Values& x) {
    Values outputs(2 * x.size());
    coefficients_.map(std::vector<Column>(coefficients_.inputs(), {x.data()}), x.size(),
                      outputs.data());
    return outputs;
  }

  Values at(Values u) {
    for (double& value : u) value = origin_ + offset(value);
    return at_states(u);
  }

  // The nearest state at which b stops being of one sign. Zero is the likeliest.
  std::optional<double> find_edge(double centre, double reach) {
    const double sign = at_states({centre})[1];
    const auto inside = [&](double x) { return at_states({x})[1] * std::copysign(1, sign) > 0; };
    if (!inside(centre)) return {};
    double last = centre;
    for (int k = 1; k <= kMaxDoublings; ++k) {
      const double next = centre + reach * (std::exp2(k) - 1);
      const bool passes_zero = centre * reach < 0 && next * centre <= 0 && last * centre > 0;
      const double far = passes_zero && !inside(0) ? 0 : next;
      if (far == 0 && !inside(0) && inside(centre * std::exp2(-kMaxDoublings))) return 0;
      if (!inside(far)) {
        const auto side = [&](double x) { return inside(x) ? 1.0 : -1.0; };
        const double low = std::min(last, far);
        const double high = std::max(last, far);
        return find_root(side, low, high, side(low), side(high));
      }
      last = next;
    }
    return {};
  }

  // The derivative in u of the integral of 2 a / b^2.
  Values pull(const Values& u) {
    Values values = at(u);
    values.resize(u.size());
    for (std::size_t i = 0; i < u.size(); ++i) {
      values[i] = finite_or_zero(values[i] * direction_ * kLog2 * offset(u[i]));
    }
    return values;
  }

  // The integral of pull() from each of `from` to the matching one of `to`.
  Values integrals(const Values& from, const Values& to) {
    static const Rule unit = gauss_rule({0, 1});
    Values nodes;
    for (std::size_t i = 0; i < to.size(); ++i) {
      for (const double node : unit.nodes) nodes.push_back(from[i] + (to[i] - from[i]) * node);
    }
    const Values values = pull(nodes);
    Values sums(to.size());
    for (std::size_t i = 0; i < to.size(); ++i) {
      const double* first = values.data() + i * unit.nodes.size();
      sums[i] = (to[i] - from[i]) *
                std::inner_product(unit.weights.begin(), unit.weights.end(), first, 0.0);
    }
    return sums;
  }

  // Tabulates that integral as far as `end`, and returns the new breaks.
  Values extend(int end) {
    Values breaks = refine_breaks(
        {end - 1.0, end - 0.75, end - 0.5, end - 0.25, end - 0.0},
        [&](const Values& u) { return pull(u); }, Accuracy::kOverall);
    const Values from(breaks.begin(), breaks.end() - 1);
    breaks.erase(breaks.begin());
    for (const double rise : integrals(from, breaks))
      exponents_.push_back(exponents_.back() + rise);
    breaks_.insert(breaks_.end(), breaks.begin(), breaks.end());
    return breaks;
  }

  // The log of the density of u, up to a constant that both sides share.
  Values log_density(const Values& u) {
    Values from(u.size());
    Values logs(u.size());
    for (std::size_t i = 0; i < u.size(); ++i) {
      const auto k = std::upper_bound(breaks_.begin(), breaks_.end(), u[i]) - breaks_.begin() - 1;
      from[i] = breaks_[k];
      logs[i] = exponents_[k];
    }
    const Values rises = integrals(from, u);
    const Values values = at(u);
    for (std::size_t i = 0; i < u.size(); ++i) {
      logs[i] += rises[i] + std::log(std::abs(offset(u[i]))) -
                 2 * std::log(std::abs(values[u.size() + i]));
    }
    return logs;
  }

  RowFunction& coefficients_;
  // The state is origin_ + factor_ * 2^(direction_ * u).
  double origin_;
  double factor_;
  double direction_ = 1;
  Values breaks_{0};
  Values exponents_{0};
  double highest_ = -std::numeric_limits<double>::infinity();
};

}  // namespace

Rule stationary_rule(RowFunction& coefficients, double centre, double scale) {
  if (!std::isfinite(centre) || !std::isnormal(scale)) return {};
  Side below(coefficients, centre, -scale);
  Side above(coefficients, centre, scale);
  if (!below.follow() || !above.follow()) return {};
  Rule rule;
  const double highest = std::max(below.highest(), above.highest());
  below.add_to(rule, highest);
  above.add_to(rule, highest);
  const double total = std::accumulate(rule.weights.begin(), rule.weights.end(), 0.0);
  for (double& weight : rule.weights) weight /= total;
  return rule;
}

}  // namespace mcerror

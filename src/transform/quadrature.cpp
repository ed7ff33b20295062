#include "transform/quadrature.h"

#include <algorithm>
#include <array>
#include <boost/math/special_functions/legendre.hpp>
#include <cmath>
#include <numeric>
#include <utility>

#include "simd/policy.h"
#include "transform/breaks.h"
#include "vm/program.h"

namespace mcerror {
namespace {

constexpr double kTolerance = 1e-9;
constexpr std::size_t kMaxPanels = 4096;
// A panel at a singularity never settles.
constexpr int kMaxHalvings = 16;
// Smaller sums are near underflow, where they lose their digits.
constexpr double kSmallestSum = 1e-280;

// On (-1, 1). Abramowitz and Stegun, 25.4.29.
Rule make_unit_rule(int order) {
  Rule rule;
  for (const double zero : boost::math::legendre_p_zeros<double>(order, Quiet())) {
    if (zero != 0) rule.nodes.insert(rule.nodes.begin(), -zero);
    rule.nodes.push_back(zero);
  }
  for (const double x : rule.nodes) {
    const double slope = boost::math::legendre_p_prime(order, x, Quiet());
    rule.weights.push_back(2 / ((1 - x * x) * slope * slope));
  }
  return rule;
}

const Rule& unit_rule(int order) {
  static const auto rules = [] {
    std::array<Rule, kMaxPanelNodes> made;
    for (int k = 0; k < kMaxPanelNodes; ++k) made[k] = make_unit_rule(k + 1);
    return made;
  }();
  require(order >= 1 && order <= kMaxPanelNodes, "a quadrature rule of no known order");
  return rules[order - 1];
}

void add_panel(Rule& rule, const Rule& unit, double from, double to) {
  const double half = (to - from) / 2;
  for (std::size_t k = 0; k < unit.nodes.size(); ++k) {
    rule.nodes.push_back(from + half * (1 + unit.nodes[k]));
    rule.weights.push_back(half * unit.weights[k]);
  }
}

struct Piece {
  double from;
  double to;
  double sum = 0;
  double size = 0;   // the integral of |f|
  double scale = 0;  // what its error is measured against
};

void integrate_pieces(std::vector<Piece>& pieces, const BatchFunction& f) {
  Rule rule;
  const Rule& unit = unit_rule(kPanelNodes);
  for (const Piece& piece : pieces) add_panel(rule, unit, piece.from, piece.to);
  const std::vector<double> values = f(rule.nodes);
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double part = values[k] * rule.weights[k];
    if (!std::isfinite(part)) continue;
    pieces[k / kPanelNodes].sum += part;
    pieces[k / kPanelNodes].size += std::abs(part);
  }
}

// P_0(x), ..., P_n(x), where n is the number of nodes in a panel.
std::array<double, kPanelNodes + 1> legendre_values(double x) {
  std::array<double, kPanelNodes + 1> values{1, x};
  for (unsigned k = 1; k < kPanelNodes; ++k) {
    values[k + 1] = boost::math::legendre_next(k, x, values[k], values[k - 1]);
  }
  return values;
}

}  // namespace

Rule gauss_rule(const std::vector<double>& breaks, int order) {
  const Rule& unit = unit_rule(order);
  Rule rule;
  for (std::size_t k = 1; k < breaks.size(); ++k) add_panel(rule, unit, breaks[k - 1], breaks[k]);
  return rule;
}

std::vector<double> refine_breaks(const std::vector<double>& breaks, const BatchFunction& f,
                                  Accuracy accuracy) {
  std::vector<Piece> open;
  for (std::size_t k = 1; k < breaks.size(); ++k) open.push_back({breaks[k - 1], breaks[k]});
  integrate_pieces(open, f);
  double total = 0;
  for (const Piece& piece : open) total += piece.size;
  for (std::size_t k = 0; k < open.size(); ++k) {
    const double before = k > 0 ? open[k - 1].size : 0;
    const double after = k + 1 < open.size() ? open[k + 1].size : 0;
    open[k].scale = accuracy == Accuracy::kOverall ? total : before + open[k].size + after;
  }

  std::vector<double> refined = breaks;
  for (int round = 0; round < kMaxHalvings && !open.empty() && refined.size() < kMaxPanels;
       ++round) {
    std::vector<Piece> halves;
    for (const Piece& piece : open) {
      const double middle = (piece.from + piece.to) / 2;
      halves.push_back({piece.from, middle});
      halves.push_back({middle, piece.to});
    }
    integrate_pieces(halves, f);
    std::vector<Piece> unsettled;
    for (std::size_t k = 0; k < open.size(); ++k) {
      Piece &left = halves[2 * k], &right = halves[2 * k + 1];
      // The halves may find a peak that the whole panel missed.
      left.scale = right.scale = std::max({open[k].scale, left.size + right.size, kSmallestSum});
      if (std::abs(left.sum + right.sum - open[k].sum) <= kTolerance * left.scale) continue;
      refined.push_back(left.to);
      unsettled.insert(unsettled.end(), {left, right});
    }
    open = std::move(unsettled);
  }
  std::sort(refined.begin(), refined.end());
  refined.erase(std::unique(refined.begin(), refined.end()), refined.end());
  return refined;
}

// A panel's polynomial in Legendre's basis, where the integral of (2 k + 1) P_k is
// P_(k + 1) - P_(k - 1). A `sign` of -1 turns the panel round, to integrate from its upper end.
class Cumulative::Panel {
 public:
  Panel(const Cumulative& whole, std::size_t index, double sign)
      : start_(whole.breaks_[sign > 0 ? index : index + 1]),
        half_(sign * (whole.breaks_[index + 1] - whole.breaks_[index]) / 2) {
    const Rule& unit = unit_rule(kPanelNodes);
    for (std::size_t node = 0; node < kPanelNodes; ++node) {
      const auto basis = legendre_values(sign * unit.nodes[node]);
      const double part = whole.values_[index * kPanelNodes + node] * unit.weights[node];
      for (std::size_t k = 0; k < kPanelNodes; ++k) {
        terms_[k] += part * basis[k] * std::abs(half_) / 2;
      }
    }
  }

  double integral_to(double x) const { return at(std::clamp((x - start_) / half_ - 1, -1.0, 1.0)); }

  double point_with(double amount) const {
    const double whole = at(1);
    if (!(amount > 0 && amount < whole)) return amount > 0 ? start_ + 2 * half_ : start_;
    const auto excess = [&](double u) { return at(u - 2) - amount; };
    // Shifted away from 0, since the root is sought to a relative width.
    return start_ + half_ * (find_root(excess, 1, 3, -amount, whole - amount, 44) - 1);
  }

 private:
  double at(double u) const {
    const auto basis = legendre_values(u);
    double sum = terms_[0] * (1 + u);
    for (std::size_t k = 1; k < kPanelNodes; ++k) sum += terms_[k] * (basis[k + 1] - basis[k - 1]);
    return std::max(0.0, std::min(sum, 2 * terms_[0]));
  }

  double start_;
  double half_;
  std::array<double, kPanelNodes> terms_{};
};

Cumulative::Cumulative(std::vector<double> breaks, std::vector<double> values)
    : breaks_(std::move(breaks)),
      values_(std::move(values)),
      below_(breaks_.size()),
      above_(breaks_.size()) {
  const Rule rule = gauss_rule(breaks_);
  require(!values_.empty() && values_.size() == rule.nodes.size(), "the wrong number of values");
  for (std::size_t k = 0; k < values_.size(); ++k) {
    below_[k / kPanelNodes + 1] += values_[k] * rule.weights[k];
  }
  std::partial_sum(below_.rbegin(), below_.rend() - 1, above_.rbegin() + 1);
  std::partial_sum(below_.begin(), below_.end(), below_.begin());
}

std::size_t Cumulative::panel_of(double x) const {
  return std::upper_bound(breaks_.begin() + 1, breaks_.end() - 1, x) - breaks_.begin() - 1;
}

double Cumulative::below(double x) const {
  const std::size_t index = panel_of(x);
  return below_[index] + Panel(*this, index, 1).integral_to(x);
}

double Cumulative::above(double x) const {
  const std::size_t index = panel_of(x);
  return above_[index + 1] + Panel(*this, index, -1).integral_to(x);
}

double Cumulative::point_with_below(double amount) const {
  const auto end = std::lower_bound(below_.begin() + 1, below_.end() - 1, amount);
  const std::size_t index = end - below_.begin() - 1;
  return Panel(*this, index, 1).point_with(amount - below_[index]);
}

double Cumulative::point_with_above(double amount) const {
  const auto end = std::lower_bound(above_.rbegin() + 1, above_.rend() - 1, amount);
  const std::size_t index = above_.rend() - end - 1;
  return Panel(*this, index, -1).point_with(amount - above_[index + 1]);
}

}  // namespace mcerror

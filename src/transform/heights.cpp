#include "transform/heights.h"

#include <numeric>

namespace mcerror::transform {

namespace {

// The sum of the values after each, which keeps the digits of the small ones.
std::vector<double> sums_after(const std::vector<double>& values) {
  std::vector<double> sums(values.size());
  std::partial_sum(values.rbegin(), values.rend() - 1, sums.rbegin() + 1);
  return sums;
}

}  // namespace

Heights::Heights(std::vector<double> ends)
    : ends_(std::move(ends)), areas_(ends_.size() + 1), atoms_(ends_.size() + 1) {
  require(ends_.size() > 1 && ends_.front() > 0 && std::is_sorted(ends_.begin(), ends_.end()),
          "bad cells");
}

void Heights::add(double size, double probability) {
  if (size < 0 && probability > kNegligibleGain) throw Unresolved(kNegativeClaims);
  const std::size_t cell = std::lower_bound(ends_.begin(), ends_.end(), size) - ends_.begin();
  areas_[cell] += probability * std::max(size - (cell > 0 ? ends_[cell - 1] : 0), 0.0);
  atoms_[cell] += probability;
}

void Heights::add(Distribution& claims) {
  check_claims(claims);
  const Shape& shape = claims.shape();
  for (const Atom& atom : shape.atoms) add(atom.at.value, atom.probability.value);
  if (shape.mass.value <= 0) return;
  if (ends_.back() < shape.upper)
    areas_.back() += outer_integral(claims, false, ends_.back(), shape.upper).value;
  // The law's own grid cuts the cells at its kinks, and wherever it is narrower than they are.
  const std::vector<double>& grid = claims.grid();
  auto cut = std::upper_bound(grid.begin(), grid.end(), 0.0);
  Rule rule;
  std::vector<std::size_t> cells;
  for (std::size_t cell = 0; cell < ends_.size(); ++cell) {
    for (double from = cell > 0 ? ends_[cell - 1] : 0; from < ends_[cell] && cut != grid.end();) {
      const double to = *cut <= ends_[cell] ? *cut++ : ends_[cell];
      add_gauss(rule, from, to, 3);
      from = to;
    }
    cells.resize(rule.nodes.size(), cell);
    if (cells.size() < 240 && cell + 1 < ends_.size()) continue;
    const std::vector<Sides> tails = claims.tails(rule.nodes);
    for (std::size_t i = 0; i < cells.size(); ++i)
      areas_[cells[i]] += rule.weights[i] * tails[i].above.value;
    rule = {};
    cells.clear();
  }
}

// As shares of the mean claim.
std::vector<double> Heights::areas() const {
  std::vector<double> areas = areas_;
  const std::vector<double> further = sums_after(atoms_);
  for (std::size_t k = 0; k < ends_.size(); ++k)
    areas[k] += further[k] * 2 * (ends_[k] - middle(k));
  const double mean = std::accumulate(areas.begin(), areas.end(), 0.0);
  for (double& area : areas) area /= mean;
  return areas;
}

double Heights::middle(std::size_t cell) const {
  return (ends_[cell] + (cell > 0 ? ends_[cell - 1] : 0)) / 2;
}

std::vector<double> Heights::tail() const {
  std::vector<double> tail = sums_after(areas());
  tail.pop_back();
  return tail;
}

double Heights::lundberg_rate(double load, double creep) const {
  const std::vector<double> shares = areas();
  const auto growth = [&](double rate) {
    double sum = 0;
    for (std::size_t k = 0; k < ends_.size(); ++k) sum += shares[k] * std::exp(rate * middle(k));
    return std::log(load * sum) - std::log1p(-rate / creep);
  };
  // Beyond this the weights overflow.
  const double most = std::min(650 / ends_.back(), 0.999 * creep);
  const double at_most = growth(most);
  return at_most > 0 ? find_root(growth, 0, most, growth(0), at_most, 20) : most;
}

Heights::Tilted Heights::tilted(double tilt, const std::vector<double>& log_odds) const {
  std::vector<double> weights = areas();
  weights.pop_back();
  for (std::size_t k = 0; k < weights.size(); ++k) weights[k] *= std::exp(tilt * middle(k));
  const std::vector<double> above = sums_after(weights);
  Tilted result{above.front() + weights.front(), weights, {}};
  std::partial_sum(weights.begin(), weights.end(), result.below.begin());
  std::vector<double> odds;
  for (std::size_t k = 0; above[k] > 0; ++k)
    odds.push_back(std::log(result.below[k]) - std::log(above[k]));
  for (double& share : result.below) share /= result.mass;
  for (const double wanted : log_odds) {
    const std::size_t k = std::upper_bound(odds.begin(), odds.end(), wanted) - odds.begin();
    double left = 0;  // the share of cell k that is above the quantile
    if (k == odds.size() && k > 0) {
      // The last cell has no odds, so it is crossed linearly.
      left = (1 + std::exp(odds.back())) / (1 + std::exp(wanted));
    } else if (k > 0) {
      left = (odds[k] - wanted) / (odds[k] - odds[k - 1]);
    }
    result.places.push_back(static_cast<double>(k) - left);
  }
  return result;
}

}  // namespace mcerror::transform

#include "transform/levy_profile.h"

#include <algorithm>
#include <cmath>

namespace mcerror {
namespace {

// The integral beyond an end of the range, from those over its last unit and its last two. The
// integrand falls geometrically there, or else it diverges.
double beyond(double last, double last_two) {
  if (last == 0) return 0;
  const double ratio = last / (last_two - last);
  return ratio >= 0 && ratio < 1 - 1e-9 ? last * ratio / (1 - ratio) : HUGE_VAL;
}

}  // namespace

LevyProfile::Samples LevyProfile::sample(Marks& marks) {
  require(marks.guide.outputs() == 2, "a density with no sizes");
  Samples samples{marks.breaks(), {}, {}, 0, std::nan("")};
  const std::vector<double> nodes = gauss_rule(samples.breaks).nodes;
  const std::vector<double> values = marks.guide.map(nodes);
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    double mass = values[k];
    const double size = values[nodes.size() + k];
    // Far out, a product such as exp(a z) exp(-b z) overflows although it is negligible.
    if (std::isnan(mass) && nodes[k] > 5) mass = 0;
    if (!(mass >= 0)) {
      samples.undefined_at = size;
      mass = 0;
    }
    if (mass > 0) samples.farthest = nodes[k];
    samples.masses.push_back(mass);
    samples.squares.push_back(mass * size * size);
  }
  return samples;
}

LevyProfile::LevyProfile(Marks& marks)
    : samples_(sample(marks)),
      rate_(samples_.breaks, samples_.masses),
      variance_(samples_.breaks, samples_.squares) {
  const double low = samples_.breaks.front(), high = samples_.breaks.back();
  variance_below_ = beyond(variance_.below(low + 1), variance_.below(low + 2));
  exponential_index_ = find_exponential_index(marks);
  const double rate_above = beyond(rate_.above(high - 1), rate_.above(high - 2));
  if (!std::isnan(samples_.undefined_at)) {
    fault_ = Fault::kUndefined;
  } else if (!std::isfinite(variance_below_)) {
    fault_ = Fault::kNoVariance;
  } else if (!(rate_above <= 1e-6 * rate_.above((low + high) / 2)) || !std::isfinite(rate())) {
    fault_ = Fault::kInfiniteRate;
  }
}

bool LevyProfile::is_endless() const {
  return rate_.below(samples_.breaks.front() + 10) > 1e-7 * rate();
}

double LevyProfile::tail_index() const {
  const double farther = samples_.breaks.back() > 50 ? rate_.above(50) : 0;
  return farther > 0 ? std::log(rate_.above(40) / farther) / 10 : HUGE_VAL;
}

// Where the density is z^k exp(-s z), the second difference of its logarithm in log(z) gives s.
// An s that grows outwards shows a lighter tail, and one that falls a heavier.
double LevyProfile::find_exponential_index(Marks& marks) const {
  if (std::isfinite(tail_index())) return 0;
  std::vector<double> points;
  for (int k = 4; k > 0; --k) points.push_back(samples_.farthest - 0.25 * k);
  points.push_back(samples_.farthest);
  const std::vector<double> values = marks.guide.map(points);
  const double* masses = values.data();
  const double* sizes = masses + points.size();
  // The jumps are bounded if their density ends before it has faded.
  if (samples_.breaks.back() <= 50 || masses[4] > 1e-30 * rate_.above(points[0] - 10)) {
    return HUGE_VAL;
  }
  const auto decay = [&](std::size_t k) {
    return -(std::log(masses[k]) - 2 * std::log(masses[k + 1]) + std::log(masses[k + 2])) /
           (sizes[k] - 2 * sizes[k + 1] + sizes[k + 2]);
  };
  const double inner = decay(0), outer = decay(1);
  if (!(outer < 1.01 * inner)) return HUGE_VAL;
  return outer > 0.99 * inner ? outer : 0;
}

double LevyProfile::variance_left(double rate) const {
  return variance_below_ + variance_.below(rate_.point_with_above(rate));
}

double LevyProfile::rate_leaving(double variance) const {
  if (variance <= variance_below_) return rate();
  return rate_.above(variance_.point_with_below(variance - variance_below_));
}

double LevyProfile::coordinate(double kept, double odds) const {
  // The smaller of the two shares keeps its digits.
  if (odds < 0 && kept >= rate()) return rate_.point_with_below(rate() / (1 + std::exp(-odds)));
  return rate_.point_with_above(std::min(kept, rate()) / (1 + std::exp(odds)));
}

}  // namespace mcerror

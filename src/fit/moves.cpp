#include "fit/moves.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

namespace mcerror {
namespace {

// The median size of a standard normal variable.
constexpr double kMedianSize = 0.6744897501960817;

double median(std::vector<double> values) {
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  if (values.size() % 2 == 1) return *middle;
  return (*middle + *std::max_element(values.begin(), middle)) / 2;
}

// The median of `sizes` near each row's driver. They belong to the `rows`, which are in the order
// of the driver. Windows of n^(2/3) rows are taken an eighth of that apart, and joined by lines.
std::vector<double> local_medians(const std::vector<double>& sizes,
                                  const std::vector<std::size_t>& rows,
                                  const std::vector<double>& driver) {
  const auto count = static_cast<std::ptrdiff_t>(sizes.size());
  const auto half = static_cast<std::ptrdiff_t>(std::ceil(std::pow(count, 2.0 / 3) / 2));
  const std::ptrdiff_t last = count - 1 - half;
  std::vector<double> knots;
  std::vector<double> medians;
  for (std::ptrdiff_t centre = half;; centre = std::min(centre + half / 4, last)) {
    knots.push_back(driver[rows[centre]]);
    medians.push_back(median({sizes.begin() + centre - half, sizes.begin() + centre + half + 1}));
    if (centre == last) break;
  }
  std::vector<double> result(driver.size());
  for (std::size_t i = 0; i < driver.size(); ++i) {
    const std::size_t k = std::upper_bound(knots.begin(), knots.end(), driver[i]) - knots.begin();
    if (k == 0 || k == knots.size()) {
      result[i] = k == 0 ? medians.front() : medians.back();
    } else {
      const double share = (driver[i] - knots[k - 1]) / (knots[k] - knots[k - 1]);
      result[i] = medians[k - 1] + share * (medians[k] - medians[k - 1]);
    }
  }
  return result;
}

// A drift of `intercept + slope * (state - centre)`.
struct Line {
  double centre = 0;
  double intercept = 0;
  double slope = 0;
};

// Weighted least squares on the calm steps, or `line` as it is if there are too few.
Line refit(const Steps& steps, const Moves& moves, double multiple, const Line& line) {
  std::size_t count = 0;
  double total = 0;
  Line found;
  double squares = 0;
  double products = 0;
  for (std::size_t i = 0; i < steps.from.size(); ++i) {
    if (!(moves.sd[i] > 0 && std::abs(moves.surprise[i]) <= multiple * moves.sd[i])) continue;
    // The running means and sums of products of West (1979).
    const double weight = std::pow(steps.length[i] / moves.sd[i], 2);
    const double x = steps.from[i] - found.centre;
    const double y = (steps.to[i] - steps.from[i]) / steps.length[i] - found.intercept;
    const double share = weight / (total + weight);
    found.centre += share * x;
    found.intercept += share * y;
    squares += total * share * x * x;
    products += total * share * x * y;
    total += weight;
    ++count;
  }
  found.slope = squares > 0 ? products / squares : 0;
  return count > 2 ? found : line;
}

}  // namespace

Moves observed_moves(const Steps& steps, double multiple) {
  const std::size_t count = steps.from.size();
  std::vector<double> rates(count);
  std::vector<std::size_t> moved;
  for (std::size_t i = 0; i < count; ++i) {
    rates[i] = (steps.to[i] - steps.from[i]) / steps.length[i];
    if (steps.to[i] != steps.from[i]) moved.push_back(i);
  }
  const bool is_local = !steps.driver.empty() && moved.size() >= 100;
  if (is_local) {
    std::stable_sort(moved.begin(), moved.end(), [&](std::size_t a, std::size_t b) {
      return steps.driver[a] < steps.driver[b];
    });
  }
  Line line{0, median(rates), 0};
  Moves moves{std::vector<double>(count), {}, 0};
  std::vector<double> sizes(moved.size());
  for (int round = 0; round < 3; ++round) {
    if (round > 0) line = refit(steps, moves, multiple, line);
    for (std::size_t i = 0; i < count; ++i) {
      const double drift = line.intercept + line.slope * (steps.from[i] - line.centre);
      moves.surprise[i] = (rates[i] - drift) * steps.length[i];
    }
    for (std::size_t k = 0; k < moved.size(); ++k) {
      sizes[k] = std::abs(moves.surprise[moved[k]]) / std::sqrt(steps.length[moved[k]]);
    }
    moves.sd = is_local ? local_medians(sizes, moved, steps.driver)
                        : std::vector<double>(count, median(sizes));
    for (std::size_t i = 0; i < count; ++i) moves.sd[i] *= std::sqrt(steps.length[i]) / kMedianSize;
  }
  moves.reversion = line.slope;
  return moves;
}

}  // namespace mcerror

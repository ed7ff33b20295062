#include "engine/sample.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "vm/program.h"

namespace mcerror {
namespace {

constexpr double kNone = std::numeric_limits<double>::quiet_NaN();

// Single-precision normals tie by chance, so an atom needs more than a pair.
constexpr std::size_t kLeastTies = 3;

struct Point {
  double value;
  double weight;
  std::size_t group;
};

using Points = std::vector<Point>;

// The place, among falling values, where the weights first add up to more than `mass`.
std::size_t place_of(const Points& points, double mass) {
  double sum = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    sum += points[i].weight;
    if (sum > mass * (1 + 1e-12)) return i;
  }
  return points.size() - 1;
}

double standard_error(const std::vector<double>& means) {
  const auto count = static_cast<double>(means.size());
  const double mean = std::accumulate(means.begin(), means.end(), 0.0) / count;
  double squares = 0;
  for (const double x : means) squares += (x - mean) * (x - mean);
  return std::sqrt(squares / count / (count - 1));
}

// One side of zero: the distances from it in rising order, with their weights.
struct Side {
  Points points;
  double total = 0;
};

Side side_of(const Sample& gaps, double sign) {
  Side side;
  for (std::size_t i = 0; i < gaps.size; ++i) {
    const double distance = sign * gaps.values[i];
    if (distance > 0 && std::isfinite(distance)) {
      side.points.push_back({distance, gaps.weights[i], 0});
      side.total += gaps.weights[i];
    }
  }
  std::sort(side.points.begin(), side.points.end(),
            [](const Point& a, const Point& b) { return a.value < b.value; });
  return side;
}

}  // namespace

// The standard error inverts an interval for the probability of exceeding (Woodruff 1952).
Tail read_tail(const Sample& sample, double probability, std::size_t groups, std::size_t least) {
  require(groups >= 2 && sample.size >= groups && least >= 1, "too small a sample");
  Points points(sample.size);
  std::vector<double> sizes(groups);
  for (std::size_t i = 0; i < sample.size; ++i) {
    require(std::isfinite(sample.values[i]), "a value that is not finite");
    points[i] = {sample.values[i], sample.weights == nullptr ? 1 : sample.weights[i], i % groups};
    ++sizes[i % groups];
  }
  std::sort(points.begin(), points.end(),
            [](const Point& a, const Point& b) { return a.value > b.value; });
  const auto count = static_cast<double>(sample.size);
  const std::size_t place = place_of(points, probability * count);

  Tail tail;
  tail.quantile = tail.shortfall = points[place].value;
  tail.reachable = points[std::min(least, sample.size) - 1].value;
  tail.group_quantiles.assign(groups, points.back().value);
  tail.group_shortfalls.assign(groups, tail.quantile);
  std::vector<double> mass(groups);
  std::vector<double> above(groups);
  std::vector<double> reaching(groups);
  for (const Point& point : points) {
    const std::size_t g = point.group;
    const double share = point.weight / sizes[g];
    const double aim = probability * (1 + 1e-12);
    if (mass[g] <= aim && mass[g] + share > aim) tail.group_quantiles[g] = point.value;
    mass[g] += share;
    if (point.value < tail.quantile) continue;
    ++tail.rank;
    reaching[g] += share;
    if (point.value == tail.quantile) {
      ++tail.ties;
    } else {
      above[g] += share;
      const double excess = point.weight * (point.value - tail.quantile) / probability;
      tail.group_shortfalls[g] += excess / sizes[g];
      tail.shortfall += excess / count;
    }
  }

  // Four standard errors to each side, and at least a few paths.
  const double path = points[place].weight / count;
  const std::size_t high =
      place_of(points, count * (probability - 4 * std::max(standard_error(above), path)));
  const std::size_t low =
      place_of(points, count * (probability + 4 * std::max(standard_error(reaching), path)));
  tail.se = std::max(points[high].value - tail.quantile, tail.quantile - points[low].value) / 4;
  for (std::size_t i = high; i <= low && !tail.is_near_atom; ++i) {
    const std::size_t first = i >= kLeastTies - 1 ? i - (kLeastTies - 1) : 0;
    for (std::size_t j = first; j <= i && j + kLeastTies <= points.size(); ++j) {
      tail.is_near_atom |= points[j].value == points[j + kLeastTies - 1].value;
    }
  }
  return tail;
}

// The share falls as the fifth root of the paths, so that the bias of a fourth-order kernel stays
// well under its standard error.
double kernel_bandwidth(const Sample& gaps, double paths) {
  const auto zeros = std::count(gaps.values, gaps.values + gaps.size, 0.0);
  if (static_cast<std::size_t>(zeros) >= kLeastTies) return kNone;
  Side rare = side_of(gaps, 1);
  Side common = side_of(gaps, -1);
  if (rare.points.size() + common.points.size() < 100) return kNone;
  if (rare.total > common.total) std::swap(rare, common);
  const auto rarer = static_cast<double>(rare.points.size());
  const double expected = paths * std::max(rarer, 1.0) / static_cast<double>(gaps.size);
  const double share = std::min(0.4, 2 * std::pow(expected, -0.2));
  if (rarer * share >= 8 && !common.points.empty()) {
    const auto reach = [&](const Side& side) {
      return side.points[place_of(side.points, share * rare.total)].value;
    };
    return std::min(reach(rare), reach(common));
  }
  // Too few to count: take the tail's scale from the 30 paths that reach furthest into it.
  std::vector<double> tail;
  for (auto point = rare.points.rbegin(); point != rare.points.rend(); ++point) {
    tail.push_back(-point->value);
  }
  for (const Point& point : common.points) tail.push_back(point.value);
  tail.resize(30);
  const double width = share * (tail.back() - std::accumulate(tail.begin(), tail.end(), 0.0) / 30);
  return width > 0 ? width : kNone;
}

bool has_heavy_tail(const Sample& sample) {
  std::vector<double> sizes(sample.values, sample.values + sample.size);
  if (sizes.empty()) return false;
  const auto middle = sizes.begin() + static_cast<std::ptrdiff_t>(sizes.size() / 2);
  std::nth_element(sizes.begin(), middle, sizes.end());
  const double median = *middle;
  for (double& size : sizes) size = std::abs(size - median);
  const auto away = std::count_if(sizes.begin(), sizes.end(), [](double x) { return x > 0; });
  // The top tenth at most, so that a rare payoff's small values are not taken for a tail.
  const std::ptrdiff_t top = std::min<std::ptrdiff_t>(128, away / 10);
  if (top < 30) return false;
  std::nth_element(sizes.begin(), sizes.begin() + top, sizes.end(), std::greater<>());
  double shape = 0;
  for (std::ptrdiff_t i = 0; i < top; ++i) shape += std::log(sizes[i] / sizes[top]);
  const auto count = static_cast<double>(top);
  return shape / count * (1 - 1 / std::sqrt(count)) > 0.5;
}

// The last three finite sizes tell: a power's logarithm rises by equal steps, and an exponential's
// by steps that double.
Growth read_growth(const double* sizes, const double* places, std::size_t count) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::size_t end = count;
  while (end > 0 && !std::isfinite(sizes[end - 1])) --end;
  if (end < 3 || (end < count && std::isnan(sizes[end]) && sizes[end - 1] < 1e30)) return {};
  if (!(sizes[end - 3] > 0 && sizes[end - 2] > 0)) return {};
  const double rise = std::log(sizes[end - 1] / sizes[end - 2]);
  const double earlier = std::log(sizes[end - 2] / sizes[end - 3]);
  const double power = rise / std::log(2.0);
  // Even the square of a logarithm has a power below this at 2^100.
  if (!(power > 0.03)) return {};
  if (end == count || rise < 1.1 * earlier) return {std::round(power * 1e6) / 1e6, 0};
  // A power that multiplies the exponential cancels from the difference of the two steps.
  const double rate = (rise - earlier) / places[end - 3];
  if (rise > 2.2 * earlier) return {kInfinity, kInfinity};
  return {kInfinity, rate};
}

}  // namespace mcerror

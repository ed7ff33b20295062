#include "grid/breaks.h"

#include <algorithm>
#include <cmath>

namespace mcerror::grid {

namespace {

constexpr double kRounding = 1e-13;
constexpr int kMostSamples = 1 << 17;

// One point in each of `count` cells, at golden-ratio offsets so that no period fits them.
std::vector<double> uneven_points(double low, double high, int count) {
  std::vector<double> points{low};
  for (int i = 1; i <= count; ++i) {
    const double offset = std::fmod(i * 0.6180339887498949, 1.0);
    points.push_back(low + (high - low) * (i - offset) / count);
  }
  points.push_back(high);
  return points;
}

}  // namespace

void merge_points(std::vector<double>& points, double unit) {
  std::sort(points.begin(), points.end());
  const auto is_same = [unit](double a, double b) {
    return b - a <= kRounding * std::max(std::abs(a), unit);
  };
  points.erase(std::unique(points.begin(), points.end(), is_same), points.end());
}

std::vector<double> breaks_between(const Switches& switches, std::size_t count, std::size_t first,
                                   double low, double high) {
  std::vector<double> points;
  if (count <= first) return points;
  std::size_t known = 0;
  const double margin = kRounding * (high - low);
  for (int samples = 32; samples <= kMostSamples; samples *= 8) {
    const std::vector<Break> found =
        find_breaks(switches, count, uneven_points(low, high, samples));
    points.clear();
    for (const Break& one : found) {
      const bool is_inside = one.at > low + margin && one.at < high - margin;
      if (one.which >= first && is_inside) points.push_back(one.at);
    }
    if (samples > 32 && found.size() <= known) break;
    known = found.size();
  }
  merge_points(points, high - low);
  return points;
}

}  // namespace mcerror::grid

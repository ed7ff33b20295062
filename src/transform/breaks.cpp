#include "transform/breaks.h"

#include <algorithm>
#include <boost/math/tools/toms748_solve.hpp>
#include <cfloat>
#include <cmath>
#include <cstdint>

#include "simd/policy.h"

namespace mcerror {

namespace {

// Halves the orders of magnitude between the ends, rather than the distance.
double middle_of(double low, double high) {
  if (low < 0 && high > 0) return 0;
  const double size =
      std::sqrt(std::max(std::abs(low), DBL_MIN)) * std::sqrt(std::max(std::abs(high), DBL_MIN));
  return high > 0 ? size : -size;
}

bool is_wide(double low, double high) {
  const auto [small, large] = std::minmax({std::abs(low), std::abs(high)});
  return (low < 0 && high > 0) || large > 16 * std::max(small, DBL_MIN);
}

}  // namespace

double find_root(const std::function<double(double)>& f, double low, double high, double at_low,
                 double at_high, int bits) {
  // Interpolation needs finite values and products. An undefined value counts as the upper end's.
  const double undefined = at_high;
  const auto tame = [&](double y) {
    return std::clamp(std::isnan(y) ? undefined : y, -1e150, 1e150);
  };
  const auto narrow = [&](double x) {
    if (!(x > low && x < high) || at_low == 0 || at_high == 0) return;
    const double y = tame(f(x));
    const bool is_low = (y < 0) == (at_low < 0);
    (is_low ? low : high) = x;
    (is_low ? at_low : at_high) = y;
  };
  // The secant from the nearer end settles a straight line at once.
  const double slope = (at_high - at_low) / (high - low);
  const double secant =
      std::abs(at_low) < std::abs(at_high) ? low - at_low / slope : high - at_high / slope;
  narrow(secant);
  narrow(secant + (secant == low ? 4 : -4) * DBL_EPSILON * std::abs(secant));
  while (at_low != 0 && at_high != 0 && is_wide(low, high)) narrow(middle_of(low, high));
  if (at_low == 0 || at_high == 0) return at_low == 0 ? low : high;

  const double width = std::ldexp(1.0, -bits);
  const auto is_close = [&](double a, double b) {
    return b - a <= std::max(width * std::max(std::abs(a), std::abs(b)), 16 * DBL_MIN);
  };
  std::uintmax_t iterations = 300;
  const auto [a, b] =
      boost::math::tools::toms748_solve([&](double x) { return tame(f(x)); }, low, high,
                                        tame(at_low), tame(at_high), is_close, iterations, Quiet());
  return a + (b - a) / 2;
}

std::vector<Break> find_breaks(const Switches& switches, std::size_t count,
                               std::vector<double> grid) {
  std::vector<Break> breaks;
  std::vector<double> values;
  std::vector<double> row(count);
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t rows = grid.size();
    if (values.size() != rows * count) {
      values.resize(rows * count);
      switches(grid.data(), rows, values.data());
    }
    const auto f = [&](double x) {
      switches(&x, 1, row.data());
      return row[k];
    };
    const double* y = values.data() + k * rows;
    const std::size_t known = breaks.size();
    for (std::size_t i = 0; i < rows; ++i) {
      if (y[i] == 0) {
        // Inside a stretch of zeros nothing changes.
        if ((i > 0 && y[i - 1] != 0) || (i + 1 < rows && y[i + 1] != 0)) {
          breaks.push_back({grid[i], k});
        }
      } else if (i > 0 && ((y[i - 1] < 0 && y[i] > 0) || (y[i - 1] > 0 && y[i] < 0))) {
        breaks.push_back({find_root(f, grid[i - 1], grid[i], y[i - 1], y[i]), k});
      }
    }
    // A later function may jump at a root, so it is read on both sides.
    for (std::size_t j = known; j < breaks.size() && k + 1 < count; ++j) {
      const double at = breaks[j].at;
      const double gap = std::max(64 * DBL_EPSILON * std::abs(at), 1e-290);
      for (const double x : {at - gap, at, at + gap}) {
        const auto place = std::lower_bound(grid.begin(), grid.end(), x);
        if (place != grid.begin() && place != grid.end() && *place != x) grid.insert(place, x);
      }
    }
  }
  std::stable_sort(breaks.begin(), breaks.end(),
                   [](const Break& a, const Break& b) { return a.at < b.at; });
  return breaks;
}

}  // namespace mcerror

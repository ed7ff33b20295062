// Interval arithmetic (Moore 1966, Interval Analysis), exact but for rounding.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace mcerror::expr {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Holds every value that is not NaN. The default is the whole line.
struct Interval {
  double lower = -kInfinity;
  double upper = kInfinity;

  [[nodiscard]] bool holds(double x) const { return lower <= x && x <= upper; }
  [[nodiscard]] bool is_point() const { return lower == upper; }
};

// An end that is NaN, as from Inf - Inf, is no bound.
inline Interval between(double lower, double upper) {
  return {std::fmax(lower, -kInfinity), std::fmin(upper, kInfinity)};
}

inline Interval hull(Interval a, Interval b) {
  return {std::min(a.lower, b.lower), std::max(a.upper, b.upper)};
}

// `x`, with each end moved into `limits`.
inline Interval clamp(Interval x, Interval limits) {
  return {std::clamp(x.lower, limits.lower, limits.upper),
          std::clamp(x.upper, limits.lower, limits.upper)};
}

inline Interval operator+(Interval a, Interval b) {
  return between(a.lower + b.lower, a.upper + b.upper);
}

inline Interval operator-(Interval x) { return {-x.upper, -x.lower}; }

// An infinite end is a limit and not a value, so its product with 0 is 0.
inline Interval operator*(Interval a, Interval b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [lower, upper] = std::minmax({times(a.lower, b.lower), times(a.lower, b.upper),
                                           times(a.upper, b.lower), times(a.upper, b.upper)});
  return {lower, upper};
}

inline Interval magnitude(Interval x) {
  return {std::max({x.lower, -x.upper, 0.0}), std::max(-x.lower, x.upper)};
}

inline Interval operator/(Interval a, Interval b) {
  if (b.lower < 0) return b.upper > 0 ? Interval{} : -a / -b;
  if (b.upper == 0) return {};
  const auto over = [](double x, double y) { return x == 0 ? 0 : x / std::abs(y); };
  return between(over(a.lower, a.lower < 0 ? b.lower : b.upper),
                 over(a.upper, a.upper > 0 ? b.lower : b.upper));
}

}  // namespace mcerror::expr

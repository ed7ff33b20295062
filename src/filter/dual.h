// Numbers that carry their derivatives in a few parameters (forward differentiation).
#pragma once

#include <Eigen/Core>
#include <cmath>

namespace mcerror::filter {

// The value, and then W - 1 derivatives.
template <int W>
struct Dual {
  using Parts = Eigen::Array<double, W, 1>;
  Parts parts = Parts::Zero();

  static Dual constant(double value) {
    Dual x;
    x.parts[0] = value;
    return x;
  }

  [[nodiscard]] double value() const { return parts[0]; }

  // The derivatives, with 0 in place of the value.
  [[nodiscard]] Parts tangent() const { return parts - constant(value()).parts; }

  Dual& operator+=(const Dual& b) {
    parts += b.parts;
    return *this;
  }

  friend Dual operator+(const Dual& a, const Dual& b) { return {a.parts + b.parts}; }
  friend Dual operator-(const Dual& a, const Dual& b) { return {a.parts - b.parts}; }
  friend Dual operator*(double a, const Dual& b) { return {a * b.parts}; }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.parts * b.value() + b.tangent() * a.value()};
  }

  friend Dual inverse(const Dual& x) {
    const double value = 1 / x.value();
    return {constant(value).parts - x.tangent() * value * value};
  }

  friend Dual logarithm(const Dual& x) {
    return {constant(std::log(x.value())).parts + x.tangent() / x.value()};
  }
};

}  // namespace mcerror::filter

// The moment generating function of claims or jumps, from their tails alone.
#pragma once

#include "transform/distribution.h"

namespace mcerror::transform {

struct Weight {
  double value;
  double slope;
};

// The weights of `Count` evenly spaced points in the polynomial through them, a share `t` of the
// way across the middle interval.
template <int Count>
std::array<Weight, Count> lagrange_weights(double t) {
  const auto times = [](Weight a, Weight b) {
    return Weight{a.value * b.value, a.value * b.slope + a.slope * b.value};
  };
  const auto factor = [&](int point, double size) {
    return Weight{(t + (Count / 2.0 - 1 - point)) * size, size};
  };
  std::array<Weight, Count> weights{};
  Weight product{1, 0};
#pragma GCC unroll 8
  for (int j = 0; j < Count; ++j) {
    weights[j] = product;
    product = times(product, factor(j, 1.0 / (j + 1)));
  }
  product = {1, 0};
#pragma GCC unroll 8
  for (int j = Count - 1; j >= 0; --j) {
    weights[j] = times(weights[j], product);
    product = times(product, factor(j, -1.0 / (Count - j)));
  }
  return weights;
}

// E[exp(s Y) - 1] over the continuous part of a law, and over its atoms.
struct JumpExponent {
  ComplexDual continuous;
  ComplexDual atoms;
};

// E[h(Y)] over the same two parts.
struct JumpMean {
  Dual continuous;
  Dual atoms;
};

// The integral of the continuous part's outer tail from `inner` to `outer`, times exp(y) if
// `in_logs`.
Dual outer_integral(Distribution& law, bool in_logs, double inner, double outer);

// The mean of Y, or of expm1(Y) if `in_logs`, after Y is capped.
JumpMean jump_mean(Distribution& law, bool in_logs, double cap = kInfinity);

// What the cap takes from that mean.
JumpMean mean_beyond(Distribution& law, bool in_logs, double cap);

// Jumps held between `floor` and `cap`, so that every exponential moment is finite. By parts,
// E[h(Y) - h(0)] is the integral of h'(y) T(y), where T(y) is P(Y > y) above 0 and -P(Y <= y)
// below.
class CappedJumps {
 public:
  CappedJumps(Distribution& law, double floor, double cap);

  // For a real s, to a few digits.
  [[nodiscard]] double at(double s) const;

  // The continuous part's exponent at s = tilt - 2 pi i k / period, for k up to size / 2. Each jump
  // is spread over a periodic lattice of `size` points with the weights of Lagrange's
  // interpolation. That keeps five moments, so the error is of the sixth order in the spacing,
  // however rough the law is. It never raises a wave's size, so no number of jumps makes it
  // unstable.
  [[nodiscard]] std::vector<ComplexDual> continuous(double tilt, double period,
                                                    std::size_t size) const;

  [[nodiscard]] ComplexDual atoms(Complex s) const;

 private:
  [[nodiscard]] std::vector<Dual> signed_tails(const std::vector<double>& y) const;

  Distribution* law_;
  std::vector<Atom> atoms_;
  std::vector<Panel> panels_;
  Rule rule_;  // Gauss's on each panel, with T in its weights
};

}  // namespace mcerror::transform

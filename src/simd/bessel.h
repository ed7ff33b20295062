// log(I_nu(z) exp(-z)) and its derivatives, for nu >= -1 and z > 0. I_nu itself overflows on
// ordinary data, and Boost has neither its logarithm nor its derivative in nu.
// Compiled once for each instruction set (vm/build.h).
#pragma once

#include "simd/elementary.h"

namespace mcerror::MCERROR_ISA {

enum class Bessel { kValue, kByOrder, kByArgument };

// Debye's expansion in powers of 1 / r, where r^2 = nu^2 + z^2. It is even in nu, and so is I_nu
// but for a relative exp(-2 z).
template <Bessel kPart>
MCERROR_INLINE Vec bessel_far(Vec nu, Vec z, Vec r) {
  const Vec inverse = 1 / r;
  const Vec share = nu * inverse * nu * inverse;
  Vec sum = splat(1);
  Vec by_log_inverse{};
  Vec by_share{};
  Vec power = inverse;
  // No polynomial is larger than its constant term, which therefore bounds what is left out.
  for (int k = 1; k < kDebyeOrders && any(power * kDebyeTerms[k][0] > 1e-17); ++k) {
    Vec term = splat(kDebyeTerms[k][k]);
    Vec slope{};
    for (int j = k - 1; j >= 0; --j) {
      slope = slope * share + term;
      term = term * share + kDebyeTerms[k][j];
    }
    sum += term * power;
    by_log_inverse += static_cast<double>(k) * term * power;
    by_share += slope * power;
    power *= inverse;
  }
  const Vec excess = nu * nu / (r + z);
  const Vec angle = log1p((nu + excess) / z);
  if constexpr (kPart == Bessel::kValue) {
    constexpr double kTwoPi = 6.283185307179586;
    return excess - nu * angle + 0.5 * log(sum * sum * inverse / kTwoPi);
  }
  const Vec through_r = 0.5 + by_log_inverse / sum;
  const Vec through_share = 2 * by_share / sum;
  if constexpr (kPart == Bessel::kByOrder) {
    return nu * inverse * inverse * ((1 - share) * through_share - through_r) - angle;
  }
  return excess / z - z * inverse * inverse * (share * through_share + through_r);
}

// scalar(x) in each lane. The order is nearly always the same in all of them.
MCERROR_INLINE Vec of_order(double (*scalar)(double), Vec x) {
  return patch(splat(scalar(x[0])), x != x[0], [&](int i) { return scalar(x[i]); });
}

// The power series, over gamma(nu + 2) so that it holds at nu = -1. Its terms are positive.
template <Bessel kPart>
MCERROR_INLINE Vec bessel_near(Vec nu, Vec z) {
  const Vec quarter = 0.25 * z * z;
  Vec term = quarter;
  Vec sum = nu + 1 + term;
  Vec by_log_quarter = term;
  Vec by_order = splat(1);
  Vec harmonic{};
  for (double k = 2; any(term > 1e-17 * sum); ++k) {
    const Vec inverse = 1 / (k * (nu + k));
    term *= quarter * inverse;
    harmonic += k * inverse;
    sum += term;
    by_log_quarter += k * term;
    by_order -= harmonic * term;
  }
  if constexpr (kPart == Bessel::kValue) {
    return nu * log(0.5 * z) - of_order(special::lgamma, nu + 2) + log(sum) - z;
  }
  if constexpr (kPart == Bessel::kByOrder) {
    return log(0.5 * z) - of_order(special::digamma, nu + 2) + by_order / sum;
  }
  return (nu + 2 * by_log_quarter / sum) / z - 1;
}

template <Bessel kPart>
__attribute__((noinline)) Vec log_bessel(Vec nu, Vec z) {
  // From here on the first term that Debye's expansion leaves out is below 1e-15.
  constexpr double kFar = 30;
  const Vec r = sqrt(nu * nu + z * z);
  const Mask valid = (nu >= -1) & (z > 0);
  const Mask small = valid & (r < kFar);
  const Mask large = valid & (r >= kFar);
  Vec value = splat(kNaN);
  if (any(large)) value = large ? bessel_far<kPart>(nu, z, large ? r : splat(kInfinity)) : value;
  if (any(small)) {
    value = small ? bessel_near<kPart>(nu >= -1 ? nu : Vec{}, small ? z : splat(1)) : value;
  }
  return value;
}

}  // namespace mcerror::MCERROR_ISA

// Elementary functions of a vector. Compiled once for each instruction set (vm/build.h).
#pragma once

#include "simd/vector.h"

namespace mcerror::MCERROR_ISA {

// log(2) in two parts. The first has few enough bits to be multiplied exactly by an exponent.
constexpr double kLog2High = 0x1.62e42feep-1;
constexpr double kLog2Low = 0x1.a39ef35793c76p-33;

// exp(x) = (1 + excess) 2^k, with k + 2048 in `exponent`.
struct Reduced {
  Vec excess;
  Bits exponent;
};

MCERROR_INLINE Reduced reduce_exp(Vec x) {
  const Vec shifted = x * 0x1.71547652b82fep0 + (kRounder + 2048);
  const Vec k = shifted - (kRounder + 2048);
  const Vec r = (x - k * kLog2High) - k * kLog2Low;
  return {r * r * polynomial(kExpTerms, r) + r, to_bits(shifted)};
}

MCERROR_INLINE Vec exp(Vec x) {
  const Reduced part = reduce_exp(at_most(at_least(x, splat(-746)), splat(710)));
  // Two factors, so that the product can be subnormal or infinite.
  const Bits half = part.exponent >> 1;
  const Vec first = from_bits((half - 1) << 52);
  return (part.excess * first + first) * from_bits((part.exponent - half - 1) << 52);
}

MCERROR_INLINE Vec expm1(Vec x) {
  const Reduced part = reduce_exp(at_least(x, splat(-50)));
  const Vec scale = from_bits((part.exponent - 1025) << 52);
  return patch(part.excess * scale + (scale - 1), x > 700, [&](int i) { return std::expm1(x[i]); });
}

// For x positive, finite and not subnormal.
MCERROR_INLINE Vec log_of_normal(Vec x) {
  constexpr std::uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr std::uint64_t kOne = 0x3ff0000000000000;
  const Bits shifted = to_bits(x) + (kOne - kRootHalf);
  const Vec k = from_bits((shifted >> 52) | to_bits(splat(0x1p52))) - (0x1p52 + 1023);
  const Vec f = from_bits((shifted & 0x000fffffffffffff) + kRootHalf) - 1;
  const Vec s = f / (2 + f);
  const Vec square = s * s;
  return k * kLog2High + (f - (s * (f - square * polynomial(kLogTerms, square)) - k * kLog2Low));
}

MCERROR_INLINE Vec log(Vec x) {
  constexpr std::uint64_t kSmallest = 0x0010000000000000;
  const Mask rare = to_bits(x) - kSmallest >= 0x7ff0000000000000 - kSmallest;
  return patch(log_of_normal(x), rare, [&](int i) { return std::log(x[i]); });
}

MCERROR_INLINE Vec log1p(Vec x) {
  const Vec sum = 1 + x;
  const Vec lost = (x - (sum - 1)) / sum;
  return log(sum) + (is_nan(lost) ? Vec{} : lost);
}

MCERROR_INLINE Vec pow(Vec x, Vec y) {
  const Vec power = y * log(abs(x));
  return patch(exp(power), (x < 0) | is_nan(power), [&](int i) { return std::pow(x[i], y[i]); });
}

MCERROR_INLINE Vec tanh(Vec x) {
  const Vec grown = expm1(2 * at_most(abs(x), splat(20)));
  return flip_sign(grown / (grown + 2), to_bits(x));
}

MCERROR_INLINE Vec plogis(Vec x) {
  const Vec small = exp(-abs(x));
  return (x < 0 ? small : splat(1)) / (1 + small);
}

// For |r| <= pi / 4.
MCERROR_INLINE Vec small_sin(Vec r) { return r * (r * r) * polynomial(kSinTerms, r * r) + r; }
MCERROR_INLINE Vec small_cos(Vec r) { return (r * r) * polynomial(kCosTerms, r * r) + 1; }

// sin(x + quarters pi / 2). The three parts of pi / 2 reduce x exactly while |x| <= 1e5.
MCERROR_INLINE Vec turned_sin(Vec x, std::uint64_t quarters) {
  const Vec shifted = x * 0x1.45f306dc9c883p-1 + kRounder;
  const Vec k = shifted - kRounder;
  const Vec r = ((x - k * 0x1.921fb544p0) - k * 0x1.0b4611a6p-34) - k * 0x1.3198a2e037073p-69;
  const Bits quadrant = to_bits(shifted) + quarters;
  return flip_sign((quadrant & 1) == 0 ? small_sin(r) : small_cos(r), quadrant << 62);
}

MCERROR_INLINE Vec sin(Vec x) {
  return patch(turned_sin(x, 0), abs(x) > 1e5, [&](int i) { return std::sin(x[i]); });
}

MCERROR_INLINE Vec cos(Vec x) {
  return patch(turned_sin(x, 1), abs(x) > 1e5, [&](int i) { return std::cos(x[i]); });
}

MCERROR_INLINE Vec pnorm(Vec x) {
  const Vec a = at_most(abs(x), splat(40));
  // a^2 / 2 = high^2 / 2 + rest with no rounding in the large part, which exp() would magnify.
  const Vec high = from_bits(to_bits(a) & 0xfffffffff8000000);
  const Vec rest = 0.5 * (a - high) * (a + high);
  const Vec inverse = 1 / (a + 4);
  const Vec tail = polynomial(kNormalTailTerms, (a - 4) * inverse) * inverse *
                   (1 - rest * (1 - rest * (0.5 - rest * (1.0 / 6)))) * exp(-0.5 * high * high);
  return x > 0 ? 1 - tail : tail;
}

MCERROR_INLINE Vec qnorm(Vec p) {
  const Vec spread = 4 * p * (1 - p);
  const Vec central =
      (2 * p - 1) * polynomial(kNormalQuantileTerms, -3.125 - log_of_normal(spread));
  return patch(central, ~(spread > 0.00194), [&](int i) { return special::qnorm(p[i]); });
}

}  // namespace mcerror::MCERROR_ISA

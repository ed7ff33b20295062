// Pseudo-random normal numbers. Compiled once for each instruction set (vm/build.h).
//
// Box and Muller's method runs in single precision, on twice the lanes with half the terms. A
// number is then off by about 1e-7 either way, far below the error of any mean of such numbers.
#pragma once

#include "random/variates.h"

namespace mcerror::MCERROR_ISA {

using Integers = std::int32_t __attribute__((vector_size(8 * kWidth)));

MCERROR_INLINE Singles to_singles(Integers x) { return __builtin_convertvector(x, Singles); }

// -2 log(u) for u in (0, 1], by the series of the inverse hyperbolic tangent.
MCERROR_INLINE Singles square_radius(Singles u) {
  constexpr std::int32_t kRootHalf = 0x3f3504f3;
  const Integers shifted = reinterpret<Integers>(u) - kRootHalf;
  const auto fraction = reinterpret<Singles>((shifted & 0x007fffff) + kRootHalf);
  const Singles s = (1 - fraction) / (1 + fraction);
  const Singles q = s * s;
  const Singles series = 4 + q * (4.0F / 3 + q * (4.0F / 5 + q * (4.0F / 7 + q * (4.0F / 9))));
  return s * series - to_singles(shifted >> 23) * 1.38629436F;
}

// Widens the values to two vectors of doubles.
MCERROR_INLINE void store_scaled(double* out, Singles values, double scale) {
  using Doubles = double __attribute__((vector_size(16 * kWidth)));
  const Doubles wide = __builtin_convertvector(values, Doubles);
  const auto halves = reinterpret<std::array<Vec, 2>>(wide);
  store(out, halves[0] * scale);
  store(out + kWidth, halves[1] * scale);
}

// A pair takes 32 bits from each of two draws: 40 for the radius, which so reaches 7.5, one for its
// sign, and 23 for an angle in [-pi / 2, pi / 2].
inline void fill_normals(Stream& stream, double sd, double* out, int lanes) {
  constexpr int kPair = 2 * Stream::kGenerators;
  static_assert(kGroups % (2 * kPair) == 0);
  for (int first = 0; first < Stream::kGenerators; first += kWidth) {
    Xoshiro generator(stream, first);
    // Short loops overlap more of their iterations than one long one. `out` holds what is between.
    for (int i = 2 * first; i < lanes; i += 2 * kPair) {
      const auto high = reinterpret<Integers>(generator.next());
      const auto low = reinterpret<Integers>(generator.next());
      const Singles fine = to_singles(low & 0x1ff) * 0x1p-40F + 0x1p-41F;
      store(out + i, to_singles(high & 0x7fffffff) * 0x1p-31F + fine);
      store(out + i + kWidth, high & ~0x7fffffff);
      store(out + i + kPair, (to_singles(low >> 9) + 0.5F) * (0x1.921fb6p0F * 0x1p-23F));
    }
    generator.save(stream, first);
    for (int i = 2 * first; i < lanes; i += 2 * kPair) {
      const Singles radius = sqrt(square_radius(load<Singles>(out + i)));
      store(out + i, reinterpret<Integers>(radius) ^ load<Integers>(out + i + kWidth));
    }
    for (int i = 2 * first; i < lanes; i += 2 * kPair) {
      const auto radius = load<Singles>(out + i);
      const auto half = load<Singles>(out + i + kPair);
      const Singles q = half * half;
      const Singles sine =
          half * (1 - q * (1.0F / 6 - q * (1.0F / 120 - q * (1.0F / 5040 - q * (1.0F / 362880)))));
      const Singles cosine =
          1 - q * (0.5F - q * (1.0F / 24 - q * (1.0F / 720 - q * (1.0F / 40320))));
      const Singles twice = radius * (sine + sine);
      store_scaled(out + i, twice * cosine, sd);
      store_scaled(out + i + kPair, radius - twice * sine, sd);
    }
  }
}

}  // namespace mcerror::MCERROR_ISA

// Vectors of random variates. Compiled once for each instruction set (vm/build.h).
#pragma once

#include "simd/elementary.h"

namespace mcerror::MCERROR_ISA {

MCERROR_INLINE Bits rotate(Bits x, int k) { return (x << k) | (x >> (64 - k)); }

// One vector's worth of a Stream's generators, held in registers.
class Xoshiro {
 public:
  MCERROR_INLINE Xoshiro(const Stream& stream, int first)
      : a_(load<Bits>(&stream.words[0][first])),
        b_(load<Bits>(&stream.words[1][first])),
        c_(load<Bits>(&stream.words[2][first])),
        d_(load<Bits>(&stream.words[3][first])) {}

  MCERROR_INLINE void save(Stream& stream, int first) const {
    store(&stream.words[0][first], a_);
    store(&stream.words[1][first], b_);
    store(&stream.words[2][first], c_);
    store(&stream.words[3][first], d_);
  }

  MCERROR_INLINE Bits next() {
    const Bits result = rotate(a_ + d_, 23) + a_;
    const Bits shifted = b_ << 17;
    c_ ^= a_;
    d_ ^= b_;
    b_ ^= c_;
    a_ ^= d_;
    c_ ^= shifted;
    d_ = rotate(d_, 45);
    return result;
  }

 private:
  Bits a_, b_, c_, d_;
};

// The top 52 bits, as a number strictly between 0 and 1.
MCERROR_INLINE Vec to_uniform(Bits random) {
  return from_bits((random >> 12) | to_bits(splat(1))) - (1 - 0x1p-53);
}

// Draw number `counter` of the SplitMix64 generator whose seed is the bits of `key`. A path that
// owns a key gets the same draws whichever lane it is in and whatever the other paths do.
MCERROR_INLINE Vec keyed_uniform(Vec key, Vec counter) {
  Bits z = to_bits(key) + (to_bits(counter + 0x1p52) - to_bits(splat(0x1p52))) * kGoldenGamma;
  split_mix(z);
  return to_uniform(z);
}

// A key is random but for its lowest bits, which name the lane that its path started in.
inline void fill_keys(Stream& stream, double* out, int lanes) {
  for (int first = 0; first < Stream::kGenerators; first += kWidth) {
    Xoshiro generator(stream, first);
    Bits lane{};
    for (int k = 0; k < kWidth; ++k) lane[k] = k;
    for (int i = first; i < lanes; i += Stream::kGenerators) {
      store(out + i, (generator.next() & ~std::uint64_t{kLanes - 1}) | (lane + i));
    }
    generator.save(stream, first);
  }
}

MCERROR_INLINE Words swap_bits(Words x, std::uint32_t low, int k) {
  return ((x >> k) & low) | ((x & low) << k);
}

// Owen's nested scrambling by hashing (Burley 2020, with Vegdahl's constants): each step lets a bit
// change only the bits above it, so on reversed digits it permutes intervals within intervals.
MCERROR_INLINE Words scramble(Words reversed, Words seed) {
  Words x = reversed ^ (reversed * 0x3d20adeaU);
  x = (x + seed) * ((seed >> 16) | 1U);
  x ^= x * 0x05526c56U;
  x ^= x * 0x53a22864U;
  x = swap_bits(swap_bits(x, 0x55555555U, 1), 0x33333333U, 2);
  return swap_bits(swap_bits(swap_bits(x, 0x0f0f0f0fU, 4), 0x00ff00ffU, 8), 0x0000ffffU, 16);
}

// Lane i gets the coordinate `reversed[i / kGroups]` under the scramble `seeds[i % kGroups]`.
inline void fill_sobol(const std::uint32_t* reversed, const std::uint32_t* seeds, double* out,
                       int lanes) {
  for (int i = 0; i < lanes; i += kWidth) {
    const Words digits =
        scramble(reversed[i / kGroups] + Words{}, load<Words>(seeds + i % kGroups));
    store(out + i, to_uniform((__builtin_convertvector(digits, Bits) << 32) | 0x80000000U));
  }
}

inline void to_normals(double* values, int lanes) {
  for (int i = 0; i < lanes; i += kWidth) store(values + i, qnorm(load<Vec>(values + i)));
}

}  // namespace mcerror::MCERROR_ISA

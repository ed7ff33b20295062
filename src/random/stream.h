// Seeding of the random streams. A stream depends on the seed and a block's number alone.
#pragma once

#include <array>
#include <cstdint>

namespace mcerror {

constexpr std::uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

// The output function of SplitMix64 (Steele, Lea and Flood 2014), in place on a word or a vector.
// It takes a reference because wide vectors are passed by value differently in each instruction
// set.
template <typename Word>
inline __attribute__((always_inline)) void split_mix(Word& z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  z ^= z >> 31;
}

// Output number `index` of the SplitMix64 generator that starts at `seed`.
inline std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t z = seed + (index + 1) * kGoldenGamma;
  split_mix(z);
  return z;
}

// Eight xoshiro256++ generators (Blackman and Vigna 2021) side by side. Every instruction set
// steps the same eight, so all draw the same numbers.
struct Stream {
  static constexpr int kGenerators = 8;
  alignas(64) std::array<std::array<std::uint64_t, kGenerators>, 4> words{};

  explicit Stream(std::uint64_t seed) {
    for (int generator = 0; generator < kGenerators; ++generator) {
      for (int k = 0; k < 4; ++k) words[k][generator] = derive_seed(seed, 4 * generator + k);
    }
  }
};

}  // namespace mcerror

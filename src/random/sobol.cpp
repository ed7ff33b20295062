#include "random/sobol.h"

#include <array>
#include <boost/random/sobol.hpp>

namespace mcerror {
namespace {

constexpr int kDigits = 32;
using Directions = std::array<std::array<std::uint32_t, kDigits>, kSobolDimensions>;

Directions read_directions() {
  Directions reversed{};
  boost::random::sobol engine(kSobolDimensions);
  for (int k = 0; k < kDigits; ++k) {
    // Boost skips the origin and counts in Gray code, so this point is direction number k alone.
    engine.seed((std::uint64_t{2} << k) - 2);
    for (auto& dimension : reversed) {
      const std::uint64_t point = engine();
      for (int digit = 0; digit < kDigits; ++digit) {
        dimension[k] |= static_cast<std::uint32_t>((point >> (63 - digit)) & 1U) << digit;
      }
    }
  }
  return reversed;
}

}  // namespace

std::uint32_t reversed_sobol(int dimension, std::uint32_t index) {
  static const Directions directions = read_directions();
  std::uint32_t point = 0;
  for (; index != 0; index &= index - 1) point ^= directions[dimension][__builtin_ctz(index)];
  return point;
}

}  // namespace mcerror

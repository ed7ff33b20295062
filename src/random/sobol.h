// Unscrambled Sobol points, from Boost's direction numbers.
#pragma once

#include <cstdint>

namespace mcerror {

constexpr int kSobolDimensions = 128;

// One coordinate of point number `index`, with its binary digits in reverse order.
std::uint32_t reversed_sobol(int dimension, std::uint32_t index);

}  // namespace mcerror

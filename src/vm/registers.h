// A set of registers, each with a number for every lane of a block.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace mcerror {

class Registers {
 public:
  // Each has one cache line to spare, so that the same lane of the next falls in another cache set.
  Registers(std::size_t count, int lanes) : stride_(lanes / kLine + 1), lines_(count * stride_) {}

  double* operator[](std::size_t k) { return start() + k * stride_ * kLine; }

 private:
  static constexpr int kLine = 8;

  struct alignas(64) Line {
    std::array<double, kLine> lanes;
  };

  double* start() { return reinterpret_cast<double*>(lines_.data()); }

  std::size_t stride_;
  std::vector<Line> lines_;
};

}  // namespace mcerror

// Reads from a program's table: curves that R has tabulated, and the tails of discrete laws.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

namespace mcerror {

// What instructions read besides registers.
struct Constants {
  const double* slots;
  const std::vector<double>& table;  // never shorter than one piece
  // A block's Sobol coordinates for its first jumps: a register's worth for each dimension.
  const double* points = nullptr;
  int dimensions = 0;
};

// A curve is a run of cubic pieces, each four coefficients in rising powers.
constexpr int kPiece = 4;

// How many of the `count` falling numbers from piece `first` are above `value`.
inline double count_above(const std::vector<double>& table, double value, double first,
                          double count) {
  const auto clamped = [&](double index) {
    return static_cast<std::ptrdiff_t>(
        index > 0 ? std::min(index, static_cast<double>(table.size())) : 0);
  };
  const auto begin = table.begin() + clamped(kPiece * first);
  const auto end = std::max(begin, table.begin() + clamped(kPiece * first + count));
  return static_cast<double>(std::lower_bound(begin, end, value, std::greater<>()) - begin);
}

}  // namespace mcerror

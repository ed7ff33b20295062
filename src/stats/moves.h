// The largest moves of a series, and the variance of the others.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <utility>

namespace mcerror {

// A move's square is taken about the mean drift, and per unit of time.
struct LargestMoves {
  std::array<std::size_t, 2> steps{};  // the largest first
  std::array<double, 2> squares{};
  double rest = 0;  // the sum of the other squares
};

// `count` is at least 2. With `in_logs` the moves are those of the values' logarithms.
inline LargestMoves largest_moves(const double* time, const double* values, std::size_t count,
                                  bool in_logs) {
  const auto level = [&](std::size_t i) { return in_logs ? std::log(values[i]) : values[i]; };
  const double drift = (level(count - 1) - level(0)) / (time[count - 1] - time[0]);
  LargestMoves found;
  double from = level(0);
  for (std::size_t i = 0; i + 1 < count; ++i) {
    const double to = level(i + 1);
    const double span = time[i + 1] - time[i];
    const double move = to - from - drift * span;
    double square = move * move / span;
    std::size_t step = i;
    for (std::size_t k = 0; k < found.squares.size(); ++k) {
      if (square > found.squares[k]) {
        std::swap(square, found.squares[k]);
        std::swap(step, found.steps[k]);
      }
    }
    found.rest += square;
    from = to;
  }
  return found;
}

}  // namespace mcerror

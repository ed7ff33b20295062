// Real Fourier transforms of a Dual's value and of each derivative that is not all zero.
#pragma once

#include <cstdint>
#include <vector>

#include "transform/dual.h"

namespace mcerror::transform {

// Calls `body(column, part)` for each, where `part(x)` is that part of a Jet.
template <typename T, typename Body>
void for_each_part(const std::vector<Jet<T>>& values, const Body& body) {
  std::vector<T> column(values.size());
  for (int k = -1; k < kDirections; ++k) {
    const auto part = [k](auto& x) -> auto& { return k < 0 ? x.value : x.d[k]; };
    const auto is_used = [&](const Jet<T>& x) { return part(x) != T{}; };
    if (std::none_of(values.begin(), values.end(), is_used)) continue;
    std::transform(values.begin(), values.end(), column.begin(), part);
    body(column, part);
  }
}

inline std::vector<ComplexDual> spectrum_of(const std::vector<Dual>& values) {
  std::vector<ComplexDual> result(values.size() / 2 + 1);
  for_each_part(values, [&](const std::vector<double>& column, const auto& part) {
    const std::vector<Complex> spectrum = real_fft(column);
    for (std::size_t j = 0; j < result.size(); ++j) part(result[j]) = spectrum[j];
  });
  return result;
}

// `count` points from `first` on, of a periodic lattice whose `size` is a power of 2.
inline std::vector<Dual> values_of(const std::vector<ComplexDual>& spectrum, std::size_t size,
                                   std::int64_t first, std::size_t count) {
  std::vector<Dual> result(count);
  for_each_part(spectrum, [&](const std::vector<Complex>& column, const auto& part) {
    const std::vector<double> values = inverse_real_fft(column, size);
    for (std::size_t j = 0; j < count; ++j) part(result[j]) = values[(first + j) & (size - 1)];
  });
  return result;
}

}  // namespace mcerror::transform

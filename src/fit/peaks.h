// Where values that should be white noise show a pattern against a place, such as time or a state.
// All input is finite.
#pragma once

#include <cstddef>
#include <vector>

namespace mcerror {

// The angular frequencies of the periodogram's `count` highest maxima, the highest first. It runs
// up to Nyquist's frequency for the usual step in `place` from one row to the next.
std::vector<double> periodogram_peaks(const std::vector<double>& place,
                                      const std::vector<double>& values, std::size_t count);

// The centres of at most `count` separate windows, of any width, in which the sum of the values is
// farthest from zero, and by at least `least` of its standard deviations. The farthest is first.
std::vector<double> window_peaks(const std::vector<double>& place,
                                 const std::vector<double>& values, std::size_t count,
                                 double least);

}  // namespace mcerror

// Figures that need a sample's values in order: quantiles, bandwidths and rates of growth.
#pragma once

#include <cstddef>
#include <vector>

namespace mcerror {

// Path i is in group i modulo the number of groups. `weights` are likelihood ratios, or null.
struct Sample {
  const double* values;
  const double* weights;
  std::size_t size;
};

struct Tail {
  double quantile = 0;        // the least value that is exceeded with no more than the probability
  double se = 0;              // its standard error, which is 0 well inside an atom
  std::size_t rank = 0;       // how many paths reach it
  std::size_t ties = 0;       // how many of them are on it
  bool is_near_atom = false;  // whether an atom is within its errors
  double reachable = 0;       // the highest value that `least` paths reach
  double shortfall = 0;       // the mean of the tail
  std::vector<double> group_quantiles, group_shortfalls;
};

// The upper tail of the given `probability`. The values must be finite.
Tail read_tail(const Sample& sample, double probability, std::size_t groups, std::size_t least);

// The half-width about zero that holds a small share of the probability on its rarer side, for a
// run of `paths` paths. NaN if paths sit exactly on zero, where the density has a jump.
double kernel_bandwidth(const Sample& gaps, double paths);

// Whether the sample's distances from its median have a tail too heavy for a variance: by Hill's
// estimator, less a standard error, its index is below 2.
bool has_heavy_tail(const Sample& sample);

// How a function grows, from its `sizes` at `count` `places` that double: as a `power`, or as
// exp(`exponential` times the place), whose power is infinite. Both are 0 if it is bounded or grows
// as a logarithm.
struct Growth {
  double power = 0;
  double exponential = 0;
};

Growth read_growth(const double* sizes, const double* places, std::size_t count);

}  // namespace mcerror

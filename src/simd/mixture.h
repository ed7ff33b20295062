// The density of a normal variable plus a Poisson number of normal jumps (Merton 1976), with a row
// in each lane. Compiled once for each instruction set (vm/build.h).
#pragma once

#include "simd/elementary.h"

namespace mcerror::MCERROR_ISA {

struct Mixture {
  Vec value;
  Vec variance;
  Vec count;
  Vec jump_mean;
  Vec jump_variance;
};

// The term for n jumps is exp(log_size) times the root of its precision, times a common factor.
struct MixtureTerm {
  Vec precision;
  Vec by_mean;
  Vec log_size;
};

MCERROR_INLINE MixtureTerm mixture_term(const Mixture& row, Vec log_count, double n,
                                        double log_factorial) {
  const Vec precision = 1 / (row.variance + n * row.jump_variance);
  const Vec gap = row.value - n * row.jump_mean;
  const Vec by_mean = gap * precision;
  return {precision, by_mean, n * log_count - log_factorial - 0.5 * gap * by_mean};
}

// Writes the log-density's derivative in each field, and then the log-density.
inline void sum_mixture(Mixture row, Vec* outputs) {
  constexpr double kLogTwoPi = 1.8378770664093453;
  constexpr double kNegligible = 34;  // A term this far below the largest is lost in rounding.
  constexpr double kMaxMeanCount = 500;
  const double* log_factorials = special::log_factorials();
  Mask is_valid = (row.variance > 0) & (row.count >= 0) & (row.count <= kMaxMeanCount) &
                  (row.jump_variance >= 0) &
                  (abs(row.value + row.variance + row.jump_mean + row.jump_variance) < kInfinity);
  // The floor keeps the derivative in the count right at a count of 0.
  row.count = at_least(row.count, splat(1e-200));
  const Vec log_count = log(row.count);

  // Past the first few, the terms are log-concave: once they are small and falling they stay so.
  Vec top = splat(-kInfinity), previous = top;
  Mask is_open = is_valid;
  int terms = 0;
  for (; terms < special::kFactorials && lane_bits(is_open) != 0; ++terms) {
    const Vec size = mixture_term(row, log_count, terms, log_factorials[terms]).log_size;
    top = at_least(top, size);
    if (terms > 1) is_open &= ~((size < top - kNegligible) & (size < previous));
    previous = size;
  }
  is_valid &= ~is_open;

  Vec sum{};
  Mixture sums{};
  for (int k = 0; k < terms; ++k) {
    const double n = k;
    const MixtureTerm term = mixture_term(row, log_count, n, log_factorials[k]);
    const Vec weight = exp(term.log_size - top) * sqrt(term.precision);
    const Vec by_mean = weight * term.by_mean;
    const Vec by_variance = 0.5 * (by_mean * term.by_mean - weight * term.precision);
    sum += weight;
    sums.value -= by_mean;
    sums.variance += by_variance;
    sums.count += n * weight;
    sums.jump_mean += n * by_mean;
    sums.jump_variance += n * by_variance;
  }
  sum = is_valid ? sum : splat(kNaN);
  outputs[0] = sums.value / sum;
  outputs[1] = sums.variance / sum;
  outputs[2] = sums.count / row.count / sum - 1;
  outputs[3] = sums.jump_mean / sum;
  outputs[4] = sums.jump_variance / sum;
  outputs[5] = top + log(sum) - row.count - 0.5 * kLogTwoPi;
}

// `inputs` has a column for each field of Mixture, and `outputs` one for each of sum_mixture()'s. A
// row that is out of range gets NaN.
inline void poisson_mixture(const double* inputs, std::size_t rows, double* outputs) {
  for (std::size_t first = 0; first < rows; first += kWidth) {
    const std::size_t used = rows - first < kWidth ? rows - first : kWidth;
    Vec columns[6]{};  // NOLINT(modernize-avoid-c-arrays): std::array would drop Vec's attributes.
    for (std::size_t k = 0; k < 5; ++k) {
      for (std::size_t lane = 0; lane < used; ++lane)
        columns[k][lane] = inputs[k * rows + first + lane];
    }
    sum_mixture({columns[0], columns[1], columns[2], columns[3], columns[4]}, columns);
    for (std::size_t k = 0; k < 6; ++k) {
      for (std::size_t lane = 0; lane < used; ++lane)
        outputs[k * rows + first + lane] = columns[k][lane];
    }
  }
}

}  // namespace mcerror::MCERROR_ISA

// The law of a normal variable plus Poisson numbers of jumps, by Fourier inversion of the
// Levy-Khinchine formula. The jumps are spread on a lattice by B-splines, whose transform is then
// divided out (Beylkin 1995), so one FFT gives the exponent of any law at every frequency.
#pragma once

#include <cstddef>
#include <vector>

namespace mcerror {

// A number's derivative in each parameter, and last its value.
using Dual = std::vector<double>;

// One node of a quadrature over jumps, as duals `stride` apart in the outputs of jump_parts() in
// R/law-quadrature.R.
class JumpParts {
 public:
  enum Part : std::size_t { kCount, kSize, kOwed, kNet, kParts };

  JumpParts(const double* first, std::size_t stride, std::size_t width)
      : first_(first), stride_(stride), width_(width) {}

  double operator()(Part part, std::size_t k) const {
    return first_[(part * width_ + k) * stride_];
  }
  [[nodiscard]] double value(Part part) const { return (*this)(part, width_ - 1); }

  // Whether the count or any of its derivatives is other than zero, and all are defined.
  [[nodiscard]] bool has_weight() const;

 private:
  const double* first_;
  std::size_t stride_;
  std::size_t width_;
};

// Jumps under `tiny` may be infinitely many, and count through their first four moments alone.
class LevyLaw {
 public:
  LevyLaw(const Dual& variance, double tiny);

  void add(const JumpParts& jump);

  // Jumps of this size or more are then taken to carry the variable out of sight.
  void forget_beyond(double size);

  [[nodiscard]] bool is_finite() const;
  [[nodiscard]] double shift() const { return cumulants_[0].back(); }
  [[nodiscard]] double normal_variance() const { return cumulants_[1].back(); }

  // Under the law times exp(tilt * y). They may be vast, but do not overflow.
  [[nodiscard]] double mean(double tilt) const;
  [[nodiscard]] double variance(double tilt) const;

 private:
  friend class Inversion;

  std::size_t width_;
  double tiny_;
  std::vector<Dual> cumulants_;  // of the normal part, the tiny jumps and the compensation
  Dual total_;                   // the mean number of other jumps
  std::vector<double> counts_;   // a dual for each of those
  std::vector<double> sizes_;
};

struct Lattice {
  double cell;
  std::size_t cells;
  double highest;  // the frequency beyond which the characteristic function is negligible
};

// A function of the variable, made periodic on a lattice, with its derivatives.
class Inversion {
 public:
  // The density under the tilt. Or its integral, less a constant and a line that rises by 1 in a
  // period.
  enum class Of { kDensity, kDistribution };

  Inversion(const LevyLaw& law, const Lattice& lattice, Of of, double tilt = 0);

  // The derivative in `y`, which is the whole density for kDistribution, and then the dual.
  void read(double y, std::vector<double>& found) const;

  // Values are relative to exp(log_scale() - tilt * y), and are accurate only relative to peak().
  [[nodiscard]] double log_scale() const { return log_scale_; }
  [[nodiscard]] double peak() const { return peak_; }

 private:
  Lattice lattice_;
  std::size_t columns_;
  std::vector<double> values_;  // by cell, then by column
  double log_scale_;
  double peak_;
};

}  // namespace mcerror

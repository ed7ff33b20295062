// The cumulant generating function of an affine process at a date, by Riccati's equations (Duffie,
// Pan and Singleton 2000).
#pragma once

#include <optional>

#include "transform/formula.h"

namespace mcerror::transform {

// log E exp(s w'X) = A + B'x, where A and B solve equations in the time to go, from 0 and s w. An
// entry adds its coefficient, times its factors, to the derivative of its target. Each is the
// position of a state, or of a source of jumps whose exponent is a factor, or else -1. The target
// -1 is A.
struct Entry {
  int target;
  int first;
  int second;
  int source;
};

// Where the jumps and the diffusion do not feed on the states, the cumulant is
// mean s + variance s^2 / 2 + the sum of each source's count times its exponent.
struct Additive {
  Dual mean;
  Dual variance;
  std::vector<Dual> counts;
};

class Riccati {
 public:
  // `numbers` gives w, x and then the coefficients, as functions of time. Any further numbers
  // must not be negative, or the process is not affine. `switches`, which may be null, change sign
  // where they break.
  Riccati(Budget& budget, Formula& numbers, Formula* switches, std::vector<Entry> entries,
          int states, int sources, double horizon);

  // Adds a Brownian motion with this drift and variance for each unit of time.
  void add_diffusion(const Dual& mean, const Dual& variance, double noise);

  // Infinite if s is real and the moment is.
  ComplexDual operator()(Complex s, const std::vector<ComplexDual>& jumps);

  [[nodiscard]] const std::optional<Additive>& additive() const { return additive_; }
  // The error of a cumulant of size 1.
  [[nodiscard]] double noise() const { return noise_; }

 private:
  using State = std::vector<ComplexDual>;

  void read_numbers(double time);
  std::optional<ComplexDual> closed_form(Complex s, const State& jumps);
  ComplexDual integrated(Complex s, const State& jumps, double tolerance);
  void derivative(const State& state, const State& jumps, double time, State& change);

  Budget& budget_;
  Formula& formula_;
  std::vector<Entry> entries_;
  std::size_t states_;
  double horizon_;
  std::vector<Dual> numbers_;
  std::vector<double> dates_;  // between which the coefficients are smooth
  std::vector<bool> moves_;    // whether each B changes with the time to go
  bool is_separate_ = true;    // whether each that does has an equation of its own, and A is linear
  std::optional<Additive> additive_;
  Additive added_;
  double noise_ = 0;
};

}  // namespace mcerror::transform

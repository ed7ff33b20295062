// The marks of a source of jumps, as panels that the jump integral can cut at any point.
#pragma once

#include "grid/formula.h"

namespace mcerror::grid {

// Panels of degree + 1 Lobatto nodes each. A degree of 0 makes each panel an atom.
struct MarkRule {
  int degree = 0;
  Vector z;
  Vector mass;     // for each unit of the panel's own coordinate, which runs from -1 to 1
  Vector weights;  // of the rule on these nodes
};

class Source {
 public:
  // A Levy density's range is set by the jumps that come about once in `horizon`.
  Source(const Kernels& kernels, const Equation& equation, const SourceFormulas& formulas,
         const Vector& numbers, double horizon);

  // `level` times, each panel is halved. A rule that `is_trimmed` leaves out the far tails.
  MarkRule rule(int degree, int level, bool is_trimmed);

  // The moves from x at the time t, for each of the marks z.
  Vector moves(double x, double t, const Vector& z) {
    return effect.map({kMark, z.data(), z.size(), x, t}, numbers_);
  }

  Formula effect;
  bool is_density;
  bool has_infinite_variation = false;
  MarkRule coarse;  // for rough figures
  Vector special;   // the marks at which the law has an atom, a kink or an end

 private:
  Vector curve(const Vector& v) { return mark_.map({kMark, v.data(), v.size()}, numbers_); }
  void place_law();
  void place_density(double horizon);

  const SourceFormulas& formulas_;
  const Vector& numbers_;
  Formula mark_;
  Vector edges_;
  std::array<double, 2> trimmed_{};
};

}  // namespace mcerror::grid

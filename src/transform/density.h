// One side of a Levy density, as a measure of the sizes of its jumps.
#pragma once

#include "transform/image.h"

namespace mcerror::transform {

// Its mass is the rate of jumps. With infinite activity the very smallest are left out, and a
// Brownian motion takes their variance (Asmussen and Rosinski 2001).
class Density : public Distribution {
 public:
  // `formula` gives the density at a size between `from` and `to`.
  Density(Budget& budget, Formula& formula, double from, double to, double horizon);

  std::vector<Sides> tails(const std::vector<double>& x) override;

  // For each unit of time: the drift that compensates the jumps, and the small ones' variance. A
  // jump moves the sum by `effect`, and the drift loses the mean of `compensated`.
  struct Rest {
    Dual mean;
    Dual variance;
    double noise;  // the small ones' third cumulant, in units of a typical jump
  };
  Rest rest(const Mapping& effect, const Mapping& compensated);

 private:
  Shape describe() override;
  std::vector<Dual> densities(const std::vector<double>& x);

  Formula& formula_;
  double horizon_;
  double typical_ = 0;
  bool is_cut_ = false;
  std::vector<Panel> panels_;
  std::vector<Sides> edges_;  // the mass above each panel, and below it
};

}  // namespace mcerror::transform

// A law of the package's table, read from its compiled formulas.
#pragma once

#include "transform/distribution.h"

namespace mcerror::transform {

class Law : public Distribution {
 public:
  // `formula` gives the log of the tail, and its slope. For a count it gives the log of each whole
  // number's probability, and then the log of the tail.
  Law(Budget& budget, Formula& formula, double lower, double upper, bool is_count)
      : Distribution(budget),
        formula_(formula),
        lower_(lower),
        upper_(upper),
        is_count_(is_count) {}

  std::vector<Sides> tails(const std::vector<double>& x) override;

 private:
  Shape describe() override;
  std::vector<Atom> counts();

  Formula& formula_;
  double lower_;
  double upper_;
  bool is_count_;
};

}  // namespace mcerror::transform

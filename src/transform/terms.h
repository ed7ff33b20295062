// Finds terms of one law to their tolerances, and says how far off they may be.
#pragma once

#include <string>

#include "transform/image.h"

namespace mcerror::transform {

enum class Statistic { kMean, kQuantile, kShortfall };

struct Term {
  std::size_t place;  // among the mapping's terms
  const Mapping* mapping;
  Statistic statistic;
  double probability;
  double tolerance;  // NaN asks for five digits, or four where that needs large lattices
  // What is found:
  Dual value;
  double bias = 0;
  double size = 0;  // of the parts that add up to the value, which sets its rounding
  bool is_flat = false;
  std::string failure;
};

// `units` has a typical change in each parameter, against which the derivatives are judged.
void solve_terms(Distribution& law, const std::vector<Term*>& terms,
                 const std::vector<double>& units);

}  // namespace mcerror::transform

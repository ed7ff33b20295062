// How fast a value grows as some leaves go to infinity.
#pragma once

#include <optional>

#include "expr/graph.h"
#include "expr/interval.h"

namespace mcerror::expr {

// Far out, with the leaves of size r, the value's size is at most a constant times
// exp(rate r) r^order, times a power of log(r).
struct Growth {
  double order;  // never negative, and infinite if `rate` is positive
  double rate;   // never negative, and infinite if no bound is known
  bool is_bounded;
  // The sign far out, if it is known. The value then grows no slower than the bound, either.
  std::optional<int> sign;
};

// `directions` has 1 for each leaf that goes to infinity, and -1 for each that goes to minus
// infinity. Several leaves keep ratios that are fixed but unknown. Every other leaf stays put,
// within the bounds `given` for it if there are any.
Growth growth_of(Value x, const NodeMap<int>& directions, const NodeMap<Interval>& given);

}  // namespace mcerror::expr

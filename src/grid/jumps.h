// The jump integral of a piecewise polynomial, at each free point of a space.
#pragma once

#include "grid/space.h"

namespace mcerror::grid {

// For a unit rate. Row q of `matrix` turns values by point into the integral of u(x + move) - u(x)
// at point q. A Levy density's compensator and its smallest jumps are left to a drift and a
// variance.
struct JumpIntegral {
  Vector matrix;
  Vector drift;
  Vector variance;
};

JumpIntegral jump_integral(const Space& space, Source& source, const MarkRule& rule, double t);

}  // namespace mcerror::grid

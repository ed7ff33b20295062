// The stationary law of a diffusion with drift a and diffusion b. Its density is proportional to
// exp(integral of 2 a / b^2) / b^2, on the interval about a given centre where b is not zero.
#pragma once

#include "engine/row_function.h"
#include "transform/quadrature.h"

namespace mcerror {

// A rule for means under the law, or an empty one if its mass is not finite. `coefficients` gives
// 2 a / b^2 and b at the state. `scale` is a rough size for the law's width.
Rule stationary_rule(RowFunction& coefficients, double centre, double scale);

}  // namespace mcerror

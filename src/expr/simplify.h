// The longer simplification rules. They drop zeros and ones, and move factors that change seldom to
// the front of a product, where the compiler computes them once.
#pragma once

#include "expr/operations.h"

namespace mcerror::expr {

struct Factored {
  Value factor;
  Value rest;
};

// `x` as factor * rest, where the factor is below `level`.
Factored split_factor(Value x, Level level);

// The node for an `op` whose two arguments may change places. One at least is a node.
Value commuted(Op op, Value a, Value b);

Maybe simplify_sum(const Args& x);
Maybe simplify_product(const Args& x);
Maybe simplify_quotient(const Args& x);
Maybe simplify_power(const Args& x);
Maybe simplify_log(const Args& x);
Maybe simplify_select(const Args& x);
Maybe simplify_if_less(const Args& x);
// For a minimum or a maximum, which the number `neutral` leaves as it is.
Maybe simplify_extreme(const Args& x, double neutral);

}  // namespace mcerror::expr

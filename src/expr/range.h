// Bounds on a value, by interval arithmetic.
#pragma once

#include "expr/graph.h"
#include "expr/interval.h"

namespace mcerror::expr {

// Bounds on each of `nodes`, which come arguments first, from the bounds `given` on some of them.
// They may be wider than the true range where a leaf appears twice, but are never narrower.
NodeMap<Interval> ranges_of(const Nodes& nodes, const NodeMap<Interval>& given);

// The bounds on a number, or on a node that is in `ranges`.
Interval range_in(const NodeMap<Interval>& ranges, Value x);

}  // namespace mcerror::expr

// Where a formula kinks or steps.
#pragma once

#include "expr/graph.h"

namespace mcerror::expr {

// The nodes whose signs change where `roots` kink or step in the leaf `x`, inner ones first. A
// curved one comes after its own derivative, whose roots part its pairs of roots. With `landmarks`,
// the arguments of smooth functions are there too, whose roots are where a narrow bump or a steep
// rise may hide between a quadrature's nodes.
Nodes switches_of(const Values& roots, const Node* x, bool landmarks);

}  // namespace mcerror::expr

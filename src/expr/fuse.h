// Rewrites sums and products as the interpreter's fused instructions. Each instruction is a pass
// over a block's lanes, so their number sets the speed.
#pragma once

#include "expr/graph.h"

namespace mcerror::expr {

// The nodes at `level` that `roots` are computed from, arguments first. No root may be above it.
Nodes nodes_at(const Values& roots, Level level);

// Rebuilds the nodes of `roots` that are at `level`. Lower nodes become their operands.
Values fuse(Values roots, Level level);

}  // namespace mcerror::expr

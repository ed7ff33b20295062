// Orders a section's instructions and lends them registers, by linear scan (Poletto and Sarkar
// 1999, ACM TOPLAS 21).
#pragma once

#include <vector>

#include "expr/graph.h"

namespace mcerror::expr {

// The operand of each value that a section need not compute: a slot, an input or a state.
using Places = ValueMap<int>;

// A value that the section leaves in the register `home`, which meanwhile holds `state`, if any.
struct Result {
  Value value;
  int home;
  const Node* state;
};

// Adds a section to `stage`, and raises its count of registers. Those that the stage carries keep
// their values unless they are homes. The rest are lent to intermediate values.
void add_section(Stage& stage, std::vector<Result> results, const Places& places);

}  // namespace mcerror::expr

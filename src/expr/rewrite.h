// New expressions from old ones, simplified as they are built.
#pragma once

#include <functional>

#include "expr/operations.h"

namespace mcerror::expr {

// May give a value to stand for the node `old`, whose rebuilt arguments are `args`.
using Replacement = std::function<Maybe(const Node* old, const Args& args)>;

Values rewrite(const Values& roots, const Replacement& replacement);

// `roots`, with each key of `replacements` replaced by its value.
Values replace_nodes(const Values& roots, const NodeMap<Value>& replacements);

// `roots`, with each custom derivative replaced by its value.
Values without_custom_derivatives(const Values& roots);

// x / divisor, if `divisor` is a factor of each term of x.
Maybe divide_out(Value x, Value divisor);

}  // namespace mcerror::expr

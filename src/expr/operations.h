// What the graph knows about each operation, and the constructors that use it.
#pragma once

#include <optional>

#include "expr/graph.h"
#include "expr/interval.h"

namespace mcerror::expr {

using Numbers = std::array<double, kMaxOperands>;
using Intervals = std::array<Interval, kMaxOperands>;
using Maybe = std::optional<Value>;

// An entry of the table in operations.cpp. Any rule may be missing.
struct Operation {
  // The value on numbers. Without it the operation is never folded.
  double (*value)(const Numbers& x) = nullptr;
  // One partial derivative for each argument, from the arguments and the node itself.
  Args (*partials)(const Args& x, Value value) = nullptr;
  // For an operation that picks one argument: the same pick among their derivatives `d`.
  // Multiplying by 0 instead would let in a NaN from the argument that was not picked.
  Value (*picks)(const Args& x, const Args& d) = nullptr;
  // The arguments before this one are tests: the derivative in them is 0 wherever it exists.
  int tests = 0;
  // A simpler value, or nothing to leave the arguments as they are. One at least is a node.
  Maybe (*simplify)(const Args& x) = nullptr;
  Sign (*sign)(const Args& x) = nullptr;
  bool (*is_binary)(const Args& x) = nullptr;
  // Bounds on the value. A function of one argument that rises on its domain gives that instead.
  Interval (*range)(const Intervals& x) = nullptr;
  std::optional<Interval> rises_on;
};

const Operation& operation(Op op);

// Builds `op` on `args`, folding numbers and simplifying. Unless `op` has a `value`, one argument
// at least must be a node.
Value apply_op(Op op, const Args& args);

// Has the value of `value`. Its derivatives in the set `parameters` are those of `shadow`.
Value custom_derivative(Graph& graph, Value value, Value shadow, int parameters);

// The operation of `old` on new arguments.
Value rebuild(const Node* old, const Args& args);

// Bounds on `op`, given bounds on its arguments.
Interval range_of(Op op, const Intervals& args);

inline Value operator+(Value a, Value b) { return apply_op(Op::add, {a, b}); }
inline Value operator*(Value a, Value b) { return apply_op(Op::mul, {a, b}); }
inline Value operator/(Value a, Value b) { return apply_op(Op::div, {a, b}); }
inline Value operator-(Value x) { return -1 * x; }
inline Value operator-(Value a, Value b) { return apply_op(Op::sub, {a, b}); }

}  // namespace mcerror::expr

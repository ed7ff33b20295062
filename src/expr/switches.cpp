#include "expr/switches.h"

#include "expr/derivative.h"
#include "expr/rewrite.h"

namespace mcerror::expr {
namespace {

// The switches of `y` itself. `moves` says which of its arguments depend on the leaf.
Values own_switches(const Node* y, const std::array<bool, kMaxOperands>& moves, bool landmarks) {
  const Args& args = y->args;
  const auto only_if = [](bool holds, Value x) { return holds ? Values{x} : Values(); };
  switch (y->op) {
    case Op::less:
    case Op::equal:
    case Op::min:
    case Op::max:
    case Op::if_less:
      return moves[0] || moves[1] ? Values{args[0] - args[1]} : Values();
    case Op::select:
    case Op::abs:
    case Op::sqrt:
    case Op::pow:
      return only_if(moves[0] && !(y->op == Op::select && args[0].is_binary()), args[0]);
    case Op::div:
      return only_if(moves[1], args[1]);
    case Op::add:
      return {};
    case Op::mul:
      return landmarks && moves[0] && moves[1] ? Values{args[0], args[1]} : Values();
    default:
      Values found;
      for (int k = 0; k < y->arity; ++k) {
        if (landmarks && moves[k]) found.push_back(args[k]);
      }
      return found;
  }
}

Values derivatives_of(const Values& roots, const Node* x) {
  Values found;
  for (const Gradient& gradient : jacobian(roots, {x}, kUnnamed)) {
    found.push_back(gradient.empty() ? 0 : gradient.begin()->second);
  }
  return found;
}

}  // namespace

Nodes switches_of(const Values& roots, const Node* x, bool landmarks) {
  NodeSet moving{x};
  Values switches;
  for (const Node* y : reachable(without_custom_derivatives(roots))) {
    std::array<bool, kMaxOperands> moves{};
    for (int k = 0; k < y->arity; ++k) {
      moves[k] = moving.count(y->args[k].node) > 0;
      if (moves[k]) moving.insert(y);
    }
    const Values own = own_switches(y, moves, landmarks);
    switches.insert(switches.end(), own.begin(), own.end());
  }
  const Values first = derivatives_of(switches, x);
  const Values second = derivatives_of(first, x);
  Nodes found;
  NodeSet seen;
  const auto add = [&](Value y) {
    const bool can_change = y.node != nullptr && y.sign() != kPositive && !y.is_binary();
    if (can_change && seen.insert(y.node).second) found.push_back(y.node);
  };
  for (std::size_t i = 0; i < switches.size(); ++i) {
    if (!second[i].is(0)) add(first[i]);
    add(switches[i]);
  }
  return found;
}

}  // namespace mcerror::expr

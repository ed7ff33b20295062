#include "expr/rewrite.h"

namespace mcerror::expr {
namespace {

// Rebuilds `nodes` in order. Any other node stays as it is.
Values rewrite_among(const Nodes& nodes, Values roots, const Replacement& replacement) {
  NodeMap<Value> changed;
  const auto current = [&](Value x) {
    const auto found = changed.find(x.node);
    return found == changed.end() ? x : found->second;
  };
  for (const Node* old : nodes) {
    Args args;
    std::transform(old->begin(), old->end(), args.begin(), current);
    const Maybe given = replacement(old, args);
    const Value value = given ? *given : rebuild(old, args);
    if (value.node != old) changed.emplace(old, value);
  }
  std::transform(roots.begin(), roots.end(), roots.begin(), current);
  return roots;
}

}  // namespace

Values rewrite(const Values& roots, const Replacement& replacement) {
  return rewrite_among(reachable(roots), roots, replacement);
}

Values replace_nodes(const Values& roots, const NodeMap<Value>& replacements) {
  const auto is_kept = [&](const Node* x, int) { return replacements.count(x) == 0; };
  return rewrite_among(reachable(roots, is_kept), roots, [&](const Node* old, const Args&) {
    const auto found = replacements.find(old);
    return found == replacements.end() ? Maybe() : found->second;
  });
}

Values without_custom_derivatives(const Values& roots) {
  const auto is_computed = [](const Node* x, int k) {
    return x->op != kCustomDerivative || k == 0;
  };
  return rewrite_among(reachable(roots, is_computed), roots, [](const Node* old, const Args& args) {
    return old->op == kCustomDerivative ? args[0] : Maybe();
  });
}

Maybe divide_out(Value x, Value divisor) {
  NodeMap<Value> quotients;
  const auto quotient = [&](Value y) {
    if (y.is(0)) return Maybe(0);
    const auto found = quotients.find(y.node);
    return found == quotients.end() ? Maybe() : found->second;
  };
  const auto divided = [&](const Node* y) -> Maybe {
    if (y == divisor.node) return 1;
    const Args& args = y->args;
    const Maybe first = quotient(args[0]);
    const Maybe second = quotient(args[1]);
    const Maybe third = quotient(args[2]);
    if (y->op == Op::add && first && second) return *first + *second;
    if (y->op == Op::mul && first) return *first * args[1];
    if (y->op == Op::mul && second) return *second * args[0];
    if (y->op == Op::div && first) return *first / args[1];
    if (y->op == Op::select && second && third) return apply_op(y->op, {args[0], *second, *third});
    return {};
  };
  for (const Node* y : reachable({x})) {
    if (const Maybe found = divided(y)) quotients.emplace(y, *found);
  }
  return quotient(x);
}

}  // namespace mcerror::expr

#include "expr/range.h"

#include "expr/operations.h"

namespace mcerror::expr {

Interval range_in(const NodeMap<Interval>& ranges, Value x) {
  return x.node != nullptr ? ranges.at(x.node) : between(x.number, x.number);
}

NodeMap<Interval> ranges_of(const Nodes& nodes, const NodeMap<Interval>& given) {
  NodeMap<Interval> ranges;
  for (const Node* x : nodes) {
    Intervals args;
    std::transform(x->begin(), x->end(), args.begin(),
                   [&](Value y) { return range_in(ranges, y); });
    // The two factors of a square move together.
    if (x->op == Op::mul && same(x->args[0], x->args[1])) args[0] = args[1] = magnitude(args[0]);
    Interval range = range_of(x->op, args);
    if (x->sign != kAnySign) range = clamp(range, {0, x->binary ? 1 : kInfinity});
    if (const auto found = given.find(x); found != given.end()) range = clamp(range, found->second);
    ranges.emplace(x, range);
  }
  return ranges;
}

}  // namespace mcerror::expr

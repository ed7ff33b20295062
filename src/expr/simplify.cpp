// A rule calls itself only on factors of a lower level, so the recursion is a few calls deep.
#include "expr/simplify.h"

#include <cmath>
#include <utility>

namespace mcerror::expr {
namespace {

// The largest exponent that is written out as products. Each product may add a rounding error.
constexpr double kMaxWholePower = 64;

Value plain_product(Value a, Value b) {
  if (a.is(0) || b.is(0)) return 0;
  if (a.is(1)) return b;
  if (b.is(1)) return a;
  return a.node == nullptr && b.node == nullptr ? a * b : commuted(Op::mul, a, b);
}

Value whole_power(Value x, int n) {
  if (n <= 1) return n == 1 ? x : 1;
  const Value half = whole_power(x, n / 2);
  return half * half * whole_power(x, n % 2);
}

std::pair<Factored, Factored> split_both(const Args& x) {
  const Level level = std::max(x[0].level(), x[1].level());
  return {split_factor(x[0], level), split_factor(x[1], level)};
}

bool has_exponential_factor(Value x) {
  return (x.has(Op::mul) || x.has(Op::div)) && (x->args[0].has(Op::exp) || x->args[1].has(Op::exp));
}

}  // namespace

Factored split_factor(Value x, Level level) {
  if (x.level() < level) return {x, 1};
  if (x.has(Op::mul) && x->args[0].level() < level) return {x->args[0], x->args[1]};
  return {1, x};
}

Value commuted(Op op, Value a, Value b) {
  if (a.level() > b.level() || (a.level() == b.level() && a->id > b->id)) std::swap(a, b);
  return b->graph->intern(op, {a, b});
}

Maybe simplify_sum(const Args& x) {
  if (x[0].is(0)) return x[1];
  if (x[1].is(0)) return x[0];
  const auto [left, right] = split_both(x);
  if (same(left.rest, right.rest)) return (left.factor + right.factor) * left.rest;
  return commuted(Op::add, x[0], x[1]);
}

Maybe simplify_product(const Args& x) {
  const auto [left, right] = split_both(x);
  const Value factor = left.factor * right.factor;
  return factor.is(0) ? 0 : plain_product(factor, plain_product(left.rest, right.rest));
}

Maybe simplify_quotient(const Args& x) {
  if (x[0].is(0)) return 0;
  if (x[1].node == nullptr) {
    // Divisors other than powers of 2 stay, so that x / 10 > 0.7 is false at 7, as it is in R.
    int exponent = 0;
    const bool is_exact = std::abs(std::frexp(x[1].number, &exponent)) == 0.5;
    return is_exact && std::isfinite(1 / x[1].number) ? (1 / x[1]) * x[0] : Maybe();
  }
  if (same(x[0], x[1])) return 1;
  const auto [top, bottom] = split_both(x);
  if (top.factor.is(1) && bottom.factor.is(1)) return {};
  const Value factor = top.factor / bottom.factor;
  return factor * (top.rest / bottom.rest);
}

Maybe simplify_power(const Args& x) {
  const double size = std::abs(x[1].number);
  if (x[1].node == nullptr && size <= kMaxWholePower && 2 * size == std::floor(2 * size)) {
    Value power = whole_power(x[0], static_cast<int>(size));
    if (size != std::floor(size)) power = power * apply_op(Op::sqrt, {x[0]});
    return x[1].number < 0 ? 1 / power : power;
  }
  if (x[0].sign() == kPositive) return apply_op(Op::exp, {x[1] * apply_op(Op::log, {x[0]})});
  return {};
}

// Takes the exponential factors out one by one, in a loop because a product may have any length.
Maybe simplify_log(const Args& x) {
  if (x[0].has(Op::exp)) return x[0]->args[0];
  if (!has_exponential_factor(x[0])) return {};
  Nodes products;
  Value rest = x[0];
  while (has_exponential_factor(rest)) {
    products.push_back(rest.node);
    rest = rest->args[rest->args[0].has(Op::exp) ? 1 : 0];
  }
  Value total = apply_op(Op::log, {rest});
  for (; !products.empty(); products.pop_back()) {
    const Node* product = products.back();
    const int k = product->args[0].has(Op::exp) ? 0 : 1;
    Args logs{total, total};
    logs[k] = product->args[k]->args[0];
    total = logs[0] + (product->op == Op::mul ? logs[1] : -logs[1]);
  }
  return total;
}

Maybe simplify_select(const Args& x) {
  if (x[0].node != nullptr) return same(x[1], x[2]) ? x[1] : Maybe();
  return std::isnan(x[0].number) ? x[0] : x[x[0].is(0) ? 2 : 1];
}

Maybe simplify_if_less(const Args& x) {
  if (same(x[2], x[3])) return x[2];
  if (x[0].node != nullptr || x[1].node != nullptr) return {};
  return x[0].number < x[1].number ? x[2] : x[3];
}

Maybe simplify_extreme(const Args& x, double neutral) {
  if (same(x[0], x[1]) || x[1].is(neutral)) return x[0];
  return x[0].is(neutral) ? x[1] : Maybe();
}

}  // namespace mcerror::expr

// The table of operations. To add one, give it an opcode (vm/opcodes.h) and an entry here.
#include "expr/operations.h"

#include <cmath>
#include <string>

#include "expr/simplify.h"
#include "simd/special.h"

namespace mcerror::expr {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kRootHalf = 0.70710678118654752440;
constexpr double kNormalHeight = 0.39894228040143267794;  // 1 / sqrt(2 pi)
constexpr Interval kAboveZero{0, kInfinity};
constexpr Interval kBelowZero{-kInfinity, 0};

Value call(Op op, Value x) { return apply_op(op, {x}); }

Value if_less(Value a, Value b, Value yes, Value no) {
  return apply_op(Op::if_less, {a, b, yes, no});
}

Value dnorm(Value x) { return kNormalHeight * call(Op::exp, -0.5 * (x * x)); }

// `partial`, or 0 where `x` is 0 and the partial would be infinite. An infinite partial times a
// derivative of 0 is NaN, as in sqrt(pmax(x, 0)).
Value unless_zero(Value x, Value partial) {
  return x.sign() == kPositive ? partial : if_less(0, call(Op::abs, x), partial, 0);
}

// A partial derivative that has no closed form, by a central difference in argument k, which is a
// shape. The step follows the law's standard deviation, and leaves about ten digits.
Value shape_derivative(Value value, int k) {
  const Value shape = value->args[k];
  const Value step = 1e-5 * apply_op(Op::min, {shape, call(Op::sqrt, shape)});
  const auto at = [&](Value shifted) {
    Args args = value->args;
    args[k] = shifted;
    return apply_op(value->op, args);
  };
  const Value above = at(shape + step);
  return (above - at(shape - step)) / (2 * step);
}

// `direction` is -1 for the log of the gamma law's mass above x, and 1 for that below it.
Args incomplete_gamma_partials(const Args& x, Value value, int direction) {
  const Value log_density = (x[1] - 1) * call(Op::log, x[0]) - x[0] - call(Op::lgamma, x[1]);
  return {unless_zero(x[0], direction * call(Op::exp, log_density - value)),
          shape_derivative(value, 1)};
}

Args incomplete_beta_partials(const Args& x, Value value) {
  const Value log_beta =
      call(Op::lgamma, x[1]) + call(Op::lgamma, x[2]) - call(Op::lgamma, x[1] + x[2]);
  const Value log_density =
      (x[1] - 1) * call(Op::log, x[0]) + (x[2] - 1) * call(Op::log1p, -x[0]) - log_beta;
  return {unless_zero(x[0], -call(Op::exp, log_density - value)), shape_derivative(value, 1),
          shape_derivative(value, 2)};
}

// As in R, a NaN argument makes a comparison, a minimum or a maximum NaN.
double unless_nan(const Numbers& x, double value) {
  return std::isnan(x[0]) || std::isnan(x[1]) ? kNaN : value;
}

Interval less_range(const Intervals& x) {
  return {x[0].upper < x[1].lower ? 1.0 : 0.0, x[0].lower < x[1].upper ? 1.0 : 0.0};
}

Interval choice_range(Interval test, Interval yes, Interval no) {
  if (!test.holds(0)) return yes;
  return test.is_point() ? no : hull(yes, no);
}

// For a base that is not negative, a power is monotone in each argument.
Interval power_range(const Intervals& x) {
  const bool is_fraction = x[1].is_point() && x[1].lower != std::floor(x[1].lower);
  const Interval base = is_fraction ? clamp(x[0], kAboveZero) : magnitude(x[0]);
  const auto [lower, upper] =
      std::minmax({std::pow(base.lower, x[1].lower), std::pow(base.lower, x[1].upper),
                   std::pow(base.upper, x[1].lower), std::pow(base.upper, x[1].upper)});
  return {x[0].lower >= 0 || is_fraction ? lower : -upper, upper};
}

// Above 0, lgamma() is convex with its least value here.
Interval lgamma_range(const Intervals& x) {
  constexpr double kLowest = 1.4616321449683623;
  if (x[0].lower < 0) return {};
  return {special::lgamma(std::clamp(kLowest, x[0].lower, x[0].upper)),
          std::max(special::lgamma(x[0].lower), special::lgamma(x[0].upper))};
}

// Sets the rules of one entry, by name.
class Entry {
 public:
  explicit Entry(Operation& rules) : rules_(rules) {}
  Entry& value(decltype(Operation::value) rule) { return set(rules_.value, rule); }
  Entry& partials(decltype(Operation::partials) rule) { return set(rules_.partials, rule); }
  Entry& picks(decltype(Operation::picks) rule) { return set(rules_.picks, rule); }
  Entry& tests(int count) { return set(rules_.tests, count); }
  Entry& simplify(decltype(Operation::simplify) rule) { return set(rules_.simplify, rule); }
  Entry& sign(decltype(Operation::sign) rule) { return set(rules_.sign, rule); }
  Entry& is_binary(decltype(Operation::is_binary) rule) { return set(rules_.is_binary, rule); }
  Entry& range(decltype(Operation::range) rule) { return set(rules_.range, rule); }
  Entry& rises_on(Interval domain) { return set(rules_.rises_on, domain); }

 private:
  template <typename Field, typename Rule>
  Entry& set(Field& field, Rule rule) {
    field = rule;
    return *this;
  }
  Operation& rules_;
};

using Table = std::array<Operation, kKinds>;

Table make_table() {
  Table table;
  const auto entry = [&](Op op) { return Entry(table.at(static_cast<int>(op))); };
  using N = const Numbers&;
  using A = const Args&;
  using I = const Intervals&;
  const auto positive = [](A) { return kPositive; };
  const auto non_negative = [](A) { return kNonNegative; };
  const auto weaker_sign = [](A x) { return std::min(x[0].sign(), x[1].sign()); };
  const auto sign_of_size = [](A x) { return std::max(x[0].sign(), kNonNegative); };
  const auto always = [](A) { return true; };
  const auto unit_range = [](I) { return Interval{0, 1}; };
  const auto wave_range = [](I) { return Interval{-1, 1}; };
  const auto log_probability_range = [](I) { return kBelowZero; };

  entry(Op::add)
      .value([](N x) { return x[0] + x[1]; })
      .partials([](A, Value) {
        return Args{1, 1};
      })
      .simplify(simplify_sum)
      .sign([](A x) {
        const bool is_known = x[0].sign() != kAnySign && x[1].sign() != kAnySign;
        return is_known ? std::max(x[0].sign(), x[1].sign()) : kAnySign;
      })
      .range([](I x) { return x[0] + x[1]; });
  entry(Op::sub).value([](N x) { return x[0] - x[1]; }).simplify([](A x) -> Maybe {
    return same(x[0], x[1]) ? 0 : x[0] + -x[1];
  });
  entry(Op::mul)
      .value([](N x) { return x[0] * x[1]; })
      .partials([](A x, Value) {
        return Args{x[1], x[0]};
      })
      .simplify(simplify_product)
      .sign([](A x) {
        return std::max(std::min(x[0].sign(), x[1].sign()),
                        same(x[0], x[1]) ? kNonNegative : kAnySign);
      })
      .is_binary([](A x) { return x[0].is_binary() && x[1].is_binary(); })
      .range([](I x) { return x[0] * x[1]; });
  entry(Op::div)
      .value([](N x) { return x[0] / x[1]; })
      .partials([](A x, Value value) {
        return Args{1 / x[1], -value * (1 / x[1])};
      })
      .simplify(simplify_quotient)
      .sign(weaker_sign)
      .range([](I x) { return x[0] / x[1]; });
  entry(Op::pow)
      .value([](N x) { return std::pow(x[0], x[1]); })
      .partials([](A x, Value value) {
        return Args{unless_zero(x[0], x[1] * value / x[0]),
                    unless_zero(x[0], value * call(Op::log, x[0]))};
      })
      .simplify(simplify_power)
      .sign([](A x) { return x[0].sign(); })
      .range(power_range);
  entry(Op::sqrt)
      .value([](N x) { return std::sqrt(x[0]); })
      .partials([](A x, Value value) { return Args{unless_zero(x[0], 0.5 / value)}; })
      .sign(sign_of_size)
      .rises_on(kAboveZero);
  entry(Op::abs)
      .value([](N x) { return std::abs(x[0]); })
      .partials([](A x, Value) { return Args{if_less(x[0], 0, -1, 1)}; })
      .simplify([](A x) { return x[0].sign() == kAnySign ? Maybe() : x[0]; })
      .sign(sign_of_size)
      .range([](I x) { return magnitude(x[0]); });
  entry(Op::exp)
      .value([](N x) { return std::exp(x[0]); })
      .partials([](A, Value value) { return Args{value}; })
      .sign(positive)
      .rises_on({});
  entry(Op::expm1)
      .value([](N x) { return std::expm1(x[0]); })
      .partials([](A, Value value) { return Args{value + 1}; })
      .rises_on({});
  entry(Op::log)
      .value([](N x) { return std::log(x[0]); })
      .partials([](A x, Value) { return Args{1 / x[0]}; })
      .simplify(simplify_log)
      .rises_on(kAboveZero);
  entry(Op::log1p)
      .value([](N x) { return std::log1p(x[0]); })
      .partials([](A x, Value) { return Args{1 / (1 + x[0])}; })
      .rises_on({-1, kInfinity});
  entry(Op::sin)
      .value([](N x) { return std::sin(x[0]); })
      .partials([](A x, Value) { return Args{call(Op::cos, x[0])}; })
      .range(wave_range);
  entry(Op::cos)
      .value([](N x) { return std::cos(x[0]); })
      .partials([](A x, Value) { return Args{-call(Op::sin, x[0])}; })
      .range(wave_range);
  entry(Op::tanh)
      .value([](N x) { return std::tanh(x[0]); })
      .partials([](A, Value value) { return Args{1 - value * value}; })
      .rises_on({});
  entry(Op::plogis)
      .value([](N x) { return 1 / (1 + std::exp(-x[0])); })
      .partials([](A x, Value value) { return Args{value * call(Op::plogis, -x[0])}; })
      .sign(non_negative)
      .rises_on({});
  entry(Op::pnorm)
      .value([](N x) { return std::erfc(-kRootHalf * x[0]) / 2; })
      .partials([](A x, Value) { return Args{dnorm(x[0])}; })
      .sign(non_negative)
      .rises_on({});
  entry(Op::qnorm)
      .value([](N x) { return special::qnorm(x[0]); })
      .partials([](A, Value value) { return Args{1 / dnorm(value)}; })
      .rises_on({0, 1});
  entry(Op::gamma)
      .value([](N x) { return special::gamma(x[0]); })
      .partials([](A x, Value value) { return Args{value * call(Op::digamma, x[0])}; })
      .range(
          [](I x) { return x[0].lower < 0 ? Interval{} : range_of(Op::exp, {lgamma_range(x)}); });
  entry(Op::lgamma)
      .value([](N x) { return special::lgamma(x[0]); })
      .partials([](A x, Value) { return Args{call(Op::digamma, x[0])}; })
      .range(lgamma_range);
  entry(Op::digamma).value([](N x) { return special::digamma(x[0]); }).partials([](A x, Value) {
    return Args{call(Op::trigamma, x[0])};
  });
  entry(Op::trigamma).value([](N x) { return special::trigamma(x[0]); });
  entry(Op::log_gamma_tail)
      .value([](N x) { return special::log_gamma_tail(std::max(x[0], 0.0), x[1]); })
      .partials([](A x, Value value) { return incomplete_gamma_partials(x, value, -1); })
      .range(log_probability_range);
  entry(Op::log_gamma_head)
      .value([](N x) { return special::log_gamma_head(std::max(x[0], 0.0), x[1]); })
      .partials([](A x, Value value) { return incomplete_gamma_partials(x, value, 1); })
      .range(log_probability_range);
  entry(Op::log_beta_tail)
      .value([](N x) { return special::log_beta_tail(std::clamp(x[0], 0.0, 1.0), x[1], x[2]); })
      .partials(incomplete_beta_partials)
      .range(log_probability_range);
  entry(Op::log_bessel).partials([](A x, Value) {
    return Args{apply_op(Op::log_bessel_by_order, x), apply_op(Op::log_bessel_by_argument, x)};
  });
  entry(Op::less)
      .value([](N x) { return unless_nan(x, x[0] < x[1] ? 1 : 0); })
      .tests(2)
      .simplify([](A x) { return same(x[0], x[1]) ? Value(0) : Maybe(); })
      .is_binary(always)
      .range(less_range);
  entry(Op::equal)
      .value([](N x) { return unless_nan(x, x[0] == x[1] ? 1 : 0); })
      .tests(2)
      .simplify([](A x) -> Maybe { return same(x[0], x[1]) ? 1 : commuted(Op::equal, x[0], x[1]); })
      .is_binary(always)
      .range([](I x) {
        return Interval{0, x[0].upper < x[1].lower || x[1].upper < x[0].lower ? 0.0 : 1.0};
      });
  entry(Op::min)
      .value([](N x) { return unless_nan(x, std::min(x[0], x[1])); })
      .picks([](A x, A d) { return if_less(x[1], x[0], d[1], d[0]); })
      .simplify([](A x) { return simplify_extreme(x, kInfinity); })
      .sign(weaker_sign)
      .range([](I x) {
        return Interval{std::min(x[0].lower, x[1].lower), std::min(x[0].upper, x[1].upper)};
      });
  entry(Op::max)
      .value([](N x) { return unless_nan(x, std::max(x[0], x[1])); })
      .picks([](A x, A d) { return if_less(x[0], x[1], d[1], d[0]); })
      .simplify([](A x) { return simplify_extreme(x, -kInfinity); })
      .sign([](A x) { return std::max(x[0].sign(), x[1].sign()); })
      .range([](I x) {
        return Interval{std::max(x[0].lower, x[1].lower), std::max(x[0].upper, x[1].upper)};
      });
  entry(Op::select)
      .value([](N x) { return std::isnan(x[0]) ? kNaN : x[x[0] != 0 ? 1 : 2]; })
      .tests(1)
      .picks([](A x, A d) {
        return apply_op(Op::select, {x[0], d[1], d[2]});
      })
      .simplify(simplify_select)
      .is_binary([](A x) { return x[1].is_binary() && x[2].is_binary(); })
      .range([](I x) { return choice_range(x[0], x[1], x[2]); });
  entry(Op::if_less)
      .value([](N x) { return x[0] < x[1] ? x[2] : x[3]; })
      .tests(2)
      .picks([](A x, A d) { return if_less(x[0], x[1], d[2], d[3]); })
      .simplify(simplify_if_less)
      .range([](I x) { return choice_range(less_range(x), x[2], x[3]); });
  entry(Op::curve).partials([](A x, Value) { return Args{apply_op(Op::curve_slope, x), 0}; });
  entry(Op::count_above).tests(3).range([](I) { return kAboveZero; });
  entry(Op::draw).tests(3).sign(positive).range(unit_range);
  entry(Op::uniform).tests(2).sign(positive).range(unit_range);
  entry(kCustomDerivative).sign([](A x) { return x[0].sign(); }).range([](I x) { return x[0]; });
  return table;
}

}  // namespace

const Operation& operation(Op op) {
  static const Table table = make_table();
  return table.at(static_cast<int>(op));
}

Value apply_op(Op op, const Args& args) {
  const Operation& rules = operation(op);
  for (const Value arg : args) {
    if (arg.node == nullptr) continue;
    const Maybe simpler = rules.simplify != nullptr ? rules.simplify(args) : Maybe();
    return simpler ? *simpler : arg->graph->intern(op, args);
  }
  if (rules.value == nullptr) {
    throw std::invalid_argument(std::string("Can't compute ") + name_of(op) + " on numbers alone.");
  }
  return rules.value({args[0].number, args[1].number, args[2].number, args[3].number});
}

Value custom_derivative(Graph& graph, Value value, Value shadow, int parameters) {
  return same(value, shadow) ? value : graph.intern(kCustomDerivative, {value, shadow}, parameters);
}

Value rebuild(const Node* old, const Args& args) {
  if (std::equal(old->begin(), old->end(), args.begin(), same)) return old;
  if (old->op == kCustomDerivative) {
    return custom_derivative(*old->graph, args[0], args[1], old->label);
  }
  return operation(old->op).value == nullptr ? old->graph->intern(old->op, args)
                                             : apply_op(old->op, args);
}

Interval range_of(Op op, const Intervals& args) {
  const Operation& rules = operation(op);
  const auto is_point = [](Interval x) { return x.is_point(); };
  if (rules.value != nullptr && std::all_of(args.begin(), args.begin() + arity_of(op), is_point)) {
    const double value = rules.value({args[0].lower, args[1].lower, args[2].lower, args[3].lower});
    return between(value, value);
  }
  if (rules.value != nullptr && rules.rises_on) {
    const Interval x = clamp(args[0], *rules.rises_on);
    return between(rules.value({x.lower}), rules.value({x.upper}));
  }
  return rules.range != nullptr ? rules.range(args) : Interval{};
}

}  // namespace mcerror::expr

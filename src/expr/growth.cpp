// Each node gets a short asymptotic expansion with intervals for coefficients. Keeping more than
// the leading term shows that pmax(x - 1, 0) - pmax(x - 2, 0) is bounded.
#include "expr/growth.h"

#include <tuple>
#include <vector>

#include "expr/operations.h"
#include "expr/range.h"

namespace mcerror::expr {
namespace {

constexpr std::size_t kMaxTerms = 4;
constexpr double kTiny = std::numeric_limits<double>::min();
// Any share that survives rounding will do: far enough out, what was dropped is less than it.
constexpr double kSlack = 1e-12;

// exp(rate r) r^power log(r)^logs. A vague scale is some function that rises or falls faster than
// any power: its rate is infinite if it is faster than every exponential, and else tiny.
struct Scale {
  double rate = 0;
  double power = 0;
  double logs = 0;
  bool is_vague = false;

  [[nodiscard]] auto key() const { return std::tie(rate, power, logs); }
  bool operator<(const Scale& other) const { return key() < other.key(); }
  bool operator==(const Scale& other) const { return key() == other.key(); }
};

constexpr Scale kConstant{};
constexpr Scale kLogarithm{0, 0, 1};
constexpr Scale kLinear{0, 1};

// A scale times a bounded function of r that stays in `weight`. An infinite end of the weight
// stands for a constant of unknown size.
struct Term {
  Scale scale;
  Interval weight;
};

// The terms of a sum, largest first. It is empty if the value is 0 far out.
using Series = std::vector<Term>;

constexpr Term kUnknown{{kInfinity, 0, 0, true}, {}};

int sign_of(Interval x) { return x.lower > 0 ? 1 : (x.upper < 0 ? -1 : 0); }

// 0 if the sign is unknown, or the series is empty.
int sign_of(const Series& x) { return x.empty() ? 0 : sign_of(x.front().weight); }

bool is_bounded(const Series& x) { return x.empty() || !(kConstant < x.front().scale); }

// `x`, kept from 0 by a known `sign` that underflow or an infinite end would lose.
Interval with_sign(Interval x, int sign) {
  if (sign == 0) return x;
  return clamp(x, sign > 0 ? Interval{kTiny, kInfinity} : Interval{-kInfinity, -kTiny});
}

Interval widened(Interval x) {
  const auto slack = [](double end) { return std::max(kSlack * std::abs(end), kTiny); };
  return with_sign(between(x.lower - slack(x.lower), x.upper + slack(x.upper)), sign_of(x));
}

// One term that stands for the whole of a series that is not empty.
Term leading(const Series& x) {
  return {x.front().scale, x.size() > 1 ? widened(x.front().weight) : x.front().weight};
}

// Sorts the terms, adds those of one scale, and folds the smallest into the last that is kept.
Series collected(Series terms) {
  std::stable_sort(terms.begin(), terms.end(),
                   [](const Term& a, const Term& b) { return b.scale < a.scale; });
  Series sum;
  for (const Term& term : terms) {
    if (sum.empty() || !(sum.back().scale == term.scale)) {
      sum.push_back(term);
      continue;
    }
    Interval& weight = sum.back().weight;
    const int shared_sign = sign_of(weight) == sign_of(term.weight) ? sign_of(weight) : 0;
    weight = term.scale.is_vague ? with_sign({}, shared_sign) : weight + term.weight;
  }
  const auto is_zero = [](const Term& x) { return x.weight.lower == 0 && x.weight.upper == 0; };
  sum.erase(std::remove_if(sum.begin(), sum.end(), is_zero), sum.end());
  if (sum.size() > kMaxTerms) {
    sum.resize(kMaxTerms);
    sum.back().weight = widened(sum.back().weight);
  }
  return sum;
}

// An infinite number outweighs all that grows.
Series constant(Interval value) {
  if (value.is_point() && !value.is_finite()) {
    return {{kUnknown.scale, with_sign({}, sign_of(value))}};
  }
  return collected({{kConstant, value}});
}

Series operator+(Series a, const Series& b) {
  a.insert(a.end(), b.begin(), b.end());
  return collected(std::move(a));
}

Term operator*(const Term& a, const Term& b) {
  const Scale& s = a.scale;
  const Scale& t = b.scale;
  const Interval weight = with_sign(a.weight * b.weight, sign_of(a.weight) * sign_of(b.weight));
  if (!s.is_vague && !t.is_vague) {
    return {{s.rate + t.rate, s.power + t.power, s.logs + t.logs}, weight};
  }
  if (s.rate == -t.rate) return kUnknown;
  const Scale& faster = std::abs(s.rate) > std::abs(t.rate) ? s : t;
  if (faster.is_vague) return {faster, weight};
  // An exponential times something slower is bounded by a slightly larger exponential.
  return {{faster.rate + kSlack * std::abs(faster.rate)}, weight * Interval{0, 1}};
}

Series operator*(const Series& a, const Series& b) {
  Series products;
  for (const Term& left : a) {
    for (const Term& right : b) products.push_back(left * right);
  }
  return collected(std::move(products));
}

Series operator-(const Series& x) { return constant({-1, -1}) * x; }

// Holds whichever of `a` and `b` is picked.
Series either(const Series& a, const Series& b) {
  std::map<Scale, std::array<Interval, 2>> weights;
  for (const int side : {0, 1}) {
    for (const Term& term : side == 0 ? a : b) {
      const auto place =
          weights.try_emplace(term.scale, std::array{Interval{0, 0}, Interval{0, 0}});
      place.first->second.at(side) = term.weight;
    }
  }
  Series terms;
  for (const auto& [scale, pair] : weights) terms.push_back({scale, hull(pair[0], pair[1])});
  return collected(std::move(terms));
}

// Where the value ends up. For an unbounded one, the interval is narrower than any that holds it
// at a finite r, so what is computed from it must be widened.
Interval limit_of(const Series& x) {
  if (x.empty()) return {0, 0};
  const auto [scale, weight] = leading(x);
  if (scale == kConstant) return weight;
  const Interval size = scale < kConstant ? Interval{0, kTiny} : Interval{1 / kTiny, kInfinity};
  const int sign = sign_of(weight);
  return with_sign((sign == 0 ? Interval{-1, 1} : Interval{1.0 * sign, 1.0 * sign}) * size, sign);
}

Series power(const Series& x, double exponent) {
  if (x.empty()) return exponent > 0 ? x : Series{kUnknown};
  auto [scale, weight] = leading(x);
  const int sign = sign_of(weight);
  if (exponent < 0 && sign == 0) return {kUnknown};
  if (scale.is_vague) {
    scale.rate = exponent > 0 ? scale.rate : -scale.rate;
  } else {
    scale = {scale.rate * exponent, scale.power * exponent, scale.logs * exponent};
  }
  const Interval raised =
      exponent == -1 ? Interval{1, 1} / weight : range_of(Op::pow, {weight, {exponent, exponent}});
  return {{scale, with_sign(raised, exponent == -1 ? sign : std::max(sign, 0))}};
}

Series exponential(const Series& x) {
  Series product = constant({1, 1});
  for (const auto& [scale, weight] : x) {
    const int sign = sign_of(weight);
    // A weight that is not one number gives only an upper bound.
    Term factor{{}, {weight.is_point() ? 1.0 : 0.0, 1}};
    if (scale < kConstant) {
      factor.weight = widened({1, 1});
    } else if (scale == kConstant) {
      factor.weight = with_sign(range_of(Op::exp, {weight}), 1);
    } else if (scale == kLinear && std::isfinite(weight.upper)) {
      factor.scale.rate = weight.upper;
    } else if (scale == kLogarithm && std::isfinite(weight.upper)) {
      factor.scale.power = weight.upper;
    } else if (kLogarithm < scale && !(scale == kLinear) && sign != 0) {
      // This term outweighs all those that follow it.
      return product * Series{{{sign * (scale < kLinear ? kTiny : kInfinity), 0, 0, true}, {1, 1}}};
    } else if (weight.upper > 0) {
      return {{kUnknown.scale, {0, 1}}};
    } else {
      factor.weight = {0, 1};
    }
    product = product * Series{factor};
  }
  return product;
}

Series logarithm(const Series& x) {
  if (sign_of(x) <= 0) return {kUnknown};
  const auto [scale, weight] = leading(x);
  if (scale.is_vague) return {kUnknown};
  // log(log(r)) is less than any share of log(r).
  const Interval power{scale.power, scale.power};
  return collected({{kLinear, {scale.rate, scale.rate}},
                    {kLogarithm, scale.logs == 0 ? power : widened(power)},
                    {kConstant, range_of(Op::log, {weight})}});
}

// `yes` if a < b far out, `no` if not, and either if that is not known.
Series if_less(const Series& a, const Series& b, const Series& yes, const Series& no) {
  const Series gap = b + -a;
  if (gap.empty() || sign_of(gap) < 0) return no;
  return sign_of(gap) > 0 ? yes : either(yes, no);
}

Series if_zero(const Series& x, const Series& yes, const Series& no) {
  if (x.empty()) return yes;
  return sign_of(x) != 0 ? no : either(yes, no);
}

using Inner = std::array<Series, kMaxOperands>;

// An operation with no rule here is bounded if its range at its arguments' limits is.
Series expand(const Node* node, const Inner& x) {
  if (node->op == kCustomDerivative) return x[0];
  const Series one = constant({1, 1});
  switch (node->op) {
    case Op::add:
      return x[0] + x[1];
    case Op::mul:
      return x[0] * x[1];
    case Op::div:
      return x[0] * power(x[1], -1);
    case Op::sqrt:
      return power(x[0], 0.5);
    case Op::pow:
      if (x[1].size() == 1 && x[1][0].scale == kConstant && x[1][0].weight.is_point()) {
        return power(x[0], x[1][0].weight.lower);
      }
      return exponential(x[1] * logarithm(x[0]));
    case Op::exp:
      return exponential(x[0]);
    case Op::expm1:
      return exponential(x[0]) + -one;
    case Op::log:
      return logarithm(x[0]);
    case Op::log1p:
      return logarithm(x[0] + one);
    case Op::abs:
      return if_less(x[0], {}, -x[0], x[0]);
    case Op::min:
      return if_less(x[0], x[1], x[0], x[1]);
    case Op::max:
      return if_less(x[0], x[1], x[1], x[0]);
    case Op::less:
      return if_less(x[0], x[1], one, {});
    case Op::if_less:
      return if_less(x[0], x[1], x[2], x[3]);
    case Op::equal:
      return if_zero(x[0] + -x[1], one, {});
    case Op::select:
      return if_zero(x[0], x[2], x[1]);
    default:
      Intervals limits;
      std::transform(x.begin(), x.end(), limits.begin(), limit_of);
      const Interval range = range_of(node->op, limits);
      return range.is_finite() ? constant(widened(range)) : Series{kUnknown};
  }
}

}  // namespace

Growth growth_of(Value x, const NodeMap<int>& directions, const NodeMap<Interval>& given) {
  const Nodes nodes = reachable({x});
  const NodeMap<Interval> ranges = ranges_of(nodes, given);
  NodeMap<Series> expansions;
  const auto series_of = [&](Value y) {
    return y.node != nullptr ? expansions.at(y.node) : constant(range_in(ranges, y));
  };
  NodeSet moving;
  const Interval ratio = directions.size() == 1 ? Interval{1, 1} : Interval{};
  for (const Node* y : nodes) {
    Inner inner;
    std::transform(y->begin(), y->end(), inner.begin(), series_of);
    const Interval range = ranges.at(y);
    const auto moves = [&](Value arg) { return moving.count(arg.node) > 0; };
    Series& series = expansions[y];
    if (const auto found = directions.find(y); found != directions.end()) {
      series = {{kLinear, with_sign(found->second > 0 ? ratio : -ratio, found->second)}};
      moving.insert(y);
    } else if (std::any_of(y->begin(), y->end(), moves)) {
      series = expand(y, inner);
      if (!is_bounded(series) && range.is_finite()) series = constant(range);
      moving.insert(y);
    } else {
      // A range such as that of -exp(b) ends at 0, and so does not show the sign.
      const bool is_product = y->op == Op::mul || y->op == Op::div;
      const int sign = is_product ? sign_of(inner[0]) * sign_of(inner[1]) : 0;
      series = constant(with_sign(range, y->sign == kPositive ? 1 : sign));
    }
  }

  const Series series = series_of(x);
  if (series.empty()) return {0, 0, true, 0};
  const Scale& scale = series.front().scale;
  Growth growth{scale.rate < 0 ? 0 : std::max(scale.power, 0.0), std::max(scale.rate, 0.0),
                is_bounded(series), std::nullopt};
  if (scale.rate > 0) growth.order = kInfinity;
  if (sign_of(series) != 0) growth.sign = sign_of(series);
  return growth;
}

}  // namespace mcerror::expr

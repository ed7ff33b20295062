#include "grid/atoms.h"

#include <algorithm>
#include <boost/numeric/odeint/stepper/runge_kutta4.hpp>
#include <numeric>

namespace mcerror::grid {

namespace {

// Atoms below exp(-kNegligible) are lost in rounding.
constexpr double kNegligible = 36;

// The path with no jump, and the integral along it of the rate of jumps that have a density.
class Flow {
 public:
  Flow(Model& model, double start) : model_(model), state_{start, 0} { slope(state_, 0); }

  // Whether the atom is still there at the time `to`.
  bool move_to(double to) {
    const double longest = std::isfinite(model_.longest) ? model_.longest / 48 : HUGE_VAL;
    while (!is_gone_ && time_ < to) {
      const auto next =
          std::upper_bound(model_.time_breaks.begin(), model_.time_breaks.end(), time_);
      const double end =
          std::min({to, time_ + longest, next == model_.time_breaks.end() ? to : *next});
      const double inside = 1e-9 * (end - time_);
      stepper_.do_step(
          [&](const State& y, State& change, double t) {
            change = slope(y, std::clamp(t, time_ + inside, end - inside));
          },
          state_, time_, end - time_);
      time_ = end;
      is_gone_ = is_gone_ || state_[1] > kNegligible;
    }
    return !is_gone_;
  }

  [[nodiscard]] double position() const { return state_[0]; }
  [[nodiscard]] double weight() const { return std::exp(-state_[1]); }
  bool has_fixed_jumps = false;

 private:
  using State = std::array<double, 2>;

  State slope(const State& y, double t) {
    const Vector motion = model_.motion.at(y[0], t, model_.numbers);
    is_gone_ = is_gone_ || std::abs(motion[1]) > 0;
    if (!model_.has_jumps() || is_gone_) return {motion[0], 0};
    const Local local = model_.survey(y[0], model_.unit);
    has_fixed_jumps = has_fixed_jumps || local.rate > local.smooth_rate * (1 + 1e-9);
    // Mixing can all but switch the jumps off.
    return {motion[0], model_.mixing.empty() ? local.smooth_rate
                                             : std::log1p(local.smooth_rate) * mixing_shape()};
  }

  // A lower bound on minus the log-probability of no jump, for each unit of log1p(rate).
  double mixing_shape() {
    const double score = -6;
    const double low = model_.mixing.map({kMark, &score, 1}, model_.numbers)[0];
    return std::min(18 / std::max(-std::log(low), 1e-3), 8.0) / 2;
  }

  Model& model_;
  State state_;
  double time_ = 0;
  bool is_gone_ = false;
  boost::numeric::odeint::runge_kutta4<State> stepper_;
};

// The barriers that the drift does not lead away from, so that the atom may be carried onto them.
Vector exposed_barriers(Model& model) {
  Vector exposed;
  for (const double barrier : model.barriers) {
    const double gap = model.nudge(barrier, model.unit);
    const int side = model.stops_at(barrier + gap) ? 1 : 0;
    const double outward = 2 * side - 1;
    const Local local = model.survey(barrier - outward * gap, model.unit);
    if (model.is_dated() || !(outward * local.drift[side] < 0)) exposed.push_back(barrier);
  }
  return exposed;
}

}  // namespace

Vector atom_errors(Model& model, const Mesh& mesh, const std::vector<Value>& values) {
  const Question& question = model.question;
  Vector errors(values.size());
  if (!std::isfinite(model.longest)) return errors;
  const Space space(model, mesh, 4, false);
  const Vector exposed = exposed_barriers(model);
  // Beside a point is within half the width of the atom's element.
  const auto is_beside = [&](const Flow& flow, const Vector& points) {
    if (std::isnan(flow.position())) return !points.empty();
    const double reach =
        space.width(std::clamp(space.element_of(flow.position()), 0, space.elements - 1)) / 2;
    return std::any_of(points.begin(), points.end(), [&](double x) {
      return flow.has_fixed_jumps || std::abs(x - flow.position()) < reach;
    });
  };
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto start_of = [&](std::size_t k) {
    return question.kind == Kind::kCapital ? values[k].value : question.terms[k].start;
  };
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    const auto key = [&](std::size_t k) {
      return std::make_pair(std::isfinite(start_of(k)) ? start_of(k) : 0,
                            question.terms[k].horizon);
    };
    return key(a) < key(b);
  });
  std::optional<Flow> flow;
  double from = NAN;
  double at_dates = 0;
  auto date = question.dates.begin();
  for (const std::size_t k : order) {
    const Term& term = question.terms[k];
    if (model.stops_at_once(term) || !std::isfinite(values[k].value)) continue;
    if (start_of(k) != from) {
      flow.emplace(model, from = start_of(k));
      at_dates = 0;
      date = question.dates.begin();
    }
    for (; date != question.dates.end() && *date <= term.horizon; ++date) {
      if (flow->move_to(*date) && is_beside(*flow, exposed)) at_dates += flow->weight();
    }
    double weight = at_dates;
    Vector numbers = question.payoffs[term.payoff];
    if (flow->move_to(term.horizon)) {
      numbers[numbers.size() - 2] = values[k].level;
      if (is_beside(*flow, exposed) || is_beside(*flow, model.kinks_of(numbers)))
        weight += flow->weight();
    }
    if (weight == 0) continue;
    if (question.kind == Kind::kMean) {
      // The payoffs near the atom bound what it can be counted as.
      double most = std::abs(values[k].value);
      for (const double shift : {-1, 0, 1}) {
        for (Formula* formula : {&model.terminal, &model.paid}) {
          for (const double paid :
               formula->at(flow->position() + shift * model.unit, term.horizon, numbers)) {
            most = std::max(most, std::abs(paid));
          }
        }
      }
      errors[k] = weight * most;
    } else if (!(weight < 1e-7 * std::min(term.prob, 1 - term.prob)) &&
               question.kind != Kind::kSpread) {
      errors[k] = HUGE_VAL;
    }
  }
  return errors;
}

}  // namespace mcerror::grid

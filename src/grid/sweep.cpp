#include "grid/sweep.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace mcerror::grid {

namespace {

constexpr int kCount = 5;
constexpr double kDiagonal = 0.25;
using Row = std::array<double, kCount>;
constexpr Row kTimes{0.25, 0.75, 0.55, 0.5, 1};
constexpr std::array<Row, kCount> kButcher{{{},
                                            {0.5},
                                            {17.0 / 50, -1.0 / 25},
                                            {371.0 / 1360, -137.0 / 2720, 15.0 / 544},
                                            {25.0 / 24, -49.0 / 48, 125.0 / 16, -85.0 / 12}}};

// The method in terms of its stage values alone, so that A is never multiplied: stage i solves
// (I - h A / 4) U_i = start_i u + sum of earlier[i][j] U_j + h source / 4.
struct Method {
  Row start{};
  std::array<Row, kCount> earlier{};
};

constexpr Method stage_form() {
  Method method;
  for (int i = 0; i < kCount; ++i) {
    method.start[i] = 1;
    for (int j = 0; j < i; ++j) {
      double sum = kButcher[i][j];
      for (int k = j + 1; k < i; ++k) sum -= kButcher[i][k] * method.earlier[k][j];
      method.earlier[i][j] = sum / kDiagonal;
      method.start[i] -= method.earlier[i][j];
    }
  }
  return method;
}

constexpr Method kMethod = stage_form();

// An infinite horizon is one implicit Euler step of this length.
constexpr double kForever = 1e60;

// Calls `visit(point, node)` on each point.
template <typename Visit>
void each_point(const Space& space, const Visit& visit) {
  const int size = space.basis.size;
  for (int e = 0, q = 0; e < space.elements; ++e) {
    for (int i = 0; i < size; ++i, ++q) visit(q, q - e);
  }
}

template <typename Visit>
void each_stopping_point(const Space& space, const Visit& visit) {
  each_point(space, [&](int q, int node) {
    if (space.stops[q - node]) visit(q);
  });
}

}  // namespace

void add_scaled(Vector& sum, double weight, const Vector& more) {
  double* out = sum.data();
  const double* in = more.data();
  const std::size_t count = more.size();
  // In pairs, which compilers vectorise at -O2.
  for (std::size_t i = 0; i + 1 < count; i += 2) {
    const double first = out[i] + weight * in[i];
    const double second = out[i + 1] + weight * in[i + 1];
    out[i] = first;
    out[i + 1] = second;
  }
  if (count % 2 == 1) out[count - 1] += weight * in[count - 1];
}

Payoff::Payoff(const Space& space, Vector numbers, const Vector& kinks)
    : space_(space), numbers_(std::move(numbers)), cuts_(space.cut(kinks)) {
  Model& model = space.model;
  space.sample(model.terminal, numbers_, 0, cuts_, Paying::kRunning, terminal);
  space.sample(model.paid, numbers_, 0, cuts_, Paying::kStopped, paid);
  space.sample(model.running, numbers_, 0, cuts_, Paying::kRunning, running);
}

void Payoff::move_to(double t) {
  Model& model = space_.model;
  if (model.paid.reads(kTime))
    space_.sample(model.paid, numbers_, t, cuts_, Paying::kStopped, paid);
  if (model.running.reads(kTime))
    space_.sample(model.running, numbers_, t, cuts_, Paying::kRunning, running);
}

// The stages run back from the step's end. The last is read just inside the step, since a formula
// may switch there.
double Sweep::stage_time(const Step& step, int stage) const {
  if (!std::isfinite(step.length)) return 0;
  const double inside = std::min(1e-12 * step.to, 1e-2 * step.length);
  return std::max(step.to - kTimes[stage] * step.length, step.from + inside);
}

// Each unit of time runs once for each value of the mixing, from the same state.
void Sweep::run(const Schedule& schedule, bool in_order, Vector& state, const Move& move,
                const Observer& observe) {
  const auto count = static_cast<int>(schedule.steps.size());
  const auto index = [&](int k) { return in_order ? k : count - 1 - k; };
  for (int first = 0, last = 0; first < count; first = ++last) {
    while (last + 1 < count && !schedule.steps[std::min(index(last), index(last + 1))].renews)
      ++last;
    Vector mean(state.size());
    for (std::size_t m = 0; m < schedule.mixes.size(); ++m) {
      Vector own = state;
      for (int k = first; k <= last; ++k) {
        move(schedule.steps[index(k)], schedule.mixes[m], own);
        if (observe) observe(index(k), own, schedule.probabilities[m]);
      }
      add_scaled(mean, schedule.probabilities[m], own);
    }
    state = mean;
  }
}

void Sweep::earn(const double* occupied, const double* stopped, double t, Vector& state,
                 std::vector<Payoff>& timed) const {
  double* earned = state.data() + std::ptrdiff_t{kEarned} * space_.points();
  for (Payoff& payoff : timed) {
    payoff.move_to(t);
    double sum = 0;
    for (int q = 0; q < space_.points(); ++q) {
      sum +=
          stopped[q] * payoff.paid[q] + (occupied != nullptr ? occupied[q] * payoff.running[q] : 0);
    }
    *earned++ += sum;
    *earned++ += std::abs(sum);
  }
}

// Adds the time that `masses` spend over `weight`, and what flows from them into the stop.
void Sweep::collect(const Resolvent& resolvent, const Vector& masses, double weight, double t,
                    Vector& state, std::vector<Payoff>& timed) {
  const std::size_t count = space_.points();
  gains_.assign(2 * count, 0);
  each_point(space_,
             [&](int q, int node) { gains_[q] = weight * resolvent.share[q] * masses[node]; });
  for (std::size_t k = 0; k < space_.paying.size(); ++k) {
    const double* column = &resolvent.coupling[k * masses.size()];
    gains_[count + space_.paying[k]] =
        weight * std::inner_product(masses.begin(), masses.end(), column, 0.0);
  }
  for (std::size_t i = 0; i < 2 * count; ++i) state[count + i] += gains_[i];
  earn(gains_.data(), &gains_[count], t, state, timed);
  space_.model.work.add(static_cast<double>(count * (10 + 2 * space_.paying.size())));
}

void Sweep::step_forward(const Step& step, double mix, Vector& state, std::vector<Payoff>& timed) {
  const bool is_steady = !std::isfinite(step.length);
  const double h = is_steady ? kForever : kDiagonal * step.length;
  const bool by_stage = space_.model.motion_varies || !timed.empty();
  const int last = is_steady ? 0 : kStages - 1;
  for (Vector& stage : stages_) stage.assign(space_.nodes(), 0);
  nodal_.assign(space_.nodes(), 0);
  source_.assign(space_.nodes(), 0);
  each_point(space_, [&](int q, int node) { stages_[last][node] += state[q]; });
  for (int i = last; i >= 0; --i) {
    const double t = stage_time(step, i);
    const Resolvent& resolvent = generator_.resolvent(h, t, mix);
    resolvent.solve_transposed(stages_[i].data());
    space_.model.work.add(resolvent.cost + 8 * space_.nodes());
    for (int j = 0; j < i; ++j) add_scaled(stages_[j], kMethod.earlier[i][j], stages_[i]);
    add_scaled(nodal_, kMethod.start[i], stages_[i]);
    add_scaled(source_, 1, stages_[i]);
    if (by_stage || i == 0) collect(resolvent, by_stage ? stages_[i] : source_, h, t, state, timed);
    if (i == 0)
      each_point(space_, [&](int q, int node) { state[q] = resolvent.share[q] * nodal_[node]; });
  }
  if (!step.is_date) return;
  gains_.assign(space_.points(), 0);
  each_stopping_point(space_, [&](int q) {
    std::swap(gains_[q], state[q]);
    state[kStopped * space_.points() + q] += gains_[q];
  });
  earn(nullptr, gains_.data(), step.to, state, timed);
}

void Sweep::forward(const Schedule& schedule, const Vector& start, std::vector<Payoff>& timed,
                    const Observer& observe) {
  const std::size_t count = space_.points();
  Vector state(kEarned * count + 2 * timed.size());
  for (std::size_t q = 0; q < count; ++q) {
    if (space_.fate[q] != Fate::kLost)
      state[(space_.fate[q] == Fate::kFree ? kAlive : kStopped) * count + q] = start[q];
  }
  earn(nullptr, &state[kStopped * count], 0, state, timed);
  run(
      schedule, true, state,
      [&](const Step& step, double mix, Vector& own) { step_forward(step, mix, own, timed); },
      observe);
}

void Sweep::step_backward(const Step& step, double mix, Vector& state, Payoff& payoff) {
  const bool is_steady = !std::isfinite(step.length);
  const double h = is_steady ? kForever : kDiagonal * step.length;
  const bool by_stage = space_.model.motion_varies || space_.model.payoff_varies;
  const int last = is_steady ? 0 : kStages - 1;
  if (step.is_date) {
    payoff.move_to(step.to);
    each_stopping_point(space_, [&](int q) { state[q] = payoff.paid[q]; });
  }
  for (int i = 0; i <= last; ++i) {
    const double t = stage_time(step, i);
    const Resolvent& resolvent = generator_.resolvent(h, t, mix);
    if (i == 0) {
      nodal_.assign(space_.nodes(), 0);
      each_point(space_, [&](int q, int node) { nodal_[node] += resolvent.share[q] * state[q]; });
    }
    if (i == 0 || by_stage) {
      payoff.move_to(t);
      source_.assign(space_.nodes(), 0);
      each_point(space_, [&](int q, int node) {
        source_[node] += h * resolvent.share[q] * payoff.running[q];
      });
      for (std::size_t k = 0; k < space_.paying.size(); ++k) {
        const double paid = h * payoff.paid[space_.paying[k]];
        const double* column = &resolvent.coupling[k * source_.size()];
        for (std::size_t node = 0; node < source_.size(); ++node)
          source_[node] += paid * column[node];
      }
      space_.model.work.add(static_cast<double>(source_.size() * (10 + 2 * space_.paying.size())));
    }
    stages_[i] = source_;
    add_scaled(stages_[i], kMethod.start[i], nodal_);
    for (int j = 0; j < i; ++j) add_scaled(stages_[i], kMethod.earlier[i][j], stages_[j]);
    resolvent.solve(stages_[i].data());
    space_.model.work.add(resolvent.cost + 8 * space_.nodes());
  }
  each_point(space_, [&](int q, int node) {
    state[q] = space_.fate[q] == Fate::kFree ? stages_[last][node] : payoff.paid[q];
  });
}

Vector Sweep::backward(const Schedule& schedule, Payoff& payoff, bool in_order,
                       const Observer& observe) {
  Vector state = payoff.terminal;
  run(
      schedule, in_order, state,
      [&](const Step& step, double mix, Vector& own) { step_backward(step, mix, own, payoff); },
      observe);
  return state;
}

}  // namespace mcerror::grid

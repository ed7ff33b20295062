#include "grid/schedule.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "grid/breaks.h"

namespace mcerror::grid {

namespace {

constexpr int kFewestSteps = 4;            // up to each horizon
constexpr std::size_t kMostHorizons = 24;  // that get a step's end each
constexpr double kMostSteps = 1e6;

bool is_among(const Vector& points, double t) {
  const auto above = std::lower_bound(points.begin(), points.end(), t * (1 - 1e-12));
  return above != points.end() && *above <= t * (1 + 1e-12);
}

// The trapezoid rule in the normal score of the mixing variable.
void add_mixing(Model& model, int level, Schedule& schedule) {
  schedule.mixes = schedule.probabilities = {1};
  if (model.mixing.empty()) return;
  const double spacing = 1.6 * std::pow(2, -0.5 * level);
  const auto reach = static_cast<int>(std::min(5.5 + 0.5 * level, 8.0) / spacing);
  Vector scores;
  schedule.probabilities.clear();
  for (int k = -reach; k <= reach; ++k) {
    scores.push_back(k * spacing);
    schedule.probabilities.push_back(std::exp(-scores.back() * scores.back() / 2));
  }
  const double total =
      std::accumulate(schedule.probabilities.begin(), schedule.probabilities.end(), 0.0);
  for (double& probability : schedule.probabilities) probability /= total;
  schedule.mixes = model.mixing.map({kMark, scores.data(), scores.size()}, model.numbers);
}

// About the soonest time at which many paths stop.
double time_to_stop(Model& model) {
  double soonest = HUGE_VAL;
  const double start = model.question.terms.front().start;
  for (const double barrier : model.barriers) {
    const double gap = std::abs(barrier - start);
    const Local local = model.survey(start, gap);
    const double speed = std::max(-local.carry[0], local.carry[1]) + local.jump_speed;
    if (gap > 0) soonest = std::min(soonest, 1 / (local.variance / (gap * gap) + speed / gap));
  }
  return soonest;
}

Stencil interpolation(const std::vector<Step>& steps, double horizon) {
  const auto after = std::lower_bound(steps.begin(), steps.end(), horizon * (1 - 1e-12),
                                      [](const Step& step, double t) { return step.to < t; });
  const auto index = static_cast<int>(after - steps.begin());
  if (after->to <= horizon * (1 + 1e-12)) return {index, {1}};
  Stencil stencil{std::clamp(index - kStencil / 2, 0, static_cast<int>(steps.size()) - kStencil),
                  Vector(kStencil, 1)};
  const Step* used = &steps[stencil.first];
  for (int i = 0; i < kStencil; ++i) {
    for (int j = 0; j < kStencil; ++j) {
      if (j != i) stencil.weights[i] *= (horizon - used[j].to) / (used[i].to - used[j].to);
    }
  }
  return stencil;
}

}  // namespace

Schedule make_schedule(Model& model, const Vector& horizons, int level) {
  Schedule schedule;
  add_mixing(model, level, schedule);
  const double last = horizons.back();
  if (!std::isfinite(last)) {
    if (!model.mixing.empty()) throw Unresolved("an infinite horizon needs Poisson counts");
    schedule.steps = {{0, last, last, false, true}};
    schedule.stencils = {{0, {1}}};
    return schedule;
  }
  Vector renewals;
  if (!model.mixing.empty() && last > kMostSteps / 100)
    throw Unresolved("it needs too many time steps");
  for (int year = 1; !model.mixing.empty() && year < last; ++year) renewals.push_back(year);
  Vector knots = renewals;
  for (const Vector* more :
       std::array<const Vector*, 2>{&model.time_breaks, &model.question.dates}) {
    std::copy_if(more->begin(), more->end(), std::back_inserter(knots),
                 [&](double t) { return t > 0 && t < last; });
  }

  // Steps grow with the time. They start small if early horizons are read between them, or if what
  // is paid changes in time and paths stop early.
  const bool interpolates =
      knots.empty() && model.question.dates.empty() && horizons.size() > kMostHorizons;
  double finest = horizons.front();
  if (interpolates) finest /= 2;
  if (model.payoff_varies || model.motion_varies)
    finest = std::min(finest, std::max(4 * time_to_stop(model), 1e-9 * last));
  const double graded = interpolates ? last : horizons.front();
  for (int k = 1; std::ldexp(graded, 1 - k) > finest; ++k) knots.push_back(std::ldexp(graded, -k));
  knots.insert(knots.end(), interpolates ? horizons.end() - 1 : horizons.begin(), horizons.end());
  merge_points(knots, 0);

  double from = 0;
  for (const double to : knots) {
    const double share = (to - from) / std::max(to, finest) * (interpolates ? 2 : 1);
    // The offset keeps round numbers away from where the count changes, for the gradient's sake.
    const double count = std::ldexp(std::max(std::ceil(kFewestSteps * share - 0.137), 1.0), level);
    if (static_cast<double>(schedule.steps.size()) + count > kMostSteps)
      throw Unresolved("it needs too many time steps");
    const double length = (to - from) / count;
    for (int k = 0; k < count; ++k)
      schedule.steps.push_back({from + k * length, from + (k + 1) * length, length, false, false});
    Step& step = schedule.steps.back();
    step = {step.from, to, length, is_among(model.question.dates, to), is_among(renewals, to)};
    from = to;
  }
  schedule.steps.back().renews = true;
  for (const double horizon : horizons)
    schedule.stencils.push_back(interpolation(schedule.steps, horizon));
  return schedule;
}

}  // namespace mcerror::grid

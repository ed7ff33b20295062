#include "grid/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "grid/breaks.h"

namespace mcerror::grid {

namespace {

constexpr std::size_t kMostTimeBreaks = 20000;
constexpr std::size_t kMostSampledTimes = 24;

void append(Vector& to, const Vector& more) { to.insert(to.end(), more.begin(), more.end()); }

// Fine within a few units of `centre`, and geometric beyond and towards 0.
Vector search_grid(double centre, double unit) {
  Vector grid{0, centre};
  for (const double sign : {-1.0, 1.0}) {
    for (int k = 1; k <= 48; ++k) grid.push_back(centre + sign * unit * std::sinh(k / 15.7));
    for (int k = 2; k <= 25; ++k) grid.push_back(centre + sign * unit * std::ldexp(1.1, 2 * k));
    for (int k = 0; k <= 10; ++k) grid.push_back(sign * unit * std::ldexp(0.9, -4 * k));
  }
  merge_points(grid, 0);
  return grid;
}

}  // namespace

void Work::add(double operations) {
  done_ += operations;
  if (!(done_ < 3 * limit_)) throw Unresolved("it needs too fine a grid");
  if (done_ - paused_ > 1e8) {
    paused_ = done_;
    context_.pause(done_ / (3 * limit_));
  }
}

Model::Model(const Context& context, const Equation& equation, const Question& asked)
    : question(asked),
      numbers(asked.payoffs.front()),
      work(context, asked.terms.size()),
      motion(context.kernels, equation, equation.motion),
      stop(context.kernels, equation, equation.stop),
      terminal(context.kernels, equation, equation.terminal),
      paid(context.kernels, equation, equation.paid),
      running(context.kernels, equation, equation.running),
      start_density(context.kernels, equation, equation.spread),
      mixing(context.kernels, equation, equation.mixing),
      shortest(HUGE_VAL),
      motion_varies(motion.reads(kTime)),
      payoff_varies(paid.reads(kTime) || running.reads(kTime)),
      switches_(context.kernels, equation, equation.switches),
      payoff_switches_(context.kernels, equation, equation.payoff_switches),
      landmarks_(context.kernels, equation, equation.landmarks) {
  for (const Term& term : asked.terms) {
    longest = std::max(longest, term.horizon);
    shortest = std::min(shortest, term.horizon);
  }
  sources.reserve(equation.sources.size());
  for (const SourceFormulas& formulas : equation.sources) {
    sources.emplace_back(context.kernels, equation, formulas, numbers,
                         std::isfinite(longest) ? longest : 1);
    motion_varies = motion_varies || sources.back().effect.reads(kTime);
  }
  times = {0};
  shares = {1};
  if (!motion_varies && !payoff_varies) return;
  if (!std::isfinite(longest))
    throw Unresolved("an infinite horizon needs a model that is constant in time");
  Formula in_time(context.kernels, equation, equation.time_switches);
  for (const Vector& payoff : asked.payoffs) {
    append(time_breaks,
           breaks_between(in_time.along(kTime, payoff), in_time.size(), 0, 0, longest));
    merge_points(time_breaks, longest);
    if (time_breaks.size() > kMostTimeBreaks) throw Unresolved("it changes too often in time");
    work.add(1e4 * static_cast<double>(1 + time_breaks.size()));
  }
  if (!motion_varies) return;
  sample_times();
}

// One time in each stretch between breaks, or in some of them if they are many.
void Model::sample_times() {
  Vector cuts = time_breaks;
  for (const double share : {0.0, 0.03, 0.29, 0.53, 0.77, 1.0}) cuts.push_back(share * longest);
  merge_points(cuts, longest);
  times.clear();
  shares.clear();
  const std::size_t stride = cuts.size() / kMostSampledTimes | 1U;
  for (std::size_t k = 1; k < cuts.size(); k += stride) {
    times.push_back((cuts[k - 1] + cuts[k]) / 2);
    shares.push_back(cuts[k] - cuts[k - 1]);
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
}

Local Model::survey(double x, double clip) {
  Local local{{HUGE_VAL, -HUGE_VAL}};
  for (std::size_t i = 0; i < times.size(); ++i) {
    const Vector values = motion.at(x, times[i], numbers);
    for (std::size_t k = 0; k < sources.size(); ++k) {
      add_jumps(local, sources[k], x, times[i], shares[i] * values[3 + k], clip);
    }
    local.drift = {std::min(local.drift[0], values[0]), std::max(local.drift[1], values[0])};
    local.carry[values[0] > 0 ? 1 : 0] += shares[i] * values[0];
    local.variance += shares[i] * values[1] * values[1];
  }
  local.is_defined =
      std::isfinite(local.carry[0] + local.carry[1] + local.variance + local.jump_speed);
  if (local.drift[0] > 0) local.carry[0] = local.drift[0];
  if (local.drift[1] < 0) local.carry[1] = local.drift[1];
  return local;
}

void Model::add_jumps(Local& local, Source& source, double x, double t, double rate, double clip) {
  const MarkRule& rule = source.coarse;
  const Vector moves = source.moves(x, t, rule.z);
  const std::size_t size = rule.degree + 1;
  const double exposure = std::isfinite(longest) ? longest * rate : 1;
  work.add(40.0 * static_cast<double>(moves.size()));
  for (std::size_t i = 0; i < moves.size(); ++i) {
    const double weight = rate * rule.weights[i];
    if (weight == 0 || moves[i] == 0) continue;
    const double move = std::clamp(moves[i], -clip, clip);
    const std::size_t first = i - i % size;
    const int side = move > 0 ? 1 : 0;
    local.rate += weight;
    if (moves[first] != moves[first + size - 1]) local.smooth_rate += weight;
    local.jump_drift += weight * (source.is_density ? move - moves[i] : move);
    local.jump_speed += weight * std::abs(source.is_density ? move * move / clip : move);
    local.jump_variance += weight * move * move;
    local.longest[side] = std::max(local.longest[side], std::abs(moves[i]));
    if (exposure * rule.weights[i] > 1e-7)
      local.reach[side] = std::max(local.reach[side], std::abs(moves[i]));
  }
}

double Model::spread(double x, double time) {
  // A heavy tail has no variance, so jumps count up to a length that is found by iteration. It
  // starts from the jumps that come about once.
  double size = 0;
  for (Source& source : sources) {
    const MarkRule& rule = source.coarse;
    const Vector moves = source.moves(x, times.front(), rule.z);
    double total = 0;
    double logs = 0;
    for (std::size_t i = moves.size(); i-- > 0 && total < 1;) {
      if (moves[i] == 0 || !std::isfinite(moves[i])) continue;
      total += rule.weights[i];
      logs += rule.weights[i] * std::log(std::abs(moves[i]));
    }
    if (total > 0) size = std::max(size, std::exp(logs / total));
  }
  const double jump = size;
  for (int round = 0; round < (has_jumps() ? 3 : 1); ++round) {
    const Local here = survey(x, 3 * size + 1e-300);
    const double variance = here.variance + here.jump_variance;
    const double speed = std::max(std::abs(here.carry[0] + here.jump_drift),
                                  std::abs(here.carry[1] + here.jump_drift));
    // With no horizon, the time in which the drift overtakes the noise.
    double span = std::isfinite(time) ? time : variance / (speed * speed);
    if (!std::isfinite(span)) span = 1;
    const auto moved = [&] { return std::max(std::sqrt(variance * span), speed * span / 8); };
    // The coefficients change as the state moves, and mean reversion ends the spreading.
    const double step = 1e-3 * std::min(moved(), x == 0 ? HUGE_VAL : std::abs(x));
    const Vector now = motion.at(x, times.front(), numbers);
    const Vector next = motion.at(x + step, times.front(), numbers);
    const double change =
        std::abs(next[0] - now[0]) / step + std::pow((next[1] - now[1]) / step, 2);
    if (change > 0 && variance > 0) span = std::min(span, 1 / change);
    size = moved();
    if (here.variance == 0) size = std::max(size, jump);
    if (!here.is_defined) return NAN;
  }
  return size;
}

bool Model::stops_at_once(const Term& term) {
  const bool has_start = question.kind != Kind::kCapital && question.kind != Kind::kSpread;
  return has_start && (!is_dated() || question.dates.front() == 0) && stops_at(term.start);
}

Vector Model::roots(const Switches& switches, std::size_t count) const {
  Vector points;
  for (const Break& one : find_breaks(switches, count, search_)) points.push_back(one.at);
  merge_points(points, unit);
  return points;
}

Vector Model::kinks_of(const Vector& payoff) {
  work.add(4e3 * static_cast<double>(payoff_switches_.size()));
  return roots(payoff_switches_.along(kState, payoff), payoff_switches_.size());
}

const Vector& Model::kinks_of(int payoff) {
  const auto [place, is_new] = known_kinks_.try_emplace(payoff);
  if (is_new) place->second = kinks_of(question.payoffs[payoff]);
  return place->second;
}

Vector Model::landmarks() {
  Vector points;
  for (const Vector& payoff : question.payoffs) {
    append(points, roots(landmarks_.along(kState, payoff), landmarks_.size()));
  }
  merge_points(points, unit);
  return points;
}

void Model::check_poles(double low, double high) {
  if (question.kind != Kind::kMean && question.kind != Kind::kShortfall) return;
  for (int k = 0; k < static_cast<int>(question.payoffs.size()); ++k) {
    for (const double x : kinks_of(k)) {
      const double gap = nudge(x, unit);
      if (!(x > low && x < high) || (!is_dated() && stops_at(x - gap) && stops_at(x + gap)))
        continue;
      const Vector near{x - gap, x - 1e3 * gap, x + gap, x + 1e3 * gap};
      for (Formula* payoff : {&terminal, &running}) {
        const Vector seen = payoff->map(states(near, times.front()), question.payoffs[k]);
        for (std::size_t i = 0; i < seen.size(); i += 2) {
          if (std::abs(seen[i]) > 100 * std::abs(seen[i + 1]))
            throw Unresolved("the formula has a pole");
        }
      }
    }
  }
}

double Model::nudge(double x, double width) const {
  return std::min(1e-12 * std::max(std::abs(x), std::min(unit, 1e6 * width)), 1e-2 * width);
}

void Model::find_edges(double scale) {
  unit = scale;
  search_ = search_grid(question.terms.front().start, unit);
  breaks = roots(switches_.along(kState, numbers), switches_.size());
  const Vector at_zero = motion.at(0, times.front(), numbers);
  const double centre = question.terms.front().start;
  const bool diffuses = motion.at(centre + unit, times.front(), numbers)[1] != 0;
  if (!std::isfinite(at_zero[0] + at_zero[1]) || (diffuses && at_zero[1] == 0)) breaks.push_back(0);
  for (const double x : breaks) {
    const double gap = nudge(x, unit);
    if (stops_at(x - gap) != stops_at(x + gap)) barriers.push_back(x);
  }
  merge_points(barriers, unit);
  // The solution kinks at the states from which an atom or an end of the law lands on a barrier.
  for (Source& source : sources) {
    if (is_dated() || source.effect.reads(kTime)) continue;
    for (const double barrier : barriers) {
      for (const double z : source.special) {
        const auto gap = [&](const double* x, std::size_t count, double* out) {
          source.effect.map({kState, x, count, 0, 0, z}, numbers, out);
          for (std::size_t i = 0; i < count; ++i) out[i] += x[i] - barrier;
        };
        for (const double x : roots(gap, 1)) {
          if (!stops_at(x) && std::abs(x - barrier) > 1e-6 * unit) breaks.push_back(x);
        }
      }
    }
  }
  merge_points(breaks, unit);
  for (int k = 0; k < static_cast<int>(question.payoffs.size()); ++k) append(kinks, kinks_of(k));
  merge_points(kinks, unit);
  const auto is_break = [&](double x) {
    return std::any_of(breaks.begin(), breaks.end(),
                       [&](double y) { return std::abs(x - y) < nudge(x, unit) / 4; });
  };
  kinks.erase(std::remove_if(kinks.begin(), kinks.end(), is_break), kinks.end());
}

}  // namespace mcerror::grid

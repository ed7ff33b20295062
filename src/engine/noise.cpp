#include "engine/noise.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>
#include <utility>

#include "random/sobol.h"

namespace mcerror {
namespace {

constexpr int kMostKnots = 32;
constexpr int kBridgeDimensions = kSobolDimensions / 2;

// Halves the gap with the most steps each time, so that the first coordinates carry most of the
// variance. A grid is finest where the functional is decided, and so then are the knots.
std::vector<NoisePlan::Knot> place_knots(const std::vector<double>& times, int count) {
  const int last = static_cast<int>(times.size()) - 1;
  std::vector<NoisePlan::Knot> knots = {{0, 0, 0, 0, 0}, {last, 0, 0, 0, std::sqrt(times[last])}};
  std::priority_queue<std::tuple<int, int, int>> gaps;
  const auto offer = [&](int left, int right) {
    const int from = knots[left].middle;
    const int to = knots[right].middle;
    if (to - from > 1) gaps.emplace(to - from, left, right);
  };
  offer(0, 1);
  while (!gaps.empty() && static_cast<int>(knots.size()) <= count) {
    const auto [steps, left, right] = gaps.top();
    gaps.pop();
    const int middle = knots[left].middle + (steps + 1) / 2;
    const double start = times[knots[left].middle];
    const double length = times[knots[right].middle] - start;
    const double share = (times[middle] - start) / length;
    knots.push_back({middle, left, right, share, std::sqrt(length * share * (1 - share))});
    offer(left, static_cast<int>(knots.size()) - 1);
    offer(static_cast<int>(knots.size()) - 1, right);
  }
  return knots;
}

}  // namespace

NoisePlan::NoisePlan(std::vector<double> step_lengths, int motion_count, bool sobol,
                     int event_draws, std::uint64_t key)
    : steps(std::move(step_lengths)), motions(motion_count), seed(derive_seed(key, 0)) {
  if (!sobol) return;
  event_dimensions = std::min(event_draws, kSobolDimensions - kBridgeDimensions);
  scrambles.resize(std::size_t{kSobolDimensions} * kGroups);
  for (std::size_t k = 0; k < scrambles.size(); ++k) {
    scrambles[k] = static_cast<std::uint32_t>(derive_seed(derive_seed(key, 1), k));
  }
  if (steps.empty() || motions == 0 || motions > kBridgeDimensions) return;
  times.resize(steps.size() + 1);
  std::partial_sum(steps.begin(), steps.end(), times.begin() + 1);
  knots = place_knots(
      times, std::min(event_draws > 0 ? kMostKnots / 2 : kMostKnots, kBridgeDimensions / motions));
  by_time.resize(knots.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  std::sort(by_time.begin(), by_time.end(),
            [&](int a, int b) { return knots[a].middle < knots[b].middle; });
}

Noise::Noise(const Kernels& kernels, const NoisePlan& plan, int width)
    : kernels_(kernels),
      plan_(plan),
      knots_(plan.knots.size() * plan.motions, width),
      remaining_(plan.motions, width),
      points_(std::size_t{kLanes} * plan.event_dimensions),
      spare_(1, width) {}

double* Noise::knot_values(int knot, int motion) { return knots_[knot * plan_.motions + motion]; }

void Noise::start(std::int64_t first, int lanes, double* keys) {
  stream_ = Stream(derive_seed(plan_.seed, first / kNarrowBlock));
  lanes_ = lanes;
  step_ = 0;
  segment_ = 0;
  kernels_.keys(stream_, keys, lanes);
  draw_points(first);
}

// Early dimensions are the best balanced, so the bridge and the jumps take them in turn.
void Noise::draw_points(std::int64_t first) {
  int dimension = 0;
  const auto next_coordinate = [&](double* out) {
    std::array<std::uint32_t, kLanes / kGroups> points{};
    for (int i = 0; i < lanes_ / kGroups; ++i) {
      points[i] = reversed_sobol(dimension, static_cast<std::uint32_t>(first / kGroups + i));
    }
    kernels_.sobol(points.data(), &plan_.scrambles[std::size_t{kGroups} * dimension++], out,
                   lanes_);
  };
  int drawn = 0;
  const auto events_up_to = [&](int count) {
    for (; drawn < std::min(count, plan_.event_dimensions); ++drawn)
      next_coordinate(&points_[std::size_t{kLanes} * drawn]);
  };
  for (int k = 1; k < static_cast<int>(plan_.knots.size()); ++k) {
    const NoisePlan::Knot& knot = plan_.knots[k];
    for (int motion = 0; motion < plan_.motions; ++motion) {
      double* out = knot_values(k, motion);
      next_coordinate(out);
      kernels_.to_normals(out, lanes_);
      kernels_.combine(knot.sd, out, knot.right_share, knot_values(knot.right, motion), out,
                       lanes_);
      kernels_.combine(1, out, 1 - knot.right_share, knot_values(knot.left, motion), out, lanes_);
    }
    events_up_to(4 * k);
  }
  events_up_to(plan_.event_dimensions);
}

void Noise::draw_step(int motion, double* out) {
  const double length = plan_.steps[step_];
  if (plan_.knots.empty()) {
    kernels_.normals(stream_, std::sqrt(length), out, lanes_);
    return;
  }
  const int from = plan_.by_time[segment_];
  const int to = plan_.by_time[segment_ + 1];
  const int end = plan_.knots[to].middle;
  const bool is_last = step_ + 1 == end;
  double* remaining = remaining_[motion];
  if (step_ == plan_.knots[from].middle) {
    kernels_.combine(1, knot_values(to, motion), -1, knot_values(from, motion), remaining, lanes_);
  }
  if (is_last) {
    std::copy_n(remaining, lanes_, out);
    return;
  }
  const double share = std::min(length / (plan_.times[end] - plan_.times[step_]), 1.0);
  kernels_.normals(stream_, std::sqrt(length * (1 - share)), out, lanes_);
  kernels_.combine(1, out, share, remaining, out, lanes_);
  kernels_.combine(1, remaining, -1, out, remaining, lanes_);
}

void Noise::advance(int span, Registers& registers) {
  for (int k = 0; k < span; ++k) {
    for (int motion = 0; motion < plan_.motions; ++motion) {
      double* total = registers[1 + motion];
      draw_step(motion, k == 0 ? total : spare_[0]);
      if (k > 0) kernels_.combine(1, total, 1, spare_[0], total, lanes_);
    }
    ++step_;
    if (!plan_.knots.empty() && step_ == plan_.knots[plan_.by_time[segment_ + 1]].middle) {
      ++segment_;
    }
  }
}

}  // namespace mcerror

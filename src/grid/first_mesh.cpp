// The first mesh, from rough figures of the motion.

#include <algorithm>
#include <cmath>

#include "grid/breaks.h"
#include "grid/mesh.h"

namespace mcerror::grid {

namespace {

// These set only where refinement starts from. The error estimate does not rest on them.
constexpr double kCoreGrowth = 0.6;  // of an element's width with its distance from a feature
constexpr double kUnlikely = 20;     // the action beyond which the mesh ends
constexpr double kImpossible = 750;  // and beyond which probabilities underflow

constexpr std::size_t kMostFirstEdges = 1000;

// A point near which elements have this width.
struct Feature {
  double x;
  double width;
};

// About minus the log-probability of getting along a stretch of the state in time: the least action
// of Freidlin and Wentzell, bounded below through a few values of the energy.
class Action {
 public:
  explicit Action(double horizon) : horizon_(horizon) {}

  void add(double width, double drift, double variance) {
    for (std::size_t k = 0; k < kEnergies.size(); ++k) {
      const double energy = kEnergies[k] / horizon_;
      const double speed = std::sqrt(drift * drift + 2 * energy * variance);
      if (drift > 0) {
        sums_[k] += width * 2 * energy / (speed + drift);
      } else {
        sums_[k] += variance > 0 ? width * (speed - drift) / variance : HUGE_VAL;
      }
    }
  }

  [[nodiscard]] double value() const {
    double most = 0;
    for (std::size_t k = 0; k < kEnergies.size(); ++k) {
      most = std::max(most, sums_[k] - (std::isfinite(horizon_) ? kEnergies[k] : 0));
    }
    return most;
  }

 private:
  static constexpr std::array<double, 6> kEnergies{0, 4, 20, 100, 1000, 1e5};
  double horizon_;
  std::array<double, kEnergies.size()> sums_{};
};

// Lays edges from the lowest start in one direction. Positions are multiplied by `sign`, so that
// they always rise.
class March {
 public:
  March(Model& model, const std::vector<Feature>& features, const Vector& starts,
        const Vector& stops, int side)
      : model_(model),
        features_(features),
        side_(side),
        sign_(2 * side - 1),
        x_(sign_ * starts.front()),
        origin_(x_),
        last_start_(side == 0 ? x_ : starts.back()),
        action_(model.longest) {
    for (const double stop : stops) {
      if (sign_ * stop >= x_) stops_.push_back(sign_ * stop);
    }
    std::sort(stops_.begin(), stops_.end());
    end_ = {true, sign_ * x_, sign_ * HUGE_VAL};
  }

  End run(Vector& edges) {
    pass_feature();
    while (edges.size() < kMostFirstEdges) {
      const bool is_at_stop = next_ < stops_.size() && stops_[next_] == x_;
      if (is_at_stop) {
        ++next_;
        if (x_ >= last_start_ && ends_here(edges)) return {false, sign_ * x_, sign_ * x_};
        pass_feature();
      }
      const bool is_last = is_far_enough();
      const double from = x_;
      if (!step()) return end_;
      end_.inner = sign_ * from;
      edges.push_back(sign_ * x_);
      if (is_last && !(next_ < stops_.size() && stops_[next_] == x_)) return end_;
    }
    throw Unresolved("it has too many kinks");
  }

 private:
  Local survey(double x, double clip) { return model_.survey(sign_ * x, clip); }
  double outward(const Local& local) const { return sign_ * local.drift[side_]; }
  bool is_dead(double x) { return !model_.is_dated() && model_.stops_at(sign_ * x); }
  double beyond(double x) const { return x + model_.nudge(x, model_.unit); }
  double before(double x) const { return x - model_.nudge(x, model_.unit); }

  // The mesh must reach well past each start, break and landmark that the process can get to.
  void pass_feature() {
    if (x_ <= last_start_) action_ = Action(model_.longest);
    needed_ = action_.value() + kUnlikely;
    const double live = is_dead(beyond(x_)) ? before(x_) : beyond(x_);
    if (is_dead(live)) return;
    const double reach = std::min(survey(live, model_.unit).reach[side_], 1e9 * model_.unit);
    reach_ = std::max(reach_, x_ + reach);
  }

  // Whether the process cannot pass `wall`, seen from `from`.
  bool is_wall(double wall, double from) {
    if (is_dead(before(wall)) || !is_degenerate(model_, sign_ * wall, sign_ * from)) return false;
    const Local near = survey(before(wall), model_.unit);
    const Local far = survey((wall + from) / 2, model_.unit);
    const double speed = std::max(std::abs(far.drift[0]), std::abs(far.drift[1]));
    return outward(near) <= 1e-9 * speed && far.longest[side_] <= (wall - from) / 2 * (1 + 1e-9) &&
           near.longest[side_] <= 1e-9 * (wall - from);
  }

  // At a barrier that nothing of interest lies beyond, or at a wall.
  bool ends_here(Vector& edges) {
    if (is_wall(x_, x_ - (width_ > 0 ? width_ : model_.unit / 16))) return true;
    if (!is_dead(beyond(x_))) return false;
    if (!model_.has_jumps()) return true;
    const bool is_last = std::none_of(model_.barriers.begin(), model_.barriers.end(),
                                      [&](double x) { return sign_ * x > x_; });
    if (!is_last || model_.paid.reads(kState)) return false;
    x_ += std::max(width_, model_.unit);
    edges.push_back(sign_ * x_);
    return true;
  }

  bool is_far_enough() {
    if (x_ < last_start_) return false;
    if (x_ - origin_ > (std::isfinite(model_.longest) ? 1e-2 * kFarthest : 1e4) * model_.unit)
      return true;
    const bool is_ahead = next_ < stops_.size() && !is_limit_;
    if (is_ahead && (model_.has_jumps() || action_.value() < kImpossible)) return false;
    return x_ >= reach_ && x_ > last_start_ && (action_.value() >= needed_ || is_dead(beyond(x_)));
  }

  double wanted_width() const {
    const double growth = action_.value() > needed_ - kUnlikely / 4 ? kTailGrowth : kCoreGrowth;
    double width = HUGE_VAL;
    for (const Feature& feature : features_) {
      const double ahead = sign_ * feature.x - x_;
      width = std::min(width, ahead > 0 ? (feature.width + growth * ahead) / (1 + growth)
                                        : feature.width - growth * ahead);
    }
    // Where nothing has ended the mesh within many units, the tail is heavy.
    return x_ - origin_ > 30 * model_.unit && x_ > last_start_
               ? std::max(width, std::min(3 * width_, 3 * (x_ - origin_)))
               : width;
  }

  // A wall that the process never reaches, or the edge of the model's domain, is neared
  // geometrically. The diffusion can reach a wall if its variance falls more slowly than a square.
  bool is_only_neared(double stop) {
    if (stop < last_start_ || is_dead(before(stop))) return false;
    if (!is_wall(stop, x_)) return !is_dead(beyond(stop)) && !survey(beyond(stop), 1).is_defined;
    const double gap = 1e-4 * (stop - x_);
    const double variance = survey(stop - gap, 1).variance;
    return variance > 0 && survey(stop - 2 * gap, 1).variance > 3.99 * variance;
  }

  bool step() {
    double width = wanted_width();
    double target = x_ + width;
    is_limit_ = false;
    if (next_ < stops_.size()) {
      const double stop = stops_[next_];
      const double gap = stop - x_;
      if (is_only_neared(stop)) {
        is_limit_ = true;
        end_.limit = sign_ * stop;
        if (gap < 1e-11 * std::max(std::abs(stop), model_.unit)) return false;
        const bool is_core = action_.value() < needed_ - kUnlikely / 2;
        target = x_ + std::min(width, (is_core ? 0.6 : 0.8) * gap);
      } else if (gap < 2.4 * width) {
        target = gap < 1.3 * width ? stop : x_ + gap / 2;
      }
    }
    if (!(target > x_) || !std::isfinite(target))
      throw Unresolved("the state has no scale that a grid can resolve");
    width_ = target - x_;
    if (!is_dead(x_ + width_ / 2)) add_action();
    x_ = target;
    if (x_ - width_ < last_start_) pass_feature();
    return true;
  }

  void add_action() {
    const Local local = survey(x_ + width_ / 2, x_ + width_ - origin_);
    if (!local.is_defined) throw Unresolved("the model is not defined at states that it may reach");
    double drift = sign_ * (local.carry[side_] + local.jump_drift);
    // Where the start is sought, or has no end, the way back counts as much as the way out.
    const Kind kind = model_.question.kind;
    if (kind == Kind::kCapital || kind == Kind::kSpread) drift = std::abs(drift);
    if (!std::isfinite(model_.longest)) drift = -std::abs(drift);
    const bool is_barred = local.variance == 0 && local.longest[side_] == 0 && outward(local) <= 0;
    const bool has_start = kind != Kind::kCapital && kind != Kind::kSpread;
    if (is_barred && has_start) {
      action_.add(width_, 0, 0);
    } else {
      action_.add(width_, drift, local.variance + local.jump_variance);
    }
  }

  Model& model_;
  const std::vector<Feature>& features_;
  int side_;
  double sign_;
  double x_;
  double origin_;
  double last_start_;
  Action action_;
  Vector stops_;
  std::size_t next_ = 0;
  double width_ = 0;
  double needed_ = 0;
  double reach_ = -HUGE_VAL;
  bool is_limit_ = false;  // whether the next stop is never reached
  End end_;
};

// The width of elements beside a start or a kink, from the side on which the process lives.
double width_near(Model& model, double x, double time, bool is_barrier) {
  const double gap = model.nudge(x, model.unit);
  const double live = model.stops_at(x + gap) && !model.is_dated() ? x - gap : x + gap;
  double width = 1.5 * model.spread(live, time);
  if (is_barrier && width > 0) {
    // A layer at the barrier is as wide as the diffusion holds out against the drift, or as a jump.
    const Local local = model.survey(live, width);
    const double drift = std::max(std::abs(local.carry[0]), std::abs(local.carry[1]));
    double layer = local.variance > 0 ? 2 * local.variance / drift : HUGE_VAL;
    if (local.jump_variance > local.variance)
      layer = std::min(layer, 2 * local.jump_speed / local.rate);
    width = std::min(width, std::max(layer, width / 128));
  }
  // Where the motion dies away, as at a wall, its scale says nothing.
  return width > 1e-5 * model.unit || time < model.longest * 1e-8 ? width : HUGE_VAL;
}

}  // namespace

Mesh first_mesh(Model& model) {
  Vector starts;
  for (const Term& term : model.question.terms) {
    if (!model.stops_at_once(term)) starts.push_back(term.start);
  }
  if (starts.empty()) starts.push_back(model.question.terms.front().start);
  merge_points(starts, 0);
  Mesh mesh;
  mesh.unit = std::max(model.spread(starts.front(), model.longest),
                       model.spread(starts.back(), model.longest));
  if (!(mesh.unit > 1e-9 * std::abs(starts.front())) || !std::isfinite(mesh.unit)) {
    throw Unresolved("the state has no scale that a grid can resolve");
  }
  model.find_edges(mesh.unit);

  mesh.landmarks = model.landmarks();
  Vector soft = mesh.landmarks;
  const auto is_needless = [&](double x) {
    const bool is_kink = !model.kinks.empty() && std::abs(model.kinks[nearest(model.kinks, x)] -
                                                          x) <= model.nudge(x, mesh.unit);
    return is_kink || std::abs(x - starts.front()) > 1e8 * mesh.unit;
  };
  soft.erase(std::remove_if(soft.begin(), soft.end(), is_needless), soft.end());
  if (soft.empty()) mesh.landmarks.clear();
  // Many kinks are not given edges. Their payoffs are projected on the mesh instead.
  if (model.kinks.size() <= (model.has_jumps() ? 8U : 24U)) {
    mesh.kinks = model.kinks;
  } else {
    const double margin = 1e-3 * (model.kinks[1] - model.kinks[0]);
    soft.push_back(model.kinks.front() + margin);
    soft.push_back(model.kinks.back() - margin);
  }
  Vector stops = model.breaks;
  stops.insert(stops.end(), mesh.kinks.begin(), mesh.kinks.end());
  std::sort(stops.begin(), stops.end());

  double time = model.shortest;
  for (std::size_t k = 1; k < model.question.dates.size(); ++k) {
    time = std::min(time, 4 * (model.question.dates[k] - model.question.dates[k - 1]));
  }
  std::vector<Feature> features;
  for (const double x : stops) {
    const bool is_barrier = std::binary_search(model.barriers.begin(), model.barriers.end(), x);
    features.push_back({x, width_near(model, x, is_barrier ? time : model.shortest, is_barrier)});
  }
  for (std::size_t k = 0; k < starts.size(); k += 1 + starts.size() / 32) {
    features.push_back({starts[k], std::min(width_near(model, starts[k], model.shortest, false),
                                            1.5 * mesh.unit)});
  }

  const auto gap_to_stop = [&](double x) {
    return stops.empty() ? HUGE_VAL : std::abs(stops[nearest(stops, x)] - x);
  };
  for (const double x : soft) {
    if (gap_to_stop(x) > 100 * model.nudge(x, mesh.unit))
      stops.insert(std::lower_bound(stops.begin(), stops.end(), x), x);
  }
  // The march begins on the lowest start, or on a stop that is the same but for rounding.
  if (gap_to_stop(starts.front()) < model.nudge(starts.front(), mesh.unit)) {
    starts.front() = stops[nearest(stops, starts.front())];
  }
  Vector& edges = mesh.edges;
  edges = {starts.front()};
  mesh.ends[0] = March(model, features, starts, stops, 0).run(edges);
  std::reverse(edges.begin(), edges.end());
  const std::size_t first = edges.size() - 1;
  mesh.ends[1] = March(model, features, starts, stops, 1).run(edges);
  if (edges.size() < 2) throw Unresolved("the state has no scale that a grid can resolve");

  // The start needs no edge of its own where that would leave a sliver.
  if (first > 0 && first + 1 < edges.size() && gap_to_stop(edges[first]) > 0) {
    const auto [narrow, wide] =
        std::minmax({edges[first] - edges[first - 1], edges[first + 1] - edges[first]});
    const bool is_inner = edges[first] == mesh.ends[0].inner || edges[first] == mesh.ends[1].inner;
    if (narrow < wide / 8 && !is_inner)
      edges.erase(edges.begin() + static_cast<std::ptrdiff_t>(first));
  }
  mesh.breaks = model.breaks;
  return mesh;
}

}  // namespace mcerror::grid

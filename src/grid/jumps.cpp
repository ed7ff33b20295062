#include "grid/jumps.h"

#include <algorithm>
#include <boost/math/tools/roots.hpp>
#include <cmath>
#include <numeric>

namespace mcerror::grid {

namespace {

// A value at each Gauss node of one piece of a panel. Loops over it have a fixed length, so
// compilers vectorise them.
using Lanes = std::array<double, kPanelNodes>;

// The smallest jumps of a Levy density, up to this share of the element, count by their variance.
// That is exact for a quadratic, and the share falls with the degree so that errors show.
double smallest_share(int degree) { return 0.02 / (degree * degree * degree); }

// A function on a panel, by its coefficients in rising powers of the panel's coordinate.
class Curve {
 public:
  Curve(const Basis& basis, const double* values) : degree_(basis.degree) {
    for (int k = 0; k <= degree_; ++k) {
      powers_[k] =
          std::inner_product(values, values + basis.size, &basis.powers[k * basis.size], 0.0);
    }
  }

  [[nodiscard]] Lanes at(const Lanes& v) const {
    Lanes sum{};
    for (int k = degree_; k >= 0; --k) {
      const double power = powers_[k];
#pragma GCC unroll 8
      for (int i = 0; i < kPanelNodes; ++i) sum[i] = sum[i] * v[i] + power;
    }
    return sum;
  }

  void scale(double factor) {
    for (double& power : powers_) power *= factor;
  }

  // Where it takes the value `level`, which lies between its values at `low` and `high`.
  [[nodiscard]] double crossing(double level, double low, double high, double at_low,
                                double at_high) const {
    const auto gap = [&](double v) {
      double value = 0;
      double slope = 0;
      for (int k = degree_; k >= 0; --k) {
        slope = slope * v + value;
        value = value * v + powers_[k];
      }
      return std::make_pair(value - level, slope);
    };
    // The search is shifted from 0, where a relative tolerance would never be met.
    constexpr double kShift = 2;
    const auto shifted = [&](double v) { return gap(v - kShift); };
    const double guess =
        low + (high - low) * std::clamp((level - at_low) / (at_high - at_low), 0.0, 1.0);
    const auto [value, slope] = gap(guess);
    const double next = guess - value / slope;
    // Newton's method is safe where the curve is nearly straight, as it nearly always is.
    if (std::abs(slope * (high - low) / (at_high - at_low) - 1) < 0.2 && next > low &&
        next < high) {
      std::uintmax_t steps = 20;
      const double reach = (high - low) / 4;
      return boost::math::tools::newton_raphson_iterate(
                 shifted, next + kShift, low - reach + kShift, high + reach + kShift, 24, steps) -
             kShift;
    }
    const double first = gap(low).first;
    const double last = gap(high).first;
    if (!(first * last < 0)) return guess;
    return find_root([&](double v) { return shifted(v).first; }, low + kShift, high + kShift, first,
                     last, 44) -
           kShift;
  }

 private:
  int degree_;
  std::array<double, kMaxDegree + 1> powers_{};
};

// The moves and weights at the Gauss nodes of the part of a panel from `low` to `high`.
struct Piece {
  Piece(const Curve& move, const Curve& mass, double low, double high) {
    const Rule& rule = panel_rule();
    Lanes v{};
    for (int i = 0; i < kPanelNodes; ++i)
      v[i] = (low + high) / 2 + (high - low) / 2 * rule.nodes[i];
    moves = move.at(v);
    weights = mass.at(v);
    for (int i = 0; i < kPanelNodes; ++i) weights[i] *= (high - low) / 2 * rule.weights[i];
  }

  Lanes moves{};
  Lanes weights{};
};

struct Panel {
  Curve move;
  Piece whole;
  double least;
  double most;
  std::ptrdiff_t lowest;  // the nodes at which those are
  std::ptrdiff_t highest;
  bool is_tame;  // whether the polynomial can stand for the moves
};

// Gathers the moments, element by element, of where the jumps from one point land.
class Landing {
 public:
  Landing(const Space& space, bool is_density)
      : space_(space), is_density_(is_density), moments_(space.points()) {}

  void begin(int point) {
    point_ = point;
    x_ = space_.x[point];
    home_ = point / space_.basis.size;
    smallest_ = is_density_ ? smallest_share(space_.basis.degree) * space_.width(home_) : 0;
    drift_ = variance_ = 0;
    past_ = {};
    std::fill(moments_.begin(), moments_.end(), 0);
  }

  void add_atom(double move, double weight) {
    if (weight == 0) return;
    if (std::isnan(move)) throw Unresolved("a jump is not defined at states that it may reach");
    Lanes moves{};
    Lanes weights{};
    moves.fill(std::clamp(move, -1e300, 1e300));
    weights[0] = weight;
    if (std::abs(move) <= smallest_) return add_small(moves, weights);
    add(element_of(move), moves, weights);
  }

  // The panel is cut where the landing point crosses an edge, so that each piece is smooth.
  void add_panel(const Panel& panel, const Curve& mass, const Basis& basis, const double* moves) {
    if (std::max(-panel.least, panel.most) <= smallest_)
      return add_small(panel.whole.moves, panel.whole.weights);
    int e = element_of(moves[0]);
    if (holds(e, panel.least) && holds(e, panel.most))
      return add(e, panel.whole.moves, panel.whole.weights);
    double from = -1;
    for (int k = 1; k < basis.size; ++k) {
      while (!holds(e, moves[k])) {
        const bool rises = e < space_.elements && moves[k] >= space_.edges[e + 1] - x_;
        const double level = space_.edges[rises ? e + 1 : e] - x_;
        const double to = std::max(
            from,
            panel.move.crossing(level, basis.nodes[k - 1], basis.nodes[k], moves[k - 1], moves[k]));
        const Piece piece(panel.move, mass, from, to);
        add(e, piece.moves, piece.weights);
        from = to;
        e += rises ? 1 : -1;
      }
    }
    const Piece piece(panel.move, mass, from, 1);
    add(e, piece.moves, piece.weights);
  }

  void finish(JumpIntegral& integral) {
    const Basis& basis = space_.basis;
    double* row = &integral.matrix[static_cast<std::size_t>(point_) * space_.points()];
    for (int first = 0; first < space_.points(); first += basis.size) {
      if (moments_[first] == 0) continue;
      for (int k = 0; k < basis.size; ++k) {
        for (int i = 0; i < basis.size; ++i)
          row[first + i] += moments_[first + k] * basis.powers[k * basis.size + i];
      }
    }
    row[0] += past_[0];
    row[space_.points() - 1] += past_[1];
    row[point_] -= std::accumulate(row, row + space_.points(), 0.0);
    integral.drift[point_] = drift_;
    integral.variance[point_] = variance_;
  }

  std::size_t pieces = 0;

 private:
  [[nodiscard]] bool holds(int e, double move) const {
    return (e < 0 || move >= space_.edges[e] - x_) &&
           (e == space_.elements || move < space_.edges[e + 1] - x_);
  }

  int element_of(double move) {
    while (!holds(last_, move))
      last_ += last_ < space_.elements && move >= space_.edges[last_ + 1] - x_ ? 1 : -1;
    return last_;
  }

  void add_small(const Lanes& moves, const Lanes& weights) {
    for (int i = 0; i < kPanelNodes; ++i) variance_ += weights[i] * moves[i] * moves[i];
  }

  void add(int e, const Lanes& moves, Lanes weights) {
    ++pieces;
    if (is_density_) drift_ -= std::inner_product(moves.begin(), moves.end(), weights.begin(), 0.0);
    if (e < 0 || e == space_.elements) return add_past(e < 0 ? 0 : 1, moves, weights);
    const double offset = x_ - space_.edges[e];
    const double scale = 2 / space_.width(e);
    Lanes local{};
    for (int i = 0; i < kPanelNodes; ++i)
      local[i] = std::clamp((offset + moves[i]) * scale - 1, -1.0, 1.0);
    double* moments = &moments_[e * space_.basis.size];
    for (int k = 0; k < space_.basis.size; ++k) {
      moments[k] += ((weights[0] + weights[2]) + (weights[4] + weights[6])) +
                    ((weights[1] + weights[3]) + (weights[5] + weights[7]));
#pragma GCC unroll 8
      for (int i = 0; i < kPanelNodes; ++i) weights[i] *= local[i];
    }
  }

  // A jump past the mesh lands on its end. That is right in a stop that pays the same everywhere,
  // and at an open end its cost is measured. Past a wall there is no model.
  void add_past(int side, const Lanes& moves, const Lanes& weights) {
    const int last = side * (space_.elements - 1);
    const double excess = std::abs(x_ + moves[kPanelNodes / 2] - space_.edges[last + side]);
    const double weight = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (!space_.ends[side].is_open && space_.is_live[last] && weight > 0 &&
        excess > 1e-6 * std::max(space_.width(last), std::abs(moves[0]))) {
      throw Unresolved("a jump takes the state past the edge of its range");
    }
    past_[side] += weight;
  }

  const Space& space_;
  bool is_density_;
  Vector moments_;
  int point_ = 0;
  int home_ = 0;
  int last_ = 0;
  double x_ = 0;
  double smallest_ = 0;
  double drift_ = 0;
  double variance_ = 0;
  std::array<double, 2> past_{};
};

static_assert(kPanelNodes == 8, "Landing::add() sums eight lanes");

std::vector<Panel> panels_of(const Basis& basis, const Vector& moves,
                             const std::vector<Curve>& masses) {
  std::vector<Panel> panels;
  panels.reserve(masses.size());
  for (std::size_t k = 0; k < masses.size(); ++k) {
    const double* values = &moves[k * basis.size];
    const auto [least, most] = std::minmax_element(values, values + basis.size);
    const Curve move(basis, values);
    const bool is_tame =
        std::all_of(values, values + basis.size, [](double y) { return std::abs(y) < 1e100; });
    panels.push_back({move, Piece(move, masses[k], -1, 1), *least, *most, least - values,
                      most - values, is_tame});
  }
  return panels;
}

// Makes `panels` those of `moves`, if those are a multiple of `first`, whose panels are `known`. So
// it is with jumps in proportion to the state, and scaling is much cheaper than fitting again.
bool rescale(const Vector& first, const std::vector<Panel>& known, const Vector& moves,
             std::vector<Panel>& panels) {
  if (known.empty()) return false;
  const std::size_t middle = first.size() / 3;
  const double factor = moves[middle] / first[middle];
  if (!(factor > 0)) return false;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (!(std::abs(moves[i] - factor * first[i]) <= 1e-15 * std::abs(moves[i]))) return false;
  }
  panels = known;
  for (std::size_t k = 0, size = moves.size() / known.size(); k < known.size(); ++k) {
    Panel& panel = panels[k];
    panel.move.scale(factor);
    for (double& move : panel.whole.moves) move *= factor;
    panel.least = moves[k * size + panel.lowest];
    panel.most = moves[k * size + panel.highest];
  }
  return true;
}

}  // namespace

JumpIntegral jump_integral(const Space& space, Source& source, const MarkRule& rule, double t) {
  const auto count = static_cast<std::size_t>(space.points());
  JumpIntegral integral{Vector(count * count), Vector(count), Vector(count)};
  const Basis& basis = basis_of(std::max(rule.degree, 2));
  std::vector<Curve> masses;
  for (std::size_t k = 0; rule.degree > 0 && k < rule.z.size(); k += basis.size) {
    masses.emplace_back(basis, &rule.mass[k]);
  }
  Landing landing(space, source.is_density);
  Vector moves;
  std::vector<Panel> panels;
  Vector first_moves;
  std::vector<Panel> first_panels;
  for (int q = 0; q < space.points(); ++q) {
    if (space.fate[q] != Fate::kFree) continue;
    if (moves.empty() || source.effect.reads(kState)) {
      moves = source.moves(space.x[q], t, rule.z);
      if (!rescale(first_moves, first_panels, moves, panels)) {
        first_panels = panels = panels_of(basis, moves, masses);
        first_moves = moves;
      }
      space.model.work.add(20.0 * static_cast<double>(moves.size()));
    }
    landing.begin(q);
    for (std::size_t i = 0; rule.degree == 0 && i < moves.size(); ++i)
      landing.add_atom(moves[i], rule.weights[i]);
    for (std::size_t k = 0; k < panels.size(); ++k) {
      const std::size_t first = k * basis.size;
      if (panels[k].is_tame) {
        landing.add_panel(panels[k], masses[k], basis, &moves[first]);
      } else {
        for (std::size_t i = first; i < first + basis.size; ++i)
          landing.add_atom(moves[i], rule.weights[i]);
      }
    }
    landing.finish(integral);
  }
  space.model.work.add(300.0 * static_cast<double>(landing.pieces));
  return integral;
}

}  // namespace mcerror::grid

#include "grid/space.h"

#include <algorithm>
#include <cmath>

#include "grid/mesh.h"

namespace mcerror::grid {

Space::Space(Model& process, const Mesh& mesh, int degree, bool loses_ends)
    : model(process),
      basis(basis_of(degree)),
      edges(mesh.edges),
      ends(mesh.ends),
      elements(static_cast<int>(mesh.edges.size()) - 1) {
  Vector middles(elements);
  for (int e = 0; e < elements; ++e) {
    middles[e] = edges[e] + width(e) / 2;
    for (const double node : basis.nodes) x.push_back(middles[e] + node * width(e) / 2);
    x[e * basis.size] = edges[e] + model.nudge(edges[e], width(e));
    x.back() = edges[e + 1] - model.nudge(edges[e + 1], width(e));
  }
  const Vector stopping = model.stop.map(states(middles, 0), model.numbers);
  for (int e = 0; e < elements; ++e) {
    stops.push_back(!stopping.empty() && stopping[e] != 0);
    is_live.push_back(!stops[e] || model.is_dated());
    if (stops[e] && std::isnan(stopping[e]))
      throw Unresolved("the stop is not defined at states that it may reach");
    fate.insert(fate.end(), basis.size, is_live[e] ? Fate::kFree : Fate::kPaid);
  }
  payoff_x_ = x;
  rim.assign(points(), Rim::kNone);
  for (int e = 0; e < elements; ++e) {
    if (is_live[e] && (e == 0 || !is_live[e - 1])) close(e, 0, loses_ends);
    if (is_live[e] && (e == elements - 1 || !is_live[e + 1])) close(e, 1, loses_ends);
  }
  for (int q = 0; q < points(); ++q) {
    if (fate[q] == Fate::kPaid) paying.push_back(q);
  }
  model.work.add(2e4);
}

// A boundary needs a condition only if the process can leave through it (Fichera; Feller's test).
void Space::close(int element, int side, bool loses_ends) {
  const int q = element * basis.size + side * basis.degree;
  const double edge = edges[element + side];
  const double inward = 1 - 2 * side;
  const double span = inward * width(element);
  const Local here = model.survey(x[q], width(element));
  const double least = inward * here.drift[side];
  if (element + side == side * elements && ends[side].is_open) {
    const bool is_lost =
        !std::isfinite(model.longest) || (loses_ends && !(inward * here.drift[1 - side] > 0));
    if (is_lost) fate[q] = Fate::kLost;
    rim[q] = Rim::kOpen;
    return;
  }
  const auto pay_at = [&](double position) {
    fate[q] = Fate::kPaid;
    payoff_x_[q] = position;
  };
  double compensator = 0;
  bool is_rough = false;
  for (std::size_t k = 0; k < model.sources.size(); ++k) {
    Source& source = model.sources[k];
    if (!source.is_density) continue;
    const Vector moves = source.moves(x[q], model.times.front(), source.coarse.z);
    for (std::size_t i = 0; i < moves.size(); ++i) {
      if (source.coarse.weights[i] > 0) compensator += moves[i] * source.coarse.weights[i];
    }
    is_rough = is_rough || source.has_infinite_variation;
  }
  const Local inside = model.survey(edge + span / 2, width(element));
  const double slack = 1e-9 * std::max(std::abs(inside.drift[0]), std::abs(inside.drift[1]));
  const double push = least - inward * compensator;
  const double beyond = 2 * edge - x[q];
  const bool is_barrier = !model.is_dated() && model.stops_at(beyond);
  const bool leaves = !is_degenerate(model, edge, edge + span / 2) || push < -slack ||
                      (is_rough && here.jump_variance > 1e-9 * inside.jump_variance);
  if (leaves && is_barrier) return pay_at(beyond);
  rim[q] = Rim::kClosed;
  if (inside.variance == 0) return;

  // The diffusion dies away towards a wall.
  const bool stops_here = !model.is_dated() && model.stops_at(edge);
  if (push <= slack) {
    if (stops_here) return pay_at(edge);
    payoff_x_[q] = edge;
    absorbing_.push_back(q);
    return;
  }
  const double gap = std::max(1e-7 * std::abs(span), 1e-9 * std::abs(edge));
  const double variance = model.survey(edge + inward * gap, gap).variance;
  const bool is_reached = 2 * push * gap < variance;
  const bool is_steep = model.survey(edge + 2 * inward * gap, gap).variance < 1.99 * variance;
  if (is_steep || (is_reached && stops_here)) {
    throw Unresolved("the solution is singular at a boundary that the state reaches");
  }
}

int Space::element_of(double position) const {
  if (position == edges.back()) return elements - 1;
  return static_cast<int>(std::upper_bound(edges.begin(), edges.end(), position) - edges.begin()) -
         1;
}

int Space::locate(double position, double* weights) const {
  int e = std::clamp(element_of(position), 0, elements - 1);
  if (!is_live[e]) e += position - edges[e] < width(e) / 2 ? -1 : 1;
  e = std::clamp(e, 0, elements - 1);
  const double local = 2 * (position - edges[e]) / width(e) - 1;
  if (!(std::abs(local) < 1.1)) throw Unresolved("the start is beyond the grid");
  basis.interpolate(local, weights);
  return e * basis.size;
}

// The weights integrate the payoff against each point's polynomial, piece by piece. A mean is then
// the integral of the payoff itself against the interpolated density, wherever the kink is.
Cuts Space::cut(const Vector& kinks) const {
  Cuts cuts;
  const Rule& rule = panel_rule();
  const auto add_piece = [&](int e, double low, double high) {
    for (std::size_t k = 0; k < rule.nodes.size(); ++k) {
      const double at = low + (high - low) * (rule.nodes[k] + 1) / 2;
      cuts.x.push_back(at);
      cuts.element.push_back(e);
      cuts.weights.resize(cuts.weights.size() + basis.size);
      double* weights = &*(cuts.weights.end() - basis.size);
      basis.interpolate(2 * (at - edges[e]) / width(e) - 1, weights);
      for (int i = 0; i < basis.size; ++i)
        weights[i] *= rule.weights[k] * (high - low) / width(e) / basis.weights[i];
    }
  };
  int open = -1;
  double from = 0;
  for (const double kink : kinks) {
    const int e = element_of(kink);
    if (e < 0 || e >= elements) continue;
    if (std::min(kink - edges[e], edges[e + 1] - kink) < model.nudge(kink, width(e)) / 2) continue;
    if (e != open) {
      if (open >= 0) add_piece(open, from, edges[open + 1]);
      open = e;
      from = edges[e];
    }
    add_piece(e, from, kink);
    from = kink;
  }
  if (open >= 0) add_piece(open, from, edges[open + 1]);
  return cuts;
}

void Space::sample(Formula& formula, const Vector& numbers, double t, const Cuts& cuts,
                   Paying where, Vector& out) const {
  const bool at_stop = where == Paying::kStopped;
  out.assign(points(), 0);
  if (formula.empty()) return;
  formula.map(states(where == Paying::kInside ? x : payoff_x_, t), numbers, out.data());
  if (!cuts.x.empty()) {
    const Vector exact = out;
    const Vector values = formula.map(states(cuts.x, t), numbers);
    for (std::size_t k = 0; k < values.size(); ++k) {
      const int e = cuts.element[k];
      if (at_stop && !stops[e]) continue;
      double* target = &out[e * basis.size];
      if (k == 0 || cuts.element[k - 1] != e) std::fill_n(target, basis.size, 0);
      for (int i = 0; i < basis.size; ++i)
        target[i] += values[k] * cuts.weights[k * basis.size + i];
    }
    for (const int q : absorbing_) out[q] = exact[q];
  }
  for (int e = 0, q = 0; e < elements; ++e) {
    const bool is_due = at_stop ? stops[e] : where == Paying::kInside && is_live[e];
    for (int i = 0; i < basis.size; ++i, ++q) {
      if (!is_due && fate[q] != (at_stop ? Fate::kPaid : Fate::kFree)) out[q] = 0;
    }
  }
  model.work.add(12.0 * points() + 300);
}

}  // namespace mcerror::grid

#include "grid/mesh.h"

#include <algorithm>
#include <cmath>

namespace mcerror::grid {

namespace {

Vector within(Vector points, const Vector& edges) {
  const auto is_outside = [&](double x) { return x < edges.front() || x > edges.back(); };
  points.erase(std::remove_if(points.begin(), points.end(), is_outside), points.end());
  return points;
}

}  // namespace

std::size_t nearest(const Vector& points, double x) {
  const auto above =
      static_cast<std::size_t>(std::lower_bound(points.begin(), points.end(), x) - points.begin());
  if (above == 0) return 0;
  return above == points.size() || x - points[above - 1] < points[above] - x ? above - 1 : above;
}

bool is_degenerate(Model& model, double edge, double inside) {
  return std::all_of(model.times.begin(), model.times.end(), [&](double t) {
    const double there = model.motion.at(edge, t, model.numbers)[1];
    return !(std::abs(there) > 1e-7 * std::abs(model.motion.at(inside, t, model.numbers)[1]));
  });
}

void split(Mesh& mesh, const std::vector<bool>& is_marked) {
  const Vector old = mesh.edges;
  const std::size_t count = old.size() - 1;
  mesh.edges.clear();
  for (std::size_t k = 0; k < count; ++k) {
    mesh.edges.push_back(old[k]);
    const double width = old[k + 1] - old[k];
    if (!is_marked[k] || width < 1e-9 * std::abs(old[k])) continue;
    // A graded mesh stays graded, and the solution is least smooth at a break.
    const auto beside = [&](std::size_t edge, std::size_t other) {
      const bool is_break = std::binary_search(mesh.breaks.begin(), mesh.breaks.end(), old[edge]);
      return is_break ? width / 8 : (other <= count ? std::abs(old[other] - old[edge]) : width);
    };
    const double ratio = std::pow(beside(k + 1, k + 2) / beside(k, k - 1), 0.25);
    mesh.edges.push_back(old[k] + width / (1 + std::clamp(ratio, 1 / 3.0, 3.0)));
  }
  mesh.edges.push_back(old.back());
}

bool extend(const Model& model, Mesh& mesh, int side) {
  End& end = mesh.ends[side];
  const double sign = 2 * side - 1;
  const double centre = model.question.terms.front().start;
  for (int added = 0; added < 2; ++added) {
    const double from = side == 0 ? mesh.edges.front() : mesh.edges.back();
    const double gap = sign * (end.limit - from);
    const double distance = std::abs(from - centre);
    const bool is_at_limit = gap < 1e-11 * std::abs(end.limit) && std::isfinite(gap);
    if (!end.is_open || distance > kFarthest * mesh.unit || is_at_limit ||
        gap < 1e-40 * mesh.unit) {
      return added > 0;
    }
    const double growth = distance > 30 * mesh.unit ? kTailGrowth : 1;
    const double to = from + sign * std::min(growth * std::max(distance, mesh.unit), 0.8 * gap);
    // first_mesh() has passed every break that the process can reach.
    for (const double x : model.breaks) {
      if (sign * x > sign * from && sign * x <= sign * to) return added > 0;
    }
    mesh.edges.insert(side == 0 ? mesh.edges.begin() : mesh.edges.end(), to);
    end.inner = from;
  }
  return true;
}

Mesh trimmed(Mesh mesh, std::array<bool, 2> sides) {
  mesh.edges =
      within(mesh.edges, {sides[0] && mesh.ends[0].is_open ? mesh.ends[0].inner : -HUGE_VAL,
                          sides[1] && mesh.ends[1].is_open ? mesh.ends[1].inner : HUGE_VAL});
  return mesh;
}

Mesh moved(Model& model, Mesh mesh) {
  const auto refuse = [] { throw Unresolved("its kinks appear or vanish as the parameters move"); };
  // Points keep their order, so the ends of a narrow window may move by more than its width.
  std::map<double, double> shifts;
  const auto follow = [&](const Vector& old, const Vector& now) {
    for (std::size_t k = 0; k < old.size(); ++k) {
      if (!std::binary_search(mesh.edges.begin(), mesh.edges.end(), old[k])) continue;
      if (now.empty()) refuse();
      shifts.emplace(old[k], now[now.size() == old.size() ? k : nearest(now, old[k])] - old[k]);
    }
  };
  follow(mesh.breaks, model.breaks);
  follow(mesh.kinks, model.kinks);
  if (!mesh.landmarks.empty()) follow(mesh.landmarks, model.landmarks());
  shifts.insert({{mesh.edges.front(), 0}, {mesh.edges.back(), 0}});
  for (double& x : mesh.edges) {
    const auto above = shifts.lower_bound(x);
    if (above->first == x) {
      x += above->second;
    } else {
      const auto below = std::prev(above);
      const double share = (x - below->first) / (above->first - below->first);
      x += below->second + share * (above->second - below->second);
    }
  }
  if (std::adjacent_find(mesh.edges.begin(), mesh.edges.end(), std::greater_equal<>()) !=
      mesh.edges.end())
    refuse();
  for (const double x : within(model.breaks, mesh.edges)) {
    const bool is_outer = x < mesh.edges[1] || x > mesh.edges[mesh.edges.size() - 2];
    const bool is_found =
        std::abs(mesh.edges[nearest(mesh.edges, x)] - x) <= model.nudge(x, mesh.unit);
    if (!is_found && !(is_outer && model.stops_at(x))) refuse();
  }
  return mesh;
}

}  // namespace mcerror::grid

// Continuous piecewise polynomials on a mesh.
//
// Each element has a *point* at each of its Lobatto nodes, so an edge has two points, one on each
// side. Coefficients and payoffs, which may step at an edge, are held by point. The unknowns are
// held by *node*, where the two points of an edge are one.
#pragma once

#include "grid/basis.h"
#include "grid/model.h"

namespace mcerror::grid {

// The value at a point is an unknown, or what is paid for stopping there, or 0.
enum class Fate : std::uint8_t { kFree, kPaid, kLost };

// The equation at a free end of the state's range: no diffusion, and the drift must point in. At an
// open end the process stands still unless it does.
enum class Rim : std::uint8_t { kNone, kClosed, kOpen };

// The points at which a formula counts: where paths run, where they stop, or the first with their
// barriers.
enum class Paying : std::uint8_t { kRunning, kStopped, kInside };

// Extra points in the elements that a payoff's kinks cut, and how they give its projection.
struct Cuts {
  Vector x;
  std::vector<int> element;  // of each of those points
  Vector weights;            // for each of them, on each point of its element
};

class Space {
 public:
  // If it `loses_ends`, a path that is stuck at an open end is worth nothing.
  Space(Model& process, const Mesh& mesh, int degree, bool loses_ends);

  [[nodiscard]] int points() const { return elements * basis.size; }
  [[nodiscard]] int nodes() const { return elements * basis.degree + 1; }
  [[nodiscard]] int node_of(int point) const { return point - point / basis.size; }
  [[nodiscard]] double width(int element) const { return edges[element + 1] - edges[element]; }

  // The element that holds `position`: -1 below the mesh, and `elements` above it.
  [[nodiscard]] int element_of(double position) const;

  // Where a path that is alive at `position` is: its `first` point, and the weights on that
  // element's points.
  int locate(double position, double* weights) const;

  [[nodiscard]] Cuts cut(const Vector& kinks) const;

  // A formula by point: 0 where it does not count, and projected where it is cut.
  void sample(Formula& formula, const Vector& numbers, double t, const Cuts& cuts, Paying where,
              Vector& out) const;

  Model& model;
  const Basis& basis;
  const Vector& edges;
  const std::array<End, 2>& ends;
  int elements;
  std::vector<bool> stops;    // by element, at all times or at the dates
  std::vector<bool> is_live;  // whether it has unknowns
  Vector x;                   // by point, just inside the element
  std::vector<Fate> fate;
  std::vector<Rim> rim;
  std::vector<int> paying;  // the points whose fate is kPaid

 private:
  void close(int element, int side, bool loses_ends);

  Vector payoff_x_;             // just beyond a barrier, and exactly on a wall that absorbs
  std::vector<int> absorbing_;  // the points on such walls
};

}  // namespace mcerror::grid

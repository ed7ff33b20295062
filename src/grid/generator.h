// The generator A of the process on a space, and the solves of an implicit step with it.
//
// At a point inside an element the equation is collocated. At an edge it is the weighted mean of
// the two sides, plus a penalty on the jump in the slope. Where diffusion dominates, that is the
// spectral element method with Lobatto quadrature (Patera 1984). Where the drift does, it reads
// upwind.
#pragma once

#include <memory>

#include "grid/jumps.h"

namespace mcerror::grid {

// I - h A, factorised. Vectors are by node, and 0 at the nodes that are not free.
class Resolvent {
 public:
  Resolvent() = default;
  Resolvent(const Resolvent&) = delete;
  Resolvent& operator=(const Resolvent&) = delete;
  virtual ~Resolvent() = default;

  virtual void solve(double* values) const = 0;
  // The transpose, which moves probabilities forwards in time.
  virtual void solve_transposed(double* masses) const = 0;

  Vector share;     // each point's weight in its node
  Vector coupling;  // A's columns for the space's `paying` points, each with a row for each node
  double cost = 0;  // of a solve
};

class Generator {
 public:
  Generator(const Space& space, int mark_level, bool is_trimmed);

  // At the time t, with the rates of jumps multiplied by `mix`. It is valid until the next call.
  const Resolvent& resolvent(double h, double t, double mix);

 private:
  struct Known {
    double h;
    double mix;
    std::unique_ptr<Resolvent> resolvent;
  };

  void read_motion(double t, double mix);
  Vector local_blocks(Vector& share) const;
  std::unique_ptr<Resolvent> make(double h, double t, double mix);

  const Space& space_;
  std::vector<MarkRule> rules_;
  std::vector<JumpIntegral> integrals_;
  std::vector<Known> known_;
  Vector drift_;  // these by point
  Vector half_variance_;
  Vector killing_;
  Vector rates_;  // and by source
};

}  // namespace mcerror::grid

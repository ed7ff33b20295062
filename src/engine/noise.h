// The Brownian increments of a block of paths, step by step.
#pragma once

#include <cstdint>
#include <vector>

#include "random/stream.h"
#include "vm/kernels.h"

namespace mcerror {

// What all blocks share. With Sobol sampling, a Brownian bridge fixes each motion at a few knots
// from the leading Sobol coordinates, and pseudo-random numbers fill in the steps between them.
struct NoisePlan {
  // The motion at step `middle` is drawn given its values at the knots `left` and `right`.
  struct Knot {
    int middle;
    int left;
    int right;
    double right_share;
    double sd;
  };

  NoisePlan(std::vector<double> step_lengths, int motion_count, bool sobol, int event_draws,
            std::uint64_t key);

  std::vector<double> steps;
  int motions;
  std::uint64_t seed;
  int event_dimensions = 0;   // how many draws of the first jumps are Sobol coordinates too
  std::vector<Knot> knots;    // in the order drawn; knot 0 is the start
  std::vector<int> by_time;   // the knots' numbers, in time order
  std::vector<double> times;  // at the start of each step, and the end
  std::vector<std::uint32_t> scrambles;  // kGroups for each Sobol dimension
};

class Noise {
 public:
  Noise(const Kernels& kernels, const NoisePlan& plan, int width);

  // Starts the block whose first path is `first`, and gives each path a key for its other draws.
  void start(std::int64_t first, int lanes, double* keys);

  // Writes each motion's increment over the next `span` steps to the registers after the key's. A
  // coarse grid that takes several steps at once therefore follows the same motions as the fine
  // one.
  void advance(int span, Registers& registers);

  [[nodiscard]] const double* event_points() const { return points_.data(); }

 private:
  double* knot_values(int knot, int motion);
  void draw_points(std::int64_t first);
  void draw_step(int motion, double* out);

  const Kernels& kernels_;
  const NoisePlan& plan_;
  Stream stream_{0};
  int lanes_ = 0;
  int step_ = 0;
  int segment_ = 0;
  Registers knots_;
  Registers remaining_;  // each motion's way to its next knot
  std::vector<double> points_;
  Registers spare_;
};

}  // namespace mcerror

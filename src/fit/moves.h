// What the data alone show of a state's steps, by estimates that jumps do not disturb.
#pragma once

#include <vector>

namespace mcerror {

struct Steps {
  std::vector<double> from;
  std::vector<double> to;
  std::vector<double> length;
  // What the diffusion depends on, or empty if it is constant.
  std::vector<double> driver;
};

struct Moves {
  // Each step less a drift that is linear in the state, and its standard deviation. That is NaN if
  // the state never moves.
  std::vector<double> surprise;
  std::vector<double> sd;
  // The drift's derivative in the state.
  double reversion = 0;
};

// The drift is fitted to the steps within `multiple` standard deviations.
Moves observed_moves(const Steps& steps, double multiple);

}  // namespace mcerror

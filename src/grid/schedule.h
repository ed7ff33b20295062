// The time steps of a solve.
#pragma once

#include "grid/model.h"

namespace mcerror::grid {

struct Step {
  double from;
  double to;
  double length;  // the same bits for equal steps
  bool is_date;   // whether the stop is looked at as it ends
  bool renews;    // whether the mixing of the rates is then drawn again
};

constexpr int kStencil = 6;

// A horizon's value is a weighted sum of the values after one step, or after kStencil of them.
struct Stencil {
  int first;
  Vector weights;
};

struct Schedule {
  std::vector<Step> steps;
  std::vector<Stencil> stencils;  // for each horizon
  Vector mixes;                   // what multiplies the rates of jumps in a unit of time,
  Vector probabilities;           // and how often
};

// `horizons` increase. Each `level` doubles the steps and refines the rule for the mixing.
Schedule make_schedule(Model& model, const Vector& horizons, int level);

}  // namespace mcerror::grid

// What the grid solver is asked, and what it answers.
//
// For a process X with one state, each term is built from means of the form
//   E[ D(T) terminal(X_T); no stop by T ] + E[ D(tau) paid(X_tau, tau); a stop at tau <= T ]
//     + E[ integral of D(t) running(X_t, t) up to the stop or T ],
// where D(t) = exp(-integral of killing(X, s) up to t).
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/context.h"
#include "vm/program.h"

namespace mcerror::grid {

using Vector = std::vector<double>;

// Positions among the outputs of the equation's program.
using Outputs = std::vector<int>;

// What a column of the program is. Those from kNumber on are a payoff's numbers, in order.
enum Role : std::uint8_t { kState, kTime, kMark, kNumber };

// A source of jumps. Its marks are `atoms` with `weights`, or else a curve in a coordinate v.
struct SourceFormulas {
  Outputs mark;             // the mark at v, and its mass for each unit of v
  Outputs switches;         // change sign at the v where the mark or the effect kinks
  Outputs effect;           // the move, from the state, the time and the mark
  bool is_density = false;  // a compensated Levy density. Otherwise v is the law's log-odds.
  Vector atoms;
  Vector weights;
};

struct Equation {
  Program program;
  Vector parameters;
  std::vector<int> roles;  // of each column
  Outputs motion;          // drift, diffusion, killing, and each source's rate
  Outputs stop;            // not 0 where the path stops
  Outputs terminal;
  Outputs paid;
  Outputs running;
  Outputs spread;    // for kSpread, the density of the start
  Outputs mixing;    // what multiplies the rates in a unit of time, from a normal score
  Outputs switches;  // change sign where the motion, an effect or the stop kinks in the state
  Outputs payoff_switches;  // likewise for the payoffs
  Outputs landmarks;        // change sign where a smooth formula may hide a narrow feature
  Outputs time_switches;    // switches and landmarks in time
  std::vector<SourceFormulas> sources;
};

// A quantile or shortfall is of the payoff. Capital is the least start at which the mean is at most
// the term's probability. kSpread integrates the mean over the start.
enum class Kind : std::uint8_t { kMean, kQuantile, kShortfall, kCapital, kSpread };

// The last two numbers of a payoff h are a level and one of these, which says what is paid.
enum Reading : std::uint8_t { kOutcome, kAbove, kAtMost, kExcess };

struct Term {
  double horizon;
  double start;  // for kCapital and kSpread, the barrier
  double prob;
  double tolerance;  // or NaN for five digits if they come cheaply, and else three
  int payoff;
};

struct Question {
  Kind kind = Kind::kMean;
  std::vector<Term> terms;
  std::vector<Vector> payoffs;  // the numbers of each. They agree in those that the motion reads.
  Vector dates;                 // the only times at which the path can stop, if there are any
};

// The mesh is `is_open` at an end that cuts the state's range short. A second solve on the part
// inside `inner` then shows what that costs. An open end may move out towards `limit`.
struct End {
  bool is_open = false;
  double inner = 0;
  double limit = 0;
};

struct Mesh {
  Vector edges;
  // As the model had them (model.h). Edges at these points move with the parameters.
  Vector breaks;
  Vector kinks;
  Vector landmarks;
  std::array<End, 2> ends;
  double unit = 1;     // about how far the process moves
  int time_level = 0;  // each level doubles the steps
  int mark_level = 0;  // or the panels of marks
};

struct Answer {
  Vector value;
  Vector error;      // signed as the value less the truth is thought to be
  Vector tolerance;  // that was aimed at
  Vector scale;      // the value's size, or a share of its parts' if they cancel
  std::vector<bool> is_flat;
  Mesh mesh;
  int steps = 0;
  std::string failure;  // why any term's error is above its tolerance, or NaN
};

// The method does not apply, or its limits are reached.
struct Unresolved : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Refines a mesh and the time steps until each term's error is within its tolerance.
Answer solve(const Context& context, const Equation& equation, const Question& question);

// The values on a mesh that solve() chose at nearby parameters, or NaN. They are smooth in the
// parameters, so their differences give the gradient.
Vector solve_on(const Context& context, const Equation& equation, const Question& question,
                const Mesh& mesh);

}  // namespace mcerror::grid

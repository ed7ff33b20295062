// An equation at given parameters: its formulas, where they kink, and rough figures for a mesh.
#pragma once

#include <map>

#include "grid/marks.h"

namespace mcerror::grid {

// Counts floating-point operations, so that limits do not depend on the machine, and lets the user
// interrupt.
class Work {
 public:
  // The limit is about half a second's worth, and more for many terms.
  Work(const Context& context, std::size_t terms)
      : context_(context), limit_(1.2e9 + 2e6 * static_cast<double>(terms)) {}
  void add(double operations);
  [[nodiscard]] double done() const { return done_; }

  // No refinement starts beyond the limit, and three times it ends a solve.
  [[nodiscard]] bool is_spent() const { return done_ > limit_; }

 private:
  const Context& context_;
  double limit_;
  double done_ = 0;
  double paused_ = 0;
};

// The motion at one state, averaged over the sampled times.
struct Local {
  std::array<double, 2> drift;    // the least and the greatest
  std::array<double, 2> carry{};  // how fast it may carry the state down and up, on average
  double variance = 0;            // of the diffusion
  double rate = 0;                // of jumps that move the state
  double smooth_rate = 0;         // of those whose size has a density
  double jump_drift = 0;          // these three count each jump as no longer than `clip`
  double jump_speed = 0;
  double jump_variance = 0;
  std::array<double, 2> reach{};    // the moves down and up that come once in 1e7 horizons
  std::array<double, 2> longest{};  // and the longest of all
  bool is_defined = true;
};

class Model {
 public:
  Model(const Context& context, const Equation& equation, const Question& asked);

  Local survey(double x, double clip);

  // About how far the process moves from x in this time.
  double spread(double x, double time);

  bool stops_at(double x) { return !stop.empty() && stop.at(x, 0, numbers)[0] != 0; }
  [[nodiscard]] bool has_jumps() const { return !sources.empty(); }
  [[nodiscard]] bool is_dated() const { return !question.dates.empty(); }

  // Whether the term's path stops as it starts.
  bool stops_at_once(const Term& term);

  // Finds `breaks`, `barriers` and `kinks`, on a search grid of this scale.
  void find_edges(double scale);

  // Where the payoff with these numbers kinks, or that with this index.
  Vector kinks_of(const Vector& payoff);
  const Vector& kinks_of(int payoff);

  // The points that frame the narrow features which smooth formulas may have.
  Vector landmarks();

  // Stops if a payoff grows without bound at a kink in this range. Its mean may then not exist,
  // although the two sides cancel on every mesh.
  void check_poles(double low, double high);

  // How far inside an element of this width its end at x is read.
  [[nodiscard]] double nudge(double x, double width) const;

  const Question& question;
  const Vector& numbers;  // as the motion reads them
  Work work;
  Formula motion;
  Formula stop;
  Formula terminal;
  Formula paid;
  Formula running;
  Formula start_density;
  Formula mixing;
  std::vector<Source> sources;

  double longest = 0;  // of the horizons
  double shortest = 0;
  bool motion_varies = false;  // in time
  bool payoff_varies = false;
  Vector time_breaks;
  Vector times;   // at which the motion is sampled,
  Vector shares;  // and the share of the time that each stands for

  double unit = 1;
  Vector breaks;    // of the equation, and those that jumps carry over from the barriers
  Vector barriers;  // those at which the stop begins or ends
  Vector kinks;     // of all the payoffs, but for those among the breaks

 private:
  void sample_times();
  Vector roots(const Switches& switches, std::size_t count) const;
  void add_jumps(Local& local, Source& source, double x, double t, double rate, double clip);

  Formula switches_;
  Formula payoff_switches_;
  Formula landmarks_;
  Vector search_;
  std::map<int, Vector> known_kinks_;
};

}  // namespace mcerror::grid

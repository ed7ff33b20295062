// Time stepping, backwards for values and forwards for probabilities.
//
// The step is the L-stable singly diagonally implicit Runge-Kutta method of order 4 in Hairer and
// Wanner, Solving Ordinary Differential Equations II, table IV.6.5. The forward step is the exact
// transpose of the backward one, so both give the same mean.
#pragma once

#include <functional>

#include "grid/generator.h"
#include "grid/schedule.h"

namespace mcerror::grid {

// sum += weight * more
void add_scaled(Vector& sum, double weight, const Vector& more);

// What is paid, by point.
class Payoff {
 public:
  Payoff(const Space& space, Vector numbers, const Vector& kinks);

  // Makes `paid` and `running` those of the time t.
  void move_to(double t);

  Vector terminal;
  Vector paid;
  Vector running;

 private:
  const Space& space_;
  Vector numbers_;
  Cuts cuts_;
};

// Called with the index of a step, the state that it gave, and the probability of its mixing.
using Observer = std::function<void(int, const Vector&, double)>;

// The forward state is these parts in order. The first three are by point, and discounted: the
// probability of being there, the time spent there so far, and the probability of having stopped
// there. Then each payoff that changes in time has what it has paid so far, and its absolute value.
enum Part : std::uint8_t { kAlive, kOccupied, kStopped, kEarned };

class Sweep {
 public:
  Sweep(const Space& space, int mark_level, bool is_trimmed)
      : space_(space), generator_(space, mark_level, is_trimmed) {}

  // From the weights of the start, by point.
  void forward(const Schedule& schedule, const Vector& start, std::vector<Payoff>& timed,
               const Observer& observe);

  // The values by point at time 0. If nothing changes in time the steps may run `in_order`, and
  // each then gives the values for a horizon at its end.
  Vector backward(const Schedule& schedule, Payoff& payoff, bool in_order, const Observer& observe);

 private:
  static constexpr int kStages = 5;
  using Move = std::function<void(const Step&, double, Vector&)>;

  static void run(const Schedule& schedule, bool in_order, Vector& state, const Move& move,
                  const Observer& observe);
  void step_forward(const Step& step, double mix, Vector& state, std::vector<Payoff>& timed);
  void step_backward(const Step& step, double mix, Vector& state, Payoff& payoff);
  void collect(const Resolvent& resolvent, const Vector& masses, double weight, double t,
               Vector& state, std::vector<Payoff>& timed);
  void earn(const double* occupied, const double* stopped, double t, Vector& state,
            std::vector<Payoff>& timed) const;
  [[nodiscard]] double stage_time(const Step& step, int stage) const;

  const Space& space_;
  Generator generator_;
  std::array<Vector, kStages> stages_;
  Vector nodal_;
  Vector source_;
  Vector gains_;
};

}  // namespace mcerror::grid

// The terms of a question on one mesh, with one degree and one level of time steps.
#pragma once

#include <cmath>

#include "grid/sweep.h"

namespace mcerror::grid {

struct Value {
  double value = NAN;
  double size = 0;     // of its parts, before they cancel
  double level = NAN;  // the quantile of a quantile or a shortfall
  bool is_flat = false;
  double spread = HUGE_VAL;  // the mean distance of the outcome from that quantile
};

class Discretisation {
 public:
  // If it `is_trimmed`, the jumps' far tails are left out, and the mesh's open ends pay nothing.
  Discretisation(Model& model, const Mesh& mesh, int degree, bool is_trimmed = false)
      : model_(model),
        space_(model, mesh, degree, is_trimmed),
        sweep_(space_, mesh.mark_level, is_trimmed) {}

  // All come from one sweep forwards for each start, or from one backwards for each payoff.
  std::vector<Value> values(int level);

  // For each element, roughly its part in the error of a term whose value was `found`: how much the
  // process passes through it, times how rough the solution is there.
  Vector indicators(const Term& term, const Value& found, int level);

  int steps = 0;  // in the last sweep

 private:
  using Group = std::vector<std::size_t>;  // of terms
  using Reader = std::function<Value(const Term&, const Vector&)>;

  Observer reader(const Group& group, const Vector& horizons, const Schedule& schedule,
                  std::vector<Value>& values, const Reader& read) const;
  void forward(const Group& group, int level, std::vector<Value>& values);
  void backward(const Group& group, int level, bool in_order, std::vector<Value>& values);
  Value at_once(const Term& term);
  Vector start_weights(const Term& term, double start);
  Payoff payoff_of(const Term& term, double level, Reading reading);
  Value mean(const Payoff& payoff, const Vector& state) const;
  Value tail(const Term& term, const Vector& state);
  Value capital(const Term& term, const Vector& values) const;

  Model& model_;
  Space space_;
  Sweep sweep_;
};

}  // namespace mcerror::grid

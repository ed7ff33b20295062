// What R asks of the transform solver: a model, and terms whose laws it gives.
#pragma once

#include "transform/riccati.h"
#include "transform/terms.h"

namespace mcerror::transform {

enum class Marks { kContinuous, kCount, kDensity };

// A law of the table or a side of a Levy density, and what a mark of it adds to the sum.
struct Source {
  Marks marks;
  std::unique_ptr<Formula> formula;
  std::unique_ptr<Formula> ends;
  Mapping effect;
  Mapping compensated;  // for a density
};

std::unique_ptr<Distribution> law_of(const Source& source, Budget& budget);

// The terms read one draw from the only source, a sum at a date, or a sum's greatest value ever.
enum class Variable { kDraw, kSum, kMaximum };

struct Model {
  Variable variable;
  std::vector<Source> sources;
  // As for Riccati and Sum. Null where there is none.
  std::unique_ptr<Formula> numbers;
  std::unique_ptr<Formula> switches;
  std::unique_ptr<Formula> size;
  std::vector<Entry> entries;
  int states = 0;
  bool in_logs = false;
  bool is_positive = false;
};

// Solves `terms`, which share their `horizon` and the model's columns in the `row`.
void solve(Model& model, std::size_t row, double horizon, const std::vector<Term*>& terms,
           const std::vector<double>& units, Budget& budget);

}  // namespace mcerror::transform

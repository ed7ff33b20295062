// Some of the outputs of an equation's program, as a function of the state, the time and a mark.
#pragma once

#include <memory>
#include <optional>

#include "engine/row_function.h"
#include "grid/problem.h"
#include "transform/breaks.h"

namespace mcerror::grid {

// The variable with the role `varying` runs along `values`. The others are fixed.
struct Points {
  Role varying;
  const double* values;
  std::size_t count;
  double x = 0;
  double t = 0;
  double z = 0;
};

inline Points states(const Vector& x, double t) { return {kState, x.data(), x.size(), 0, t}; }

class Formula {
 public:
  Formula(const Kernels& kernels, const Equation& equation, const Outputs& outputs);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool reads(Role role) const;

  // Output k at point i is at [k * count + i].
  void map(const Points& points, const Vector& numbers, double* out);
  Vector map(const Points& points, const Vector& numbers);

  // The outputs at one state and time.
  Vector at(double x, double t, const Vector& numbers) {
    return map({kState, &x, 1, 0, t}, numbers);
  }

  // For find_breaks(). `numbers` must outlive the result.
  Switches along(Role role, const Vector& numbers);

 private:
  std::size_t size_;
  std::vector<int> roles_;
  std::unique_ptr<Program> program_;
  std::optional<RowFunction> function_;
  std::vector<Column> columns_;
};

}  // namespace mcerror::grid

// Typed formulas of one variable with their derivatives, and the limit on the solver's work.
#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <vector>

#include "engine/row_function.h"
#include "transform/breaks.h"
#include "transform/dual.h"

namespace mcerror::transform {

// Why a term can't be found to its tolerance. It then goes to another solver.
struct Unresolved : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Counts work in operations on a Dual, of some nanoseconds each, and looks for Ctrl-C. It does not
// read the clock, so that the same terms are resolved on every machine.
class Budget {
 public:
  explicit Budget(std::function<void()> pause) : pause_(std::move(pause)) {}

  void renew() { spent_ = 0; }

  void spend(double work) {
    spent_ += work;
    if (!(spent_ <= kMost)) throw Unresolved("it would take too long");
    unwatched_ += work;
    if (unwatched_ < kMost / 100) return;
    unwatched_ = 0;
    pause_();
  }

 private:
  static constexpr double kMost = 3e8;

  std::function<void()> pause_;
  double spent_ = 0;
  double unwatched_ = 0;
};

// A function's value and its slope in the variable.
struct Point {
  Dual value;
  Dual slope;
};

// A row program whose first column may be the variable. Its other `columns` have a value for each
// term. R/solve-transform-formula.R lays out the outputs.
class Formula {
 public:
  Formula(const Kernels& kernels, Program program, const double* parameters, bool has_variable,
          std::vector<const double*> columns, int directions);
  Formula(const Formula&) = delete;
  Formula& operator=(const Formula&) = delete;

  void select(std::size_t term) { term_ = term; }
  [[nodiscard]] bool has_variable() const { return has_variable_; }
  [[nodiscard]] std::size_t outputs() const { return function_.outputs(); }

  // The outputs as they are, laid out as by RowFunction::map().
  void map(const double* x, std::size_t rows, double* out);
  // For outputs that are a list of numbers, each followed by its derivatives.
  std::vector<Dual> numbers(double x = 0);
  // For outputs that are two such numbers. The second's derivatives may be left out.
  std::vector<Point> points(const std::vector<double>& x);
  Point point(double x) { return points({x}).front(); }
  // For outputs that are switches.
  std::vector<Break> breaks(std::vector<double> grid);

 private:
  [[nodiscard]] Dual read(std::size_t number, std::size_t row, std::size_t rows) const;

  Program program_;
  RowFunction function_;
  bool has_variable_;
  std::vector<const double*> columns_;
  std::size_t directions_;
  std::size_t term_ = 0;
  std::vector<Column> bound_;
  std::vector<double> out_;
};

}  // namespace mcerror::transform

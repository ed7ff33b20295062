// The quadrature over the marks of a law or a Levy density. R/law-quadrature.R writes a measure on
// one coordinate, and its integrands, as row programs. This chooses the nodes and runs them there.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/row_function.h"
#include "transform/quadrature.h"

namespace mcerror {

constexpr std::size_t kMaxMarkNodes = 1 << 18;

// The columns of a rule. Each step of an integrand has an edge column, from kFirstEdge on.
enum RuleColumn : std::size_t { kCoordinate, kWidth, kAge, kFirstEdge };

// Where an integrand steps at a point b that the parameters move, its integral has the further
// derivative (f(b-) - f(b+)) db (Leibniz's rule). Two nodes of no width carry that, one on each
// side of b. Their edge is 1 / g'(b) below and -1 / g'(b) above, where the step is at the root of
// g.
struct MarkRule {
  std::vector<std::vector<double>> columns;

  MarkRule(std::vector<double> nodes, std::vector<double> widths, std::size_t steps = 0);

  [[nodiscard]] std::size_t size() const { return columns[kCoordinate].size(); }
  [[nodiscard]] MarkRule select(const std::vector<std::size_t>& nodes) const;
};

// Where a program's column comes from: a table's column, or else the rule's with this number.
struct ColumnSource {
  const double* by_row;
  std::size_t of_rule;
};

// A row program of a node and of one row of a table.
class MarkFunction {
 public:
  MarkFunction(const Kernels& kernels, Program program, const double* parameters,
               std::vector<ColumnSource> sources);

  [[nodiscard]] std::size_t outputs() const { return function_.outputs(); }

  // Output k at node i is at k * size + i.
  std::vector<double> map(const MarkRule& rule, std::size_t row = 0);
  std::vector<double> map(const std::vector<double>& coordinates, std::size_t row = 0);

 private:
  std::unique_ptr<const Program> program_;
  RowFunction function_;
  std::vector<ColumnSource> sources_;
  std::size_t edges_ = 0;
};

// Asks that no panel span more than a grain of any of several moves, while it is within its reach.
// `moves` gives move k at point i at k * size + i.
struct Resolution {
  BatchFunction moves;
  std::vector<double> grains;
  std::vector<double> reaches;
};

struct Marks {
  // What the first panels are.
  enum class Layout {
    kBreaks,  // between the `points`
    kLadder,  // growing by a constant factor from 0 and from the centre, between two `points`
    kCounts,  // none: the nodes are the whole numbers, to far beyond the centre
    kAtoms,   // none: the nodes are the `points`, with these `widths`
  };

  Layout layout;
  std::vector<double> points;
  std::vector<double> widths;
  bool is_levy;  // whether the measure is a typed Levy density, as opposed to a law
  Accuracy accuracy;
  // The function whose integral the panels must settle. A second output is the centre, if needed.
  MarkFunction guide;
  // Functions whose roots become breaks. The last `steps` of them have edge columns, and are
  // followed by the conditions that step at their roots.
  std::optional<MarkFunction> switches;
  std::size_t steps;

  // The first panels, cut at the switches and refined for the guide.
  std::vector<double> breaks();

  // Nothing if there would be more than kMaxMarkNodes, unless they are atoms.
  std::optional<MarkRule> rule(const Resolution& resolution = {});

  // Drops the nodes where the guide is zero or undefined, and returns its values at the others.
  std::vector<double> drop_empty(MarkRule& rule);
};

// Judges whether a ladder's jumps have a variance where they are small and a mean where they are
// large: their sum must owe little to the ends of the ladder.
class LevyCheck {
 public:
  // `size` is in units that part small jumps from large ones.
  void add(double coordinate, double count, double size);
  [[nodiscard]] bool holds() const;

 private:
  double sum_ = 0;
  double ends_ = 0;
  bool is_positive_ = true;
};

}  // namespace mcerror

// The integrals over marks that the threshold likelihood needs (R/lik-threshold.R). Matrices are
// stored by column.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "transform/marks.h"

namespace mcerror {

// Like rows share a class. The matrices are classes by states.
struct RowClasses {
  std::size_t count;
  std::vector<double> limits;
  std::vector<double> grains;
  std::vector<double> reaches;
};

struct ClassIntegrals {
  std::vector<double> totals;  // classes by integrands
  MarkRule large;              // the nodes whose jumps are not small in some class
};

// `moves` gives each state's move, and both functions read the classes' table. Nothing if the
// parameters give no law of jumps, or one that needs too many nodes.
std::optional<ClassIntegrals> integrate_by_class(Marks& marks, MarkFunction& moves,
                                                 MarkFunction& integrands,
                                                 const RowClasses& classes);

// Rows that hold a jump. The matrices are rows by states.
struct JumpRows {
  std::vector<std::size_t> classes;
  std::vector<double> deviations;
  std::vector<double> windows;  // how near its deviation a move must land to count
};

// Rows by outputs: the sums of `landing`, which reads the rows' table, over the nodes that land
// near.
std::vector<double> sum_landings(const MarkRule& rule, MarkFunction& moves, MarkFunction& landing,
                                 const JumpRows& rows, const std::function<void(double)>& pause);

}  // namespace mcerror

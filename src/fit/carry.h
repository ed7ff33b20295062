// Carries numbers through the substeps of each row of a table, by running a row program once for
// each substep. The program's outputs are the carried numbers' new values.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/rows.h"

namespace mcerror {

// Standard normal numbers for `samples` paths in each of several `designs`. The sample varies
// fastest, then the design, the substep and the motion.
struct Designs {
  const double* normals = nullptr;
  std::size_t samples = 1;
  std::size_t count = 1;
  std::vector<std::size_t> of_row;  // empty if there are no normals
};

struct Carry {
  const Program& program;
  std::vector<std::vector<double>> slots;  // those of run_setup() for each substep
  // The first values of the carried numbers, and then the columns that do not change.
  Table table;
  // For each of the program's inputs, its column of the table. Motions count on from the last.
  std::vector<std::size_t> sources;
  Designs designs;
};

// Writes the first `width` carried numbers of each row to `out`, column by column. With several
// samples, the last of them is a log weight and the others are its derivatives. The result is then
// the logarithm of the mean weight, with its derivatives. A sample that is not finite weighs 0.
void carry_rows(const Context& context, const Carry& carry, std::size_t width, double* out);

}  // namespace mcerror

// Runs a program on the rows of a table, with a row in each lane.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/context.h"
#include "engine/moments.h"

namespace mcerror {

struct Table {
  std::vector<const double*> columns;
  std::int64_t rows = 0;
};

// The slots that the `rows` stage reads: literals, parameters and the outputs of `setup`.
std::vector<double> run_setup(const Kernels& kernels, const Program& program,
                              const double* parameters);

// The moments of each output. If `kept` is not null, the outputs are written there instead,
// column by column.
std::vector<Moments> run_rows(const Context& context, const Program& program,
                              const std::vector<double>& slots, const Table& table, double* kept);

}  // namespace mcerror

// A row program at fixed parameters, for solvers that call it many times on a few rows.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/rows.h"

namespace mcerror {

// A value for each row, or one for all of them.
struct Column {
  const double* values;
  bool varies = true;
};

// It keeps its registers between calls, so it serves one thread. `program` must outlive it.
class RowFunction {
 public:
  RowFunction(const Kernels& kernels, const Program& program, const double* parameters);

  [[nodiscard]] std::size_t inputs() const { return program_.rows.inputs; }
  [[nodiscard]] std::size_t outputs() const { return program_.rows.outputs.front().size(); }

  // Writes output k of row i to out[k * rows + i].
  void map(const std::vector<Column>& columns, std::size_t rows, double* out);

 private:
  const Kernels& kernels_;
  const Program& program_;
  std::vector<double> slots_;
  Registers registers_;
};

}  // namespace mcerror

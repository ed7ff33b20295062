#include "engine/row_function.h"

#include <algorithm>

namespace mcerror {

RowFunction::RowFunction(const Kernels& kernels, const Program& program, const double* parameters)
    : kernels_(kernels),
      program_(program),
      slots_(run_setup(kernels, program, parameters)),
      registers_(program.rows.registers, kNarrowBlock) {}

void RowFunction::map(const std::vector<Column>& columns, std::size_t rows, double* out) {
  require(columns.size() == inputs(), "the wrong number of columns");
  const Stage& stage = program_.rows;
  for (std::size_t first = 0; first < rows; first += kNarrowBlock) {
    const int used = static_cast<int>(std::min<std::size_t>(kNarrowBlock, rows - first));
    for (std::size_t k = 0; k < columns.size(); ++k) {
      const double* values = columns[k].values + (columns[k].varies ? first : 0);
      const int given = columns[k].varies ? used : 0;
      std::copy_n(values, given, registers_[k]);
      std::fill(registers_[k] + given, registers_[k] + whole_groups(used), values[0]);
    }
    kernels_.run(stage.sections.front(), registers_, {slots_.data(), program_.table}, used);
    for (std::size_t k = 0; k < outputs(); ++k) {
      std::copy_n(registers_[stage.outputs.front()[k]], used, out + k * rows + first);
    }
  }
}

}  // namespace mcerror

#include "engine/rows.h"

#include <algorithm>

#include "engine/blocks.h"

namespace mcerror {

std::vector<double> run_setup(const Kernels& kernels, const Program& program,
                              const double* parameters) {
  std::vector<double> slots = program.literals;
  slots.insert(slots.end(), parameters, parameters + program.parameters);
  Registers registers(program.setup.registers, kGroups);
  kernels.run(program.setup.sections.front(), registers, {slots.data(), program.table}, kGroups);
  for (const int output : program.setup.outputs.front()) slots.push_back(registers[output][0]);
  return slots;
}

std::vector<Moments> run_rows(const Context& context, const Program& program,
                              const std::vector<double>& slots, const Table& table, double* kept) {
  const Stage& stage = program.rows;
  require(static_cast<int>(table.columns.size()) == stage.inputs, "the wrong number of columns");
  const Code& code = stage.sections.front();
  const std::vector<int>& outputs = stage.outputs.front();
  const auto block = [&](Registers& registers, std::int64_t first, int used,
                         std::vector<Moments>& moments) {
    const int lanes = whole_groups(used);
    for (int k = 0; k < stage.inputs; ++k) {
      double* input = registers[k];
      std::copy_n(table.columns[k] + first, used, input);
      std::fill(input + used, input + lanes, input[0]);
    }
    context.kernels.run(code, registers, {slots.data(), program.table}, lanes);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      double* output = registers[outputs[k]];
      if (kept == nullptr) {
        moments[k].add(context.kernels, output, used);
      } else {
        std::copy_n(output, used, kept + k * table.rows + first);
      }
    }
  };
  return run_blocks(context, table.rows, kNarrowBlock, static_cast<std::int64_t>(code.size()),
                    kept == nullptr ? outputs.size() : 0, Registers(stage.registers, kNarrowBlock),
                    block);
}

}  // namespace mcerror

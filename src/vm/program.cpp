#include "vm/program.h"

#include <algorithm>
#include <climits>
#include <stdexcept>
#include <string>

#include "vm/lookup.h"

namespace mcerror {
namespace {

// Marks in `written` the registers that `code` writes.
void validate_code(const Code& code, int slots, std::vector<bool>& written) {
  const int registers = static_cast<int>(written.size());
  for (const Instruction& instruction : code) {
    const int op = static_cast<int>(instruction.op);
    require(op >= 0 && op < static_cast<int>(kOps.size()), "an unknown opcode");
    for (int k = 0; k < kOps[op].operands; ++k) {
      const int operand = instruction.operands[k];
      require(operand >= -slots && operand < registers, "an operand out of range");
      require(operand < 0 || written[operand], "a register read before it is written");
    }
    require(instruction.target >= 0 && instruction.target < registers, "a target out of range");
    written[instruction.target] = true;
  }
}

void validate_stage(const Stage& stage, int slots) {
  require(stage.registers >= 0 && stage.registers <= kMaxRegisters, "too many registers");
  require(stage.inputs >= 0 && stage.inputs <= stage.registers, "more inputs than registers");
  require(stage.carried >= stage.inputs && stage.carried <= stage.registers, "too much carried");
  require(stage.clock >= 0 && stage.clock < std::max(stage.carried, 1), "a clock out of range");
  require(!stage.sections.empty(), "a stage with no section");
  std::vector<bool> carried(stage.registers, false);
  std::fill_n(carried.begin(), stage.inputs, true);
  validate_code(stage.sections.front(), slots, carried);
  std::fill(carried.begin() + stage.carried, carried.end(), false);
  for (const Code& code : stage.sections) {
    std::vector<bool> written = carried;
    validate_code(code, slots, written);
  }
  require(stage.outputs.size() == stage.sections.size(), "a section with no list of outputs");
  for (const std::vector<int>& outputs : stage.outputs) {
    for (const int output : outputs) {
      require(output >= 0 && output < stage.registers && carried[output], "an unwritten output");
    }
  }
}

}  // namespace

void require(bool holds, const char* fault) {
  if (!holds) throw std::invalid_argument(std::string("Malformed program: ") + fault + ".");
}

void validate(const Program& program) {
  require(program.parameters >= 0 && program.parameters <= kMaxRegisters, "too many parameters");
  require(program.table.size() >= kPiece && program.table.size() <= INT_MAX, "a bad table");
  require(program.setup.inputs == 0, "a setup with inputs");
  int slots = static_cast<int>(program.literals.size()) + program.parameters;
  for (const Stage* stage : {&program.setup, &program.rows, &program.paths}) {
    validate_stage(*stage, slots);
    slots += static_cast<int>(stage->outputs.front().size());
  }
}

}  // namespace mcerror

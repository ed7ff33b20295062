// Bytecode, and the checks that make it safe to run.
#pragma once

#include <array>
#include <vector>

#include "vm/opcodes.h"

namespace mcerror {

constexpr int kMaxOperands = 4;
constexpr int kMaxRegisters = 1 << 16;

// An operand k >= 0 is register k, with a value for each lane. Otherwise it is slot -1 - k,
// one number for all lanes.
struct Instruction {
  Op op;
  int target;
  std::array<int, kMaxOperands> operands;
};

using Code = std::vector<Instruction>;

// Straight-line sections that share a set of registers. The first `inputs` are filled from outside.
struct Stage {
  int registers = 0;
  int inputs = 0;
  int carried = 0;  // how many registers, inputs included, keep their values between sections
  int clock = 0;    // the register with the time of a path's next event
  std::vector<Code> sections;
  std::vector<std::vector<int>> outputs;  // for each section, the registers taken after it
};

// `setup` and `rows` have one section each. Their outputs are slots for the stages after it. The
// slots are, in order: the literals, the parameters, the outputs of `setup`, and the outputs of
// `rows` for the current row.
struct Program {
  std::vector<double> literals;
  std::vector<double> table;
  int parameters = 0;
  Stage setup;  // runs once
  Stage rows;   // runs on each row of a table: observations, or the steps of a time grid
  Stage paths;  // runs on each path
};

// Throws std::invalid_argument unless every opcode, register and slot is in range, and no register
// is read before it is written. A path's first section must write all that it carries forward.
void validate(const Program& program);

// Throws std::invalid_argument, naming `fault`, unless `holds`.
void require(bool holds, const char* fault);

}  // namespace mcerror

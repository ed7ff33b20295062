#include "grid/formula.h"

#include <algorithm>

namespace mcerror::grid {

namespace {

// The instructions of `stage` that `outputs` need, on registers numbered afresh. `inputs` receives
// the inputs that they read.
Stage slice(const Stage& stage, const Outputs& outputs, std::vector<int>& inputs) {
  const std::vector<int>& homes = stage.outputs.front();
  std::vector<bool> is_needed(stage.registers);
  for (const int output : outputs) {
    require(output >= 0 && output < static_cast<int>(homes.size()), "an output out of range");
    is_needed[homes[output]] = true;
  }
  const auto each_register = [](Instruction& instruction, const auto& visit) {
    for (int k = 0; k < kOps[static_cast<int>(instruction.op)].operands; ++k) {
      if (instruction.operands[k] >= 0) visit(instruction.operands[k]);
    }
  };
  Code code;
  for (auto it = stage.sections.front().rbegin(); it != stage.sections.front().rend(); ++it) {
    if (!is_needed[it->target]) continue;
    is_needed[it->target] = false;
    each_register(code.emplace_back(*it), [&](int& operand) { is_needed[operand] = true; });
  }
  std::reverse(code.begin(), code.end());

  Stage sliced;
  std::vector<int> renamed(stage.registers, -1);
  const auto rename = [&](int& index) {
    if (renamed[index] < 0) renamed[index] = sliced.registers++;
    index = renamed[index];
  };
  for (int k = 0; k < stage.inputs; ++k) {
    if (!is_needed[k]) continue;
    inputs.push_back(k);
    renamed[k] = sliced.registers++;
  }
  sliced.inputs = sliced.registers;
  for (Instruction& instruction : code) {
    each_register(instruction, rename);
    rename(instruction.target);
  }
  sliced.sections = {code};
  sliced.outputs.emplace_back();
  for (const int output : outputs) rename(sliced.outputs.front().emplace_back(homes[output]));
  return sliced;
}

}  // namespace

Formula::Formula(const Kernels& kernels, const Equation& equation, const Outputs& outputs)
    : size_(outputs.size()) {
  if (empty()) return;
  const Program& whole = equation.program;
  std::vector<int> inputs;
  program_ =
      std::make_unique<Program>(Program{whole.literals, whole.table, whole.parameters, whole.setup,
                                        slice(whole.rows, outputs, inputs), Stage()});
  for (const int input : inputs) roles_.push_back(equation.roles[input]);
  columns_.resize(inputs.size());
  function_.emplace(kernels, *program_, equation.parameters.data());
}

bool Formula::reads(Role role) const {
  return std::find(roles_.begin(), roles_.end(), role) != roles_.end();
}

void Formula::map(const Points& points, const Vector& numbers, double* out) {
  if (!function_) return;
  const std::array<const double*, kNumber> fixed{&points.x, &points.t, &points.z};
  for (std::size_t k = 0; k < roles_.size(); ++k) {
    const int role = roles_[k];
    if (role == points.varying) {
      columns_[k] = {points.values, true};
    } else {
      columns_[k] = {role < kNumber ? fixed[role] : &numbers.at(role - kNumber), false};
    }
  }
  function_->map(columns_, points.count, out);
}

Vector Formula::map(const Points& points, const Vector& numbers) {
  Vector out(size_ * points.count);
  map(points, numbers, out.data());
  return out;
}

Switches Formula::along(Role role, const Vector& numbers) {
  return [this, role, &numbers](const double* values, std::size_t count, double* out) {
    map({role, values, count}, numbers, out);
  };
}

}  // namespace mcerror::grid

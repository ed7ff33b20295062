#include "expr/registers.h"

#include <utility>

namespace mcerror::expr {
namespace {

// The nodes to compute, each just after its arguments, which keeps few values waiting.
Nodes evaluation_order(const std::vector<Result>& results, const Places& places) {
  Nodes order;
  NodeSet seen;
  std::vector<std::pair<const Node*, int>> stack;  // a node and its next argument
  const auto visit = [&](Value x) {
    if (places.count(x) > 0 || !seen.insert(x.node).second) return;
    require(x.node != nullptr && static_cast<int>(x->op) < kOpcodes, "a leaf with no place");
    stack.emplace_back(x.node, 0);
  };
  for (const Result& result : results) {
    visit(result.value);
    while (!stack.empty()) {
      const Node* x = stack.back().first;
      const int k = stack.back().second++;
      if (k < x->arity) {
        visit(x->args[k]);
      } else {
        order.push_back(x);
        stack.pop_back();
      }
    }
  }
  return order;
}

// Moves results to their homes. A source that is about to be overwritten is saved first.
void add_copies(Code& code, std::vector<std::pair<int, int>> moves, int& registers) {
  std::unordered_set<int> targets;
  for (const auto& move : moves) targets.insert(move.second);
  for (auto& move : moves) {
    if (targets.count(move.first) == 0) continue;
    code.push_back({Op::copy, registers, {move.first}});
    move.first = registers++;
  }
  for (const auto& [from, to] : moves) code.push_back({Op::copy, to, {from}});
}

}  // namespace

void add_section(Stage& stage, std::vector<Result> results, const Places& places) {
  // Later states read earlier ones, so going backwards lets most be overwritten in place.
  std::reverse(results.begin(), results.end());
  const Nodes order = evaluation_order(results, places);
  NodeMap<std::size_t> last_read;
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const Value arg : *order[i]) last_read[arg.node] = i;
  }
  NodeMap<const Result*> result_of;
  for (const Result& result : results) {
    last_read[result.value.node] = order.size();
    result_of.emplace(result.value.node, &result);
  }
  last_read[nullptr] = 0;  // a home that holds no state is free from the start

  NodeMap<int> computed;
  const auto operand = [&](Value x) {
    const auto found = computed.find(x.node);
    return found != computed.end() ? found->second : places.at(x);
  };
  Code& code = stage.sections.emplace_back();
  std::vector<int> free;
  int registers = stage.carried;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const Node* x = order[i];
    Instruction instruction{x->op, 0, {}};
    for (int k = x->arity - 1; k >= 0; --k) {
      const int place = instruction.operands[k] = operand(x->args[k]);
      std::size_t& last = last_read[x->args[k].node];
      if (place >= stage.carried && last == i) {
        free.push_back(place);
        last = order.size();  // so that a repeated argument is freed once
      }
    }
    const auto result = result_of.find(x);
    if (result != result_of.end() && last_read[result->second->state] <= i) {
      instruction.target = result->second->home;
    } else if (free.empty()) {
      instruction.target = registers++;
    } else {
      instruction.target = free.back();
      free.pop_back();
    }
    computed[x] = instruction.target;
    code.push_back(instruction);
  }

  std::vector<std::pair<int, int>> moves;
  for (const Result& result : results) {
    const int from = operand(result.value);
    if (from != result.home) moves.emplace_back(from, result.home);
  }
  add_copies(code, std::move(moves), registers);
  stage.registers = std::max(stage.registers, registers);
}

}  // namespace mcerror::expr

#include "expr/bytecode.h"

#include <utility>

#include "expr/fuse.h"
#include "expr/registers.h"
#include "expr/rewrite.h"

namespace mcerror::expr {
namespace {

// Distinct values, in the order in which they were first added.
class ValueList {
 public:
  void add(Value x) {
    if (seen_.insert(x).second) values_.push_back(x);
  }
  [[nodiscard]] const Values& values() const { return values_; }

 private:
  Values values_;
  std::unordered_set<Value, ValueHash, SameValue> seen_;
};

// What the stages take from slots.
struct Operands {
  ValueList literals;
  ValueList parameters;
  ValueList per_run;
  ValueList per_row;

  // Adds the values below `level` that `roots` are, or that their nodes at `level` read.
  void add_below(const Values& roots, Level level) {
    const auto add = [&](Value x) {
      if (x.has(kParameter)) {
        parameters.add(x);
      } else if (x.level() < level) {
        (x.level() == kLiteral ? literals : (x.level() == kPerRun ? per_run : per_row)).add(x);
      }
    };
    for (const Value root : roots) add(root);
    for (const Node* x : nodes_at(roots, level)) std::for_each(x->begin(), x->end(), add);
  }
};

Nodes by_field(const Values& leaves) {
  Nodes sorted;
  for (const Value leaf : leaves) sorted.push_back(leaf.node);
  std::sort(sorted.begin(), sorted.end(), [](const Node* a, const Node* b) {
    return std::pair(a->field, a->id) < std::pair(b->field, b->id);
  });
  return sorted;
}

// A stage of one section, with a register for each of `values`.
Stage emit_values(const Values& values, const Nodes& inputs, Places& places) {
  Stage stage;
  stage.inputs = static_cast<int>(inputs.size());
  for (const Node* input : inputs) places[input] = stage.carried++;
  std::vector<Result> results;
  stage.outputs.emplace_back();
  for (const Value value : values) {
    stage.outputs.front().push_back(stage.carried);
    results.push_back({value, stage.carried++, nullptr});
  }
  add_section(stage, std::move(results), places);
  return stage;
}

Stage emit_paths(const PathSource& source, Places& places) {
  Stage stage;
  stage.inputs = static_cast<int>(source.inputs.size());
  for (const Node* input : source.inputs) places[input] = stage.carried++;
  for (const Update& update : source.sections.front()) places[update.state] = stage.carried++;
  if (source.clock != nullptr) stage.clock = places.at(source.clock);
  for (const Section& section : source.sections) {
    std::vector<Result> results;
    for (const auto& [state, value] : section) results.push_back({value, places.at(state), state});
    add_section(stage, std::move(results), places);
  }
  for (const Nodes& states : source.outputs) {
    std::vector<int>& registers = stage.outputs.emplace_back();
    for (const Node* state : states) registers.push_back(places.at(state));
  }
  return stage;
}

// Each stage is fused before the one below it, to which it hands the factors that it collects.
Compiled assemble(Values rows, PathSource source) {
  Operands operands;
  for (Section& section : source.sections) {
    const Values fused = fuse(values_of({section}), kPerPath);
    for (std::size_t i = 0; i < fused.size(); ++i) section[i].value = fused[i];
    operands.add_below(fused, kPerPath);
  }
  const Values& per_row = operands.per_row.values();
  rows.insert(rows.end(), per_row.begin(), per_row.end());
  rows = fuse(std::move(rows), kPerRow);
  operands.add_below(rows, kPerRow);
  const Values setup = fuse(operands.per_run.values(), kPerRun);
  operands.add_below(setup, kPerRun);

  Values columns;
  for (const Node* x : nodes_at(rows, kPerRow)) {
    if (x->op == kColumn) columns.emplace_back(x);
  }
  Compiled compiled{{}, by_field(operands.parameters.values()), by_field(columns)};
  Program& program = compiled.program;
  for (const Value x : operands.literals.values()) program.literals.push_back(x.number);
  program.parameters = static_cast<int>(compiled.parameters.size());

  Places places;
  int slots = 0;
  const auto give_slots = [&](const auto& values) {
    for (const Value x : values) places[x] = -++slots;
  };
  give_slots(operands.literals.values());
  give_slots(compiled.parameters);
  program.setup = emit_values(setup, {}, places);
  give_slots(operands.per_run.values());
  program.rows = emit_values(rows, compiled.columns, places);
  give_slots(per_row);
  program.paths = emit_paths(source, places);
  return compiled;
}

// The states that the outputs and the clock depend on, at any remove.
Nodes live_states(const PathSource& source) {
  NodeMap<Values> updates;
  for (const Section& section : source.sections) {
    for (const auto& [state, value] : section) updates[state].push_back(value);
  }
  NodeSet seen;
  Nodes found;
  const auto visit = [&](Value x) {
    if (x.level() == kPerPath && seen.insert(x.node).second) found.push_back(x.node);
  };
  for (const Nodes& states : source.outputs) std::for_each(states.begin(), states.end(), visit);
  visit(source.clock);
  Nodes live;
  for (std::size_t i = 0; i < found.size(); ++i) {  // `found` grows meanwhile
    const Node* x = found[i];
    std::for_each(x->begin(), x->end(), visit);
    if (x->op != kState) continue;
    live.push_back(x);
    for (const Value value : updates[x]) visit(value);
  }
  return live;
}

}  // namespace

Compiled compile_rows(const Values& outputs) {
  return assemble(without_custom_derivatives(outputs), {{Section()}, {Nodes()}, {}, nullptr});
}

Compiled compile_paths(PathSource source) {
  require(!source.sections.empty(), "a stage with no section");
  const Values plain = without_custom_derivatives(values_of(source.sections));
  auto next = plain.begin();
  for (Section& section : source.sections) {
    for (Update& update : section) update.value = *next++;
  }

  const Nodes live = live_states(source);
  NodeSet unstarted(live.begin(), live.end());
  const auto is_dead = [&](const Update& update) { return unstarted.count(update.state) == 0; };
  for (Section& section : source.sections) {
    section.erase(std::remove_if(section.begin(), section.end(), is_dead), section.end());
  }
  Section& start = source.sections.front();
  for (const Update& update : start) unstarted.erase(update.state);
  for (const Node* state : live) {
    if (unstarted.count(state) > 0) start.push_back({state, 0});
  }
  return assemble({}, std::move(source));
}

}  // namespace mcerror::expr

// From graph to bytecode. A program has three stages (vm/program.h): `setup` for what depends on
// the parameters alone, `rows` for what depends on a table's columns too, and `paths`.
#pragma once

#include <vector>

#include "expr/graph.h"

namespace mcerror::expr {

// A program and the leaves that it reads, in its own order: by field, and the named ones first.
// The caller checks its registers against kMaxRegisters.
struct Compiled {
  Program program;
  Nodes parameters;
  Nodes columns;
};

// A program that computes `outputs` on each row of a table.
Compiled compile_rows(const Values& outputs);

struct PathSource {
  // The first section starts a path: the states that it leaves out start at 0.
  std::vector<Section> sections;
  // For each section, the states that are taken each time it has run.
  std::vector<Nodes> outputs;
  Nodes inputs;
  const Node* clock = nullptr;  // the state with the time of the next event, if there is one
};

// A program that carries states along paths. States that no output depends on are dropped.
Compiled compile_paths(PathSource source);

}  // namespace mcerror::expr

// With no diffusion, the paths that have not jumped are all at one point. Polynomials smear that
// atom, and on a step in the payoff every degree would count half of it, and agree.
#pragma once

#include "grid/values.h"

namespace mcerror::grid {

// For each term, a bound on what that can cost on this mesh. It is infinite for a quantile beside
// the atom, and for jumps of fixed sizes, which make atoms all over.
Vector atom_errors(Model& model, const Mesh& mesh, const std::vector<Value>& values);

}  // namespace mcerror::grid

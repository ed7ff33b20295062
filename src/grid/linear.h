// Factorisations of I - h A.
#pragma once

#include "grid/generator.h"

namespace mcerror::grid {

// From a square block of A for each element, by rows.
std::unique_ptr<Resolvent> banded_resolvent(const Space& space, const Vector& blocks, double h);

// From A's row for each node, with a column for each point.
std::unique_ptr<Resolvent> dense_resolvent(const Space& space, const Vector& rows, double h);

}  // namespace mcerror::grid

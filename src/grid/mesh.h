// Meshes: the first one, and how it is refined, extended, trimmed and moved.
#pragma once

#include "grid/model.h"

namespace mcerror::grid {

// Far out, an element is this many times as wide as its distance from the start,
constexpr double kTailGrowth = 3;
// up to this many units away.
constexpr double kFarthest = 1e14;

// The index of the nearest of some increasing points.
std::size_t nearest(const Vector& points, double x);

// A mesh with an edge at each break. It is fine near the starts and the breaks, and reaches as far
// as the process is likely to.
Mesh first_mesh(Model& model);

// Splits the elements that are marked.
void split(Mesh& mesh, const std::vector<bool>& is_marked);

// Moves an open end out, and says whether it could.
bool extend(const Model& model, Mesh& mesh, int side);

// The mesh up to the `inner` edge of each side that is chosen.
Mesh trimmed(Mesh mesh, std::array<bool, 2> sides);

// The mesh with its breaks, kinks and landmarks where `model` has them.
Mesh moved(Model& model, Mesh mesh);

// Whether the diffusion vanishes at `edge`, seen from the state `inside`.
bool is_degenerate(Model& model, double edge, double inside);

}  // namespace mcerror::grid

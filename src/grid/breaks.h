// The points at which a formula kinks or steps, as edges for a mesh or a time grid.
#pragma once

#include <cstddef>
#include <vector>

#include "transform/breaks.h"

namespace mcerror::grid {

// Sorts `points`, and keeps one of those that differ by rounding: by 1e-13 of their size or `unit`.
void merge_points(std::vector<double>& points, double unit);

// The sign changes strictly between `low` and `high` of the functions from number `first` on. Those
// before it only guide the search. The sample grows until it finds no more of them, which guards
// against a function that oscillates between its points.
std::vector<double> breaks_between(const Switches& switches, std::size_t count, std::size_t first,
                                   double low, double high);

}  // namespace mcerror::grid

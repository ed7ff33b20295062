// Curves for a program's table (vm/lookup.h).
#pragma once

#include <vector>

namespace mcerror::expr {

// Appends the pieces of the cubic spline through `y` at evenly spaced knots. At each end, its third
// derivative is that of the cubic through the four nearest knots (Forsythe, Malcolm and Moler 1977,
// as in R's splinefun()). If any value is not finite, every piece is NaN.
void append_spline(const std::vector<double>& y, std::vector<double>& table);

}  // namespace mcerror::expr

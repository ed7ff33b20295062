// Roots in one variable, and the points at which a typed formula kinks or steps.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace mcerror {

// A point within a few ulps of where `f` changes sign, given its values at `low` and `high`. The
// bracket may span any number of orders of magnitude, and f may be infinite or discontinuous in it.
// With fewer `bits` it stops at that relative width.
double find_root(const std::function<double(double)>& f, double low, double high, double at_low,
                 double at_high, int bits = 52);

// (x, rows, out) writes function k at x[i] to out[k * rows + i], as RowFunction::map() does.
using Switches = std::function<void(const double*, std::size_t, double*)>;

struct Break {
  double at;
  std::size_t which;  // the function that changes sign there
};

// The sign changes of `count` functions between the points of the increasing `grid`, in increasing
// order. Several functions may break at one point. The roots of each join the grid for those after
// it, so with switches_of() (R/expr-switches.R) the two ends of the narrowest window are found.
std::vector<Break> find_breaks(const Switches& switches, std::size_t count,
                               std::vector<double> grid);

}  // namespace mcerror

// Boost's cardinal spline subtracts the mean of the values, which costs the small ones their
// digits.
#include "expr/spline.h"

#include <algorithm>
#include <cmath>

#include "vm/lookup.h"
#include "vm/program.h"

namespace mcerror::expr {

void append_spline(const std::vector<double>& y, std::vector<double>& table) {
  const std::size_t n = y.size();
  require(n >= 4, "a curve with fewer than four knots");
  if (!std::all_of(y.begin(), y.end(), [](double x) { return std::isfinite(x); })) {
    table.insert(table.end(), kPiece * n, std::nan(""));
    return;
  }
  const auto rise = [&](std::size_t i) { return y[i + 1] - y[i]; };
  const auto bend = [&](std::size_t i) { return rise(i) - rise(i - 1); };

  // Half the second derivatives solve c[i - 1] + 4 c[i] + c[i + 1] = 3 bend(i). A forward sweep
  // turns these equations into c[i] = offset[i] + ratio[i] c[i + 1].
  std::vector<double> offset(n);
  std::vector<double> ratio(n);
  offset[0] = (bend(1) - bend(2)) / 2;
  ratio[0] = 1;
  for (std::size_t i = 1; i + 1 < n; ++i) {
    ratio[i] = -1 / (4 + ratio[i - 1]);
    offset[i] = (offset[i - 1] - 3 * bend(i)) * ratio[i];
  }
  double next = (offset[n - 2] + (bend(n - 2) - bend(n - 3)) / 2) / (1 - ratio[n - 2]);
  const std::size_t first = table.size();
  table.resize(first + kPiece * (n - 1));
  for (std::size_t i = n - 1; i-- > 0;) {
    const double own = offset[i] + ratio[i] * next;
    double* piece = &table[first + kPiece * i];
    piece[0] = y[i];
    piece[1] = rise(i) - (2 * own + next) / 3;
    piece[2] = own;
    piece[3] = (next - own) / 3;
    next = own;
  }
}

}  // namespace mcerror::expr

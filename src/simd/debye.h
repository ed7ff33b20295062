// Debye's polynomials, for the expansion of Bessel functions (NIST DLMF, section 10.41).
#pragma once

#include <array>

namespace mcerror {

constexpr int kDebyeOrders = 14;

// U_k(p) is the sum over j <= k of kDebyeTerms[k][j] p^(k + 2 j), from the recurrence
// U_{k+1} = p^2 (1 - p^2) U_k' / 2 + the integral of (1 - 5 p^2) U_k / 8.
inline constexpr auto kDebyeTerms = [] {
  std::array<std::array<double, kDebyeOrders>, kDebyeOrders> terms{};
  terms[0][0] = 1;
  for (int k = 0; k + 1 < kDebyeOrders; ++k) {
    for (int j = 0; j <= k; ++j) {
      const double power = k + 2 * j;
      terms[k + 1][j] += terms[k][j] * (power / 2 + 1 / (8 * (power + 1)));
      terms[k + 1][j + 1] -= terms[k][j] * (power / 2 + 5 / (8 * (power + 3)));
    }
  }
  return terms;
}();

}  // namespace mcerror

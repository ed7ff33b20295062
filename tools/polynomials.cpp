// Writes src/simd/polynomials.h: Chebyshev interpolants, computed to 50 digits.
// Usage: g++ -std=c++17 tools/polynomials.cpp -o /tmp/p && /tmp/p | clang-format
// >src/simd/polynomials.h

#include <boost/math/special_functions/erf.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <cstdio>
#include <functional>
#include <vector>

using Real = boost::multiprecision::cpp_bin_float_50;

namespace {

const Real kPi = boost::math::constants::pi<Real>();

void print_fit(const char* name, const char* meaning, int terms, const Real& low, const Real& high,
               const std::function<Real(Real)>& f) {
  std::vector<Real> x(terms);
  std::vector<Real> c(terms);
  for (int i = 0; i < terms; ++i) {
    x[i] = (low + high) / 2 + (high - low) / 2 * cos(kPi * (2 * i + 1) / (2 * terms));
    c[i] = f(x[i]);
  }
  // Newton's divided differences, then his form multiplied out into powers.
  for (int k = 1; k < terms; ++k) {
    for (int i = terms - 1; i >= k; --i) c[i] = (c[i] - c[i - 1]) / (x[i] - x[i - k]);
  }
  for (int k = terms - 2; k >= 0; --k) {
    for (int i = k; i < terms - 1; ++i) c[i] -= x[k] * c[i + 1];
  }
  std::printf("// %s\ninline constexpr std::array<double, %d> %s = {", meaning, terms, name);
  for (int i = 0; i < terms; ++i) std::printf("%s%.17g", i ? ", " : "", static_cast<double>(c[i]));
  std::printf("};\n\n");
}

}  // namespace

int main() {
  std::printf(
      "// Written by tools/polynomials.cpp. Coefficients are in rising powers.\n#pragma once\n\n"
      "#include <array>\n\nnamespace mcerror {\n\n");
  const Real root_two = sqrt(Real(2));
  print_fit("kExpTerms", "(exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2.", 11, -0.3466, 0.3467,
            [](Real r) -> Real { return (exp(r) - 1 - r) / (r * r); });
  print_fit("kLogTerms", "(2 atanh(s) - 2 s) / s^3 in s^2, for |s| <= 0.172.", 7, 0, 0.02944,
            [](Real q) -> Real {
              const Real s = sqrt(q);
              return (log((1 + s) / (1 - s)) - 2 * s) / (s * q);
            });
  print_fit("kSinTerms", "(sin(r) - r) / r^3 in r^2, for |r| <= pi / 4.", 6, 0, 0.617,
            [](Real q) -> Real { return (sin(sqrt(q)) - sqrt(q)) / (q * sqrt(q)); });
  print_fit("kCosTerms", "(cos(r) - 1) / r^2 in r^2, for |r| <= pi / 4.", 7, 0, 0.617,
            [](Real q) -> Real { return (cos(sqrt(q)) - 1) / q; });
  print_fit("kNormalTailTerms",
            "(a + 4) exp(a^2 / 2) pnorm(-a) in (a - 4) / (a + 4), for 0 <= a <= 40.", 24, -1, 0.82,
            [&](Real t) -> Real {
              const Real a = 4 * (1 + t) / (1 - t);
              return (a + 4) * exp(a * a / 2) * boost::math::erfc(a / root_two) / 2;
            });
  print_fit("kNormalQuantileTerms",
            "qnorm(u) / (2 u - 1) in w - 3.125, for w = -log(4 u (1 - u)) <= 6.25.", 24, -3.125,
            3.125, [&](Real w) -> Real {
              const Real x = sqrt(1 - exp(-(w + 3.125)));
              return root_two * boost::math::erf_inv(x) / x;
            });
  std::printf("}  // namespace mcerror\n");
}

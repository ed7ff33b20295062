// Numbers that carry their derivatives in the parameters (forward-mode differentiation).
#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <complex>
#include <limits>
#include <type_traits>

#include "transform/fft.h"

namespace mcerror::transform {

// The parameters that one pass differentiates in. R makes further passes for more.
constexpr int kDirections = 8;
constexpr double kPi = 3.141592653589793;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <typename T>
struct Jet {
  T value{};
  std::array<T, kDirections> d{};
  // A bound on the error in a real `value` that a finer lattice would not show: rounding, aliasing
  // and quadrature.
  double error = 0;
};

using Dual = Jet<double>;
using ComplexDual = Jet<Complex>;

// Without the library's slow recovery of infinities.
inline Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}
inline Complex times(double a, Complex b) { return a * b; }
inline Complex times(Complex a, double b) { return a * b; }
inline double times(double a, double b) { return a * b; }

// f(x), from the value and the derivative of f.
template <typename T, typename U>
inline auto chain(const Jet<T>& x, U value, U derivative) {
  Jet<U> y{value};
#pragma GCC unroll 8
  for (int k = 0; k < kDirections; ++k) y.d[k] = times(derivative, x.d[k]);
  if constexpr (std::is_same_v<U, double>)
    y.error = x.error == 0 ? 0 : std::abs(derivative) * x.error;
  return y;
}

template <typename T>
inline Jet<T> operator*(double a, const Jet<T>& x) {
  Jet<T> y{a * x.value};
#pragma GCC unroll 8
  for (int k = 0; k < kDirections; ++k) y.d[k] = a * x.d[k];
  y.error = x.error == 0 ? 0 : std::abs(a) * x.error;
  return y;
}

template <typename T>
inline ComplexDual operator*(Complex a, const Jet<T>& x) {
  return chain(x, times(a, x.value), a);
}

template <typename T, typename U>
inline auto operator*(const Jet<T>& a, const Jet<U>& b) {
  Jet<decltype(times(a.value, b.value))> y{times(a.value, b.value)};
#pragma GCC unroll 8
  for (int k = 0; k < kDirections; ++k) y.d[k] = times(a.d[k], b.value) + times(a.value, b.d[k]);
  if constexpr (std::is_same_v<decltype(y), Dual>) {
    y.error = std::abs(a.value) * b.error + std::abs(b.value) * a.error;
  }
  return y;
}

template <typename T, typename U>
inline Jet<T>& operator+=(Jet<T>& a, const Jet<U>& b) {
  a.value += b.value;
#pragma GCC unroll 8
  for (int k = 0; k < kDirections; ++k) a.d[k] += b.d[k];
  a.error += b.error;
  return a;
}

template <typename T, typename U>
inline Jet<T> operator+(Jet<T> a, const Jet<U>& b) {
  return a += b;
}

template <typename T>
inline Jet<T> operator+(Jet<T> a, double b) {
  a.value += b;
  return a;
}

template <typename T>
inline Jet<T> operator-(const Jet<T>& a) {
  return -1.0 * a;
}

template <typename T, typename U>
inline Jet<T> operator-(Jet<T> a, const Jet<U>& b) {
  a.value -= b.value;
#pragma GCC unroll 8
  for (int k = 0; k < kDirections; ++k) a.d[k] -= b.d[k];
  a.error += b.error;
  return a;
}

template <typename T>
inline Jet<T> inverse(const Jet<T>& x) {
  const T value = 1.0 / x.value;
  return chain(x, value, -value * value);
}

template <typename T>
inline Jet<T> exp(const Jet<T>& x) {
  const T value = std::exp(x.value);
  return chain(x, value, value);
}

inline ComplexDual sqrt(const ComplexDual& x) {
  const Complex value = std::sqrt(x.value);
  return chain(x, value, 0.5 / value);
}

inline Complex expm1(Complex z) {
  const double half = std::sin(z.imag() / 2);
  return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half * half,
          std::exp(z.real()) * std::sin(z.imag())};
}

inline ComplexDual expm1(const ComplexDual& x) {
  const Complex value = expm1(x.value);
  return chain(x, value, value + 1.0);
}

inline ComplexDual log1p(const ComplexDual& x) {
  const Complex z = x.value;
  const double modulus = std::norm(z) < 0.25 ? 0.5 * std::log1p(2 * z.real() + std::norm(z))
                                             : std::log(std::abs(1.0 + z));
  return chain(x, Complex(modulus, std::arg(1.0 + z)), 1.0 / (1.0 + z));
}

inline ComplexDual as_complex(const Dual& x) { return Complex(1) * x; }

inline Dual real(const ComplexDual& x) {
  Dual y{x.value.real()};
#pragma GCC unroll 8
  for (int k = 0; k < kDirections; ++k) y.d[k] = x.d[k].real();
  return y;
}

inline Dual imag(const ComplexDual& x) { return real(Complex(0, -1) * x); }

inline bool is_constant(const Dual& x) {
  return std::all_of(x.d.begin(), x.d.end(), [](double d) { return d == 0; });
}

inline bool is_zero(const Dual& x) { return x.value == 0 && is_constant(x); }

// `x`, with a further error that is a share of its value.
inline Dual rounded(Dual x, double share = 2 * DBL_EPSILON) {
  x.error += share * std::abs(x.value);
  return x;
}

}  // namespace mcerror::transform

// Polynomials on [-1, 1], held by their values at the Gauss-Lobatto points.
#pragma once

#include "grid/problem.h"
#include "transform/quadrature.h"

namespace mcerror::grid {

constexpr int kMaxDegree = 12;

// Matrices are by rows, and have `size` columns.
struct Basis {
  int degree;
  int size;  // degree + 1
  Vector nodes;
  Vector weights;
  Vector first;   // from values to first derivatives
  Vector second;  // and to second derivatives
  Vector powers;  // to the coefficients of 1, x, x^2, ...
  Vector top;     // to those of the two highest Legendre polynomials

  // Writes the weight of each node in the value at x.
  void interpolate(double x, double* out) const;

  // How far a polynomial is from one of lower degree.
  [[nodiscard]] double roughness(const double* values) const;
};

const Basis& basis_of(int degree);

// Gauss-Legendre on [-1, 1], with kPanelNodes nodes.
const Rule& panel_rule();

}  // namespace mcerror::grid
